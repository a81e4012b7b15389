"""How QY_max, Rfd and Y(NO) relate to severity, to growth stage and to plot."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pm_ingest.drawing.colours import correlation_colour, series_colours
from pm_ingest.drawing.figure import Chart
from pm_ingest.drawing.plots import Series, box_chart, line_chart, scatter_chart
from pm_ingest.imaging.arrays import Array
from pm_ingest.instruments.fluorcam.kinetics import Kinetics, kinetics_of
from pm_ingest.instruments.fluorcam.parameters import DEFAULT_PARAMETERS, stand_ins
from pm_ingest.instruments.instrument import Section
from pm_ingest.samples.scales import label_of
from pm_ingest.store.measurements import single_values
from pm_ingest.store.own_columns import (
    PLOT_COLUMNS,
    STAGE_COLUMNS,
    find_column,
    in_order,
    own_columns_of,
)
from pm_ingest.store.records import CaptureRow
from pm_ingest.store.versions import Version

_TITLES = dict(zip(DEFAULT_PARAMETERS, ("QY_max", "Rfd", "Y(NO)"), strict=True))
_MOST_BOXED_STAGES, _MOST_TREND_POINTS = 10, 10_000
_MOST_TREND_LINES = 200


class Correlation(NamedTuple):
    n: int
    r: float | None = None
    p: float | None = None

    @property
    def colour(self) -> str:
        return correlation_colour(self.r or 0)


@dataclass
class Fluorescence:
    kinetics: Kinetics
    origins: Counter[str]
    """How many of the values were exported, and how many computed."""
    stage_column: str | None
    plot_column: str | None
    correlations: dict[str, dict[str, Correlation]] = field(default_factory=dict)
    boxes: list[Chart] = field(default_factory=list)
    against_severity: list[Chart] = field(default_factory=list)
    trends: list[Chart] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    """Where a plot has fewer leaves than most plots have at that stage."""


def section(version: Version) -> Section:
    found = analyse_fluorescence(version, version.rows(CaptureRow), own_columns_of(version))
    return Section("fluorescence", "Fluorescence", Path(__file__).with_suffix(".html"), found)


def analyse_fluorescence(
    version: Version, captures: Sequence[CaptureRow], own_columns: dict[str, list[Any]]
) -> Fluorescence:
    values, origins = _parameter_values(version, captures)
    grouped_by = str(version.manifest.recipe.get("group_by") or "").strip().lower()
    stage_column = find_column(own_columns, STAGE_COLUMNS)
    plot_column = find_column(own_columns, PLOT_COLUMNS)
    if plot_column is None and grouped_by in own_columns and grouped_by != stage_column:
        plot_column = grouped_by
    found = Fluorescence(kinetics_of(version, captures), origins, stage_column, plot_column)
    severity = np.array([capture.severity_pct for capture in captures], float)
    variables = values | ({"Severity": severity} if np.isfinite(severity).any() else {})
    if len(variables) > 1:
        found.correlations = {
            one: {other: pearson(variables[one], variables[other]) for other in variables}
            for one in variables
        }
    found.against_severity = [
        scatter_chart(title, "severity (% of leaf area)", _with_unit(title), severity, column)
        for title, column in values.items()
        if np.isfinite(severity + column).sum() > 1
    ]
    stages = own_columns[stage_column] if stage_column else [None] * len(captures)
    _add_boxes(found, values, _health(captures, version.manifest.labels), stages)
    if stage_column:
        plots = own_columns[plot_column] if plot_column else ["all"] * len(captures)
        _add_trends(found, values, stages, plots, [capture.sample_id for capture in captures])
    return found


def pearson(x: Array, y: Array) -> Correlation:
    """Over the pairs that have both values. p is two-sided."""
    paired = np.isfinite(x) & np.isfinite(y)
    x, y, n = x[paired], y[paired], int(paired.sum())
    if n < 3 or not np.ptp(x) or not np.ptp(y):
        return Correlation(n)
    from scipy.special import betainc  # scipy.stats takes three times as long to import

    r = float(np.corrcoef(x, y)[0, 1])
    return Correlation(n, r, float(betainc((n - 2) / 2, 0.5, 1 - r * r)))


def _parameter_values(
    version: Version, captures: Sequence[CaptureRow]
) -> tuple[dict[str, Array], Counter[str]]:
    """By title, one value or NaN for each capture. The instrument's own figure comes first."""
    values = {title: np.full(len(captures), np.nan) for title in _TITLES.values()}
    origins: Counter[str] = Counter()
    measured = single_values(version)
    sources: dict[tuple[str, ...], dict[str, str]] = {}  # most captures have the same parameters
    for origin in ("exported", "computed"):
        for position, capture in enumerate(captures):
            known = measured[origin].get(capture.capture_id, {})
            if (names := tuple(known)) not in sources:
                sources[names] = stand_ins(names)
            for parameter, title in _TITLES.items():
                if parameter in sources[names] and math.isnan(values[title][position]):
                    values[title][position] = known[sources[names][parameter]]
                    origins[origin] += 1
    return {title: column for title, column in values.items() if np.isfinite(column).any()}, origins


def _health(captures: Sequence[CaptureRow], labels: Sequence[str]) -> dict[str, list[int]]:
    """Positions of the healthy and of the diseased captures; without severities, of each label."""
    healthy, diseased = "healthy (under 5%)", "diseased (5% or more)"
    by_severity: dict[str, list[int]] = {healthy: [], diseased: []}
    by_label: dict[str, list[int]] = {label: [] for label in labels}
    for position, capture in enumerate(captures):
        if capture.severity_pct is not None:
            is_healthy = label_of(capture.severity_pct, "three-level") == "healthy"
            by_severity[healthy if is_healthy else diseased].append(position)
        if capture.label is not None:
            by_label[capture.label].append(position)
    return by_severity if any(by_severity.values()) else {k: v for k, v in by_label.items() if v}


def _add_boxes(
    found: Fluorescence,
    values: Mapping[str, Array],
    kinds: Mapping[str, list[int]],
    stages: Sequence[Any],
) -> None:
    categories = {"all captures": kinds}
    if 1 < len(order := in_order(stages)) <= _MOST_BOXED_STAGES:
        categories |= {
            str(stage): {kind: [i for i in at if stages[i] == stage] for kind, at in kinds.items()}
            for stage in order
        }
    for title, column in values.items():
        boxes = {
            name: {kind: _finite(column[at]) for kind, at in members.items()}
            for name, members in categories.items()
        }
        if any(boxes["all captures"].values()):
            across = found.stage_column if found.stage_column and len(boxes) > 1 else ""
            found.boxes.append(
                box_chart(title, across, _with_unit(title), boxes, series_colours(kinds))
            )


def _add_trends(
    found: Fluorescence,
    values: Mapping[str, Array],
    stages: Sequence[Any],
    plots: Sequence[Any],
    samples: Sequence[str],
) -> None:
    cells: dict[tuple[Any, Any], list[int]] = defaultdict(list)
    for position, cell in enumerate(zip(plots, stages, strict=True)):
        if None not in cell and any(math.isfinite(column[position]) for column in values.values()):
            cells[cell].append(position)
    order, colours = in_order(s for _, s in cells), series_colours(in_order(p for p, _ in cells))
    if len(order) * len(colours) > _MOST_TREND_POINTS or len(colours) > _MOST_TREND_LINES:
        return
    leaves = {cell: len({samples[i] for i in at}) for cell, at in cells.items()}
    incomplete = set()
    for stage in order:
        counts = Counter(leaves[plot, stage] for plot in colours if (plot, stage) in leaves)
        usual = max(counts, key=lambda count: (counts[count], count))
        for plot in colours:
            if (count := leaves.get((plot, stage), 0)) < usual:
                incomplete.add(plot)
                found.gaps.append(
                    f"{found.plot_column} {plot}: {count} of {usual} leaves at {stage}"
                )
    for title, column in values.items():
        series = []
        for plot, colour in colours.items():
            present = (_finite(column[cells.get((plot, stage), [])]) for stage in order)
            if means := {step: np.mean(at) for step, at in enumerate(present) if at}:
                name = f"{found.plot_column} {plot}" if found.plot_column else "all captures"
                x, y = np.array(list(means)), np.array(list(means.values()))
                series.append(Series(name, colour, x, y, plot in incomplete))
        if series:
            names = list(map(str, order))
            found.trends.append(
                line_chart(
                    title, found.stage_column or "", _with_unit(f"mean {title}"), series, names
                )
            )


def _with_unit(title: str) -> str:
    return f"{title} (ratio)"


def _finite(values: Array) -> list[float]:
    return list(values[np.isfinite(values)].tolist())
