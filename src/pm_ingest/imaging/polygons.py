"""A mask's regions as outlines."""

import cv2

from pm_ingest.imaging.arrays import Array

_LARGEST_SPECK = 0.02  # of the largest leaf's area
# How far a polygon may stray from its region's edge: pixels, and a share of the region's width.
_LEAST_SLACK, _SLACK = 0.7, 0.01
_SMALLEST_HOLE = 4  # square pixels, more than the outline of a single one encloses


def without_specks(mask: Array) -> Array:
    """Class ids, less the islands that are far smaller than the largest leaf."""
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    areas = [cv2.contourArea(outline) for outline in outlines]
    least = _LARGEST_SPECK * max(areas, default=0)
    specks = [outline for outline, area in zip(outlines, areas, strict=True) if area < least]
    return cv2.drawContours(mask.copy(), specks, -1, (0,), cv2.FILLED) if specks else mask
