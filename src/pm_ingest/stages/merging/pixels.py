"""The shards of a merged dataset, which are its parts' own, byte for byte."""

import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from tqdm import tqdm

from pm_ingest.errors import DatasetError
from pm_ingest.imaging.arrays import BACKGROUND, Array
from pm_ingest.imaging.statistics import mean_and_deviation, moments_of
from pm_ingest.imaging.tiling import cover_repeats, foreground_of
from pm_ingest.stages.merging.parts import Parts
from pm_ingest.store.checksums import checksum_of_file
from pm_ingest.store.records import ShardRow, TileRow
from pm_ingest.store.selection import originals_by_capture
from pm_ingest.store.shards import is_intact, read_shard
from pm_ingest.store.writing import move_into_place, scratch_path, sync_file

_FILES_AT_ONCE = 4


def copy_shards(parts: Parts, root: Path) -> list[ShardRow]:
    """Bring in those that `root` lacks, and return all. The caller holds its lock."""
    homes = {shard: version.root for version in parts.values() for shard in version.rows(ShardRow)}

    def copy(shard: ShardRow) -> None:
        original, target = homes[shard] / shard.shard, root / shard.shard
        if not target.resolve().is_relative_to(root):
            raise DatasetError(f"{homes[shard]}: lists a shard outside the dataset: {original}")
        if is_intact(root, shard):
            return
        scratch = scratch_path(root)
        if (
            not original.is_file()
            or checksum_of_file(shutil.copyfile(original, scratch)) != shard.checksum
        ):
            raise DatasetError(f"{original}: missing or damaged; ingest it again with --repair")
        sync_file(scratch)
        move_into_place(scratch, target)

    with ThreadPoolExecutor(_FILES_AT_ONCE) as pool:
        list(
            tqdm(pool.map(copy, homes), "Copying", len(homes), leave=False, disable=None, delay=0.5)
        )
    return sorted(homes)


def train_statistics(
    root: Path, tiles: Sequence[TileRow]
) -> tuple[list[float] | None, list[float] | None]:
    """Each channel's mean and deviation over the leaves that are now in train."""

    def moments(own: list[TileRow]) -> Array:
        images, masks = read_shard(root / own[0].shard)
        corners = np.array([(tile.row, tile.col) for tile in own])
        total = np.zeros((images.shape[3], 3))
        for n, tile in enumerate(own):
            fresh = cover_repeats(
                foreground_of(masks[tile.index]), corners[n], corners[:n], BACKGROUND
            )
            total += moments_of(images[tile.index], fresh)
        return total

    train = originals_by_capture([tile for tile in tiles if tile.split == "train"])
    with ThreadPoolExecutor(_FILES_AT_ONCE) as pool:
        return mean_and_deviation(list(pool.map(moments, train.values())))
