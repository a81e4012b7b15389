"""Whether a photo shows what `isolate_leaf` needs: one leaf, on a plain backdrop."""

import cv2
import numpy as np

from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.outlines import label_pieces
from pm_ingest.imaging.rgb import greenness, thumbnail

# Contrast is the range of grey levels among neighbours, in a thumbnail of this size.
_COARSE = (96, 96)
_BUSY_BACKDROP = 16
# Foliage fills this share of the frame, and has edges throughout, as no one leaf does.
_CANOPY_SHARE, _CANOPY_CONTRAST = 0.4, 24

_FINE = (240, 240)  # keeps neighbouring blades apart
_LEAF_GREEN = 0.1
# Another leaf has at least this share of the largest one's area.
_SMALLEST_OTHER_LEAF = 0.25
# Touching leaves make one object, but a line crosses it more often than a bent or lobed leaf.
_MOST_CROSSINGS = 2


def scene_flags(rgb: Array, leaf: Array) -> list[str]:
    """The doubts about a photo, given its 0/1 `leaf` mask."""
    small = thumbnail(rgb, _FINE, samples=2)
    leaf = cv2.resize(leaf, _FINE, interpolation=cv2.INTER_NEAREST)
    grey = cv2.resize(
        cv2.cvtColor(small, cv2.COLOR_RGB2GRAY), _COARSE, interpolation=cv2.INTER_AREA
    )
    contrast = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    coarse, room = cv2.resize(leaf, _COARSE), np.ones((7, 7), np.uint8)
    backdrop, inside = cv2.dilate(coarse, room) == 0, cv2.erode(coarse, room) > 0

    flags = []
    is_canopy = inside.mean() > _CANOPY_SHARE and np.median(contrast[inside]) > _CANOPY_CONTRAST
    if is_canopy or _has_other_leaves(small, leaf):
        flags.append("several_leaves")
    if backdrop.any() and np.median(contrast[backdrop]) > _BUSY_BACKDROP:
        flags.append("uncertain_leaf_mask")
    return flags


def _has_other_leaves(small: Array, leaf: Array) -> bool:
    leaves = leaf | cv2.medianBlur((greenness(small) > _LEAF_GREEN).astype(np.uint8), 3)
    areas = np.sort(label_pieces(leaves)[1][1:])
    if len(areas) > 1 and areas[-2] > _SMALLEST_OTHER_LEAF * areas[-1]:
        return True
    return max(_crossings(leaf), _crossings(leaf.T)) > _MOST_CROSSINGS


def _crossings(leaf: Array) -> float:
    """How many separate stretches of leaf the rows that meet it have, on average."""
    starts = np.count_nonzero(np.diff(leaf.astype(np.int8), axis=1, prepend=0) > 0)
    return int(starts) / max(int(leaf.any(axis=1).sum()), 1)
