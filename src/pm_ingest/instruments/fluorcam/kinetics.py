"""Fluorescence over time, one curve for each of some captures."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pm_ingest.drawing.colours import series_colours
from pm_ingest.drawing.figure import Chart
from pm_ingest.drawing.plots import Series, curves_chart
from pm_ingest.imaging.arrays import Array
from pm_ingest.store.records import CaptureRow
from pm_ingest.store.selection import evenly
from pm_ingest.store.versions import Version

_MOST_CURVES, _MOST_PARAMETERS, _STRETCHES = 100, 3, 300
_NO_LABEL = "no label"


class Kinetics(NamedTuple):
    charts: list[Chart]
    drawn: int
    available: int


def kinetics_of(version: Version, captures: Sequence[CaptureRow]) -> Kinetics:
    """Curves are not averaged: two protocols' pulses fall at different times."""
    import pyarrow.compute as pc

    with_curves: dict[str, None] = {}
    for batch in version.batches("measurements", ["capture_id", "time_us"]):
        names = batch["capture_id"].filter(batch["time_us"].is_valid()).unique()
        with_curves |= dict.fromkeys(names.to_pylist())
    chosen = set(evenly(list(with_curves), _MOST_CURVES))
    points: dict[str, dict[str, list[tuple[int, float]]]] = defaultdict(lambda: defaultdict(list))
    columns = ["parameter", "capture_id", "time_us", "value"]
    for batch in version.batches("measurements", columns) if chosen else ():
        timed = batch.filter(batch["time_us"].is_valid())
        runs = pc.run_end_encode(timed["capture_id"])
        ends = runs.run_ends.to_pylist()
        for name, start, end in zip(runs.values.to_pylist(), [0, *ends], ends, strict=False):
            if name in chosen:
                rows = zip(*(timed[c][start:end].to_pylist() for c in columns), strict=True)
                for parameter, _, time_us, value in rows:
                    points[parameter][name].append((time_us, value))
    label_of = {
        row.capture_id: row.label or _NO_LABEL for row in captures if row.capture_id in chosen
    }
    colours = series_colours(
        label for label in (*version.manifest.labels, _NO_LABEL) if label in label_of.values()
    )
    charts = [
        curves_chart(
            parameter,
            "time (s)",
            f"{parameter} (as exported)",
            [Series(name, colours[label_of[name]], *thinned(at)) for name, at in curves.items()],
            colours,
        )
        for parameter, curves in list(points.items())[:_MOST_PARAMETERS]
    ]
    return Kinetics(charts, len(chosen), len(with_curves))


def thinned(points: list[tuple[int, float]]) -> tuple[Array, Array]:
    """Seconds and values. Each stretch keeps its extremes, so that no pulse is lost."""
    times, values = np.array(sorted(points)).T
    if len(values) > 2 * _STRETCHES:
        kept = {0, len(values) - 1}
        for stretch in np.array_split(np.arange(len(values)), _STRETCHES):
            kept |= {stretch[values[stretch].argmin()], stretch[values[stretch].argmax()]}
        times, values = times[sorted(kept)], values[sorted(kept)]
    return times / 1e6, values
