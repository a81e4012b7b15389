"""Laying a grid of tiles over a leaf."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from pm_ingest.imaging.arrays import IGNORE, Array

Window = tuple[slice, slice]


class Tile(NamedTuple):
    """A tile's top left corner, and the share of it that is foreground."""

    row: int
    col: int
    foreground: float

    def window(self, tile_shape: tuple[int, int], image_shape: tuple[int, ...]) -> Window:
        """The part of the tile that lies inside the image."""
        return (
            slice(self.row, min(self.row + tile_shape[0], image_shape[0])),
            slice(self.col, min(self.col + tile_shape[1], image_shape[1])),
        )


def foreground_of(mask: Array) -> Array:
    """uint8, nonzero where `mask` is neither background nor ignored."""
    if mask.max() < IGNORE:
        return mask
    return cv2.threshold(mask, IGNORE - 1, 0, cv2.THRESH_TOZERO_INV)[1]


def bounding_window(foreground: Array, margin: int = 0) -> Window:
    """The box around the nonzero pixels, widened within the image."""

    def span(peaks: Array) -> slice:
        used = np.flatnonzero(peaks)
        first, stop = (int(used[0]), int(used[-1]) + 1) if used.size else (0, 0)
        return slice(max(first - margin, 0), min(stop + margin, len(peaks)))

    return span(foreground.max(axis=1)), span(foreground.max(axis=0))


def lay_grid(
    foreground: Array, tile_shape: tuple[int, int], overlap: int, *, whole_image: bool = False
) -> list[Tile]:
    """Cover the bounding box of uint8 `foreground` with tiles that stay inside the image."""
    height, width = foreground.shape
    rows, cols = (slice(0, height), slice(0, width)) if whole_image else bounding_window(foreground)
    if rows.start == rows.stop:
        return []
    tile_height, tile_width = tile_shape
    return [
        Tile(
            row,
            col,
            cv2.countNonZero(foreground[row : row + tile_height, col : col + tile_width])
            / (tile_height * tile_width),
        )
        for row in _starts(rows, tile_height, overlap, height)
        for col in _starts(cols, tile_width, overlap, width)
    ]


def _starts(span: slice, side: int, overlap: int, image_side: int) -> list[int]:
    length, stride = span.stop - span.start, side - overlap
    count = 1 + max(0, math.ceil((length - side) / stride))
    covered = side + (count - 1) * stride
    centred = span.start - (covered - length) // 2
    first = max(0, min(centred, image_side - covered))
    # Where the grid is wider than the image, the last tile overlaps its neighbour.
    return [max(0, min(first + step * stride, image_side - side)) for step in range(count)]


def padded(piece: Array, shape: tuple[int, int], fill: int) -> Array:
    """Extend `piece` at the bottom and right to (rows, cols)."""
    if piece.shape[:2] == shape:
        return np.ascontiguousarray(piece)
    whole = np.full(shape + piece.shape[2:], fill, piece.dtype)
    whole[: piece.shape[0], : piece.shape[1]] = piece
    return whole
