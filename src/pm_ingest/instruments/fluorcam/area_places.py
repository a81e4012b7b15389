"""Which leaf of a tray each area of its table is. FluorCam numbers areas in the order drawn."""

import math
import posixpath
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from pm_ingest.instruments.capture import CapturePlan, CaptureReading
from pm_ingest.instruments.fluorcam.area_ties import SIZE
from pm_ingest.instruments.fluorcam.parameters import is_intensity

# How far FluorCam's value may lie from ours, as a share. Its outline is another than ours, which
# changes a size most, a brightness less, and a ratio least.
_SIZE_GAP, _COUNTS_GAP, _RATIO_GAP = 0.15, 0.08, 0.04
# Distances are in such gaps. A rival must be this many times as far, and further by this much.
_RIVAL_FACTOR, _RIVAL_MARGIN = 2.5, 0.05


def place_areas(
    leaves: Mapping[str, Sequence[CaptureReading]], others: Sequence[CapturePlan]
) -> dict[str, str]:
    """Give each leaf the values of the area that is plainly it, by its size and values."""
    tables = defaultdict(list)
    for area in others:
        frame = next((name for name in area.shares_leaf_with if name in leaves), None)
        if frame and not area.files and _is_beside(area, frame):
            tables[frame, posixpath.dirname(area.capture_id)].append(area)
    joined = {}
    for (frame, _), areas in tables.items():
        for area, leaf in _certain_pairs(areas, leaves[frame]):
            if all(
                leaf.exported.get(name, value) == value for name, value in area.exported.items()
            ):
                _join(area, leaf)
                joined[area.capture_id] = leaf.capture_id
    # A kinetics export has no sizes, but numbers its areas as the numeric one does.
    for (frame, _), areas in tables.items():
        by_id = {found.plan.capture_id: found.plan for found in leaves[frame]}
        same = {posixpath.basename(area): by_id[at] for area, at in joined.items() if at in by_id}
        for area in areas:
            twin = same.get(posixpath.basename(area.capture_id))
            if twin and area.capture_id not in joined and not area.exported:
                _join(area, twin)
                joined[area.capture_id] = twin.capture_id
    return joined


def _is_beside(area: CapturePlan, frame: str) -> bool:
    """The same tray in another folder is that of another day."""
    return any(posixpath.dirname(p) in (posixpath.dirname(frame), frame) for p in area.consulted)


def _join(area: CapturePlan, leaf: CapturePlan) -> None:
    leaf.consulted |= area.consulted
    leaf.exported |= area.exported
    known = {curve.parameter for curve in leaf.curves}
    leaf.curves += tuple(curve for curve in area.curves if curve.parameter not in known)


def _certain_pairs(
    areas: Sequence[CapturePlan], leaves: Sequence[CaptureReading]
) -> list[tuple[CapturePlan, CapturePlan]]:
    apart = np.array([[_distance(a.exported, leaf.computed) for leaf in leaves] for a in areas])
    pairs = []
    for row, col in enumerate(apart.argmin(axis=1)):
        rivals = np.concatenate([np.delete(apart[row], col), np.delete(apart[:, col], row)])
        nearest = apart[row, col]
        if nearest <= 1 and rivals.min(initial=math.inf) > _RIVAL_FACTOR * nearest + _RIVAL_MARGIN:
            pairs.append((areas[row], leaves[col].plan))
    return pairs


def _distance(exported: Mapping[str, float], computed: Mapping[str, float]) -> float:
    """The root mean square of the differences, each over the gap that is allowed."""
    gaps = []
    for name in sorted(exported.keys() & computed.keys()):
        allowed = _SIZE_GAP if name == SIZE else _COUNTS_GAP if is_intensity(name) else _RATIO_GAP
        least = 1 if allowed == _RATIO_GAP else 1e-9  # a ratio near 0 is no more exact for it
        size = max(abs(exported[name]), abs(computed[name]), least)
        gaps.append((exported[name] - computed[name]) / size / allowed)
    return math.sqrt(np.mean(np.square(gaps))) if gaps else math.inf
