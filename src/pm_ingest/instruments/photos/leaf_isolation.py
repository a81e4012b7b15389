"""Find the one leaf in a photo with a plain backdrop."""

import cv2
import numpy as np

from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.rgb import (
    disc,
    leaf_colour,
    require_rgb,
    thumbnail,
    warp_averaged,
)
from pm_ingest.instruments.photos.leaf_colours import guess_leaf
from pm_ingest.instruments.photos.leaf_outline import drop_clutter, restore_white_lesions
from pm_ingest.instruments.photos.leaf_pose import LeafBox, leaf_box

# Each step has a pixel budget, so that the time hardly depends on the photo's size.
_GUESS_PIXELS = 150_000
_STRIP_PIXELS = 160_000
# An outline is ragged if its specks and cracks are this share of the leaf.
_RAGGED_SHARE = 0.02
# The rim of a leaf that has been cut out has more `leaf_colour` than this, and paper has less.
_CUT_OUT_COLOUR = 0.05
_NEARBY = (11, 11)  # pixels of the strip


def isolate_leaf(rgb: Array) -> Array:
    """Return a uint8 mask of uint8 `rgb`: 1 on the leaf, lesions included, and 0 elsewhere.

    The mask is all 0 if there is no leaf, and all 1 if there is no backdrop. It depends on the
    photo alone, whichever thread calls and whatever ran before.
    """
    require_rgb(rgb)
    shape = rgb.shape[:2]
    small = thumbnail(rgb, _within_budget(shape, _GUESS_PIXELS), samples=2)
    sure, probable = guess_leaf(small)
    if probable.all() or not probable.any():
        return np.full(shape, probable[0, 0], np.uint8)

    # A slanting wheat leaf fills a twentieth of its photo. Working on a strip cut along it
    # spends the pixels on the leaf.
    from_small = _resize_map(small.shape[:2], shape)
    to_strip, strip_shape = _strip_around(leaf_box(probable), from_small)
    strip = warp_averaged(rgb, to_strip, strip_shape, samples=2)
    sure, probable = (
        _warp_mask(mask, to_strip @ from_small, strip_shape) for mask in (sure, probable)
    )
    in_photo = cv2.warpAffine(
        np.ones(small.shape[:2], np.uint8), (to_strip @ from_small)[:2], strip_shape[::-1]
    )
    # Beyond the frame, the strip repeats the photo's edge: leaf there must not count as backdrop.
    leaf: Array = probable | restore_white_lesions(strip, probable, in_photo)
    if _is_ragged(leaf):  # GrabCut is slow, and does not improve a clean outline
        leaf = _grabcut(strip, sure, leaf)
    leaf = restore_white_lesions(strip, _sharpen_margin(strip, leaf), in_photo)
    leaf = drop_clutter(leaf, in_photo)
    # Reaching a little beyond the frame keeps interpolation from trimming a leaf that crosses it.
    near_frame = 1 - cv2.erode(in_photo, disc(1))
    leaf |= cv2.bitwise_and(cv2.dilate(leaf, disc(2)), near_frame)
    return _warp_mask(leaf, np.linalg.inv(to_strip), shape, cv2.BORDER_CONSTANT)


def isolate_opaque_leaf(rgb: Array, opaque: Array) -> Array:
    """As `isolate_leaf`, for a picture that is transparent wherever uint8 `opaque` is 0."""
    rim = rgb[opaque > cv2.erode(opaque, disc(2))]
    around = np.median(rim, axis=0).astype(np.uint8)
    if leaf_colour(around[None, None]).item() > _CUT_OUT_COLOUR:
        return opaque
    # Backdrop is left, as in a turned photo with transparent corners.
    leaf: Array = isolate_leaf(np.where(opaque[..., None], rgb, around)) & opaque
    return leaf if leaf.any() else opaque


def _within_budget(shape: tuple[int, ...], pixels: int) -> tuple[int, int]:
    scale = min(1, (pixels / (shape[0] * shape[1])) ** 0.5)
    return max(1, round(shape[0] * scale)), max(1, round(shape[1] * scale))


def _resize_map(old: tuple[int, ...], new: tuple[int, ...]) -> Array:
    """The 3x3 map of (x, y) pixel centres that resizing from `old` to `new` amounts to."""
    x, y = new[1] / old[1], new[0] / old[0]
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])


def _strip_around(box: LeafBox, from_small: Array) -> tuple[Array, tuple[int, int]]:
    """The 3x3 map from the photo to a strip around the leaf, and the strip's shape."""
    padded = np.array([1.2 * box.width + 16, 1.12 * box.length + 16])
    # Up to twice the photo's own resolution, so that turning there and back costs no accuracy.
    scale = min((_STRIP_PIXELS / padded.prod()) ** 0.5, 2 * from_small[0, 0])
    rows, cols = np.ceil(padded * scale / 2).astype(int).tolist()
    shape = 2 * rows, 2 * cols  # even, since halving is much the quickest way to shrink
    return np.vstack([box.to_frame(scale, shape), [0, 0, 1]]) @ np.linalg.inv(from_small), shape


def _warp_mask(
    mask: Array, transform: Array, shape: tuple[int, ...], border: int = cv2.BORDER_REPLICATE
) -> Array:
    """Move a 0/1 mask. Interpolating before the threshold keeps its outline smooth."""
    warped = cv2.warpAffine(mask * np.uint8(255), transform[:2], shape[::-1], borderMode=border)
    return cv2.threshold(warped, 127, 1, cv2.THRESH_BINARY, dst=warped)[1]


def _is_ragged(leaf: Array) -> bool:
    square = np.ones((9, 9), np.uint8)
    closed, opened = (
        cv2.morphologyEx(leaf, way, square) for way in (cv2.MORPH_CLOSE, cv2.MORPH_OPEN)
    )
    return cv2.countNonZero(closed - opened) > _RAGGED_SHARE * cv2.countNonZero(leaf)


def _grabcut(strip: Array, sure: Array, probable: Array) -> Array:
    """Let GrabCut decide the pixels near the guessed outline, at half the resolution."""
    size = strip.shape[1] // 2, strip.shape[0] // 2
    small = cv2.resize(strip, size, interpolation=cv2.INTER_AREA)
    sure, likely = (cv2.resize(m, size, interpolation=cv2.INTER_AREA) for m in (sure, probable))
    labels = np.full(likely.shape, cv2.GC_BGD, np.uint8)
    labels[cv2.dilate(likely, disc(8)) > 0] = cv2.GC_PR_BGD
    labels[likely > 0] = cv2.GC_PR_FGD
    labels[(cv2.erode(sure, disc(1)) > 0) | (cv2.erode(likely, disc(5)) > 0)] = cv2.GC_FGD
    if min(np.count_nonzero(likely), np.count_nonzero(likely == 0)) < 20:
        return probable  # too few pixels to learn colours from

    # GrabCut starts from random colour clusters. OpenCV has one generator for each thread.
    cv2.setRNGSeed(0)
    models = np.zeros((1, 65)), np.zeros((1, 65))
    cv2.grabCut(small, labels, (0, 0, 0, 0), *models, 1, cv2.GC_INIT_WITH_MASK)
    leaf = ((labels == cv2.GC_FGD) | (labels == cv2.GC_PR_FGD)).astype(np.uint8)
    return _warp_mask(leaf, _resize_map(leaf.shape, strip.shape), strip.shape[:2])


def _sharpen_margin(strip: Array, leaf: Array) -> Array:
    """Give each pixel near the outline to the side whose nearby colour it is closer to."""
    inner, outer = cv2.erode(leaf, disc(2)), cv2.dilate(leaf, disc(2))
    # Thin tips have no inner part, and stay as they are.
    margin = np.flatnonzero((outer > inner) & (cv2.dilate(inner, disc(5)) > 0))
    colours = strip.reshape(-1, 3)[margin]
    to_leaf, to_backdrop = (
        np.square(colours - _nearby_colours(strip, side, margin)).sum(axis=1)
        for side in (inner, 1 - outer)
    )
    sharpened = leaf.copy()
    sharpened.put(margin, to_leaf < to_backdrop)
    return cv2.medianBlur(sharpened, 3)


def _nearby_colours(strip: Array, side: Array, places: Array) -> Array:
    """For each of the flat `places`, the mean colour of those pixels near it that are on `side`."""
    sums, counts = (
        cv2.boxFilter(layer, cv2.CV_16U, _NEARBY, normalize=False).reshape(side.size, -1)[places]
        for layer in (cv2.copyTo(strip, side), side)
    )
    colours: Array = sums / np.maximum(counts, 1)
    return colours
