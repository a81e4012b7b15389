"""Finished work, by a checksum of all that it depends on. Deleting cache/ costs only time."""

import json
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pm_ingest.stages.job import Job
from pm_ingest.stages.workers import Item
from pm_ingest.store.records import ShardRow
from pm_ingest.store.shards import is_intact
from pm_ingest.store.writing import move_into_place, scratch_path, sync_file

_SYNCS_AT_ONCE = 4


@dataclass(slots=True)
class CachedWork:
    """One shard's worth of work: a capture, or its augmented copies.

    A frame that is cut has no shard, and holds the work of its leaves.
    """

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
    """When its shard was known to be whole and synced. None until `remember_each` has run."""
    is_new: bool = True
    copies_wanted: int = 0
    """How many altered tiles to make of it in this run. See `stages.augment.with_copies`."""
    has_several_leaves: bool = False
    """Whether it might better have been cut."""
    leaves: "list[CachedWork]" = field(default_factory=list)
    arrangement: dict[str, Any] = field(default_factory=dict)
    """Of its leaves, by which they are known on another day."""
    is_numbered: bool = False
    """Whether a person's mask has numbered its leaves."""
    frame_key: str | None = None
    """Of a leaf that was cut out: the key under which it is cached."""
    middle: tuple[int, int] | None = None
    """Of such a leaf: percent of the frame from the left, and from the top."""


def _entry(root: Path, key: str) -> Path:
    return root / f"cache/{key[:2]}/{key}.json"


def recall(job: Job, key: str) -> CachedWork | None:
    """Return the finished work, if its shards are still whole."""
    try:
        finished = _from_json(json.loads(_entry(job.root, key).read_bytes()))
        for work in (finished, *finished.leaves):
            if shard := work.shard:
                status = (job.root / shard.shard).stat()
                if (status.st_size, status.st_mtime_ns) != (shard.bytes, work.shard_modified_ns):
                    work.is_new = finished.is_new = True
                if (work.is_new or job.recipe.repair) and not is_intact(job.root, shard):
                    return None
    except (FileNotFoundError, PermissionError, ValueError, TypeError):
        # Absent, being replaced on Windows, or cut short by a power failure.
        return None
    return finished


def remember_each(
    job: Job, items: Iterable[Item], work_of: Callable[[Item], CachedWork | None]
) -> list[Item]:
    """Record the work of each item as it arrives, and return all items.

    Workers go on computing meanwhile, and a disk commits several waiting shards at once.
    """
    done, pending = [], deque[Future[None]]()
    with ThreadPoolExecutor(_SYNCS_AT_ONCE) as pool:
        for item in items:
            done.append(item)
            if (finished := work_of(item)) and finished.is_new and not job.recipe.dry_run:
                pending.append(pool.submit(_remember, job, finished))
            if len(pending) > _SYNCS_AT_ONCE:
                pending.popleft().result()
        for sync in pending:
            sync.result()
    return done


def _remember(job: Job, finished: CachedWork) -> None:
    """Sync new shards, and only then record them: an entry vouches for its shards."""
    for work in (finished, *finished.leaves):
        if work.shard:
            sync_file(job.root / work.shard.shard)
            work.shard_modified_ns = (job.root / work.shard.shard).stat().st_mtime_ns
    scratch = scratch_path(job.root)
    scratch.write_text(json.dumps(finished, default=_to_json))
    move_into_place(scratch, _entry(job.root, finished.key))


def _to_json(work: CachedWork) -> dict[str, Any]:
    return {name: getattr(work, name) for name in CachedWork.__slots__}


def _from_json(values: dict[str, Any]) -> CachedWork:
    work = CachedWork(**values)
    work.is_new = False
    work.shard = work.shard and ShardRow(*work.shard)
    work.leaves = [_from_json(leaf) for leaf in values.get("leaves", ())]
    return work
