"""Disease progress curves, and a ranking by their area, for the values of any column."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pm_ingest.drawing.colours import series_colours
from pm_ingest.drawing.figure import Chart
from pm_ingest.drawing.plots import Estimate, Series, line_chart, ranking_chart
from pm_ingest.errors import UsageError, did_you_mean
from pm_ingest.samples.progress import LeafProgress, Progress
from pm_ingest.store.own_columns import find_column, in_order
from pm_ingest.store.selection import evenly

ALL_LEAVES = "all leaves"
_LIKELY_FIRST = ("genotype", "cultivar", "variety", "line", "accession", "treatment", "isolate")
_WHEREABOUTS = ("frame_id", "place_id")
_MOST_CURVES, _MOST_BANDS, _MOST_RANKED = 12, 6, 60
_CONFIDENCE = 0.95
_SEVERITY_UNITS = {"percent": "% of leaf area", "estimate": "%, estimated", "rating": "rating"}


class Comparison(NamedTuple):
    column: str
    charts: list[Chart]
    ranking: dict[str, Estimate]
    """The least diseased first."""
    span: tuple[float, float]
    left_out: list[str]


def followed_leaves(progress: Progress) -> list[LeafProgress]:
    return [leaf for leaf in progress.leaves if len(leaf.severity.times) > 1]


def columns_to_compare(progress: Progress) -> list[str]:
    """Those in which leaves differ, the likeliest first."""
    values: dict[str, list[Any]] = defaultdict(list)
    for leaf in followed_leaves(progress):
        for name, value in leaf.columns.items():
            values[name].append(value)
    likeliest = find_column(values, _LIKELY_FIRST)
    counts = {name: len(set(own)) for name, own in values.items()}
    differing = [name for name in values if counts[name] > 1]
    differing.sort(key=lambda name: (name != likeliest, name in _WHEREABOUTS, counts[name]))
    shared = [n for n in differing if n == likeliest or counts[n] < len(values[n])]
    return [*shared, ALL_LEAVES, *(name for name in differing if name not in shared)]


def compare(progress: Progress, column: str) -> Comparison:
    leaves = followed_leaves(progress)
    known = {name for leaf in leaves for name in leaf.columns}
    if column != ALL_LEAVES and column not in known:
        raise UsageError(
            f"--by {column}: no column of that name has one value for each leaf"
            f"{did_you_mean(column, known)}"
        )
    groups: dict[Any, list[LeafProgress]] = defaultdict(list)
    left_out = [
        f"{leaf.sample_id}: scored on fewer than two days"
        for leaf in progress.leaves
        if len(leaf.severity.times) < 2
    ]
    # An area grows with the days that it spans, so only those of one span can be compared.
    spans = Counter(map(_span, leaves))
    span = max(spans, key=lambda each: (spans[each], each[1] - each[0]))
    for leaf in leaves:
        value = ALL_LEAVES if column == ALL_LEAVES else leaf.columns.get(column)
        if value is None:
            left_out.append(f"{leaf.sample_id}: has no single {column}")
            continue
        groups[value].append(leaf)
        if _span(leaf) != span:
            left_out.append("{}: scored from day {:g} to {:g}".format(leaf.sample_id, *_span(leaf)))
    named = {_name(value): groups[value] for value in in_order(groups)}
    areas = {
        name: [leaf.severity.area() or 0 for leaf in own if _span(leaf) == span]
        for name, own in named.items()
    }
    estimates = {name: estimate_of(own) for name, own in areas.items() if own}
    ranking = dict(sorted(estimates.items(), key=lambda item: item[1].mean))
    charts = [_curves(progress, column, named, [*ranking, *(n for n in named if not areas[n])])]
    if len(ranking) > 1:
        unit = "rating" if progress.severity_origin == "rating" else "%"
        title = f"AUDPC by {column}{_share(_MOST_RANKED, len(ranking))}"
        shown = {name: ranking[name] for name in _spread(list(ranking), _MOST_RANKED)}
        charts.append(ranking_chart(title, f"AUDPC ({unit} \N{MULTIPLICATION SIGN} days)", shown))
    return Comparison(column, charts, ranking, span, left_out)


def estimate_of(values: Sequence[float]) -> Estimate:
    """With Student's interval, cut off at 0."""
    from scipy.special import stdtrit

    n, mean = len(values), float(np.mean(values))
    if n < 2:
        return Estimate(n, mean, math.nan, math.nan)
    reach = float(stdtrit(n - 1, (1 + _CONFIDENCE) / 2) * np.std(values, ddof=1) / math.sqrt(n))
    return Estimate(n, mean, min(mean, max(0, mean - reach)), mean + reach)


def _curves(
    progress: Progress, column: str, groups: dict[str, list[LeafProgress]], ranked: list[str]
) -> Chart:
    chosen, series = _spread(ranked, _MOST_CURVES), []
    for name, colour in series_colours(name for name in groups if name in chosen).items():
        by_day = defaultdict(list)
        for leaf in groups[name]:
            for day, severity in zip(*leaf.severity, strict=True):
                by_day[_day(day)].append(severity)
        days = sorted(by_day)
        _, means, lows, highs = np.array([estimate_of(by_day[day]) for day in days]).T
        band = (lows, highs) if len(chosen) <= _MOST_BANDS else None
        series.append(Series(name, colour, np.array(days), means, interval=band))
    whose = f"of {column}" if column == ALL_LEAVES else f"by {column}"
    return line_chart(
        f"Progress {whose}{_share(_MOST_CURVES, len(groups))}",
        "time (days since the first capture)" if progress.are_dates else "time (days)",
        f"severity ({_SEVERITY_UNITS[progress.severity_origin]})",
        series,
    )


def _span(leaf: LeafProgress) -> tuple[float, float]:
    return _day(leaf.severity.times[0]), _day(leaf.severity.times[-1])


def _day(time: float) -> float:
    """Trays that were imaged within an hour or two share a time."""
    return round(time * 4) / 4


def _spread(ranked: list[str], most: int) -> list[str]:
    """The best, the worst, and an even choice of those between."""
    if len(ranked) <= most:
        return ranked
    return [ranked[0], *evenly(ranked[1:-1], most - 2), ranked[-1]]


def _share(most: int, count: int) -> str:
    return f" ({most} of {count})" if count > most else ""


def _name(value: Any) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)
