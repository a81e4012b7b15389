"""Each leaf's disease over time, and the summaries of that curve."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from pm_ingest.errors import IngestError
from pm_ingest.samples.timeline import days_of, written_times
from pm_ingest.store.measurements import estimated_severities, single_values
from pm_ingest.store.own_columns import own_columns_of
from pm_ingest.store.records import CaptureRow
from pm_ingest.store.versions import Version

ESTIMATE_OF_A_HEALTHY_LEAF = 2.0
"""In percent. Pale tips and veins give an estimate from colour up to this much."""


class Curve(NamedTuple):
    """Times rise. Values that share a time have been averaged."""

    times: list[float]
    values: list[float]

    @classmethod
    def of(cls, points: Iterable[tuple[float, float]]) -> "Curve":
        by_time = defaultdict(list)
        for time, value in points:
            by_time[time].append(value)
        times = sorted(by_time)
        return cls(times, [fmean(by_time[time]) for time in times])

    def area(self) -> float | None:
        """By trapezoids. Of severity, this is the AUDPC."""
        return float(np.trapezoid(self.values, self.times)) if len(self.times) > 1 else None

    def area_under_stairs(self) -> float | None:
        """AUDPS: the first and last values each count for half a mean interval more."""
        if (area := self.area()) is None:
            return None
        mean_interval = (self.times[-1] - self.times[0]) / (len(self.times) - 1)
        return area + (self.values[0] + self.values[-1]) / 2 * mean_interval

    def first_above(self, level: float) -> float | None:
        return next((time for time, value in zip(*self, strict=True) if value > level), None)


@dataclass
class LeafProgress:
    sample_id: str
    split: str
    severity: Curve
    measurements: dict[str, Curve]
    columns: dict[str, Any]
    """The user's columns in which all its captures agree."""


@dataclass
class Progress:
    leaves: list[LeafProgress]
    severity_origin: str
    """`percent` for scores and drawn masks, `rating`, or `estimate`."""
    healthy_level: float
    """The highest severity that is no symptom."""
    are_dates: bool
    """If so, each leaf's times are days since its first capture."""
    untimed: list[str] = field(default_factory=list)


def progress_of(version: Version, time_column: str | None = None) -> Progress:
    """Raises `IngestError` if the captures have no times that can be ordered."""
    captures, times = version.rows(CaptureRow), written_times(version, time_column)
    if not any(times):
        raise IngestError(
            f"{version.root}: no capture has a time. Ingest with a `day` column in the sheet, or "
            "with folders named by day, and name another column with --time"
        )
    days, are_dates = days_of(filter(None, times))
    severities, origin, healthy_level = _severities(version, captures)
    columns, measured = own_columns_of(version), single_values(version)
    by_leaf = defaultdict(list)
    for index, capture in enumerate(captures):
        if time := times[index]:
            by_leaf[capture.sample_id.casefold()].append((index, days[time]))

    leaves = []
    for seen in by_leaf.values():
        start = min(day for _, day in seen) if are_dates else 0
        points: dict[str, list[tuple[float, float]]] = defaultdict(list)
        scores = []
        for index, day in seen:
            name = captures[index].capture_id
            if name in severities:
                scores.append((day - start, severities[name]))
            # The instrument's own figure comes first.
            known = measured["computed"].get(name, {}) | measured["exported"].get(name, {})
            for parameter, value in known.items():
                points[parameter].append((day - start, value))
        agreed = {name: {values[i] for i, _ in seen} - {None} for name, values in columns.items()}
        first = captures[seen[0][0]]
        leaves.append(
            LeafProgress(
                first.sample_id,
                first.split,
                Curve.of(scores),
                {parameter: Curve.of(at) for parameter, at in points.items()},
                {name: values.pop() for name, values in agreed.items() if len(values) == 1},
            )
        )
    untimed = [
        capture.capture_id for capture, time in zip(captures, times, strict=True) if not time
    ]
    return Progress(leaves, origin, healthy_level, are_dates, untimed)


def _severities(
    version: Version, captures: list[CaptureRow]
) -> tuple[Mapping[str, float], str, float]:
    """By capture, all of one kind: a curve of both scores and estimates would jump."""
    recipe = version.manifest.recipe
    if recipe.get("severity_unit") in ("rating", "grade") and not recipe.get("label_at"):
        with suppress(ValueError):
            ratings = {c.capture_id: float(c.label) for c in captures if c.label is not None}
            return (
                ratings,
                "rating",
                0 if recipe["severity_unit"] == "grade" else min([1.0, *ratings.values()]),
            )
    scored = {
        capture.capture_id: capture.severity_pct
        for capture in captures
        if capture.severity_pct is not None and capture.label_origin != "estimate"
    }
    if scored:
        return scored, "percent", 0
    return estimated_severities(version), "estimate", ESTIMATE_OF_A_HEALTHY_LEAF
