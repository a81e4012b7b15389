"""Finished work, by a checksum of all that it depends on. Deleting cache/ costs only time."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pm_ingest.stages.job import Job
from pm_ingest.store.records import ShardRow
from pm_ingest.store.shards import is_intact
from pm_ingest.store.writing import move_into_place, scratch_path, sync_file


@dataclass(slots=True)
class CachedWork:
    """One shard's worth of work: a capture, or its augmented copies."""

    key: str
    shard: ShardRow | None = None
    tiles: list[tuple[int, int, float, str | None]] = field(default_factory=list)
    """Row, column, foreground and augmentation."""
    moments: list[list[float]] = field(default_factory=list)
    """For each channel, over the tiles' foreground: count, sum, and sum of squares."""
    kept_share: float | None = None
    """The share of the leaf's pixels that lie in tiles."""
    content: str = ""
    shape: tuple[int, int] | None = None
    mask_origin: str | None = None
    flags: list[str] = field(default_factory=list)
    computed: dict[str, float] = field(default_factory=dict)
    severity_pct: float | None = None
    signature: str | None = None
    taken_at: float | None = None
    facts: dict[str, Any] = field(default_factory=dict)
    libraries: str = ""
    """The versions that computed it, from `library_versions`."""
    shard_modified_ns: int | None = None
    """When its shard was known to be whole and synced. None until `remember` has run."""
    is_new: bool = True
    copies_wanted: int = 0
    """How many altered tiles to make of it in this run. See `stages.augment.with_copies`."""


def _entry(root: Path, key: str) -> Path:
    return root / f"cache/{key[:2]}/{key}.json"


def recall(job: Job, key: str) -> CachedWork | None:
    """Return the finished work, if its shard is still whole."""
    try:
        finished = CachedWork(**json.loads(_entry(job.root, key).read_bytes()) | {"is_new": False})
        if finished.shard:
            finished.shard = shard = ShardRow(*finished.shard)
            status = (job.root / shard.shard).stat()
            if (status.st_size, status.st_mtime_ns) != (shard.bytes, finished.shard_modified_ns):
                finished.is_new = True
            if (finished.is_new or job.recipe.repair) and not is_intact(job.root, shard):
                return None
    except (FileNotFoundError, PermissionError, ValueError, TypeError):
        # Absent, being replaced on Windows, or cut short by a power failure.
        return None
    return finished


def remember(job: Job, finished: CachedWork) -> None:
    """Sync a new shard, and only then record it: an entry vouches for its shard."""
    if job.recipe.dry_run or not finished.is_new:
        return
    if finished.shard:
        sync_file(job.root / finished.shard.shard)
        finished.shard_modified_ns = (job.root / finished.shard.shard).stat().st_mtime_ns
    scratch = scratch_path(job.root)
    scratch.write_text(json.dumps({name: getattr(finished, name) for name in CachedWork.__slots__}))
    move_into_place(scratch, _entry(job.root, finished.key))
