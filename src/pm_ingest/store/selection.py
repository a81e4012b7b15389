"""Choosing among a version's tiles and captures."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeVar

from pm_ingest.store.records import TileRow

Item = TypeVar("Item")


def evenly(items: Sequence[Item], most: int) -> list[Item]:
    """At most `most` items, spread over the whole sequence."""
    count = min(most, len(items))
    return [items[(2 * step + 1) * len(items) // (2 * count)] for step in range(count)]


def originals_by_capture(tiles: Iterable[TileRow]) -> dict[str, list[TileRow]]:
    """Each capture's own tiles, which lie in one shard, in its order."""
    by_capture = defaultdict(list)
    for tile in tiles:
        if tile.augmentation is None:
            by_capture[tile.capture_id].append(tile)
    return dict(by_capture)
