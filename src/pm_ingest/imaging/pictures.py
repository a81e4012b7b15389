"""Frames as pictures for people: around a leaf, small, and with no lesion lost."""

import cv2
import numpy as np

from pm_ingest.imaging.arrays import IGNORE, LEAF, Array
from pm_ingest.imaging.tiling import Window

# A mask that missed half of a leaf must show most of the other half: shares of the mask's extent.
_AROUND, _AROUND_OF_LENGTH = 0.75, 0.1
_LEAST_AROUND_PX = 16
_LEVEL_SAMPLES = 4000
_WHITE_SHARE = 0.002  # of a plane's pixels, so that a glint does not darken the rest
_GAMMA = 0.6  # brightens dim tissue, which is what masks miss
_BRIGHTER = (255 * np.linspace(0, 1, 256) ** _GAMMA).round().astype(np.uint8)


def surroundings(leaf: Window, frame_shape: tuple[int, ...]) -> Window:
    """The part of a frame in which to judge a leaf's mask. With no leaf, all of it."""
    length = max(span.stop - span.start for span in leaf)
    wider = []
    for span, side in zip(leaf, frame_shape, strict=False):
        extent = span.stop - span.start
        margin = round(max(_AROUND * extent, _AROUND_OF_LENGTH * length, _LEAST_AROUND_PX))
        margin = margin if length else side
        wider.append(slice(max(span.start - margin, 0), min(span.stop + margin, side)))
    return wider[0], wider[1]


def rescaled(window: Window, shape: tuple[int, ...], new_shape: tuple[int, ...]) -> Window:
    """The same window on a larger or smaller copy of the frame."""
    rows, cols = (
        slice(span.start * new // old, -(-span.stop * new // old))
        for span, old, new in zip(window, shape, new_shape, strict=False)
    )
    return rows, cols


def as_8_bit(picture: Array) -> Array:
    """uint8 RGB stays as it is. One plane of any type becomes one of grey levels."""
    if picture.ndim == 3:
        return picture
    plane = picture
    if plane.dtype not in (np.uint8, np.uint16):
        plane = np.maximum(np.nan_to_num(plane.astype(np.float32), copy=False, posinf=0), 0)
    step = max(1, int((plane.size / _LEVEL_SAMPLES) ** 0.5))
    levels = np.sort(plane[::step, ::step], axis=None)
    white = float(levels[-1 - int(_WHITE_SHARE * levels.size)])
    return cv2.LUT(cv2.convertScaleAbs(plane, alpha=255 / white if white > 0 else 0), _BRIGHTER)


def shrunk_picture(picture: Array, shape: tuple[int, int]) -> Array:
    """To (rows, cols), from a few samples for each pixel, so that size costs nothing."""
    if picture.dtype not in (np.uint8, np.uint16, np.float32):
        picture = picture.astype(np.float32)
    if picture.shape[0] > 2 * shape[0]:
        twice = 2 * shape[1], 2 * shape[0]
        picture = cv2.resize(picture, twice, interpolation=cv2.INTER_NEAREST)
    return cv2.resize(picture, shape[::-1], interpolation=cv2.INTER_LINEAR)


def shrunk_mask(mask: Array, shape: tuple[int, int]) -> Array:
    """To (rows, cols). A lesion smaller than a pixel there still marks one."""
    if mask.shape == shape:
        return mask
    small = cv2.resize(mask, shape[::-1], interpolation=cv2.INTER_NEAREST)
    if mask.shape[0] > shape[0] and mask.max() > LEAF:
        # Each lesion's first pixel in each row is enough: the samples have caught the large ones.
        flat = mask.reshape(-1)
        starts = np.flatnonzero(flat[1:] > flat[:-1]) + 1
        starts = starts[(flat[starts] > LEAF) & (flat[starts] != IGNORE)]
        rows, cols = np.divmod(starts, mask.shape[1])
        small[rows * shape[0] // mask.shape[0], cols * shape[1] // mask.shape[1]] = flat[starts]
    return small
