"""Gathering the sections of the page, which is saved whole or served in parts."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

import jinja2

from pm_ingest.drawing.colours import outline_colours
from pm_ingest.errors import DatasetError, IngestError, UsageError
from pm_ingest.instruments.instrument import Section
from pm_ingest.instruments.registry import instruments
from pm_ingest.report import progress
from pm_ingest.report.attention import findings_of, flag_meanings
from pm_ingest.report.contents import Contents
from pm_ingest.report.contradictions import Contradiction, contradictions_of
from pm_ingest.report.details import cards_of, days_of_captures, details_of
from pm_ingest.report.pictures import Pictures, data_address
from pm_ingest.report.thumbnails import choose_shown, thumbnails_of
from pm_ingest.samples.progress import Progress, progress_of
from pm_ingest.samples.scales import LABELS
from pm_ingest.store.census import count_augmented, count_files, count_splits, flagged_captures
from pm_ingest.store.diff import Difference, diff_versions, previous_version
from pm_ingest.store.measurements import estimated_severities
from pm_ingest.store.records import CaptureRow, FileRow, TileRow
from pm_ingest.store.verify import find_leaks
from pm_ingest.store.versions import Version

_SAVED_COMPARISONS = 3
# Templates are compiled once, however many reports a flow writes.
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
_TEMPLATES.filters["jpeg"] = data_address


class Count(NamedTuple):
    samples: int
    tiles: int


class Page:
    """`by` names the columns by which disease progress is compared."""

    def __init__(self, version: Version, by: Sequence[str] = ()) -> None:
        self.version, self.contents = version, Contents(version)
        self.pictures = Pictures(self.contents)
        self._by = [column.strip().lower() for column in by]

    def saved(self, *, keep_thumbnails: bool) -> Iterator[str]:
        """One file that needs no other, in pieces."""
        doubted = {each.capture_id for each in self._contradictions}
        shown = choose_shown(self.contents.captures, doubted)
        rows = [self.contents.captures[position] for position in shown]
        thumbnails = thumbnails_of(self.pictures, rows, keep=keep_thumbnails)
        data = self._data(shown) | {
            "thumbnails": [jpeg and data_address(jpeg) for jpeg in thumbnails],
            "details": details_of(self.contents, shown),
        }
        return self._render("page.html", data=data, is_served=False, later=())

    def served(self, later: Collection[str], extra: Mapping[str, Any]) -> str:
        """The page without its pictures, nor the parts that its script is to fetch `later`."""
        data = self._data(range(len(self.contents.captures))) | dict(extra)
        return "".join(self._render("page.html", data=data, is_served=True, later=later))

    def part(self, name: str, *, is_served: bool) -> str:
        """`findings` or `figures`."""
        values = self._findings if name == "findings" else self._figures
        return "".join(self._render(f"{name}.html", is_served=is_served, **values))

    def comparison(self, column: str) -> str:
        """Disease progress by one column, for a served page."""
        return "".join(self._render("comparison.html", comparison=self._compare(column)))

    def _render(self, template: str, **values: Any) -> Iterator[str]:
        manifest, captures = self.version.manifest, self.contents.captures
        return _TEMPLATES.get_template(template).generate(
            page=self,
            name=self.version.root.resolve().name,
            manifest=manifest,
            captures=captures,
            sample_count=len({capture.sample_id for capture in captures}),
            tile_count=len(self.contents.tiles),
            pictures=self.pictures,
            outline_colours=outline_colours(manifest.mask_classes),
            **values,
        )

    def _data(self, positions: Sequence[int]) -> dict[str, Any]:
        manifest = self.version.manifest
        return {
            "cards": cards_of(self.contents, positions),
            "labels": manifest.labels or LABELS.get(manifest.recipe.get("scale", ""), ()),
            "meanings": flag_meanings(manifest),
        }

    @cached_property
    def _estimates(self) -> dict[str, float]:
        is_estimated = self.version.manifest.recipe.get("estimate_severity")
        return estimated_severities(self.version) if is_estimated else {}

    @cached_property
    def _contradictions(self) -> list[Contradiction]:
        return contradictions_of(self.contents, self._estimates)

    @cached_property
    def _findings(self) -> dict[str, Any]:
        version, captures = self.version, self.contents.captures
        tiles, files = version.rows(TileRow), version.rows(FileRow)
        leaks, flags = find_leaks(captures, tiles), flagged_captures(captures)
        by_label = _count_by_label(captures, version.manifest.labels)
        unused = [label for label, counts in by_label.items() if label and not counts]
        doubts = self._contradictions
        return {
            "findings": findings_of(version.manifest, files, flags, leaks, doubts, unused),
            "remarks": {
                "doubts": [(each.capture_id, each.reason) for each in doubts],
                "days": days_of_captures(self.contents),
                "estimates": [(name, round(share, 2)) for name, share in self._estimates.items()],
            },
            "leaks": leaks,
            "group_count": len({capture.group_id for capture in captures}),
            "size": sum(version.table("shards", ["bytes"])["bytes"].to_pylist()),
            "file_counts": count_files(files),
            "splits": count_splits(captures, count_augmented(tiles)),
            "by_label": by_label,
            "difference": _since_last(version),
        }

    @cached_property
    def _progress(self) -> Progress | None:
        try:
            found = progress_of(self.version)
        except IngestError:
            if self._by:
                raise
            return None
        return found if progress.followed_leaves(found) else None

    def _compare(self, column: str) -> progress.Comparison:
        if not self._progress:
            raise UsageError(f"--by {column}: no leaf has a severity on two or more days")
        return progress.compare(self._progress, column)

    @cached_property
    def _figures(self) -> dict[str, Any]:
        section = _instruments_section(self.version)
        columns = progress.columns_to_compare(self._progress) if self._progress else []
        shared = columns[: columns.index(progress.ALL_LEAVES) or 1] if columns else []
        return {
            "section": section,
            "section_template": _template_at(section.template) if section else None,
            "columns": list(dict.fromkeys([*self._by, *columns])),
            "comparisons": list(map(self._compare, self._by or shared[:_SAVED_COMPARISONS])),
            "channel_examples": list(self.pictures.channel_examples()),
            "augmented": self.pictures.augmented_examples(),
        }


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
