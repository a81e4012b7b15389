"""From physical values to the 8-bit levels of a picture."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from pm_ingest.imaging.arrays import BACKGROUND, IGNORE, Array
from pm_ingest.imaging.channels import Channel
from pm_ingest.store.records import TileRow
from pm_ingest.store.selection import evenly
from pm_ingest.store.shards import read_shard

_TILES_FOR_RANGES, _PIXELS_A_SIDE = 96, 48


def levels_of(values: Array, low: float, high: float) -> Array:
    """uint8: 0 at `low` and below, 255 at `high` and above."""
    gain, values = 255 / (high - low), np.ascontiguousarray(values)
    return cv2.addWeighted(values, gain, values, 0, -low * gain, dtype=cv2.CV_8U)


def channel_ranges(
    root: Path, channels: Sequence[Channel], tiles: Sequence[TileRow], tail: float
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
        channel.name: channel.range or ((low, high) if high > low else _from_zero(low))
        for channel, low, high in zip(channels, lows, highs, strict=True)
    }


def _from_zero(only_value: float) -> tuple[float, float]:
    return (min(only_value, 0), max(only_value, 0)) if only_value else (0, 1)
