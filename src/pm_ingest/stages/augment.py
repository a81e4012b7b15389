"""Stage 4: altered copies of the train tiles, in shards of their own."""

from collections.abc import Iterator, Sequence

import cv2

from pm_ingest.config.augmentation import Augmentation
from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.augment import augment_tile, tile_generator
from pm_ingest.imaging.tiling import foreground_of
from pm_ingest.stages.cache import Finished, recall, remember
from pm_ingest.stages.job import Job
from pm_ingest.store.checksums import checksum_of_values
from pm_ingest.store.shards import read_shard, write_shard


def augment_train(
    job: Job, train: Sequence[Finished], workers: int | None = None
) -> dict[str, Finished]:
    """Augment any batch of train captures. Returns the copies by their original's key."""
    augmentation = job.recipe.augmentation
    if augmentation is None or job.recipe.dry_run:
        return {}
    results = job.map(lambda done: _augment(job, done, augmentation), train, "Augmenting", workers)
    by_original = {}
    for copies, original in zip(results, train, strict=True):
        remember(job, copies)
        by_original[original.key] = copies
    return by_original


def _augment(job: Job, original: Finished, augmentation: Augmentation) -> Finished:
    assert original.shard
    seed, copies = job.recipe.seed, job.recipe.copies or 1
    key = checksum_of_values(original.key, repr(augmentation), seed, copies)
    if finished := recall(job, key):
        return finished
    stored = read_shard(job.root / original.shard.shard)
    finished, masks = Finished(key), []

    def images() -> Iterator[Array]:
        for (row, col, _, _), *tile in zip(original.tiles, *stored, strict=True):
            random = tile_generator(seed, original.content, row, col)
            first_pose = int(random.integers(21))  # a tile has 7 other poses, or 3 if oblong
            for pose in range(first_pose, first_pose + copies):
                image, mask, done = augment_tile(
                    tile[0], tile[1], job.layout.channels, augmentation, random, pose
                )
                masks.append(mask)
                foreground = cv2.countNonZero(foreground_of(mask)) / mask.size
                finished.tiles.append((row, col, foreground, done))
                yield image

    count = len(original.tiles) * copies
    finished.shard = write_shard(job.root, count, images(), masks, job.recipe.compress)
    return finished
