"""The kinds of chart that the report draws."""

import itertools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pm_ingest.drawing.colours import series_colours
from pm_ingest.drawing.figure import INK, LINE, Chart, drawing, short, text_width
from pm_ingest.imaging.arrays import Array
from pm_ingest.store.selection import evenly

if TYPE_CHECKING:
    from matplotlib.artist import Artist

_MARKERS = "os^Dv"
_MOST_IN_A_LEGEND, _MOST_DOTS = 30, 1000
_BOX_INCHES = 0.26


class Series(NamedTuple):
    """One line, in the units of its data."""

    name: str
    colour: str
    x: Array
    y: Array
    is_dashed: bool = False
    interval: tuple[Array, Array] | None = None
    """Its lower and upper ends, NaN where there is none."""


class Estimate(NamedTuple):
    """A mean over `n` leaves, with its interval if there are two or more."""

    n: int
    mean: float
    low: float
    high: float


def line_chart(
    title: str,
    x_title: str,
    y_title: str,
    series: Sequence[Series],
    categories: Sequence[str] | None = None,
) -> Chart:
    """Lines through marked points. With `categories`, each x is a position among them."""
    with drawing(title, x_title, y_title) as figure:
        legend: dict[str, Artist] = {}
        for each, marker in zip(series, itertools.cycle(_MARKERS)):
            colour, dashes = f"#{each.colour}", "--" if each.is_dashed else "-"
            (line,) = figure.axes.plot(each.x, each.y, marker + dashes, color=colour, markersize=4)
            figure.describe(line, "trend incomplete" if each.is_dashed else "trend", each.name)
            legend[each.name] = line
            if each.interval:
                figure.axes.fill_between(each.x, *each.interval, color=colour, alpha=0.15, lw=0)
        figure.axes.grid(axis="y")
        if categories:
            figure.name_categories(categories)
        return figure.chart(legend if len(legend) <= _MOST_IN_A_LEGEND else None)


def curves_chart(
    title: str, x_title: str, y_title: str, series: Sequence[Series], key: Mapping[str, str]
) -> Chart:
    """Many faint curves. `key` says what each colour stands for."""
    from matplotlib.lines import Line2D

    with drawing(title, x_title, y_title) as figure:
        for each in series:
            line = Line2D(each.x, each.y, color=f"#{each.colour}", alpha=0.5, linewidth=0.8)
            figure.describe(figure.axes.add_line(line), "curve", each.name)
        figure.axes.autoscale()
        figure.axes.grid(axis="y")
        return figure.chart({name: Line2D([], [], color=f"#{c}") for name, c in key.items()})


def scatter_chart(title: str, x_title: str, y_title: str, x: Array, y: Array) -> Chart:
    """Of the pairs that have both values, with their least-squares line."""
    paired = np.isfinite(x) & np.isfinite(y)
    x, y = x[paired], y[paired]
    with drawing(f"{title} (n = {len(x)})", x_title, y_title) as figure:
        some = evenly(range(len(x)), _MOST_DOTS)
        colour = f"#{series_colours([title])[title]}"
        figure.axes.plot(x[some], y[some], "o", color=colour, alpha=0.55, ms=3.5, mew=0)
        if np.ptp(x):
            ends = np.array([x.min(), x.max()])
            figure.axes.plot(ends, np.polynomial.Polynomial.fit(x, y, 1)(ends), color=INK, lw=1)
        figure.axes.grid(axis="y")
        return figure.chart()


def box_chart(
    title: str,
    x_title: str,
    y_title: str,
    values: Mapping[str, Mapping[str, Sequence[float]]],
    colours: Mapping[str, str],
) -> Chart:
    """`values` are by category, then by a key of `colours`. Whiskers are Tukey's."""
    most = max(map(len, values.values()))
    slot = 1 / (most + 0.5)
    digits = max(len(str(len(box))) for boxes in values.values() for box in boxes.values())
    room = max(_BOX_INCHES, text_width("0" * (digits + 1)))
    with drawing(title, x_title, y_title) as figure:
        axes, legend = figure.axes, {}
        for centre, (category, boxes) in enumerate(values.items()):
            for index, (kind, numbers) in enumerate(boxes.items()):
                if not numbers:
                    continue
                x, colour = centre + (index - (len(boxes) - 1) / 2) * slot, f"#{colours[kind]}"
                pen = {"color": colour}
                parts = axes.boxplot(
                    numbers,
                    positions=[x],
                    widths=0.8 * slot,
                    manage_ticks=False,
                    patch_artist=True,
                    showcaps=False,
                    boxprops={"edgecolor": colour, "facecolor": f"{colour}40"},
                    whiskerprops=pen,
                    medianprops=pen | {"linewidth": 2},
                    flierprops={"markeredgecolor": colour, "markersize": 3},
                )
                name = kind if kind == category else f"{category}, {kind}"
                text = f"{name}: median {np.median(numbers):.3g}, n = {len(numbers)}"
                figure.describe(parts["boxes"][0], "box", text)
                legend[kind] = parts["boxes"][0]
                at_foot = axes.get_xaxis_transform()
                axes.text(x, 0.015, str(len(numbers)), transform=at_foot, ha="center", size=7.5)
        axes.margins(y=0.12)
        axes.grid(axis="y")
        figure.name_categories(list(values), room / slot * len(values))
        return figure.chart(legend if most > 1 else None)


def ranking_chart(title: str, x_title: str, ranked: Mapping[str, Estimate]) -> Chart:
    """The first at the top."""
    names = [f"{short(name)} (n = {estimate.n})" for name, estimate in ranked.items()]
    _, means, lows, highs = np.array(list(ranked.values())).T
    with drawing(title, x_title, "") as figure:
        rows, colour = range(len(names)), f"#{series_colours([title])[title]}"
        figure.axes.errorbar(means, rows, xerr=[means - lows, highs - means], fmt="o", color=colour)
        figure.axes.set_yticks(rows, names)
        figure.axes.set_ylim(len(names) - 0.5, -0.5)
        figure.axes.grid(axis="x")
        figure.left = max(map(text_width, names)) + 0.25
        figure.height = max(figure.height, LINE * len(names))
        return figure.chart()
