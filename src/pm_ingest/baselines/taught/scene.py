"""What the model sees of a frame besides each pixel: an overview, and each place's surroundings."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from pm_ingest.imaging.arrays import Array

# The overview has one size whatever the camera, so a model carries over to other resolutions.
_OVERVIEW_PIXELS = 768 * 384
_MEAN_SIGMAS, _TEXTURE_SIGMAS = (1, 3, 10), (1, 3)  # in pixels of the overview
FEATURES_PER_CHANNEL = 1 + len(_MEAN_SIGMAS) + len(_TEXTURE_SIGMAS)
"""The pixel's own level, then those of its surroundings."""
_LEAST_LEVEL, _MOST_LEVEL = -1, 2  # a ratio of two dark pixels can be anything


@dataclass(frozen=True)
class Levels:
    """By channel, the values that count as 0 and as 1."""

    low: Sequence[float]
    high: Sequence[float]

    def of(self, values: Array) -> Array:
        low, high = (np.array(ends, np.float32) for ends in (self.low, self.high))
        levels: Array = (values - low) / (high - low)
        if values.dtype == np.uint8:
            return levels
        return np.nan_to_num(levels.astype(np.float32)).clip(_LEAST_LEVEL, _MOST_LEVEL)


def shape_with(cells: int, shape: Sequence[int]) -> tuple[int, int]:
    """The rows and columns of a grid of about `cells` square cells over `shape`."""
    rows = min(max(round((cells * shape[0] / shape[1]) ** 0.5), 1), cells)
    return rows, max(round(cells / rows), 1)


def overview_of(image: Array, levels: Levels) -> Array:
    """The frame's levels, small: float32 (rows, cols, channels)."""
    size = shape_with(min(_OVERVIEW_PIXELS, image.shape[0] * image.shape[1]), image.shape)[::-1]
    if image.dtype == np.uint8:
        return levels.of(np.atleast_3d(cv2.resize(image, size, interpolation=cv2.INTER_AREA)))
    planes = (
        Levels([low], [high]).of(image[..., index])
        for index, (low, high) in enumerate(zip(levels.low, levels.high, strict=True))
    )
    return np.dstack([cv2.resize(plane, size, interpolation=cv2.INTER_AREA) for plane in planes])


def picture_of(overview: Array) -> Array:
    """RGB for the backbone: the first three channels, or fewer of them repeated."""
    return np.ascontiguousarray(overview[..., np.arange(3) % overview.shape[2]].clip(0, 1))


def surroundings_of(overview: Array) -> Array:
    """The local means of every channel, then its local deviations, over several distances."""

    def blurred(values: Array, sigma: int) -> Array:
        return np.atleast_3d(cv2.GaussianBlur(values, (4 * sigma + 1, 4 * sigma + 1), sigma))

    means = {sigma: blurred(overview, sigma) for sigma in _MEAN_SIGMAS}
    variances = [blurred(overview**2, sigma) - means[sigma] ** 2 for sigma in _TEXTURE_SIGMAS]
    return np.dstack([*means.values(), *(np.sqrt(each.clip(0)) for each in variances)])
