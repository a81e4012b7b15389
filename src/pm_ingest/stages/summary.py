"""What a run did, for people and for programs."""

import dataclasses
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from pm_ingest.errors import IngestError, some_of
from pm_ingest.stages.augment import with_copies
from pm_ingest.stages.cache import CachedWork
from pm_ingest.stages.discover import Survey
from pm_ingest.stages.split import Accepted, Assignment
from pm_ingest.store.census import count_files, count_splits, flagged_captures
from pm_ingest.store.notebook import html_table
from pm_ingest.store.records import REJECTED_ALONG, Notice


@dataclass
class Summary:
    dataset: str
    status: Literal["published", "up_to_date", "dry_run", "waiting", "failed"] = "failed"
    version: int | None = None
    fingerprint: str | None = None
    captures: int = 0
    samples: int = 0
    tiles: int = 0
    """Augmented ones included."""
    bytes: int = 0
    reused: int = 0
    """Captures whose finished work was found in the cache."""
    channels: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    splits: dict[str, dict[str, Any]] = field(default_factory=dict)
    files: dict[str, int] = field(default_factory=dict)
    """How many have each status."""
    rejected: list[dict[str, Any]] = field(default_factory=list)
    """Each with `path`, `capture_id` and `reason`."""
    ignored: dict[str, list[str]] = field(default_factory=dict)
    """Paths by reason."""
    flags: dict[str, list[str]] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)
    mapping: list[dict[str, Any]] = field(default_factory=list)
    """In a dry run: each capture's sample, label, split and files."""
    error: str | None = None

    @property
    def exit_status(self) -> int:
        is_empty = self.status == "waiting" and self.version is None
        if self.status == "failed" or self.error or is_empty:
            return 1
        return 3 if self.rejected else 0

    @property
    def faults(self) -> list[dict[str, Any]]:
        """Those of `rejected` that are at fault, and not rejected only for sharing a capture."""
        return [row for row in self.rejected if not row["reason"].startswith(REJECTED_ALONG)]

    def to_dict(self) -> dict[str, Any]:
        """As JSON values."""
        values = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        return values | {"notices": [notice.model_dump() for notice in self.notices]}

    def _repr_html_(self) -> str:
        splits = {
            split: f"{count['samples']} samples, {count['tiles'] + count['augmented_tiles']} tiles"
            for split, count in self.splits.items()
        }
        rows = {
            "Version": self.version,
            "Captures": self.captures,
            **splits,
            "Channels": ", ".join(self.channels),
            "Labels": ", ".join(self.labels),
            "Rejected": some_of([f"{row['path']} ({row['reason']})" for row in self.faults]),
            **{f"Flag {flag}": some_of(captures) for flag, captures in self.flags.items()},
            "Notices": "; ".join(notice.message for notice in self.notices),
            "Error": self.error,
            "Fingerprint": self.fingerprint,
        }
        return html_table(f"{self.dataset}: {self.status.replace('_', ' ')}", rows)


class Refused(IngestError):
    """Everything was read, but publishing was unsafe or pushing failed. `summary` has the rest."""

    def __init__(self, reason: str, summary: Summary) -> None:
        super().__init__(reason, summary)
        self.summary = summary
        summary.error = reason

    def __str__(self) -> str:
        firsts = [f"\n  {row['path']}: {row['reason']}" for row in self.summary.faults[:5]]
        return f"{self.summary.error}{''.join(firsts)}"


def _whereabouts(capture: Accepted) -> dict[str, Any]:
    frame, middle = capture.identity.frame, capture.finished and capture.finished.middle
    if not frame or not middle:
        return {}
    place = {"frame_id": frame.capture_id, "place_id": capture.identity.place}
    return place | {"from_left_pct": middle[0], "from_top_pct": middle[1]}


def summarise(
    survey: Survey,
    assignment: Assignment,
    augmented: Mapping[str, CachedWork],
    notices: list[Notice],
) -> Summary:
    recipe, rows = survey.job.recipe, [capture.row for capture in assignment.captures]
    to_copy = with_copies(recipe, assignment)
    copies = {done.key: done.copies_wanted for done in to_copy}
    extra = {
        capture.row.capture_id: copies.get(capture.finished.key, 0)
        for capture in assignment.captures
        if capture.finished and capture.row.split == "train"
    }
    work = [capture.finished for capture in assignment.captures if capture.finished]
    shards = {done.shard for done in (*work, *augmented.values()) if done.shard}
    size = sum(shard.bytes for shard in shards)
    ignored = defaultdict(list)
    for file in assignment.files:
        if file.status == "ignored" and not file.capture_id:
            ignored[file.reason or ""].append(file.path)
    summary = Summary(
        dataset=str(recipe.out),
        captures=len(rows),
        samples=len({row.sample_id for row in rows}),
        tiles=sum(row.tile_count for row in rows) + sum(extra.values()),
        bytes=size,
        reused=sum(not done.is_new for done in work),
        channels=[channel.name for channel in survey.job.layout.channels],
        labels=assignment.labels,
        splits=count_splits(rows, extra),
        files=count_files(assignment.files),
        rejected=[
            {"path": file.path, "capture_id": file.capture_id, "reason": file.reason}
            for file in assignment.files
            if file.status == "rejected"
        ],
        ignored=dict(ignored),
        flags=flagged_captures(rows),
        notices=notices,
    )
    if recipe.dry_run:
        summary.bytes += sum(
            done.shard.bytes * done.copies_wanted // len(done.tiles)
            for done in to_copy
            if done.shard
        )
        shown = ("capture_id", "sample_id", "label", "split", "tile_count")
        summary.mapping = [
            {name: getattr(capture.row, name) for name in shown}
            | {"files": capture.plan.paths}
            | _whereabouts(capture)
            for capture in assignment.captures
        ]
    return summary
