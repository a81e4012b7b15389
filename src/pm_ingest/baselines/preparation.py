"""Turning tiles into a network's input, by figures taken from its training tiles alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from pm_ingest.baselines.examples import Examples
from pm_ingest.imaging.arrays import IGNORE, Array
from pm_ingest.imaging.tiling import padded

_LEAST_SHAPE = (1, 33)  # batch norm needs two values, and the deepest features are 32 times smaller


@dataclass(frozen=True)
class Preparation:
    mean: Sequence[float]
    std: Sequence[float]
    padded_to: Sequence[int]
    """Rows and columns. A smaller tile is padded at bottom and right; a larger one stays whole."""

    def images(self, images: Sequence[Array]) -> torch.Tensor:
        """From (rows, cols, channels) tiles to a standardised (tiles, channels, rows, cols)."""
        mean, std = (np.array(values, np.float32) for values in (self.mean, self.std))
        return torch.from_numpy((self._stacked(images, 0) - mean) / std).permute(0, 3, 1, 2)

    def masks(self, masks: Sequence[Array]) -> torch.Tensor:
        return torch.from_numpy(self._stacked(masks, IGNORE))

    def _stacked(self, tiles: Sequence[Array], fill: int) -> Array:
        rows, cols = np.max([self.padded_to, *(tile.shape[:2] for tile in tiles)], axis=0)
        return np.stack([padded(tile, (rows, cols), fill) for tile in tiles])


def preparation_for(train: Examples) -> Preparation:
    """The manifest's figures will not do: they include leaves that a fold holds out."""
    count, shape = 0, np.array(_LEAST_SHAPE)
    total, squares = np.zeros((2, len(train.dataset.channels)))
    for tile in train:
        pixels = tile["image"][tile["mask"] != IGNORE].astype(np.float64)
        count, shape = count + len(pixels), np.maximum(shape, tile["mask"].shape)
        total += pixels.sum(axis=0)
        squares += np.square(pixels).sum(axis=0)
    mean = total / max(count, 1)
    std = np.sqrt(np.maximum(squares / max(count, 1) - mean**2, 0))
    is_constant = std <= 1e-6 * np.abs(mean)
    return Preparation(mean.tolist(), np.where(is_constant, 1, std).tolist(), shape.tolist())
