"""What the median filter did, and how DoP differs between classes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pm_ingest.drawing.colours import series_colours
from pm_ingest.drawing.figure import Chart
from pm_ingest.drawing.mosaic import assemble
from pm_ingest.drawing.plots import box_chart
from pm_ingest.instruments.instrument import Section
from pm_ingest.store.measurements import single_values
from pm_ingest.store.records import TileRow
from pm_ingest.store.selection import evenly, originals_by_capture
from pm_ingest.store.shards import read_shard
from pm_ingest.store.versions import Version

_MEASURES = {
    "psnr": "PSNR (dB)",
    "entropy_before": "Entropy before (bits)",
    "entropy_after": "Entropy after (bits)",
    "cnr_before": "CNR before",
    "cnr_after": "CNR after",
}
_MOST_CAPTURES, _PIXELS_EACH = 200, 100_000


class Spread(NamedTuple):
    n: int
    lower_quartile: float
    median: float
    upper_quartile: float


class Polarization(NamedTuple):
    measures: dict[str, dict[str, Spread | None]]
    """By measure, then by DoP and AoP."""
    dop: list[Chart]
    sampled: int


def section(version: Version) -> Section:
    found = analyse_polarization(version, originals_by_capture(version.rows(TileRow)))
    return Section("polarization", "Polarization", Path(__file__).with_suffix(".html"), found)


def analyse_polarization(version: Version, tiles_of: Mapping[str, list[TileRow]]) -> Polarization:
    computed = single_values(version)["computed"].values()

    def spread(parameter: str) -> Spread | None:
        values = [known[parameter] for known in computed if parameter in known]
        return Spread(len(values), *np.percentile(values, [25, 50, 75])) if values else None

    measures = {
        title: {channel: spread(f"{channel.lower()}_{measure}") for channel in ("DoP", "AoP")}
        for measure, title in _MEASURES.items()
    }
    has_dop = "dop" in version.manifest.channels
    sampled = evenly(list(tiles_of.values()), _MOST_CAPTURES if has_dop else 0)
    filled = {title: row for title, row in measures.items() if any(row.values())}
    return Polarization(filled, _dop_charts(version, sampled), len(sampled))


def _dop_charts(version: Version, captures: Sequence[list[TileRow]]) -> list[Chart]:
    """One value for each capture, since its pixels are not independent of one another."""
    manifest = version.manifest
    by_class, by_label = defaultdict(list), defaultdict(list)
    for tiles in captures:
        stored = read_shard(version.root / tiles[0].shard)
        dop, mask, _ = assemble(stored, tiles, _PIXELS_EACH, manifest.channels.index("dop"))
        classes = slice(1, len(manifest.mask_classes))
        counts = np.bincount(mask.ravel(), minlength=256)[classes]
        sums = np.bincount(mask.ravel(), dop.ravel(), minlength=256)[classes]
        for name, count, total in zip(manifest.mask_classes[1:], counts, sums, strict=True):
            if count:
                by_class[name].append(total / count)
        if counts.any() and tiles[0].label:
            by_label[tiles[0].label].append(sums.sum() / counts.sum())
    return [
        box_chart(
            title,
            x_title,
            "DoP (fraction of the light)",
            {name: {name: means[name]} for name in names if name in means},
            series_colours(name for name in names if name in means),
        )
        for title, x_title, names, means in (
            ("Mean DoP of each class", "mask class", manifest.mask_classes, by_class),
            ("Mean DoP of the whole leaf", "label", manifest.labels, by_label),
        )
        if means
    ]
