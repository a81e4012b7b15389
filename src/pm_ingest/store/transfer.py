"""Copying versions from one place to another, which is all that `push` and `pull` do."""

import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from tqdm import tqdm

from pm_ingest.errors import DatasetError, IngestError, UsageError
from pm_ingest.store.bucket import MOST_CONNECTIONS
from pm_ingest.store.checksums import checksum
from pm_ingest.store.places import Place, find_place
from pm_ingest.store.records import TABLES, Manifest, ShardRow
from pm_ingest.store.verify import is_manifest_intact
from pm_ingest.store.versions import MANIFEST, choose_version, folder_name, parse_manifest

Result = TypeVar("Result")

_MOST_BYTES_UNDER_WAY = 96 * 2**20
_SHARD_NAME = re.compile(r"shards/[0-9a-f]{2}/[0-9a-f]{32}\.npz")


@dataclass
class Transfer:
    """What travelled."""

    target: str
    latest: int
    """The target's latest version, afterwards."""
    versions: list[int] = field(default_factory=list)
    shards: int = 0
    bytes: int = 0

    def __str__(self) -> str:
        if not self.versions and not self.shards:
            return f"{self.target} is up to date, at version {self.latest}"
        numbers = ", ".join(map(str, self.versions))
        what = f"version {numbers}" if numbers else "missing shards"
        size = tqdm.format_sizeof(self.bytes, "B")
        return f"Copied {what} to {self.target}: {self.shards} shards, {size}"


def copy_dataset(dataset: str | Path, destination: str | Path) -> Transfer:
    """Copy the versions that follow the destination's latest, or the one of `DATASET@VERSION`."""
    (source, pinned), (target, target_pin) = find_place(dataset), find_place(destination)
    if target_pin is not None:
        raise UsageError(f"{target}: a version keeps its number; put @{target_pin} after {source}")
    offered = source.version_numbers()
    last = choose_version(str(source), offered, pinned)
    with target.writing():
        held = target.version_numbers()
        _require_one_history(source, offered, target, held)
        newer = [number for number in offered if number > max(held, default=0)]
        done, sizes = Transfer(str(target), max([last, *held])), target.shard_sizes()
        # With nothing new, the last version is still checked for shards that the target has lost.
        for number in newer if newer and pinned is None else [last]:
            files = version_files(source, number)
            shards = _shards_in(source, files["shards.parquet"])
            missing = [shard for shard in shards if sizes.get(shard.shard) != shard.bytes]
            for shard in each_shard(lambda shard: _copy(shard, source, target), missing, "Copying"):
                sizes[shard.shard] = shard.bytes
                done.shards, done.bytes = done.shards + 1, done.bytes + shard.bytes
            if number not in held:
                target.add_version(folder_name(number), files)
                done.versions.append(number)
    return done


def each_shard(
    work: Callable[[ShardRow], Result], shards: Sequence[ShardRow], title: str
) -> Iterator[Result]:
    """In parallel and with progress, for work that holds a whole shard in memory."""
    sizes = [shard.bytes for shard in shards]
    affordable = _MOST_BYTES_UNDER_WAY // max([1, *sizes])
    pool = ThreadPoolExecutor(min(max(affordable, 1), MOST_CONNECTIONS))
    bar = tqdm(desc=title, total=sum(sizes), unit="B", unit_scale=True, leave=False, disable=None)
    try:
        for size, result in zip(sizes, pool.map(work, shards), strict=True):
            bar.update(size)
            yield result
    finally:
        pool.shutdown(cancel_futures=True)
        bar.close()


def read_checked(place: Place, name: str, expected: str | None) -> bytes:
    data = place.read(name)
    if checksum(data) != expected:
        raise DatasetError(
            f"{place}/{name}: damaged. If this is a copy, delete that file and copy the dataset "
            "again; otherwise see `pm-ingest verify`"
        )
    return data


def read_manifest(place: Place, number: int) -> tuple[Manifest, bytes]:
    name = f"{folder_name(number)}/{MANIFEST}"
    data = place.read(name)
    manifest = parse_manifest(data, f"{place}/{name}")
    if not is_manifest_intact(data):
        raise DatasetError(f"{place}/{name}: changed; restore it from a backup")
    return manifest, data


def version_files(place: Place, number: int) -> dict[str, bytes]:
    """By name, checked, and with the manifest last."""
    manifest, data = read_manifest(place, number)
    tables = {f"{name}.parquet": _read_table(place, number, manifest, name) for name in TABLES}
    return tables | {MANIFEST: data}


def _read_table(place: Place, number: int, manifest: Manifest, name: str) -> bytes:
    path = f"{folder_name(number)}/{name}.parquet"
    return read_checked(place, path, manifest.table_checksums.get(name))


def _columns(table: bytes, names: Sequence[str]) -> list[list[Any]]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    read = pq.ParquetFile(pa.BufferReader(table)).read(names, use_threads=False)
    return [column.to_pylist() for column in read.columns]


def _shards_in(place: Place, table: bytes) -> list[ShardRow]:
    shards = list(map(ShardRow, *_columns(table, ShardRow._fields)))
    for shard in shards:
        if not _SHARD_NAME.fullmatch(shard.shard):  # it could lead out of the target
            raise DatasetError(f"{place}: damaged: {shard.shard!r:.80} is no name of a shard")
    return shards


def _copy(shard: ShardRow, source: Place, target: Place) -> ShardRow:
    target.add_shard(shard.shard, read_checked(source, shard.shard, shard.checksum))
    return shard


def _require_one_history(source: Place, offered: list[int], target: Place, held: list[int]) -> None:
    remedy = "Nothing was copied. Give each of the two datasets a place of its own"
    if shared := set(offered) & set(held):
        for number in sorted(shared):
            ours, theirs = (read_manifest(place, number)[0] for place in (source, target))
            if (ours.fingerprint, ours.pixels) != (theirs.fingerprint, theirs.pixels):
                raise IngestError(
                    f"{source} and {target} have diverged: their versions {number} differ. {remedy}"
                )
    elif held:
        # After pruning they may share no version, but the later remembers all earlier captures.
        earlier, later = _remembered(source, offered[-1]), _remembered(target, held[-1])
        if offered[-1] > held[-1]:
            earlier, later = later, earlier
        if not earlier <= later:
            raise IngestError(
                f"{source} and {target} have diverged: they share no version, and the later one "
                f"does not know all captures of the earlier. {remedy}"
            )


def _remembered(place: Place, number: int) -> set[str]:
    table = _read_table(place, number, read_manifest(place, number)[0], "splits")
    return set(_columns(table, ["content"])[0])
