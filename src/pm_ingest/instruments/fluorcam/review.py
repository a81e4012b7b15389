"""Flags that need a capture's exported values, or the other captures."""

import math
import statistics
from collections.abc import Sequence

import numpy as np

from pm_ingest.instruments.capture import CaptureReading
from pm_ingest.store.records import Notice

_LARGEST_QY_GAP = 0.03
_FEWEST_TO_COMPARE = 6
_ROBUST_DEVIATIONS = 5
_DEVIATIONS_PER_MAD = 1.4826
# The least factor from the median that matters, however alike the other captures are.
_LEAST_FACTORS = {"Size [pixels]": 3, "Fm": 2, "Fo": 2, "QY_max": 1.05}
_HIGHEST_QY_MAX = 0.87  # healthy leaves reach 0.83 or so
_SAME_HEALTH = 0.05  # in QY_max


def flag_captures(readings: Sequence[CaptureReading]) -> list[Notice]:
    for found in readings:
        if _contradicts_export(found):
            found.flags.append("qy_max_mismatch")
    yields = [found.computed["QY_max"] for found in readings if "QY_max" in found.computed]
    usual_yield = statistics.median(yields) if yields else None
    items = []
    for parameter in _LEAST_FACTORS:
        for found, median in _far_from_the_others(readings, parameter):
            if not _may_be_health(found, parameter, median, usual_yield):
                value = found.computed[parameter]
                found.flags.append("outlier")
                items.append(
                    f"{found.plan.capture_id}: {parameter} is {_rounded(value)}, "
                    f"{value / median:.2f} times the median of {_rounded(median)}"
                )
    message = "Far from the other captures, and not as disease would be; check exposure and mask"
    return [Notice(kind="outlier", message=message, items=sorted(items))] if items else []


def _far_from_the_others(
    readings: Sequence[CaptureReading], parameter: str
) -> list[tuple[CaptureReading, float]]:
    """Those captures, each with the median of all."""
    measured = [found for found in readings if found.computed.get(parameter, 0) > 0]
    if len(measured) < _FEWEST_TO_COMPARE:
        return []
    values = np.array([found.computed[parameter] for found in measured])
    median = float(statistics.median(values))
    departures = np.abs(np.log(values / median))
    usual = _ROBUST_DEVIATIONS * _DEVIATIONS_PER_MAD * statistics.median(departures)
    limit = max(usual, math.log(_LEAST_FACTORS[parameter]))
    return [(measured[index], median) for index in np.flatnonzero(departures > limit)]


def _may_be_health(
    found: CaptureReading, parameter: str, median: float, usual_yield: float | None
) -> bool:
    """Disease changes brightness and QY_max together. A wrong exposure leaves QY_max as it is."""
    value, own_yield = found.computed[parameter], found.computed.get("QY_max")
    if parameter == "QY_max":
        return value <= _HIGHEST_QY_MAX
    if parameter == "Size [pixels]":
        return False
    if own_yield is None or usual_yield is None:
        return value < median
    return abs(own_yield - usual_yield) > _SAME_HEALTH


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _contradicts_export(found: CaptureReading) -> bool:
    """Exports hold a mean of ratios or a ratio of means, and on a dim, patchy leaf these differ."""
    exported, computed = found.plan.exported.get("QY_max"), found.computed
    if exported is None or "QY_max" not in computed:
        return False
    honest = [computed["QY_max"]]
    if computed.get("Fm", 0) > 0 and "Fo" in computed:
        honest.append(1 - computed["Fo"] / computed["Fm"])
    return not min(honest) - _LARGEST_QY_GAP <= exported <= max(honest) + _LARGEST_QY_GAP
