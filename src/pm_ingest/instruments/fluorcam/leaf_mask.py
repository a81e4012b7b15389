"""Finding a leaf by its fluorescence, dead tissue included.

Dead and mildewed tissue is dim, so a cut halfway to the leaf's brightness loses it and inflates
every mean. The cut is therefore made just above the backdrop. Only where the leaf lies on
something that itself glows, such as a pot, is it raised above that.
"""

from typing import NamedTuple

import cv2
import numpy as np

from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.outlines import keep_leaves
from pm_ingest.imaging.tiling import bounding_window
from pm_ingest.instruments.fluorcam.dim_tissue import Overview, cut_above_support, faint_tissue

_OVERVIEW_SIDE = 256
_FAINT_SHARE, _DIM_SHARE, _BRIGHT_SHARE = 0.001, 0.03, 0.4  # from backdrop to healthy tissue
_FAINT_DEVIATIONS, _DIM_DEVIATIONS, _LEAF_DEVIATIONS = 3, 4, 5  # of the backdrop's noise
_NOISE_ROWS = 32
_RIM_PX = 3
_BLUR_SHARE = 0.45  # of the brightest neighbour
_MOST_BLANKED_LEAF = 0.6  # of a parameter image
_SQUARE = np.ones((3, 3), np.uint8)


class FoundLeaves(NamedTuple):
    mask: Array
    """uint8, 1 on leaves."""
    count: int  # type: ignore[assignment]
    noise: float = 0.0
    """Standard deviation of a backdrop pixel, in the frame's counts."""


def find_fluorescing_leaves(
    frame: Array, dark: Array | None = None, resting: Array | None = None
) -> FoundLeaves:
    """Mask a (rows, cols) frame of finite intensity, Fm for preference. `resting` is Fo."""
    if min(frame.shape) < 3:
        return FoundLeaves(np.zeros(frame.shape, np.uint8), 0)
    step = max(1, min(frame.shape) // _OVERVIEW_SIDE)
    found = _find(frame, dark, resting, step)
    if found is None and step > 1:
        found = _find(frame, dark, resting, 1)
    return found or FoundLeaves(np.zeros(frame.shape, np.uint8), 0)


def _find(frame: Array, dark: Array | None, resting: Array | None, step: int) -> FoundLeaves | None:
    """Choose the cut on every `step`th pixel. None if those show no leaf, or too thin a one."""
    small = _shrunk(frame, dark, step)
    noise = noise_of(small)
    small = cv2.medianBlur(small, 3)
    backdrop, tissue = _levels(small, noise)
    small, tissue = small - backdrop, tissue - backdrop
    if tissue <= _LEAF_DEVIATIONS * noise:
        return None
    bright = _BRIGHT_SHARE * tissue
    dim = min(max(_DIM_DEVIATIONS * noise, _DIM_SHARE * tissue), bright)
    faint = min(max(_FAINT_DEVIATIONS * noise, _FAINT_SHARE * tissue), dim)
    core, glowing, lit = ((small > level).view(np.uint8) for level in (bright, dim, faint))
    if step > 1 and 4 * cv2.countNonZero(cv2.erode(glowing, _SQUARE)) < cv2.countNonZero(glowing):
        return None

    def read_resting() -> Array | None:
        if resting is None:
            return None
        smooth: Array = cv2.medianBlur(_shrunk(resting, dark, step), 3)
        return smooth - cv2.mean(smooth, 1 - lit)[0]

    overview = Overview(small, read_resting, tissue)
    raised = cut_above_support(overview, glowing, core)
    cut = dim if raised is None else min(max(raised, dim), bright)
    added = faint_tissue(overview, lit, glowing) if raised is None else None

    seen = (small > cut).view(np.uint8)
    rows, cols = bounding_window(seen if added is None else seen | added, margin=4)
    window = np.s_[rows.start * step : rows.stop * step, cols.start * step : cols.stop * step]
    signal = frame[window] if dark is None else _difference(frame[window], dark[window])
    leaves = _above(signal, backdrop + cut)
    if cut < bright:
        _trim_blur(leaves, signal, backdrop)
    if added is not None:
        near = cv2.dilate(added, _SQUARE, iterations=2)[rows, cols]
        near = near.repeat(step, axis=0).repeat(step, axis=1)[: len(signal), : signal.shape[1]]
        leaves |= near & _above(cv2.medianBlur(signal, 3), backdrop + faint)
    mask = np.zeros(frame.shape, np.uint8)
    mask[window], count = keep_leaves(leaves, signal, backdrop + bright)
    return FoundLeaves(mask, count, noise)


def find_measured_leaves(ratio: Array) -> FoundLeaves:
    """Mask a parameter image, for want of a camera frame."""
    measured = ratio != 0
    if measured.mean() > _MOST_BLANKED_LEAF:
        # The backdrop was not blanked. Its ratios are noise, or near 0, and a leaf's are neither.
        mean = cv2.blur(ratio, (5, 5))
        spread = cv2.blur(np.abs(ratio - cv2.medianBlur(ratio, 3)), (5, 5))
        measured = (mean > 0.1 * np.quantile(mean[::4, ::4], 0.99)) & (spread < 0.1 * mean + 0.02)
    return FoundLeaves(*keep_leaves(measured.view(np.uint8)))


def _shrunk(frame: Array, dark: Array | None, step: int) -> Array:
    small = frame[::step, ::step].astype(np.float32)
    if dark is not None:
        small -= dark[::step, ::step]
    return small


def _above(signal: Array, level: float) -> Array:
    above: Array = signal > signal.dtype.type(max(level, 0))
    return above.view(np.uint8)


def _difference(frame: Array, dark: Array) -> Array:
    if frame.dtype == dark.dtype:
        return cv2.subtract(frame, dark)
    return cv2.subtract(frame, dark, dtype=cv2.CV_32F)


def noise_of(frame: Array) -> float:
    """The standard deviation of a pixel, from the steps between neighbours in some rows."""
    rows = frame[:: max(1, len(frame) // _NOISE_ROWS)].astype(np.float32)
    steps = np.sort(np.abs(np.diff(rows)), axis=None)
    # The median step of Gaussian noise is 0.954 deviations.
    return float(steps[len(steps) // 2]) / 0.954 if steps.size else 0.0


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


def _trim_blur(leaves: Array, signal: Array, backdrop: float) -> None:
    """Trim the blur around the edge, which gives ratios that belong to no tissue."""
    square = np.ones((2 * _RIM_PX + 1,) * 2, np.uint8)
    rim = np.flatnonzero(leaves > cv2.erode(leaves, square))
    rows, cols = np.divmod(rim, leaves.shape[1])
    # Blur falls steeply from pixel to pixel. Mildew on the margin is as dim, but level.
    nearby = cv2.dilate(signal, _SQUARE).take(rim)
    is_blur = signal[rows, cols] - backdrop < _BLUR_SHARE * (nearby - backdrop)
    leaves.put(rim[is_blur], 0)
