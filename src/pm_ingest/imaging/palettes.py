"""Pseudo-colour: positions from 0 to 1 along a palette, to RGB and back."""

from collections.abc import Mapping

import cv2
import numpy as np

from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.outlines import keep_leaves
from pm_ingest.imaging.tiling import Window

_RENDERED_STEPS = 2048
# In RGB levels: how far a colour may be from the one that was drawn.
_TOLERANCE, _LOSSY_TOLERANCE = 4, 40
_LARGEST_SHAPES = 10  # a colour bar is among them
_MOST_BAR_STOPS = 65
_SHARPEST_BAR_STEP = 60  # a larger one at an end is the bar's frame


def stops_of(hex_colours: str) -> Array:
    """The text "0000ff ff0000" gives float32 [[0, 0, 255], [255, 0, 0]]."""
    return np.frombuffer(bytes.fromhex(hex_colours), np.uint8).reshape(-1, 3).astype(np.float32)


def render(positions: Array, stops: Array) -> Array:
    """Return uint8 RGB, with one more axis than `positions`."""
    steps, at_stops = np.linspace(0, 1, _RENDERED_STEPS + 1), np.linspace(0, 1, len(stops))
    table = np.rint([np.interp(steps, at_stops, band) for band in stops.T]).T.astype(np.uint8)
    indices = np.rint(np.clip(positions, 0, 1) * _RENDERED_STEPS).astype(np.intp)
    rgb: Array = table.take(indices, axis=0)
    return rgb


def unrender(colours: Array, stops: Array) -> tuple[Array, Array]:
    """For (n, 3) colours: the nearest position on the palette, and its distance in RGB levels."""
    positions = np.zeros(len(colours), np.float32)
    nearest = np.full(len(colours), np.inf, np.float32)
    for index, (start, stride) in enumerate(zip(stops, np.diff(stops, axis=0), strict=False)):
        offsets = colours - start
        along = np.clip(offsets @ stride / max(stride @ stride, 1), 0, 1)
        distance = np.linalg.norm(offsets - along[:, None] * stride, axis=1)
        positions = np.where(distance < nearest, (index + along) / (len(stops) - 1), positions)
        nearest = np.minimum(nearest, distance)
    return positions.astype(np.float32), nearest


def tolerance_of(*, lossy: bool) -> int:
    return _LOSSY_TOLERANCE if lossy else _TOLERANCE


def misfits(colours: Array, palettes: Mapping[str, Array], tolerance: float) -> dict[str, float]:
    """For each palette, the share of (n, 3) colours that are not on it."""
    return {
        name: float(np.mean(unrender(colours, stops)[1] > tolerance))
        for name, stops in palettes.items()
    }


def drawn_part(rgb: Array, *, lossy: bool) -> Array:
    """uint8, 1 where the picture differs from its flat backdrop."""
    border = np.concatenate([rgb[0], rgb[-1], rgb[:, 0], rgb[:, -1]])
    backdrop, tolerance = np.median(border, axis=0), tolerance_of(lossy=lossy)
    drawn: Array = cv2.inRange(rgb, backdrop - tolerance, backdrop + tolerance) == 0
    return drawn.view(np.uint8)


def find_coloured_leaves(rgb: Array, *, lossy: bool) -> tuple[Array, int]:
    """Mask what differs from the picture's flat backdrop, less any colour bar and lettering."""
    drawn = drawn_part(rgb, lossy=lossy)
    for box in _colour_bars(rgb, drawn):
        drawn[box] = 0
    if lossy:  # JPEG smears colour past the edge
        drawn = cv2.erode(drawn, np.ones((3, 3), np.uint8))
    return keep_leaves(drawn)


def read_colour_bar(rgb: Array, *, lossy: bool) -> Array | None:
    """The stops of the picture's own colour bar, from the bottom or the left. None without one."""
    boxes = _colour_bars(rgb, drawn_part(rgb, lossy=lossy))
    if not boxes:
        return None
    colours = np.median(_middle_of(rgb[boxes[-1]]), axis=1)
    steps = np.linalg.norm(np.diff(colours, axis=0), axis=1)
    smooth = np.flatnonzero(np.convolve(steps > _SHARPEST_BAR_STEP, np.ones(3), "same") == 0)
    if smooth.size:
        colours = colours[smooth[0] : smooth[-1] + 2]
    picked = np.linspace(0, len(colours) - 1, min(len(colours), _MOST_BAR_STOPS))
    stops: Array = colours[np.rint(picked).astype(int)].astype(np.float32)
    return stops


def _colour_bars(rgb: Array, drawn: Array) -> list[Window]:
    solid = cv2.morphologyEx(drawn, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))  # without its ticks
    outlines, _ = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    largest = sorted(outlines, key=cv2.contourArea)[-_LARGEST_SHAPES:] if len(outlines) > 1 else []
    boxes = [
        np.s_[row : row + height, col : col + width]
        for col, row, width, height in map(cv2.boundingRect, largest)
    ]
    return [box for box in boxes if _is_colour_bar(rgb[box])]


def _middle_of(box: Array) -> Array:
    """A stripe along the box, from its bottom or left end, as (length, width, 3)."""
    bar = box[::-1] if box.shape[0] > box.shape[1] else box.swapaxes(0, 1)
    return bar[:, bar.shape[1] // 4 : 3 * bar.shape[1] // 4].astype(np.float32)


def _is_colour_bar(box: Array) -> bool:
    """A bar changes along its length and not at all across it."""
    width, length = sorted(box.shape[:2])
    if width < 4 or length < 3 * width:
        return False
    middle = _middle_of(box)
    across, along = np.median(middle.std(axis=1)), middle.std(axis=0).max()
    return bool(across < 2 and along > 50)
