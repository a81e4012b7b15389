"""Telling dim tissue from what else glows: a pot or card, and the leaf's own scattered light."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.outlines import is_blade, is_convex, widest_of

_SQUARE = np.ones((3, 3), np.uint8)
_SURROUNDED_SHARE = 0.75  # of the bright part's edge
_LIVING_YIELD = 0.15
# Light scattered from a plant lends its pot a yield: 0.25 on a real one, a tenth as bright.
_BRIGHTEST_SUPPORT = 0.15
_OBLONG = 1.8  # length over width; pots and cards are squarer
_WIDEST_ADDITION = 1.5  # of the leaf's width
_ABOVE_SCATTER = _ABOVE_SUPPORT = 2.5
_LEAST_FAINT_SHARE = 0.005  # of the leaf


@dataclass(frozen=True)
class Overview:
    """Small, smoothed frames, less their backdrop."""

    signal: Array
    read_resting: Callable[[], Array | None]
    """Gives Fo, if there is one. Most frames are masked without it."""
    tissue: float
    """The signal of the brightest tissue."""

    @cached_property
    def resting(self) -> Array | None:
        return self.read_resting()

    def yield_of(self, part: Array) -> float:
        """Fv / Fm over a uint8 mask; 0 without Fo."""
        signal = cv2.mean(self.signal, part)[0]
        if self.resting is None or signal <= 0:
            return 0
        return 1 - cv2.mean(self.resting, part)[0] / signal


def cut_above_support(overview: Overview, glowing: Array, core: Array) -> float | None:
    """The signal that parts the bright `core` from what it lies on.

    None if the rest of `glowing` is tissue.
    """
    if cv2.countNonZero(glowing) < 2 * cv2.countNonZero(core):
        return None
    near, far = (cv2.dilate(core, np.ones((side, side), np.uint8)) for side in (3, 7))
    if cv2.mean(glowing, far - near)[0] < _SURROUNDED_SHARE or _is_leaf(overview, glowing, core):
        return None
    plant = _largest(core)
    if not is_convex(plant) and not is_blade(plant):
        return overview.tissue  # the soil between a rosette's leaves glows far more than its pot
    return _ABOVE_SUPPORT * cv2.mean(overview.signal, far - near)[0]


def faint_tissue(overview: Overview, faint: Array, body: Array) -> Array | None:
    """The part of `faint` that is tissue, beyond the plainly visible `body`. None if none is."""
    body = cv2.morphologyEx(body, cv2.MORPH_OPEN, _SQUARE)
    least = _LEAST_FAINT_SHARE * cv2.countNonZero(body)
    beyond = cv2.subtract(
        cv2.morphologyEx(faint, cv2.MORPH_OPEN, _SQUARE), cv2.dilate(body, _SQUARE)
    )
    if not least or cv2.countNonZero(beyond) <= least:
        return None
    # Scattered light is alike all round the leaf, and has the leaf's own yield.
    rings = cv2.distanceTransform(1 - body, cv2.DIST_L2, 3).astype(np.intp)
    in_ring = np.maximum(np.bincount(rings.ravel()), 1)
    scatter = np.bincount(rings.ravel(), overview.signal.ravel()) / in_ring
    is_tissue = overview.signal > _ABOVE_SCATTER * scatter[rings]
    if overview.resting is not None:
        is_tissue |= overview.resting > (1 - overview.yield_of(body) / 2) * overview.signal
    candidates = np.where(is_tissue, faint, body)
    found = cv2.max(cv2.morphologyEx(candidates, cv2.MORPH_OPEN, _SQUARE), body)
    is_too_wide = widest_of(_largest(found)) > _WIDEST_ADDITION * widest_of(_largest(body))
    if is_too_wide and not _is_leaf(overview, found, body):
        return None
    added: Array = cv2.morphologyEx(found - body, cv2.MORPH_OPEN, _SQUARE)
    return added if cv2.countNonZero(added) > least else None


def _is_leaf(overview: Overview, whole: Array, core: Array) -> bool:
    """Whether `whole` is a leaf with a green island, and not a support with a leaf on it."""
    outline, inner, rest = _largest(whole), _largest(core), cv2.subtract(whole, core)
    if is_blade(outline):
        return True
    if overview.yield_of(rest) > _LIVING_YIELD:
        is_bright = cv2.mean(overview.signal, rest)[0] > _BRIGHTEST_SUPPORT * overview.tissue
        if is_bright or (is_convex(inner) and not is_blade(inner) and _is_inside(whole)):
            return True
    width, length = sorted(cv2.minAreaRect(outline)[1])
    return length > _OBLONG * width and is_convex(outline) and not is_blade(inner)


def _is_inside(mask: Array) -> bool:
    return not (mask[[0, -1]].any() or mask[:, [0, -1]].any())


def _largest(mask: Array) -> Array:
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return max(outlines, key=cv2.contourArea)
