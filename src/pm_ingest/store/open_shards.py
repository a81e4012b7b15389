"""Reading single tiles of a version's shards, in any order."""

from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from threading import Lock
from typing import TypeVar

from pm_ingest.imaging.arrays import Array
from pm_ingest.store.shards import (
    SHARD_DAMAGE,
    StoredArray,
    Tiles,
    damaged_shard,
    load_tiles,
    locate_arrays,
)
from pm_ingest.store.versions import Version

Result = TypeVar("Result")

MAX_MAPPED_SHARDS = 96  # each holds a file open, and macOS allows 256
MAX_INFLATED_BYTES = 256 * 2**20


class OpenShards:
    """The shards used last. A copy in another process starts empty."""

    def __init__(self, version: Version) -> None:
        self._version = version
        self._located: dict[str, tuple[StoredArray, ...] | None] = {}
        self._open: OrderedDict[str, Tiles] = OrderedDict()
        self._lock = Lock()

    def __reduce__(self) -> tuple[type, tuple[Version]]:
        return OpenShards, (self._version,)

    def get(self, shard: str) -> Tiles:
        with self._lock:
            if shard not in self._open:
                self._open[shard] = self._use(
                    shard, partial(load_tiles, stored=self._locate(shard))
                )
                while len(self._open) > 1 and self._is_full(shard):
                    self._open.popitem(last=False)
            self._open.move_to_end(shard)
            return self._open[shard]

    def arrays(self, shard: str) -> tuple[StoredArray, ...] | Tiles:
        """Something with the `shape` and `dtype` of the shard's images, and of its masks."""
        return self._locate(shard) or self.get(shard)

    def read_into(self, shard: str, index: int, image: Array, mask: Array) -> None:
        """Without a mapping, whose pages would count as this process's memory."""
        stored = self._locate(shard)
        if stored is None:
            image[:], mask[:] = (stack[index] for stack in self.get(shard))
            return

        def read(path: Path) -> None:
            with path.open("rb", buffering=0) as file:
                for stack, tile in zip(stored, (image, mask), strict=True):
                    file.seek(stack.offset + index * tile.nbytes)
                    unread = tile.data.cast("B")
                    while unread and (count := file.readinto(unread)):
                        unread = unread[count:]
                    if unread:
                        raise ValueError("it is cut short")

        self._use(shard, read)

    def _locate(self, shard: str) -> tuple[StoredArray, ...] | None:
        if shard not in self._located:
            self._located[shard] = self._use(shard, locate_arrays)
        return self._located[shard]

    def _use(self, shard: str, opener: Callable[[Path], Result]) -> Result:
        try:
            return self._version.use(shard, opener)
        except SHARD_DAMAGE as error:
            raise damaged_shard(self._version.root / shard, error) from None

    def _is_full(self, newest: str) -> bool:
        if self._located[newest] is not None:
            return len(self._open) > MAX_MAPPED_SHARDS
        return sum(image.nbytes for image, _ in self._open.values()) > MAX_INFLATED_BYTES
