"""A class mask as the Labelme polygons that paint it again."""

from collections.abc import Sequence

import cv2
import numpy as np

from pm_ingest.formats.labelme_json import Shape
from pm_ingest.imaging.arrays import IGNORE, LEAF, Array
from pm_ingest.imaging.polygons import polygons_of, solid_polygons_of
from pm_ingest.imaging.tiling import foreground_of

_SMALLEST_HOLE = 0.001  # of the leaf: smaller ones would only be in the annotator's way


def shapes_of(
    mask: Array, classes: Sequence[str], step: float, *, keeps_ignore: bool
) -> list[Shape]:
    """`classes` start with the background. Without `keeps_ignore`, such pixels count as leaf.

    `step` is the size of the pixels in which the mask was found.
    """
    leaf = foreground_of(mask) if keeps_ignore else mask
    outlines, holes = polygons_of(leaf, step)
    least = _SMALLEST_HOLE * cv2.countNonZero(leaf)
    drawn = [(classes[LEAF], outline) for outline in outlines]
    drawn += [
        ("_background_", hole) for hole in holes if cv2.contourArea(hole.astype(np.float32)) > least
    ]
    others = dict(list(enumerate(classes))[LEAF + 1 :])
    if keeps_ignore:
        others[IGNORE] = "__ignore__"
    for class_id, name in others.items():
        drawn += [
            (name, each) for each in solid_polygons_of((mask == class_id).view(np.uint8), step)
        ]
    return [Shape(label=label, points=corners.round(1).tolist()) for label, corners in drawn]
