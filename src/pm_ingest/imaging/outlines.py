"""Telling leaves from specks by their outlines, and lesions from gaps between leaves."""

import cv2
import numpy as np

from pm_ingest.imaging.arrays import Array

_SMALLEST_SHARE = 0.03  # of the largest leaf
_SMALLEST_PX = 9
_BLADE_AREA = 3.5  # in squares of its greatest width
_CONVEX_SHARE = 0.8  # of its hull
_COUNTED_SHARE = 0.15  # of the largest leaf; a smaller piece is kept, but is not another leaf


def is_blade(outline: Array) -> bool:
    """Whether an outline is several times longer than it is anywhere wide, curved or not."""
    return cv2.contourArea(outline) > _BLADE_AREA * widest_of(outline) ** 2


def widest_of(outline: Array) -> float:
    """The diameter of the largest circle within an outline."""
    col, row, width, height = cv2.boundingRect(outline)
    shrink = max(1, max(width, height) // 256)
    shape = np.zeros((height // shrink + 3, width // shrink + 3), np.uint8)
    cv2.fillPoly(shape, [(outline - (col, row)) // shrink + 1], (1,))
    return 2 * shrink * float(cv2.distanceTransform(shape, cv2.DIST_L2, 3).max())


def is_convex(outline: Array) -> bool:
    """Whether it nearly fills its hull, as a broad leaf does and a rosette does not."""
    return cv2.contourArea(outline) > _CONVEX_SHARE * cv2.contourArea(cv2.convexHull(outline))


def label_pieces(mask: Array) -> tuple[Array, Array]:
    """Number the connected pieces of a uint8 mask from 1, and give their areas by number."""
    # OpenCV's own statistics take five times as long.
    count, labels = cv2.connectedComponents(mask)
    return labels, np.bincount(labels[mask > 0], minlength=count)


def keep_leaves(
    candidates: Array, signal: Array | None = None, bright: float = 0
) -> tuple[Array, int]:
    """Return the uint8 0/1 mask of the candidates that are leaves, and their number.

    With `signal`, a candidate must reach `bright` somewhere, or else be a blade: a dead leaf.
    Holes in a single leaf are lesions, and are filled. Those of a rosette are gaps, and stay.
    """
    candidates = cv2.morphologyEx(candidates, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    outlines, _ = cv2.findContours(candidates, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    by_size = sorted(((cv2.contourArea(o), i) for i, o in enumerate(outlines)), reverse=True)
    mask: Array = np.zeros_like(candidates)
    areas: list[float] = []
    for area, index in by_size:
        if area < max(_SMALLEST_PX, _SMALLEST_SHARE * max(areas, default=0)):
            break
        outline = outlines[index]
        col, row, width, height = cv2.boundingRect(outline)
        box = np.s_[row : row + height, col : col + width]
        filled: Array = np.zeros((height, width), np.uint8)
        cv2.fillPoly(filled, [outline], (1,), offset=(-col, -row))
        is_bright = signal is None or cv2.minMaxLoc(signal[box], filled)[1] >= bright
        if is_bright or is_blade(outline):
            found = filled & candidates[box]
            has_holes = cv2.countNonZero(found) < cv2.countNonZero(filled)
            has_lesions = has_holes and (is_convex(outline) or is_blade(outline))
            mask[box] |= filled if has_lesions else found
            areas.append(area)
    return mask, sum(area > _COUNTED_SHARE * areas[0] for area in areas)
