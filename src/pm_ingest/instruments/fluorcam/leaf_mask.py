"""Finding a leaf by its fluorescence, dead tissue included.

Dead and mildewed tissue is dim, so a cut halfway to the leaf's brightness loses it and inflates
every mean. The cut is therefore made just above the backdrop. Only where the leaf lies on
something that itself glows, such as a pot, is it raised.
"""

from typing import NamedTuple

import cv2
import numpy as np

from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.outlines import is_blade, keep_leaves
from pm_ingest.imaging.tiling import bounding_window

_OVERVIEW_SIDE = 256
_DIM_SHARE, _BRIGHT_SHARE = 0.03, 0.4  # of the way from backdrop to healthy tissue
_RIM_PX = 3


class FoundLeaves(NamedTuple):
    mask: Array
    """uint8, 1 on leaves."""
    count: int  # type: ignore[assignment]
    noise: float = 0.0
    """Standard deviation of a backdrop pixel, in the frame's counts."""


def find_fluorescing_leaves(frame: Array, dark: Array | None = None) -> FoundLeaves:
    """Mask a (rows, cols) frame of finite fluorescence intensity, Fm for preference."""
    step = max(1, min(frame.shape) // _OVERVIEW_SIDE)
    overview: Array = frame[::step, ::step].astype(np.float32)
    if dark is not None:
        overview -= dark[::step, ::step]
    mask = np.zeros(frame.shape, np.uint8)
    if min(frame.shape) < 3:
        return FoundLeaves(mask, 0)
    noise = _noise(overview)
    overview = cv2.medianBlur(overview, 3)
    backdrop, tissue = _levels(overview, noise)
    if tissue - backdrop <= 5 * noise:
        return FoundLeaves(mask, 0, noise)
    bright = backdrop + _BRIGHT_SHARE * (tissue - backdrop)
    dim = min(backdrop + max(4 * noise, _DIM_SHARE * (tissue - backdrop)), bright)
    glowing, core = (overview > dim).view(np.uint8), (overview > bright).view(np.uint8)
    cut = bright if _lies_on_something_glowing(glowing, core) else dim

    rows, cols = bounding_window(core if cut == bright else glowing, margin=4)
    window = np.s_[rows.start * step : rows.stop * step, cols.start * step : cols.stop * step]
    signal = frame[window] if dark is None else _difference(frame[window], dark[window])
    leaves = (signal > signal.dtype.type(max(cut, 0))).view(np.uint8)
    if cut < bright:
        _trim_blur(leaves, signal, backdrop)
    mask[window], count = keep_leaves(leaves, signal, bright)
    return FoundLeaves(mask, count, noise)


def _difference(frame: Array, dark: Array) -> Array:
    if frame.dtype == dark.dtype:
        return cv2.subtract(frame, dark)
    return cv2.subtract(frame, dark, dtype=cv2.CV_32F)


def _noise(overview: Array) -> float:
    steps = np.sort(np.abs(np.diff(overview[::4])), axis=None)
    return float(steps[len(steps) // 2]) / 0.954  # the median step of Gaussian noise, in sigmas


def _levels(overview: Array, noise: float) -> tuple[float, float]:
    """The brightness of the backdrop, and of healthy tissue."""
    values = np.sort(overview[::2, ::2] if overview.size > 10_000 else overview, axis=None)
    floor = values[len(values) // 20]
    lit = values[np.searchsorted(values, floor + np.float32(4 * noise), "right") :]
    if not len(lit):
        return float(floor), float(floor)
    top = lit[-1 - len(lit) // 25]  # not the maximum, which may be a screw or a glint
    healthy = lit[np.searchsorted(lit, (floor + top) / 2) :]
    unlit = values[: len(values) - len(lit)]
    return float(unlit[len(unlit) // 2]), float(healthy[len(healthy) // 2])


def _lies_on_something_glowing(glowing: Array, core: Array) -> bool:
    """A pot or card surrounds the leaf. Dead tissue borders it here and there, or is a blade."""
    if cv2.countNonZero(glowing) < 2 * cv2.countNonZero(core):
        return False
    near, far = (cv2.dilate(core, np.ones((side, side), np.uint8)) for side in (3, 7))
    if cv2.mean(glowing, far - near)[0] < 0.75:
        return False
    outlines, _ = cv2.findContours(glowing, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return not is_blade(max(outlines, key=cv2.contourArea))


def _trim_blur(leaves: Array, signal: Array, backdrop: float) -> None:
    """Trim the blur around the edge, which gives ratios that belong to no tissue."""
    square = np.ones((2 * _RIM_PX + 1,) * 2, np.uint8)
    rim = leaves - cv2.erode(leaves, square)
    rows, cols = np.divmod(np.flatnonzero(rim.view(bool)), rim.shape[1])
    # Blur falls steeply from pixel to pixel. Mildew on the margin is as dim, but level.
    nearby = cv2.dilate(signal, np.ones((3, 3), np.uint8))[rows, cols]
    is_blur = signal[rows, cols] - backdrop < 0.45 * (nearby - backdrop)
    leaves[rows[is_blur], cols[is_blur]] = 0
