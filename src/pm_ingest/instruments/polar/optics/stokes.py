"""From a micro-polarizer mosaic, or four whole images, to Stokes images.

A mosaic is the intensity plus three patterns that change sign from column to column, from row to
row, and both ways. Interpolating the four angles and then subtracting them equals filtering out
these patterns directly, which is less than half the work.
"""

from typing import NamedTuple

import cv2
import numpy as np

from pm_ingest.imaging.arrays import Array

ANGLES = (0, 45, 90, 135)
ANGLE_CHANNELS = tuple(f"i{angle}" for angle in ANGLES)
Block = tuple[int, ...]
"""The angles of a mosaic's top left 2 x 2 pixels, row by row."""

REACH = {"guided": 2, "bilinear": 1, "superpixel": 0}
"""How many pixels away a raw count still has an effect."""
MALUS = {0: (1, 0), 45: (0, 1), 90: (-1, 0), 135: (0, -1)}
"""The cosine and sine of twice each angle: I = (S0 + S1 cos + S2 sin) / 2."""

_SMOOTH, _ALTERNATING = np.array([[1, 2, 1], [-1, 2, -1]], np.float32) / 4


class Stokes(NamedTuple):
    """float32 (rows, cols) images, in counts. `s0` is half the sum of the four angles."""

    s0: Array
    s1: Array
    s2: Array
    imbalance: Array | None = None
    """I0 + I90 - s0: what the fourth angle adds to the other three. Zero for perfect data."""


def block_after(block: Block, offset: tuple[int, int], mirror: str) -> Block:
    """The block of a frame that starts at (row, col) of the sensor and is then mirrored."""
    angles = np.roll(np.reshape(block, (2, 2)), offset, axis=(0, 1))
    if mirror in ("left-right", "both"):
        angles = -angles[:, ::-1]
    if mirror in ("up-down", "both"):
        angles = -angles[::-1]
    return tuple((angles % 180).ravel().tolist())


def block_planes(mosaic: Array) -> list[Array]:
    """Half-size views of the block's four pixels, row by row."""
    return [mosaic[row::2, col::2] for row in (0, 1) for col in (0, 1)]


def stokes_of_angles(i0: Array, i45: Array, i90: Array, i135: Array) -> Stokes:
    i0, i45, i90, i135 = (image.astype(np.float32) for image in (i0, i45, i90, i135))
    upright, diagonal = i0 + i90, i45 + i135
    return Stokes((upright + diagonal) / 2, i0 - i90, i45 - i135, (upright - diagonal) / 2)


def demosaic(mosaic: Array, block: Block, method: str, *, with_imbalance: bool = False) -> Stokes:
    """Interpolate a mosaic of even size. Beyond its border it is taken to be reflected."""
    if method == "superpixel":
        planes = block_planes(mosaic)
        return stokes_of_angles(*(planes[block.index(angle)] for angle in ANGLES))
    detail: Array = mosaic.astype(np.float32)
    s0 = _filtered(detail, 2 * _SMOOTH, _SMOOTH)
    if method == "guided":
        # All four angles share the blurred mosaic, so only their departure from it is interpolated.
        cv2.scaleAdd(s0, -0.5, detail, dst=detail)
        s0 += _filtered(detail, 2 * _SMOOTH, _SMOOTH)
    # S1 is the sum of the two patterns and S2 their difference, with signs that the layout sets.
    (left_cos, left_sin), (right_cos, right_sin) = MALUS[block[0]], MALUS[block[1]]
    column_signs = np.ones(mosaic.shape[1], np.float32)
    column_signs[1::2] = -1
    by_column = _filtered(detail, _ALTERNATING, 2 * (left_cos - right_cos) * _SMOOTH)
    by_column *= column_signs
    by_row = _filtered(detail, 2 * (left_cos + right_cos) * _SMOOTH, _ALTERNATING)
    by_row[1::2] *= -1
    s1 = by_column + by_row
    is_column_first = left_sin - right_sin == left_cos - right_cos
    s2 = by_column - by_row if is_column_first else by_row - by_column
    if not with_imbalance:
        return Stokes(s0, s1, s2)
    imbalance = _filtered(detail, _ALTERNATING, _ALTERNATING)
    imbalance *= column_signs * (2 if block[0] in (0, 90) else -2)
    imbalance[1::2] *= -1
    return Stokes(s0, s1, s2, imbalance)


def brightness(mosaic: Array, *, halved: bool) -> Array:
    """The mean of the four angles, in the mosaic's own type."""
    if halved:
        return cv2.resize(mosaic, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return _filtered(mosaic, _SMOOTH, _SMOOTH)


def _filtered(image: Array, along_rows: Array, down_columns: Array) -> Array:
    return cv2.sepFilter2D(image, -1, along_rows, down_columns)
