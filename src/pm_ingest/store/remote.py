"""A version that is read from a bucket, through the cache."""

import logging
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TypeVar

from pm_ingest.errors import DatasetError
from pm_ingest.store.bucket import Unreachable
from pm_ingest.store.checksums import checksum_of_values
from pm_ingest.store.downloads import Downloads, cache_folder
from pm_ingest.store.places import Folder, Place, find_place
from pm_ingest.store.records import TABLES, CaptureRow, ShardRow, TileRow
from pm_ingest.store.transfer import each_shard, read_checked, read_manifest, version_files
from pm_ingest.store.verify import find_leaks
from pm_ingest.store.versions import (
    MANIFEST,
    Version,
    choose_version,
    folder_name,
    open_version,
    version_folder,
)
from pm_ingest.store.writing import replacing

Result = TypeVar("Result")


@dataclass(frozen=True)
class RemoteVersion(Version):
    """Its `root` holds only the manifests seen so far. All else is reached by `use`."""

    place: Place
    numbers: list[int]
    downloads: Downloads

    @property
    def location(self) -> str:
        return str(self.place)

    def all_numbers(self) -> list[int]:
        return self.numbers

    def use(self, name: str, opener: Callable[[Path], Result]) -> Result:
        stem = PurePosixPath(name).stem  # a shard is named by its checksum
        checksum = self.manifest.table_checksums.get(stem, stem)
        if not re.fullmatch("[0-9a-f]{32}", checksum):
            raise DatasetError(f"{self.place}: damaged: {name!r:.80} has no checksum")
        return self.downloads.use(
            checksum, lambda: read_checked(self.place, name, checksum), opener
        )


def open_remote(dataset: str | Path, number: int | None, *, may_be_stale: bool) -> Version:
    place, pinned = find_place(dataset)
    number = pinned if number is None else number
    if isinstance(place, Folder):
        return open_version(place.root, number)
    store = [os.environ.get(f"AWS_{key}") for key in ("ENDPOINT_URL_S3", "ENDPOINT_URL", "PROFILE")]
    seen = Folder(cache_folder() / "pm-ingest-manifests" / checksum_of_values(str(place), store))
    try:
        numbers = place.version_numbers()
        number = choose_version(str(place), numbers, number)
        manifest, data = read_manifest(place, number)
    except Unreachable:
        numbers = seen.version_numbers()
        if not (may_be_stale and numbers and number in (None, *numbers)):
            raise
        number = choose_version(str(place), numbers, number)
        manifest, data = read_manifest(seen, number)
        logging.getLogger("pm_ingest").warning(
            "%s does not answer, so version %d is read from the cache", place, number
        )
    version = RemoteVersion(seen.root, number, manifest, place, numbers, Downloads())
    if may_be_stale:
        for table in TABLES:
            version.use(f"{folder_name(number)}/{table}.parquet", Path.stat)
        with replacing(version_folder(seen.root, number) / MANIFEST) as scratch:
            scratch.write_bytes(data)
    return version


def verify_remote(version: RemoteVersion, whole: set[ShardRow]) -> list[str]:
    """Check what the store holds now, and not the cache. `whole` spares a second download."""

    def problem_of(shard: ShardRow) -> str | None:
        try:
            read_checked(version.place, shard.shard, shard.checksum)
        except DatasetError as error:
            return str(error)
        whole.add(shard)
        return None

    try:
        version_files(version.place, version.number)
    except DatasetError as error:
        return [str(error)]
    shards = [shard for shard in version.rows(ShardRow) if shard not in whole]
    problems = [problem for problem in each_shard(problem_of, shards, "Verifying") if problem]
    return problems + find_leaks(version.rows(CaptureRow), version.rows(TileRow))
