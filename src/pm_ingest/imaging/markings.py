"""A leaf's markings: its spots, veins and mottle, which no turn, shift or crop of a photo changes.

Different leaves share their outline, so only the inside of the leaf is kept.
"""

import cv2
import numpy as np

from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.rgb import leaf_colour

VIEW_PIXELS = 1500
# A crop enlarges the view, so the clearest spots are also described at a larger size.
_SPOTS, _SPOTS_ENLARGED, _ENLARGEMENT = 7, 5, 1.22
LANDMARKS = _SPOTS + _SPOTS_ENLARGED
LANDMARK_LENGTH = 127  # of its surroundings, as a vector
_SAMPLES = 6  # each way, in each pixel of the view
# A grass blade varies little along its veins, so its view is shortened to this many widths.
_LONGEST_VIEW = 4

# Leaf is what exceeds the backdrop's `leaf_colour` by this share of the most that anything does.
_LEAF_LEVEL = 0.3
_BACKDROP_AND_MOST = 0.4, 0.99  # quantiles
_LEAST_LEAF_COLOUR = 0.02
_SURE_LEAF_COLOUR = 0.2  # so that a close-up, which has no backdrop, is all leaf
_LEAST_LEAF_PIXELS = 30

# Blurs, in pixels of the view.
_FINEST, _COARSEST, _LANDMARK_SIZE = 0.7, 2.5, 1.2
_NOISE = 0.006  # in log brightness

# Where the surroundings of a landmark are sampled, as (x, y) pixels of the view.
_AROUND = 2.4 * np.array(
    [(x, y) for y in range(-4, 5) for x in range(-4, 5) if 0 < x * x + y * y <= 13], np.float32
)

MARKINGS = np.dtype(
    [
        ("shape", "<u2", (2,)),  # of the view; (0, 0) if no leaf was found
        ("view", np.uint8, (VIEW_PIXELS,)),  # the leaf laid horizontal, in grey; 0 outside it
        ("frames", "<f2", (LANDMARKS, 2, 3)),  # from around each landmark to the view
        ("surroundings", np.int8, (LANDMARKS, len(_AROUND))),  # all 0 if unused
    ]
)


def markings_of(rgb: Array, small: Array) -> Array:
    """One `MARKINGS` record of uint8 `rgb`. `small` is the same photo, shrunk to any shape."""
    record = np.zeros((), MARKINGS)
    view = _leaf_view(rgb, small)
    if view is None:
        return record
    record["shape"] = view.shape
    record["view"][: view.size] = view.ravel()
    pattern = cv2.GaussianBlur(pattern_of(view, view > 0), (0, 0), 1)
    spots = _spots(view)
    # A crop shortens a blade, and leaves its width.
    enlarged = np.diag([_ENLARGEMENT, 1 if _is_blade(view) else _ENLARGEMENT])
    landmarks = [(spot, np.eye(2)) for spot in spots]
    landmarks += [(spot, enlarged) for spot in spots[:_SPOTS_ENLARGED]]
    for index, (spot, size) in enumerate(landmarks):
        record["frames"][index], record["surroundings"][index] = _describe(pattern, spot, size)
    return record


def view_of(record: Array) -> Array:
    rows, cols = map(int, record["shape"])
    view: Array = record["view"][: rows * cols].reshape(rows, cols)
    return view


def pattern_of(view: Array, inside: Array) -> Array:
    """The view's detail at an even contrast, so that one strong edge counts no more than mottle."""
    weights = inside.astype(np.float32)
    detail = _detail(view, weights, _FINEST)
    contrast = np.sqrt(_smoothed(detail * detail, weights, _COARSEST) + _NOISE**2)
    pattern: Array = detail / contrast
    return pattern


def _detail(view: Array, weights: Array, finest: float) -> Array:
    brightness = np.log(view.astype(np.float32) + 16)
    fine = _smoothed(brightness, weights, finest)
    detail: Array = (fine - _smoothed(fine, weights, _COARSEST)) * weights
    # All blades have a midrib and a dark side. What is a blade's own changes along its length.
    if _is_blade(view):
        detail = (detail - _smoothed(detail, weights, 2 * _COARSEST, 0.1)) * weights
    return detail


def _is_blade(view: Array) -> bool:
    return bool(view.shape[1] > (_LONGEST_VIEW - 0.5) * view.shape[0])


def _smoothed(values: Array, weights: Array, along: float, across: float = 0) -> Array:
    total, weight = (
        cv2.GaussianBlur(layer, (0, 0), along, sigmaY=across, borderType=cv2.BORDER_CONSTANT)
        for layer in (values * weights, weights)
    )
    mean: Array = total / (weight + np.float32(1e-6))
    return mean


def _leaf_view(rgb: Array, small: Array) -> Array | None:
    amount = leaf_colour(small)
    ranked = np.sort(np.maximum(amount[::2, ::2], 0), axis=None)
    backdrop, most = (ranked[int(share * len(ranked))] for share in _BACKDROP_AND_MOST)
    lead = max(_LEAF_LEVEL * float(most - backdrop), _LEAST_LEAF_COLOUR)
    level = float(min(backdrop + lead, _SURE_LEAF_COLOUR))
    leaf = cv2.medianBlur((amount > level).astype(np.uint8), 3)
    if cv2.countNonZero(leaf) < _LEAST_LEAF_PIXELS:
        return None
    # Lesions may cut the leaf's colour into pieces.
    _, clusters = cv2.connectedComponents(cv2.dilate(leaf, np.ones((11, 11), np.uint8)))
    leaf[clusters != np.bincount(clusters[leaf > 0]).argmax()] = 0
    step = np.divide(rgb.shape[1::-1], small.shape[1::-1])
    hull = (cv2.convexHull(cv2.findNonZero(leaf)).reshape(-1, 2) + 0.5) * step - 0.5

    to_photo, (rows, cols) = _view_around(hull.astype(np.float32), float(step.mean()))
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    sampled = cv2.warpAffine(rgb, to_photo, (cols * _SAMPLES, rows * _SAMPLES), flags=flags)
    doubled = cv2.resize(sampled, (2 * cols, 2 * rows), interpolation=cv2.INTER_AREA)
    inside = _inside(leaf_colour(doubled) > level)[::2, ::2]
    grey = cv2.cvtColor(doubled, cv2.COLOR_RGB2GRAY)
    view: Array = np.maximum(cv2.resize(grey, (cols, rows), interpolation=cv2.INTER_AREA), 1)
    return np.where(inside, view, 0)


def _inside(leaf: Array) -> Array:
    """The leaf with its lesions, but without its margin."""
    room = 10
    padded = np.pad(leaf, room).astype(np.uint8)
    closed = cv2.morphologyEx(padded, cv2.MORPH_CLOSE, np.ones((7, 15), np.uint8))
    outlines, _ = cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    whole = cv2.drawContours(closed, outlines, -1, (1,), cv2.FILLED)
    return cv2.erode(whole, np.ones((6, 4), np.uint8), anchor=(1, 2))[room:-room, room:-room]


def _view_around(hull: Array, margin: float) -> tuple[Array, tuple[int, int]]:
    """The 2x3 map from the view's samples to the photo, and the view's (rows, cols)."""
    centre, (length, width), degrees = cv2.minAreaRect(hull)
    if length < width:
        length, width, degrees = width, length, degrees + 90
    length, width, angle = length + margin, width + margin, np.radians(degrees)
    rows = round((VIEW_PIXELS / min(length / width, _LONGEST_VIEW)) ** 0.5)
    cols = VIEW_PIXELS // rows
    samples = _SAMPLES * np.array([cols, rows])
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = turn * (length, width) / samples
    return np.column_stack([linear, centre - linear @ (samples - 1) / 2]), (rows, cols)


def _spots(view: Array) -> Array:
    """(x, y) of the clearest light and dark spots, well inside the leaf."""
    weights = (view > 0).astype(np.float32)
    depth = cv2.blur(weights, (11, 11), borderType=cv2.BORDER_CONSTANT)
    spots = _detail(view, weights, _LANDMARK_SIZE) * depth**2
    strength = np.abs(cv2.resize(spots, None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC))
    is_peak = (strength == cv2.dilate(strength, np.ones((13, 13), np.uint8))) & (
        strength > _NOISE / 8
    )
    rows, cols = np.nonzero(is_peak)
    best = np.argsort(-strength[rows, cols], kind="stable")[:_SPOTS]
    places: Array = (np.column_stack([cols, rows])[best] - 1) / 3
    return places


def _describe(pattern: Array, place: Array, size: Array) -> tuple[Array, Array]:
    """A frame at `place` that turns and flips with the pattern, and the pattern in that frame."""

    def around(axes: Array) -> Array:
        points = (_AROUND @ (size @ axes).T + place).astype(np.float32)
        return cv2.remap(pattern, points[None, :, 0], points[None, :, 1], cv2.INTER_LINEAR).ravel()

    x, y = around(np.eye(2)) @ _AROUND
    angle = np.arctan2(0 if _is_blade(pattern) else y, x)  # a blade has its own axis
    axes = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    if around(axes) @ _AROUND.prod(axis=1) < 0:
        axes[:, 1] *= -1
    values = around(axes)
    return np.column_stack([size @ axes, place]), np.round(
        LANDMARK_LENGTH * values / (np.linalg.norm(values) + 1e-6)
    )
