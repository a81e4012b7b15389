"""Tiles as windows on a capture, and a regular grid of them."""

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
    rows = np.flatnonzero(foreground.max(axis=1, initial=0))
    if not rows.size:
        return slice(0, min(margin, foreground.shape[0])), slice(
            0, min(margin, foreground.shape[1])
        )
    cols = np.flatnonzero(foreground[rows[0] : rows[-1] + 1].max(axis=0))
    down, across = (
        slice(max(int(used[0]) - margin, 0), min(int(used[-1]) + 1 + margin, side))
        for used, side in zip((rows, cols), foreground.shape, strict=True)
    )
    return down, across


def lay_grid(
    foreground: Array, tile_shape: tuple[int, int], overlap: int, *, whole_image: bool = False
) -> list[Tile]:
    """Cover the bounding box of uint8 `foreground` with tiles that stay inside the image."""
    height, width = foreground.shape
    box = (slice(0, height), slice(0, width)) if whole_image else bounding_window(foreground)
    return grid_over(box, foreground, tile_shape, overlap)


def grid_over(
    box: Window, foreground: Array, tile_shape: tuple[int, int], overlap: int
) -> list[Tile]:
    (rows, cols), (height, width) = box, foreground.shape
    if rows.start == rows.stop:
        return []
    return [
        tile_at(foreground, row, col, tile_shape)
        for row in _starts_inside(rows, tile_shape[0], overlap, height)
        for col in _starts_inside(cols, tile_shape[1], overlap, width)
    ]


def tile_at(foreground: Array, row: int, col: int, tile_shape: tuple[int, int]) -> Tile:
    height, width = tile_shape
    held = cv2.countNonZero(foreground[row : row + height, col : col + width])
    return Tile(row, col, held / (height * width))


def starts_along(span: slice, side: int, overlap: int) -> range:
    """The fewest tiles that cover `span`, centred on it."""
    length, stride = span.stop - span.start, side - overlap
    count = 1 + max(0, math.ceil((length - side) / stride))
    first = span.start - (side + (count - 1) * stride - length) // 2
    return range(first, first + count * stride, stride)


def _starts_inside(span: slice, side: int, overlap: int, image_side: int) -> list[int]:
    starts = starts_along(span, side, overlap)
    shift = max(-starts[0], min(0, image_side - side - starts[-1]))
    # Where the grid is wider than the image, the last tile overlaps its neighbour.
    return [max(0, min(start + shift, image_side - side)) for start in starts]


def cover_repeats(mask: Array, corner: Array, other_corners: Array, fill: int = IGNORE) -> Array:
    """A copy of a tile's mask, filled where another tile lies. Corners are (row, col)."""
    mask, shape = mask.copy(), np.array(mask.shape)
    offsets = other_corners - corner
    for offset in offsets[(np.abs(offsets) < shape).all(axis=1)]:
        (top, left), (bottom, right) = np.maximum(offset, 0), offset + shape
        mask[top:bottom, left:right] = fill
    return mask


def padded(piece: Array, shape: tuple[int, int], fill: int) -> Array:
    """Extend `piece` at the bottom and right to (rows, cols)."""
    if piece.shape[:2] == shape:
        return np.ascontiguousarray(piece)
    whole = np.full(shape + piece.shape[2:], fill, piece.dtype)
    whole[: piece.shape[0], : piece.shape[1]] = piece
    return whole
