"""Part a mask of tissue into leaves, and name their places."""

import cv2
import numpy as np

from pm_ingest.errors import BadFile
from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.trays.leaves import Leaves, Wanted


def separate_leaves(tissue: Array, wanted: Wanted) -> Leaves:
    """The leaves in a 0/1 mask. Raises `BadFile` if they are not as many as `wanted`."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats((tissue > 0).astype(np.uint8))
    areas = stats[:, cv2.CC_STAT_AREA]
    labels[(areas < 0.05 * areas[1:].max(initial=0))[labels]] = 0
    return name_leaves(labels, wanted)


def count_leaves(tissue: Array) -> int:
    """How many leaves a 0/1 mask shows."""
    return len(separate_leaves(tissue, "auto").places)


def name_leaves(labels: Array, wanted: Wanted) -> Leaves:
    """Give places to leaves that are already told apart, each by its own number above 0."""
    ids = np.unique(labels[labels > 0])
    if isinstance(wanted, int) and len(ids) != wanted:
        raise BadFile(f"found {len(ids)} leaves, not {wanted}")
    boxes = np.array([cv2.boundingRect((labels == i).astype(np.uint8)) for i in ids]).reshape(-1, 4)
    rows, cols = (_lines(boxes[:, k] + boxes[:, k + 2] / 2, boxes[:, k + 2]) for k in (1, 0))
    order = np.lexsort((boxes[:, 0], rows))
    places = [str(k + 1) for k in range(len(ids))]
    if isinstance(wanted, tuple):
        places = [f"{chr(65 + rows[k])}{cols[k] + 1}" for k in order]
    numbers = np.zeros(int(labels.max()) + 1, np.uint16)
    numbers[ids[order]] = np.arange(1, len(ids) + 1)
    return Leaves(numbers[labels], places)


def _lines(centres: Array, sizes: Array) -> Array:
    order = np.argsort(centres)
    lines = np.zeros(len(centres), int)
    lines[order[1:]] = np.cumsum(np.diff(centres[order]) > sizes[order[1:]] / 2)
    return lines
