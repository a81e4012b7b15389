"""Line charts and box plots as positions on a frame. The template draws them in SVG."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pm_ingest.imaging.arrays import Array

_MOST_NAMED_CATEGORIES = 8


class Frame(NamedTuple):
    """In SVG units: the whole picture, and the edges of the area that holds the data."""

    width: int = 380
    height: int = 250
    left: int = 52
    right: int = 368
    top: int = 10
    bottom: int = 210


FRAME = Frame()


class Series(NamedTuple):
    """One line, in the units of its data."""

    name: str
    colour: str
    x: Array
    y: Array
    is_dashed: bool = False


class Line(NamedTuple):
    series: Series
    points: list[tuple[float, float]]


class Box(NamedTuple):
    description: str
    colour: str
    n: int
    x: float
    width: float
    levels: list[float]
    """Lower whisker, the three quartiles, and upper whisker."""
    outliers: list[float]


@dataclass
class Chart:
    title: str
    x_title: str
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    lines: list[Line] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)
    has_markers: bool = False


class _Axis:
    """Runs from a round number below the values to one above them."""

    def __init__(self, values: Iterable[Array], start: float, end: float) -> None:
        joined = np.concatenate(list(values))
        low, high = float(joined.min()), float(joined.max())
        if math.isclose(low, high, rel_tol=1e-5, abs_tol=1e-12):
            low, high = low - (margin := abs(low) / 10 or 1), high + margin
        power = 10.0 ** math.floor(math.log10((high - low) / 6))
        step = next(power * m for m in (1, 2, 5, 10, 20) if power * m >= (high - low) / 6)
        marks = np.arange(math.floor(low / step), math.ceil(high / step) + 1) * step
        self._from, self._to = (marks[0], marks[-1]), (start, end)
        self.ticks = list(zip(self.place(marks), (f"{mark:.7g}" for mark in marks), strict=True))

    def place(self, values: Array) -> list[float]:
        return list(np.interp(values, self._from, self._to).round(1).tolist())


def line_chart(
    title: str, x_title: str, series: Sequence[Series], categories: Sequence[str] | None = None
) -> Chart:
    """With `categories`, each x is a position among them, and is marked with a dot."""
    y_axis = _Axis((line.y for line in series), FRAME.bottom, FRAME.top)
    if categories is None:
        x_axis = _Axis((line.x for line in series), FRAME.left, FRAME.right)
        x_ticks, xs = x_axis.ticks, [x_axis.place(line.x) for line in series]
    else:
        centres, x_ticks = _category_axis(categories)
        xs = [centres[line.x].tolist() for line in series]
    lines = [
        Line(line, list(zip(x, y_axis.place(line.y), strict=True)))
        for line, x in zip(series, xs, strict=True)
    ]
    return Chart(title, x_title, x_ticks, y_axis.ticks, lines, has_markers=categories is not None)


def box_chart(
    title: str,
    x_title: str,
    values: Mapping[str, Mapping[str, Sequence[float]]],
    colours: Mapping[str, str],
) -> Chart:
    """`values` are by category, then by a key of `colours`. Whiskers are Tukey's."""
    filled = [np.array(box) for boxes in values.values() for box in boxes.values() if box]
    y_axis = _Axis(filled, FRAME.bottom, FRAME.top)
    centres, x_ticks = _category_axis(list(values))
    slot = (FRAME.right - FRAME.left) / len(values) / (max(map(len, values.values())) + 0.6)
    slot = min(slot, 60)
    chart = Chart(title, x_title, x_ticks, y_axis.ticks)
    for centre, (category, boxes) in zip(centres, values.items(), strict=True):
        for index, (kind, numbers) in enumerate(boxes.items()):
            if numbers:
                levels, outliers = box_levels(np.array(numbers))
                name = kind if kind == category else f"{category}, {kind}"
                description = f"{name}: median {levels[2]:.3g}, n = {len(numbers)}"
                x = round(centre + (index - (len(boxes) - 1) / 2) * slot, 1)
                drawn = y_axis.place(levels), sorted(set(y_axis.place(outliers)))
                chart.boxes.append(
                    Box(description, colours[kind], len(numbers), x, round(0.8 * slot), *drawn)
                )
    return chart


def box_levels(values: Array) -> tuple[Array, Array]:
    """Whiskers and quartiles, and the values over 1.5 box lengths from the box."""
    lower, median, upper = np.percentile(values, [25, 50, 75])
    reach = 1.5 * (upper - lower)
    is_near = (values >= lower - reach) & (values <= upper + reach)
    lowest, highest = values[is_near].min(initial=lower), values[is_near].max(initial=upper)
    return np.array([lowest, lower, median, upper, highest]), values[~is_near]


def _category_axis(names: Sequence[str]) -> tuple[Array, list[tuple[float, str]]]:
    slot = (FRAME.right - FRAME.left) / len(names)
    centres = (FRAME.left + slot * (np.arange(len(names)) + 0.5)).round(1)
    every = math.ceil(len(names) / _MOST_NAMED_CATEGORIES)
    room = max(4, int(slot * every / 6))  # characters
    short = [name if len(name) <= room else f"…{name[1 - room :]}" for name in names]
    return centres, list(zip(centres.tolist(), short, strict=True))[::every]
