"""Stage 4: altered copies of the train tiles, in shards of their own."""

import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence

import cv2

from pm_ingest.config.augmentation import Augmentation
from pm_ingest.config.recipe import Recipe
from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.augment import augment_tile, tile_generator
from pm_ingest.imaging.tiling import foreground_of
from pm_ingest.stages.cache import CachedWork, recall, remember_each
from pm_ingest.stages.job import Job
from pm_ingest.stages.split import Assignment
from pm_ingest.store.checksums import checksum_of_values
from pm_ingest.store.shards import read_shard, write_shard


def with_copies(recipe: Recipe, assignment: Assignment) -> list[CachedWork]:
    """The train captures that are to be augmented, each with its `copies_wanted`."""
    if recipe.augmentation is None:
        return []
    copies = 1 if recipe.copies is None else recipe.copies
    labels = {c.finished.key: c.row.label for c in assignment.captures if c.finished}
    by_label = defaultdict(list)
    for finished in sorted(assignment.train, key=lambda finished: finished.content):
        by_label[labels[finished.key] if recipe.balance else None].append(finished)
    tiles = {label: sum(len(done.tiles) for done in work) for label, work in by_label.items()}
    most = max((count for label, count in tiles.items() if label is not None), default=0)
    wanted = []
    for label, work in by_label.items():
        total = tiles[label] * copies if label is None else most * (1 + copies) - tiles[label]
        shares = iter(_dealt(total, tiles[label]))
        for finished in work:
            if count := sum(itertools.islice(shares, len(finished.tiles))):
                wanted.append(dataclasses.replace(finished, copies_wanted=count))
    return wanted


def _dealt(total: int, hands: int) -> list[int]:
    """Whole shares of `total`, as even as can be: 5 in 3 hands is 1, 2, 2."""
    return [total * (hand + 1) // hands - total * hand // hands for hand in range(hands)]


def augment_train(
    job: Job, train: Sequence[CachedWork], workers: int | None = None
) -> dict[str, CachedWork]:
    """Augment any batch of `with_copies`. Returns the copies by their original's key."""
    augmentation = job.recipe.augmentation
    if augmentation is None or job.recipe.dry_run:
        return {}
    results = job.map(lambda done: _augment(job, done, augmentation), train, "Augmenting", workers)
    stored = remember_each(job, results, lambda copies: copies)
    return {original.key: copies for original, copies in zip(train, stored, strict=True)}


def _augment(job: Job, original: CachedWork, augmentation: Augmentation) -> CachedWork:
    assert original.shard
    seed, count = job.recipe.seed, original.copies_wanted
    key = checksum_of_values(original.key, repr(augmentation), seed, count)
    if finished := recall(job, key):
        return finished
    stored = read_shard(job.root / original.shard.shard)
    finished, masks = CachedWork(key), []

    def images() -> Iterator[Array]:
        shares = _dealt(count, len(original.tiles))
        for (row, col, _, _), copies, *tile in zip(original.tiles, shares, *stored, strict=True):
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

    finished.shard = write_shard(job.root, count, images(), masks, job.recipe.compress)
    return finished
