"""Find all the leaf tissue in a photo of a tray."""

import cv2
import numpy as np

from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.rgb import disc, leaf_colour, require_rgb


def find_tissue(rgb: Array) -> Array:
    """Return a uint8 mask of uint8 `rgb`: 1 on leaves, lesions included, and 0 elsewhere."""
    require_rgb(rgb)
    tissue = cv2.medianBlur((leaf_colour(rgb) > 0.1).astype(np.uint8), 5)
    tissue = cv2.morphologyEx(tissue, cv2.MORPH_CLOSE, disc(2))
    outlines, _ = cv2.findContours(tissue, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(tissue, outlines, -1, (1,), cv2.FILLED)
