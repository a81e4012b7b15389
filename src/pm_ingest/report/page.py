"""Gathering the sections of the page."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

import jinja2

from pm_ingest.drawing import charts
from pm_ingest.drawing.colours import outline_colours
from pm_ingest.errors import DatasetError
from pm_ingest.instruments.instrument import Section
from pm_ingest.instruments.registry import instruments
from pm_ingest.report.attention import findings_of
from pm_ingest.report.pictures import Pictures
from pm_ingest.store.census import count_augmented, count_files, count_splits, flagged_captures
from pm_ingest.store.diff import Difference, diff_versions, previous_version
from pm_ingest.store.measurements import estimated_severities
from pm_ingest.store.own_columns import own_columns_of
from pm_ingest.store.records import CaptureRow, FileRow, ShardRow, TileRow
from pm_ingest.store.verify import find_leaks
from pm_ingest.store.versions import Version

_MOST_SHOWN_COLUMNS = 6
# Templates are compiled once, however many reports a flow writes.
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


class Count(NamedTuple):
    samples: int
    tiles: int


def render_page(version: Version) -> Iterator[str]:
    """The page in pieces: thumbnails are drawn as it is written."""
    manifest = version.manifest
    captures, tiles, files = version.rows(CaptureRow), version.rows(TileRow), version.rows(FileRow)
    own_columns = own_columns_of(version)
    pictures = Pictures(version, captures, tiles)
    leaks, flags = find_leaks(captures, tiles), flagged_captures(captures)
    section = _instruments_section(version)
    return _TEMPLATES.get_template("page.html").generate(
        name=version.root.resolve().name,
        manifest=manifest,
        captures=captures,
        shown_columns=list(own_columns.items())[:_MOST_SHOWN_COLUMNS],
        label_ids=manifest.label_ids(),
        sample_count=len({capture.sample_id for capture in captures}),
        group_count=len({capture.group_id for capture in captures}),
        tile_count=len(tiles),
        size=sum(shard.bytes for shard in version.rows(ShardRow)),
        file_counts=count_files(files),
        findings=findings_of(manifest, files, flags, leaks),
        leaks=leaks,
        flags=flags,
        splits=count_splits(captures, count_augmented(tiles)),
        by_label=_count_by_label(captures, manifest.labels),
        difference=_since_last(version),
        pictures=pictures,
        estimates=estimated_severities(version)
        if any(row.mask_origin == "estimated" for row in captures)
        else {},
        outline_colours=outline_colours(manifest.mask_classes),
        section=section,
        section_template=_template_at(section.template) if section else None,
        frame=charts.FRAME,
    )


def _instruments_section(version: Version) -> Section | None:
    """A colleague's dataset may come from a plugin that is not installed here."""
    instrument = instruments().get(version.manifest.instrument)
    if not instrument or not instrument.report_section:
        return None
    section: Section = resolve_name(instrument.report_section)(version)
    return section


@cache
def _template_at(path: Path) -> jinja2.Template:
    return _TEMPLATES.from_string(path.read_text(encoding="utf-8"))


def _count_by_label(
    captures: Sequence[CaptureRow], labels: Sequence[str]
) -> dict[str | None, dict[str, Count]]:
    """By label, then by split. Every label of the scale has a row, so that gaps show."""
    found: dict[str | None, dict[str, list[CaptureRow]]] = {
        name: defaultdict(list) for name in labels
    }
    for capture in captures:
        found.setdefault(capture.label, defaultdict(list))[capture.split].append(capture)
    return {
        label: {
            split: Count(len({row.sample_id for row in rows}), sum(row.tile_count for row in rows))
            for split, rows in by_split.items()
        }
        for label, by_split in found.items()
    }


def _since_last(version: Version) -> Difference | None:
    try:
        previous = previous_version(version)
        return diff_versions(previous, version) if previous else None
    except DatasetError:  # damaged, or pruned this moment: no reason to withhold the report
        return None
