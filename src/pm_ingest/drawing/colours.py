"""Colour scales for physical channels, and the colours of outlines and of chart series."""

import colorsys
import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import cv2
import numpy as np

from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.channels import Channel
from pm_ingest.imaging.palettes import render, stops_of
from pm_ingest.imaging.tiling import foreground_of
from pm_ingest.store.levels import levels_of

Name = TypeVar("Name")

_OUTLINES = ("00e5ff", "ff2d95", "ffb300", "b388ff", "76ff03", "ff6e40")
# Mostly Okabe and Ito's colours, which people with colour blindness can tell apart.
_SERIES = ("0072b2", "e69f00", "009e73", "cc79a7", "56b4e9", "d55e00", "777777", "8e5bb5")
_SERIES_BEYOND = ("a6761d", "9acd32", "e7298a", "17cfc0")
_GOLDEN_TURN = 0.382  # of the colour wheel: no hue comes twice, and neighbours differ
_DIVERGING = "2166ac f7f7f7 b2182b"
_LEVELS = np.arange(256, dtype=np.uint8)[:, None]


@dataclass(frozen=True)
class Scale:
    """From one channel's values to colours."""

    channel: str
    unit: str
    low: float
    high: float
    table: Array
    """uint8 RGB of (256, 1, 3)."""
    in_degrees: bool = False

    def colour(self, values: Array, mask: Array) -> Array:
        """A backdrop without values is black, so that it does not look like the worst lesion."""
        rgb = cv2.applyColorMap(levels_of(values, self.low, self.high), self.table)
        if self.low < 0:
            return rgb
        return cv2.copyTo(rgb, foreground_of(mask) | (values != 0).view(np.uint8))

    @property
    def stops(self) -> list[str]:
        return [colour.tobytes().hex() for colour in self.table[::15]]

    @property
    def ticks(self) -> list[str]:
        values = np.linspace(self.low, self.high, 3)
        if self.in_degrees:
            return [f"{math.degrees(value):.0f}°" for value in values]
        return [f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}" for value in values]


def scale_of(channel: Channel, low: float, high: float) -> Scale:
    name, unit = channel.name, channel.unit
    if channel.kind == "axis":  # 0° and 180° are one angle, and this map ends as it begins
        return Scale(
            name, "angle", low, high, _opencv_table(cv2.COLORMAP_TWILIGHT), in_degrees=True
        )
    if channel.kind == "axis_part":
        reach = max(abs(low), abs(high))
        return Scale(name, unit, -reach, reach, render(_LEVELS / 255, stops_of(_DIVERGING)))
    if channel.kind in ("intensity", "filtered"):
        return Scale(name, unit, min(low, 0), max(high, 1), np.dstack([_LEVELS] * 3))
    return Scale(name, unit, low, high, _opencv_table(cv2.COLORMAP_VIRIDIS))


def correlation_colour(r: float) -> str:
    """Light enough for black text."""
    return render(np.array(0.5 + 0.3 * r), stops_of(_DIVERGING)).tobytes().hex()


def outline_colours(mask_classes: Sequence[str]) -> list[tuple[str, str]]:
    """Each class but the background, with its colour."""
    return list(zip(mask_classes[1:], itertools.cycle(_OUTLINES)))


def outline_table(mask_classes: Sequence[str]) -> Array:
    """The same as uint8 RGB by class id, with a black background."""
    colours = [colour for _, colour in outline_colours(mask_classes)]
    return stops_of(" ".join(["000000", *colours])).astype(np.uint8)


def series_colours(names: Iterable[Name]) -> dict[Name, str]:
    further = (
        bytes(
            round(255 * part) for part in colorsys.hls_to_rgb(n * _GOLDEN_TURN % 1, 0.5, 0.6)
        ).hex()
        for n in itertools.count()
    )
    return dict(zip(names, itertools.chain(_SERIES, _SERIES_BEYOND, further), strict=False))


def _opencv_table(colour_map: int) -> Array:
    return cv2.cvtColor(cv2.applyColorMap(_LEVELS, colour_map), cv2.COLOR_BGR2RGB)
