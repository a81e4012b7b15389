"""A mask's regions as polygons. `step` is the size of the pixels in which it was found."""

import cv2
import numpy as np

from pm_ingest.imaging.arrays import Array

# How far a polygon may stray from its region's edge: pixels, and times the root of its width.
_LEAST_SLACK, _SLACK = 0.7, 0.25
_MOST_AREA_LOST = 0.02  # or gained, since a ticked pre-label gives a severity
_SMALLEST_HOLE = 4  # square pixels, more than the outline of a single one encloses


def polygons_of(region: Array, step: float) -> tuple[list[Array], list[Array]]:
    """The (x, y) corners of a uint8 mask's pieces, and those of their holes."""
    outlines, tree = cv2.findContours(region, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    pieces = [_simplified(o, step) for at, o in enumerate(outlines) if tree[0, at, 3] < 0]
    holes = [o for at, o in enumerate(outlines) if tree[0, at, 3] >= 0]
    inside = cv2.drawContours(np.zeros_like(region), holes, -1, (1,), cv2.FILLED)
    inside[region > 0] = 0
    return pieces, [_simplified(hole, step) for hole in _outer(inside)]


def solid_polygons_of(region: Array, step: float) -> list[Array]:
    """The same, with each piece cut through its holes, since a polygon cannot have any."""
    outlines, tree = cv2.findContours(region, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    holes: dict[int, list[Array]] = {}
    for at, outline in enumerate(outlines):
        if tree[0, at, 3] >= 0 and cv2.contourArea(outline) > _SMALLEST_HOLE * step**2:
            holes.setdefault(int(tree[0, at, 3]), []).append(outline)
    polygons = []
    for at in (at for at in range(len(outlines)) if tree[0, at, 3] < 0):
        if at not in holes:
            polygons.append(_simplified(outlines[at], step))
            continue
        left, top, cols, rows = cv2.boundingRect(outlines[at])
        piece = np.zeros((rows, cols), np.uint8)
        cv2.drawContours(piece, [outlines[at]], -1, (1,), cv2.FILLED, offset=(-left, -top))
        piece &= (region[top : top + rows, left : left + cols] > 0).view(np.uint8)
        cuts = sorted({int(hole[:, 0, 0].min()) + 1 - left for hole in holes[at]})
        for start, last in zip([0, *cuts], [*cuts, cols - 1], strict=True):
            strip = np.ascontiguousarray(piece[:, start : last + 1])
            polygons += [
                _simplified(part, step) + np.array([left + start, top]) for part in _outer(strip)
            ]
    return polygons


def _outer(region: Array) -> list[Array]:
    return list(cv2.findContours(region, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0])


def _simplified(outline: Array, step: float) -> Array:
    area = cv2.contourArea(outline)
    width = 2 * area / max(cv2.arcLength(outline, closed=True), 1)
    least = _LEAST_SLACK * step
    slack = max(least, _SLACK * (width * step) ** 0.5)
    simple = cv2.approxPolyDP(outline, slack, closed=True)
    while slack > least and abs(cv2.contourArea(simple) - area) > _MOST_AREA_LOST * area:
        slack = max(least, slack / 2)
        simple = cv2.approxPolyDP(outline, slack, closed=True)
    corners: Array = simple[:, 0].astype(np.float64)
    if len(corners) < 3:  # a dot or a line: a sliver that is painted as the same pixels
        first, last = corners[0], corners[-1]
        corners = np.array([first, last + np.array([0.4, 0]), last + np.array([0, 0.4])])
    return corners
