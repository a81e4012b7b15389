"""Stacking tiles into batches, which threads make ready ahead of their use."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np

from pm_ingest.errors import UsageError
from pm_ingest.imaging.arrays import IGNORE, Array
from pm_ingest.store.open_shards import OpenShards
from pm_ingest.store.records import TileRow

Batch = dict[str, Array]

_MOST_THREADS = 4
_MOST_BYTES_AHEAD = 128 * 2**20


def stack_tiles(
    shards: OpenShards, tiles: Sequence[TileRow], blanks: int = 0
) -> tuple[Array, Array]:
    """Images and masks, in new arrays that end with `blanks` empty tiles."""
    first = shards.arrays(tiles[0].shard)
    count = len(tiles) + blanks
    images, masks = (_new_array((count, *like.shape[1:]), like.dtype) for like in first)
    images[len(tiles) :], masks[len(tiles) :] = 0, IGNORE
    for tile, image, mask in zip(tiles, images, masks, strict=False):
        if shards.arrays(tile.shard)[0].shape[1:] != image.shape:
            raise UsageError(
                f"{tiles[0].capture_id} and {tile.capture_id} differ in size, so they cannot be "
                "stacked. Use batches of 1, or ingest with a --tile other than 0"
            )
        shards.read_into(tile.shard, tile.index, image, mask)
    return images, masks


def _new_array(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """Arrow's pool reuses the memory of dropped batches. NumPy has the system clear new pages."""
    import pyarrow as pa

    return np.ndarray(shape, dtype, pa.allocate_buffer(math.prod(shape) * dtype.itemsize))


def made_ahead(make: Callable[[Array], Batch], order: Array, size: int) -> Iterator[Batch]:
    """`make` of each `size` positions of `order`, in turn."""
    threads = min(os.cpu_count() or 1, _MOST_THREADS)
    pool, ahead = ThreadPoolExecutor(threads), 0
    waiting: deque[Future[Batch]] = deque()
    try:
        for start in range(0, len(order), size):
            waiting.append(pool.submit(make, order[start : start + size]))
            if start == 0:
                batch_bytes = sum(array.nbytes for array in waiting[0].result().values())
                ahead = min(threads, _MOST_BYTES_AHEAD // batch_bytes)
            if len(waiting) > ahead:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
