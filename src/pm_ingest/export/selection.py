"""Choosing tiles, and finding the range of their values."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from pm_ingest.imaging.arrays import BACKGROUND, IGNORE
from pm_ingest.store.records import Manifest, TileRow
from pm_ingest.store.shards import read_shard

Item = TypeVar("Item")

_TILES_FOR_RANGES, _PIXELS_A_SIDE = 96, 48
_FIXED_RANGES = {"aop": (0, math.pi), "aop_sin": (-1, 1), "aop_cos": (-1, 1)}


def evenly(items: Sequence[Item], most: int) -> list[Item]:
    """At most `most` items, spread over the whole sequence."""
    count = min(most, len(items))
    return [items[(2 * step + 1) * len(items) // (2 * count)] for step in range(count)]


def is_rgb(manifest: Manifest) -> bool:
    """Whether tiles are uint8 pictures, in true or pseudo-colour, and not float32 values."""
    return manifest.channels == ["red", "green", "blue"]


def originals_by_capture(tiles: Iterable[TileRow]) -> dict[str, list[TileRow]]:
    """Each capture's own tiles, which lie in one shard, in its order."""
    by_capture = defaultdict(list)
    for tile in tiles:
        if tile.augmentation is None:
            by_capture[tile.capture_id].append(tile)
    return dict(by_capture)


def channel_ranges(
    root: Path, channels: Sequence[str], tiles: Sequence[TileRow], tail: float
) -> dict[str, tuple[float, float]]:
    """Each channel's range on the leaves of some of `tiles`, less `tail` percent at either end."""
    on_leaves, anywhere = [], []
    for tile in evenly([tile for tile in tiles if not tile.augmentation], _TILES_FOR_RANGES):
        image, mask = (stack[tile.index] for stack in read_shard(root / tile.shard))
        some = np.s_[
            :: max(1, len(mask) // _PIXELS_A_SIDE), :: max(1, mask.shape[1] // _PIXELS_A_SIDE)
        ]
        anywhere.append(image[some].reshape(-1, len(channels)).copy())
        on_leaves.append(image[some][(mask[some] != BACKGROUND) & (mask[some] != IGNORE)])
    values = np.concatenate(on_leaves if any(map(len, on_leaves)) else anywhere)
    lows, highs = np.percentile(values, [tail, 100 - tail], axis=0).tolist()
    return {
        name: _FIXED_RANGES.get(name, (low, high) if high > low else _from_zero(low))
        for name, low, high in zip(channels, lows, highs, strict=True)
    }


def _from_zero(only_value: float) -> tuple[float, float]:
    return (min(only_value, 0), max(only_value, 0)) if only_value else (0, 1)
