"""Finding leaves on black cloth.

Mildew can be as much brighter than healthy tissue as tissue is than cloth, and the folds of the
cloth brighter than the rest of it. So the cut is not the best single one, but the lowest that
falls in a gap between two levels: a leaf has a sharp edge, whereas a fold fades.
"""

from typing import NamedTuple

import cv2
import numpy as np

from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.outlines import keep_leaves

_OVERVIEW_SIDE = 96
_PEDESTAL = 0.03  # of the brightest tissue: keeps the noise of near-black pixels from counting
_LEAST_PEDESTAL = 5  # counts of up to 12 bits, so that 0 and 1 are not two classes
_LEAST_CONTRAST = np.log(1.5)
_MOST_IN_GAP = 0.25  # of the smaller class
_SMALL_LEAF = 0.05  # of the frame
_MOST_OF_BORDER = 0.35  # if more of it is bright, the backdrop is no black cloth
_BRIGHTEST_CLOTH = 0.12  # of the full scale


class LeavesOnCloth(NamedTuple):
    mask: Array
    """uint8, 1 on leaves."""
    doubt: str | None = None
    """A flag for the capture."""


class _Cut(NamedTuple):
    """Two classes of log brightness, by their medians."""

    dark: float
    bright: float
    is_in_gap: bool
    darker: int
    """How many values the dark class has."""

    @property
    def has_contrast(self) -> bool:
        return bool(self.bright - self.dark > _LEAST_CONTRAST)


def find_leaves_on_cloth(brightness: Array, full_scale: int) -> LeavesOnCloth:
    """Mask a (rows, cols) image of unsigned counts."""
    step = max(1, min(brightness.shape) // _OVERVIEW_SIDE)
    counts = brightness[::step, ::step].ravel()
    order = np.argsort(counts, kind="stable")
    counts = counts[order].astype(np.float64)
    brightest = counts[-1 - len(counts) // 500]
    pedestal = np.float64(max(_PEDESTAL * brightest, _LEAST_PEDESTAL * max(1, full_scale / 4096)))
    nearby = cv2.dilate(brightness, np.ones((5, 5), np.uint8))[::step, ::step].ravel()[order]
    cut = _cut_above_cloth(np.log(counts + pedestal), np.log(nearby + pedestal))
    if cut is None:
        is_lit = counts[len(counts) // 2] > _BRIGHTEST_CLOTH * full_scale
        return LeavesOnCloth(
            np.full(brightness.shape, is_lit, np.uint8), "no_cloth" if is_lit else "no_leaf"
        )
    cloth, tissue = np.exp([cut.dark, cut.bright])
    dim, half = (
        (brightness > int(level - pedestal)).view(np.uint8)
        for level in ((cloth * tissue) ** 0.5, (cloth + tissue) / 2)
    )
    # The lower cut keeps shaded tissue, but also a rim of blur, whose DoP belongs to no tissue.
    mask, leaves = keep_leaves(cv2.max(cv2.erode(dim, np.ones((3, 3), np.uint8)), half))
    border = np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])
    is_clear = cut.is_in_gap and border.mean() < _MOST_OF_BORDER
    doubt = None if is_clear else "uncertain_leaf_mask"
    return LeavesOnCloth(mask, doubt if leaves else "no_leaf")


def _cut_above_cloth(levels: Array, nearby: Array) -> _Cut | None:
    """`levels` are sorted logarithms, and `nearby` the highest around each of their pixels."""
    main = _best_cut(levels)
    if main is None:
        return None
    # The blur around the bright class would pass for a dim class of its own.
    dark = levels[nearby < levels[main.darker]]
    lower, upper = _best_cut(dark), _best_cut(levels[main.darker :])
    if lower and 2 * lower.darker < len(dark):
        lower = None  # most of it is the cloth, and this is something darker still
    # The bright class may be tissue and mildew, or the cloth's folds and a small leaf.
    middle = None
    if upper and upper.has_contrast and upper.is_in_gap:
        middle = _cut_at(levels[: main.darker + upper.darker], main.darker)
    if upper and len(levels) - main.darker - upper.darker > _SMALL_LEAF * len(levels):
        upper = None
    cuts = [cut for cut in (lower, middle, main, upper) if cut and cut.has_contrast]
    clear = [cut for cut in cuts if cut.is_in_gap]
    if clear and clear[0] is upper and main.has_contrast:
        return upper._replace(is_in_gap=False)  # what it leaves out could be dim tissue
    return clear[0] if clear else main if main.has_contrast else None


def _best_cut(levels: Array) -> _Cut | None:
    """Otsu's method, on sorted values."""
    if not len(levels) or levels[0] == levels[-1]:
        return None
    below = np.arange(1, len(levels))
    between = np.cumsum(levels - levels.mean())[:-1] ** 2 / (below * below[::-1])
    return _cut_at(levels, int(between.argmax()) + 1)


def _cut_at(levels: Array, darker: int) -> _Cut:
    dark, bright = levels[darker // 2], levels[(darker + len(levels)) // 2]
    gap_start, gap_end = np.searchsorted(levels, np.linspace(dark, bright, 4)[1:3])
    is_in_gap = gap_end - gap_start < _MOST_IN_GAP * min(darker, len(levels) - darker)
    return _Cut(dark, bright, is_in_gap, darker)


def near_saturated(counts: Array, level: int, reach: int) -> Array:
    """uint8, 1 within `reach` pixels of a count of `level` or more."""
    saturated: Array = (counts >= level).view(np.uint8)
    return cv2.dilate(saturated, np.ones((2 * reach + 1,) * 2, np.uint8)) if reach else saturated
