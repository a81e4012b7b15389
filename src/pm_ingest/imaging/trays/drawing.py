"""Show a frame's leaves and the names of their places."""

import cv2
import numpy as np

from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.trays.leaves import Leaves


def draw_places(rgb: Array, leaves: Leaves) -> Array:
    """A copy of uint8 `rgb`, of the labels' shape, with each leaf outlined and named."""
    drawn = rgb.copy()
    for number, place in enumerate(leaves.places, 1):
        leaf = (leaves.labels == number).astype(np.uint8)
        outlines, _ = cv2.findContours(leaf, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        cv2.drawContours(drawn, outlines, -1, (255, 220, 0))
        left, top, cols, rows = cv2.boundingRect(leaf)
        at = left + cols // 2, top + rows // 2
        cv2.putText(drawn, place, at, cv2.FONT_HERSHEY_SIMPLEX, 0.7, (255, 255, 255), 2)
    return drawn
