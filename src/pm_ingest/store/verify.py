"""Checking a published version against its checksums and against the no-leak promise."""

import json
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from tqdm import tqdm

from pm_ingest.store.checksums import checksum_of_file, checksum_of_values
from pm_ingest.store.records import TABLES, CaptureRow, ShardRow, TileRow
from pm_ingest.store.shards import is_intact
from pm_ingest.store.versions import MANIFEST, Version


def damaged_tables(version: Version) -> list[str]:
    paths = {name: version.folder / f"{name}.parquet" for name in TABLES}
    damaged = [
        path
        for name, path in paths.items()
        if not path.is_file()
        or checksum_of_file(path) != version.manifest.table_checksums.get(name)
    ]
    if not is_manifest_intact((version.folder / MANIFEST).read_bytes()):
        damaged.append(version.folder / MANIFEST)
    return [f"{path}: missing or changed; restore it from a backup" for path in damaged]


def is_manifest_intact(data: bytes) -> bool:
    keys = json.loads(data)
    stated = keys.pop("checksum", None)
    has_checksum = stated is not None or keys["format_version"] > 1
    return not has_checksum or stated == checksum_of_values(keys)


def verify_version(version: Version) -> list[str]:
    """Return what is wrong with a version: nothing, if it is whole."""
    if problems := damaged_tables(version):
        return problems
    shards, tiles = version.rows(ShardRow), version.rows(TileRow)
    captures = version.rows(CaptureRow)
    capture_of = {row.overview: row.capture_id for row in captures}
    capture_of |= {tile.shard: tile.capture_id for tile in tiles}
    with ThreadPoolExecutor(4) as pool:
        checks = pool.map(lambda shard: is_intact(version.root, shard), shards)
        intact = list(tqdm(checks, "Verifying", len(shards), leave=False, disable=None))
    problems = [
        f"{shard.shard} (tiles of {capture_of[shard.shard]}): missing or damaged; rebuild it by "
        "running the same ingest again with --repair"
        for shard, is_whole in zip(shards, intact, strict=True)
        if not is_whole
    ]
    return problems + find_leaks(captures, tiles)


def find_leaks(captures: Sequence[CaptureRow], tiles: Sequence[TileRow]) -> list[str]:
    """Name each sample, group or picture that spans splits or folds, and misplaced tiles."""
    places: dict[str, set[tuple[str, int | None]]] = defaultdict(set)
    for capture in captures:
        place = capture.split, capture.fold
        places[f"sample {capture.sample_id}"].add(place)
        places[f"group {capture.group_id}"].add(place)
        if capture.height_px:
            places[f"picture {capture.content}"].add(place)
    for tile in tiles:
        places[f"sample {tile.sample_id}"].add((tile.split, tile.fold))
    leaks = [f"{what} is in several splits or folds" for what, at in places.items() if len(at) > 1]
    return leaks + sorted(
        {f"{t.capture_id} is augmented in {t.split}" for t in tiles if _augmented_wrongly(t)}
        | {f"{t.capture_id} is in test and in a fold" for t in tiles if _test_in_fold(t)}
    )


def _augmented_wrongly(tile: TileRow) -> bool:
    return tile.augmentation is not None and tile.split != "train"


def _test_in_fold(tile: TileRow) -> bool:
    return tile.split == "test" and tile.fold is not None
