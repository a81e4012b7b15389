"""Show a frame's leaves and the names of their places."""

import cv2
import numpy as np

from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.trays.leaves import Leaves
from pm_ingest.imaging.trays.pieces import pieces_of

# Neighbours differ in colour, so that a leaf in two pieces, or two taken for one, stands out.
_COLOURS = ((255, 221, 0), (0, 229, 255), (255, 128, 200))
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_LEAST_TEXT_PX, _TEXT_SHARE = 9, 1 / 70  # of the picture's longer side
_LINE_SHARE = 1 / 900


def draw_places(rgb: Array, leaves: Leaves) -> Array:
    """A copy of uint8 `rgb`, with each leaf outlined and named. The labels are scaled to it."""
    drawn = rgb.copy()
    size = np.array(rgb.shape[1::-1])
    pieces = pieces_of(cv2.resize(leaves.labels, size.tolist(), interpolation=cv2.INTER_NEAREST))
    line = max(1, round(_LINE_SHARE * size.max()))
    scale = cv2.getFontScaleFromHeight(_FONT, max(_LEAST_TEXT_PX, round(_TEXT_SHARE * size.max())))
    for number, leaf in pieces.items():
        outlines, _ = cv2.findContours(
            leaf.mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=(leaf.left, leaf.top)
        )
        cv2.drawContours(drawn, outlines, -1, _COLOURS[number % len(_COLOURS)], line)
    for number, leaf in pieces.items():
        name, colour = leaves.places[number - 1], _COLOURS[number % len(_COLOURS)]
        box = np.array(cv2.getTextSize(name, _FONT, scale, line)[0]) + 4 * line
        points = leaf.points()
        middle = points[np.abs(points - leaf.centre).sum(axis=1).argmin()]  # on it, though bent
        left, top = np.maximum(np.minimum(middle - box / 2, size - box), 0).astype(int).tolist()
        cv2.rectangle(drawn, (left, top, *box.tolist()), (0, 0, 0), cv2.FILLED)
        baseline = left + 2 * line, top + int(box[1]) - 2 * line
        cv2.putText(drawn, name, baseline, _FONT, scale, colour, line, cv2.LINE_AA)
    return drawn
