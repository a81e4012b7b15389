"""Lay places that were drawn once onto a tray."""

import numpy as np

from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.trays.leaves import Leaves


def fit_layout(layout: Leaves, tissue: Array) -> Leaves:
    """The tissue that belongs to each place of `layout`. Places with none are left out."""
    labels = np.where(tissue > 0, layout.labels, 0)
    held = np.unique(labels[labels > 0])
    numbers = np.zeros(len(layout.places) + 1, np.uint16)
    numbers[held] = np.arange(1, len(held) + 1)
    return Leaves(numbers[labels], [layout.places[k - 1] for k in held])
