"""Deleting older versions, and whatever only they used."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path

from pm_ingest.errors import DatasetError, UsageError, some_of
from pm_ingest.store.records import ShardRow
from pm_ingest.store.verify import damaged_tables
from pm_ingest.store.versions import open_version, parse_dataset, version_folder, version_numbers
from pm_ingest.store.writing import move_into_place, scratch_path, sync_folder, writer_lock

_CHECKSUM = re.compile(r"[0-9a-f]{32}")


@dataclass
class Pruning:
    """What was deleted or, in a dry run, would be."""

    dry_run: bool
    kept_versions: list[int]
    deleted_versions: list[int]
    shards: int = 0
    cache_entries: int = 0
    reports: int = 0
    bytes: int = 0
    undeleted: list[str] = field(default_factory=list)
    """Unused files that the system would not let go, as Windows does while they are open."""


def prune_dataset(dataset: str | Path, keep: int, *, dry_run: bool = False) -> Pruning:
    """Keep the newest `keep` versions. The split history is safe: the newest holds all of it."""
    root, pinned = parse_dataset(dataset)
    if pinned is not None:
        raise UsageError(f"{dataset}: prune keeps the newest versions; leave out @{pinned}")
    if keep < 1:
        raise UsageError(f"--keep {keep}: at least the latest version must stay")
    open_version(root)  # before the lock, which would make a dataset's folder of any path
    with nullcontext() if dry_run else writer_lock(root):
        numbers = version_numbers(root)
        pruning = Pruning(dry_run, numbers[-keep:], numbers[:-keep])
        shards, cache_keys = _in_use(root, pruning.kept_versions)
        # Versions go first, each by one rename, so that none is ever seen without its shards.
        for number in pruning.deleted_versions:
            folder = version_folder(root, number)
            pruning.bytes += sum(path.stat().st_size for path in folder.iterdir())
            if not dry_run:
                move_into_place(folder, scratch_path(root))
        if not dry_run:
            sync_folder(root / "versions")
        unused = (p for p in _ours(root, "shards/??/*.npz") if p.stem not in shards)
        pruning.cache_entries = _delete(_orphaned_entries(root, shards, cache_keys), pruning)
        pruning.shards = _delete(unused, pruning)
        pruning.reports = _delete(_orphaned_reports(root, pruning.kept_versions[0]), pruning)
    return pruning


def _in_use(root: Path, numbers: Sequence[int]) -> tuple[set[str], set[str]]:
    """The checksums of these versions' shards, and their captures' cache keys."""
    shards: set[ShardRow] = set()
    cache_keys: set[str] = set()
    for number in numbers:
        version = open_version(root, number)
        if problems := damaged_tables(version):
            raise DatasetError(f"{problems[0]}. Nothing was deleted")
        shards.update(version.rows(ShardRow))
        cache_keys.update(version.table("captures", ["cache_key"])["cache_key"].to_pylist())
    if missing := sorted(shard.shard for shard in shards if not (root / shard.shard).is_file()):
        raise DatasetError(
            f"{root}: the versions to keep lack {some_of(missing, 3)}, so nothing was deleted. "
            "`pm-ingest verify --all` says how to rebuild them"
        )
    return {shard.checksum for shard in shards}, cache_keys


def _ours(root: Path, pattern: str) -> list[Path]:
    """Anything not named by a checksum is the user's."""
    return [path for path in root.glob(pattern) if _CHECKSUM.fullmatch(path.stem)]


def _orphaned_entries(root: Path, shards: set[str], cache_keys: set[str]) -> Iterator[Path]:
    for entry in _ours(root, "cache/??/*.json"):
        # No table lists the keys of augmented copies, but their entries name their shards.
        if entry.stem not in cache_keys and _shard_of(entry) not in shards:
            yield entry


def _shard_of(entry: Path) -> str | None:
    with suppress(FileNotFoundError, ValueError, TypeError, KeyError):
        return ShardRow(*json.loads(entry.read_bytes())["shard"]).checksum
    return None


def _orphaned_reports(root: Path, oldest_kept: int) -> Iterator[Path]:
    for report in list(root.glob("reports/v*.html")):
        if (name := re.fullmatch(r"v(\d{4,})", report.stem)) and int(name[1]) < oldest_kept:
            yield report


def _delete(paths: Iterator[Path], pruning: Pruning) -> int:
    count = 0
    for path in paths:
        try:
            size = path.stat().st_size
            if not pruning.dry_run:
                path.unlink()
        except FileNotFoundError:
            continue
        except PermissionError:
            pruning.undeleted.append(str(path))
        else:
            count, pruning.bytes = count + 1, pruning.bytes + size
    return count
