"""Each channel's mean and deviation, gathered tile by tile."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from pm_ingest.imaging.arrays import Array


def moments_of(image: Array, foreground: Array) -> Array:
    """For each channel, over the foreground: count, sum, and sum of squares."""
    count = cv2.countNonZero(foreground)
    if not count:
        return np.zeros(3)
    mean, deviation = cv2.meanStdDev(image, mask=foreground)
    moments: Array = count * np.hstack([np.ones_like(mean), mean, deviation**2 + mean**2])
    return moments


def mean_and_deviation(moments: Sequence[Any]) -> tuple[list[float] | None, list[float] | None]:
    """From several results of `moments_of`. None if they cover no pixel."""
    totals = np.sum(moments, axis=0)
    if not moments or not totals[0, 0]:
        return None, None
    count, total, squares = totals.T
    variance = np.maximum(squares / count - (total / count) ** 2, 0)
    return (total / count).tolist(), np.sqrt(variance).tolist()
