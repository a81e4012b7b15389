"""Flags that need a capture's exported values, or the other captures."""

from collections.abc import Sequence

import numpy as np

from pm_ingest.instruments.capture import Findings

_LARGEST_QY_GAP = 0.03
_FEWEST_TO_COMPARE = 6
# The least departure from the median that matters, however alike the other captures are.
_OUTLIER_FLOORS = {"QY_max": 0.15, "Fm": 0.7, "Fo": 0.7, "Size [pixels]": 1.1}


def flag_captures(findings: Sequence[Findings]) -> None:
    for found in findings:
        if _contradicts_export(found):
            found.flags.append("qy_max_mismatch")
    for parameter, floor in _OUTLIER_FLOORS.items():
        measured = [found for found in findings if found.computed.get(parameter, 0) > 0]
        if parameter == "QY_max":
            measured = [found for found in findings if parameter in found.computed]
        if len(measured) >= _FEWEST_TO_COMPARE:
            values = np.array([found.computed[parameter] for found in measured])
            values = values if parameter == "QY_max" else np.log(values)
            departures = np.abs(values - np.median(values))
            limit = max(5 * 1.4826 * np.median(departures), floor)  # five robust deviations
            for index in np.flatnonzero(departures > limit):
                measured[index].flags.append("outlier")


def _contradicts_export(found: Findings) -> bool:
    """Exports hold a mean of ratios or a ratio of means, and on a dim, patchy leaf these differ."""
    exported, computed = found.plan.exported.get("QY_max"), found.computed
    if exported is None or "QY_max" not in computed:
        return False
    honest = [computed["QY_max"]]
    if computed.get("Fm", 0) > 0 and "Fo" in computed:
        honest.append(1 - computed["Fo"] / computed["Fm"])
    return not min(honest) - _LARGEST_QY_GAP <= exported <= max(honest) + _LARGEST_QY_GAP
