"""Lay a leaf horizontally and fit it into a fixed frame."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from pm_ingest.imaging.arrays import IGNORE, Array
from pm_ingest.imaging.rgb import warp_averaged
from pm_ingest.imaging.tiling import foreground_of

# Room on each side of the leaf, as a share of its size, so that its margin is never cut.
_MARGIN = 0.02


@dataclass(frozen=True)
class LeafBox:
    """The rectangle around a leaf that lies along its long axis. Points are (x, y) pixels."""

    centre: Array
    axes: Array
    """Two rows: the unit vectors along and across the leaf."""
    length: float
    width: float

    def to_frame(self, scale: float, shape: tuple[int, int]) -> Array:
        """The 2x3 affine map that centres the box, horizontal, in a frame of (rows, cols)."""
        linear = scale * self.axes
        frame_centre = (np.array(shape[::-1]) - 1) / 2
        return np.column_stack([linear, frame_centre - linear @ self.centre])


def leaf_box(mask: Array) -> LeafBox:
    """Measure the leaf: all pixels that are neither background nor ignored.

    A mask with no leaf, or nothing but leaf, gives the whole picture.
    """
    leaf = foreground_of(mask)
    if not cv2.countNonZero(leaf):
        leaf = np.ones_like(leaf)
    outlines, _ = cv2.findContours(leaf, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    hull = cv2.convexHull(np.concatenate(outlines)).reshape(-1, 2).astype(np.float64)

    # The long axis is the one across which the leaf is narrowest. Unlike the axis of inertia, it
    # is not tilted where the frame cuts the leaf. It always runs along a side of the hull.
    sides = np.roll(hull, -1, axis=0) - hull
    angles = np.unique((np.arctan2(sides[:, 1], sides[:, 0]) + np.pi / 2) % np.pi - np.pi / 2)
    angles = angles[np.argsort(np.abs(angles), kind="stable")]  # of equals, the smallest turn
    widths = np.ptp(hull @ np.array([-np.sin(angles), np.cos(angles)]), axis=0)
    angle = angles[np.argmin(widths.round(6))]

    axes = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    projected = hull @ axes.T
    low, high = projected.min(axis=0), projected.max(axis=0)
    length, width = high - low + 1
    return LeafBox((low + high) / 2 @ axes, axes, float(length), float(width))


def pose_scale(mask: Array, shape: tuple[int, int]) -> float:
    """Pixels of the posed image per pixel of `mask`, for a frame of (rows, cols).

    If a mask found on a 1/8 scale decode gives 2.0, the pose needs the photo at 2/8 scale.
    """
    return _fitting_scale(leaf_box(mask), shape)


def pose_leaf(rgb: Array, mask: Array, shape: tuple[int, int]) -> tuple[Array, Array]:
    """Crop to the leaf, lay it horizontal and fit it, undistorted, into (rows, cols).

    `rgb` is uint8 (h, w, 3). `mask` is uint8 class ids over the same view, and may be of another
    resolution. Returns the posed image and mask; where the frame reaches beyond the photo, the
    image is black and the mask is `IGNORE`. The leaf is turned by at most 90 degrees and is
    never mirrored.
    """
    if mask.shape != rgb.shape[:2]:
        mask = cv2.resize(mask, rgb.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    box = leaf_box(mask)
    to_frame = box.to_frame(_fitting_scale(box, shape), shape)
    # One sample a pixel would turn fine veins into moire.
    samples = math.ceil(1 / np.hypot(*to_frame[0, :2]))
    posed_rgb = warp_averaged(rgb, to_frame, shape, samples)
    posed_mask = cv2.warpAffine(
        mask, to_frame, shape[::-1], flags=cv2.INTER_NEAREST, borderValue=(IGNORE,)
    )
    # Not `posed_mask == IGNORE`: ignored pixels inside the photo keep their colour.
    in_photo = cv2.warpAffine(np.ones_like(mask), to_frame, shape[::-1], flags=cv2.INTER_NEAREST)
    return cv2.copyTo(posed_rgb, in_photo, np.zeros_like(posed_rgb)), posed_mask


def _fitting_scale(box: LeafBox, shape: tuple[int, int]) -> float:
    if min(shape) < 1:
        raise ValueError(f"the frame must be at least 1x1, not {shape[0]}x{shape[1]}")
    return min(shape[0] / box.width, shape[1] / box.length) / (1 + 2 * _MARGIN)
