"""Pseudo-colour: positions from 0 to 1 along a palette, to RGB and back."""

import cv2
import numpy as np

from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.outlines import keep_leaves

_RENDERED_STEPS = 2048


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


def find_coloured_leaves(rgb: Array, *, lossy: bool) -> tuple[Array, int]:
    """Mask what differs from the picture's flat backdrop, less any colour bar and lettering."""
    border = np.concatenate([rgb[0], rgb[-1], rgb[:, 0], rgb[:, -1]])
    backdrop, tolerance = np.median(border, axis=0), 40 if lossy else 4
    drawn = (cv2.inRange(rgb, backdrop - tolerance, backdrop + tolerance) == 0).view(np.uint8)
    outlines, _ = cv2.findContours(drawn, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    for outline in sorted(outlines, key=cv2.contourArea)[-10:] if len(outlines) > 1 else []:
        col, row, width, height = cv2.boundingRect(outline)
        if _is_colour_bar(rgb[row : row + height, col : col + width]):
            drawn[row : row + height, col : col + width] = 0
    if lossy:  # JPEG smears colour past the edge
        drawn = cv2.erode(drawn, np.ones((3, 3), np.uint8))
    return keep_leaves(drawn)


def _is_colour_bar(box: Array) -> bool:
    """A bar changes along its length and not at all across it."""
    bar = box if box.shape[0] > box.shape[1] else box.swapaxes(0, 1)
    length, width = bar.shape[:2]
    if width < 4 or length < 3 * width:
        return False
    middle = bar[:, width // 5 : width // 2 + 1].astype(np.float32)
    across, along = np.median(middle.std(axis=1)), middle.std(axis=0).max()
    return bool(across < 2 and along > 50)
