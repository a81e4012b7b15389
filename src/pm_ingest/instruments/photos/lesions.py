"""Tell diseased from healthy leaf tissue by colour."""

from collections.abc import Sequence

import cv2
import numpy as np

from pm_ingest.imaging.arrays import BACKGROUND, IGNORE, Array
from pm_ingest.imaging.rgb import disc, local_mean, require_rgb
from pm_ingest.instruments.photos.lesion_colours import (
    healthy_colour,
    in_ordinary_light,
    lesion_scores,
)

DEFAULT_THRESHOLD = 1.0

# Pale veins and glints are thinner than this radius, as a share of the leaf's width.
_THINNEST_LESION = 0.008
# Grass blades are matt. One has this many times the area of a square of its width, or is a cut
# segment: somewhat shorter, but filling this share of its box.
_BLADE_AREA, _SEGMENT_AREA, _SEGMENT_FILL = 4.5, 2.5, 0.85
# On a plate, no leaf has this share of all the tissue.
_LARGEST_ON_PLATE = 0.4

# Larger leaves are shrunk to this area, which still resolves a pustule of 0.005% of the leaf.
_LEAF_PIXELS = 200_000


def find_lesions(
    rgb: Array,
    leaf_mask: Array,
    healthy_colours: Sequence[Sequence[float]] | Array | None = None,
    threshold: float | None = None,
) -> Array:
    """Return a bool mask of the leaf pixels that are whiter, yellower or browner than healthy.

    `rgb` is uint8, and `leaf_mask` of the same size is leaf wherever it is neither 0 nor 255.
    `healthy_colours` are (red, green, blue) from 0 to 255; a lesion departs from all of them.
    Without them, the leaf's own greenest tissue is the standard. `threshold` is a multiple of the
    usual departure: 0.7 also marks fainter lesions, and 1.5 only strong ones.

    The mask may hold all the leaves of a plate, which then share one standard.
    """
    require_rgb(rgb)
    if leaf_mask.shape != rgb.shape[:2]:
        raise ValueError(f"the leaf mask is {leaf_mask.shape} but the photo is {rgb.shape[:2]}")
    threshold = DEFAULT_THRESHOLD if threshold is None else threshold
    if not threshold > 0:
        raise ValueError(f"threshold must be above 0, not {threshold}")
    standards = None if healthy_colours is None else _as_colours(healthy_colours)

    lesions = np.zeros(leaf_mask.shape, bool)
    whole_leaf = ((leaf_mask != BACKGROUND) & (leaf_mask != IGNORE)).astype(np.uint8)
    if not whole_leaf.any():
        return lesions
    left, top, cols, rows = cv2.boundingRect(whole_leaf)
    box = np.s_[top : top + rows, left : left + cols]
    scale = min(1, (_LEAF_PIXELS / np.count_nonzero(whole_leaf)) ** 0.5)
    size = max(1, round(cols * scale)), max(1, round(rows * scale))
    colours = cv2.resize(rgb[box], size, interpolation=cv2.INTER_AREA).astype(np.float32)
    leaf = cv2.resize(whole_leaf[box], size, interpolation=cv2.INTER_AREA)

    # The outermost pixels are partly paper, and would ring a healthy leaf with "mildew".
    # They take the score of the tissue beside them.
    inner = cv2.erode(leaf, disc(2), borderValue=(0,))
    if not inner.any():
        inner = np.ones_like(leaf) if not leaf.any() else leaf
    tissue = cv2.GaussianBlur(colours, (3, 3), 0.6)[inner > 0]
    width = 2 * float(cv2.distanceTransform(np.pad(inner, 1), cv2.DIST_L2, 3).max())
    is_glossy = not _is_blade(inner, width)
    if standards is None:
        if not is_glossy and _is_plate(leaf):
            tissue = in_ordinary_light(tissue, colours[::4, ::4][leaf[::4, ::4] == 0])
        standards = healthy_colour(tissue, is_glossy=is_glossy)[None]
    scores = lesion_scores(tissue, standards, is_glossy=is_glossy)
    found = (_spread_to_margin(scores, inner) > threshold).astype(np.uint8)
    marked = cv2.morphologyEx(found, cv2.MORPH_OPEN, disc(round(_THINNEST_LESION * width)))
    lesions[box] = (cv2.resize(marked * np.uint8(255), (cols, rows)) > 127) & (whole_leaf[box] > 0)
    return lesions


def _as_colours(colours: Sequence[Sequence[float]] | Array) -> Array:
    array = np.atleast_2d(np.asarray(colours, np.float32))
    if array.shape[1:] != (3,) or not array.size or not ((array >= 0) & (array <= 255)).all():
        raise ValueError(f"healthy colours must be (red, green, blue) of 0 to 255, not {colours}")
    return array


def _spread_to_margin(values: Array, inner: Array) -> Array:
    """Lay out one value for each `inner` pixel. Pixels just outside take those beside them."""
    picture = np.zeros(inner.shape, np.float32)
    picture[inner > 0] = values
    return np.where(inner > 0, picture, local_mean(picture, inner.astype(np.float32), 7))


def _is_plate(leaf: Array) -> bool:
    outlines, _ = cv2.findContours(leaf, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    largest = max(map(cv2.contourArea, outlines), default=np.inf)
    return largest < _LARGEST_ON_PLATE * cv2.countNonZero(leaf)


def _is_blade(leaf: Array, width: float) -> bool:
    area = cv2.countNonZero(leaf)
    _, (box_length, box_width), _ = cv2.minAreaRect(cv2.findNonZero(leaf))
    is_segment = area > _SEGMENT_FILL * box_length * box_width
    return area > (_SEGMENT_AREA if is_segment else _BLADE_AREA) * width**2
