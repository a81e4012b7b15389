"""Any part of a capture at any magnification, drawn from the pieces in which it is stored."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from pm_ingest.drawing.mosaic import GRID, NOT_STORED, draw_outlines
from pm_ingest.imaging.arrays import IGNORE, Array
from pm_ingest.imaging.tiling import foreground_of


class Piece(NamedTuple):
    top: int
    left: int
    image: Array
    mask: Array


class Window(NamedTuple):
    """In the capture's pixels. `zoom` is the picture's pixels for each of them."""

    top: int
    left: int
    rows: int
    cols: int
    zoom: float


def draw_region(
    pieces: Sequence[Piece],
    window: Window,
    colour: Callable[[Array, Array], Array] | None = None,
    outlines: Array | None = None,
    grid: Sequence[tuple[float, float, float, float]] = (),
) -> Array:
    """uint8 RGB. `colour` turns an image and its mask into that, and `outlines` is RGB by mask id.

    `grid` holds the top, left, rows and cols of tiles. Lines are thin at every zoom.
    """
    step = max(1, int(1 / window.zoom))
    shape = math.ceil(window.rows / step), math.ceil(window.cols / step)
    rgb, mask = np.empty((*shape, 3), np.uint8), np.full(shape, IGNORE, np.uint8)
    cv2.rectangle(rgb, (0, 0, shape[1], shape[0]), NOT_STORED, cv2.FILLED)
    for piece in pieces:
        into, picked = zip(
            _overlap(piece.top - window.top, piece.mask.shape[0], shape[0], step),
            _overlap(piece.left - window.left, piece.mask.shape[1], shape[1], step),
            strict=True,
        )
        if mask[into].size:
            image, own = piece.image[picked], np.ascontiguousarray(piece.mask[picked])
            rgb[into] = colour(np.ascontiguousarray(image), own) if colour else image
            if step > 1:  # a spore that lies between the picked pixels still gets its outline
                grown = cv2.dilate(foreground_of(piece.mask), np.ones((step, step), np.uint8))
                own = np.maximum(own, grown[picked])
            mask[into] = own
    size = [max(1, round(side * window.zoom)) for side in (window.cols, window.rows)]
    smoothing = cv2.INTER_LINEAR if window.zoom < 1 else cv2.INTER_NEAREST_EXACT
    picture: Array = cv2.resize(rgb, size, interpolation=smoothing)
    for top, left, rows, cols in grid:
        box = np.array([left - window.left, top - window.top, cols, rows]) * window.zoom
        cv2.rectangle(picture, box.round().astype(int).tolist(), GRID)
    if outlines is not None:
        classes = cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT)
        draw_outlines(picture, classes, outlines, 2 if classes.size > 60_000 else 1)
    return picture


def _overlap(start: int, length: int, picks: int, step: int) -> tuple[slice, slice]:
    """Along one axis: which of the window's picks fall on a piece, and where on the piece."""
    first = max(0, math.ceil(start / step))
    last = max(first, min(picks, math.ceil((start + length) / step)))
    return slice(first, last), slice(first * step - start, last * step - start, step)
