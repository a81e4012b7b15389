"""Tell diseased from healthy leaf tissue by colour."""

from collections.abc import Sequence

import cv2
import numpy as np

from pm_ingest.imaging.arrays import BACKGROUND, IGNORE, Array
from pm_ingest.imaging.rgb import disc, local_mean, require_rgb
from pm_ingest.instruments.photos.lesion_colours import departures, healthy_colour

DEFAULT_THRESHOLD = 1.0

# Lengths, as shares of the square root of the leaf's area.
_THINNEST_CLEAR = 0.005  # radius
_THINNEST_FAINT = 0.011
_SURROUNDINGS = 0.012
_HALO_REACH = 0.1

# Brown below this score is faint, and is a halo if it is under this share of the peak nearby.
_CLEAR_SCORE = 1.75
_HALO_SHARE = 0.3
# A leaf with this many times the area of a square of its width is a grass blade.
_BLADE_AREA = 3.5
# Gloss covers less than this share of a leaf, scores less than pure white, and has surroundings
# with at least this share of its own score.
_MOST_GLOSS = 0.15
_PURE_WHITE_SCORE = 1.75
_GLOSS_FADE = 0.22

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
    if standards is None:
        standards = healthy_colour(tissue)[None]
    # Of several healthy colours, each pixel is compared with the one that it is nearest to.
    scores = np.array([departures(tissue, healthy) for healthy in standards])
    nearest = scores.max(axis=1).argmin(axis=0)[None, None]
    browning, whitening = (
        _spread_to_margin(score / threshold, inner)
        for score in np.take_along_axis(scores, nearest, axis=0)[0]
    )
    leaf_size = np.count_nonzero(inner) ** 0.5
    faint = _brown_but_not_halo(browning, leaf_size)
    clear = (browning > _CLEAR_SCORE) | _white_but_not_gloss(whitening, inner, leaf_size)
    # Pale veins and glints are as far from green as faint lesions are, but thinner.
    marked = _without_thin_parts(faint, _THINNEST_FAINT * leaf_size)
    marked |= _without_thin_parts(clear, _THINNEST_CLEAR * leaf_size)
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


def _without_thin_parts(marked: Array, radius: float) -> Array:
    return cv2.morphologyEx(marked.astype(np.uint8), cv2.MORPH_OPEN, disc(round(radius)))


def _brown_but_not_halo(browning: Array, leaf_size: float) -> Array:
    """Faint colour is a lesion where it stands alone, and a halo beside a much stronger one."""
    side = 2 * round(_HALO_REACH * leaf_size) + 1
    peak = cv2.dilate(cv2.blur(browning, (5, 5)), np.ones((side, side), np.uint8))
    brown: Array = browning > np.clip(_HALO_SHARE * peak, 1, _CLEAR_SCORE)
    return brown


def _white_but_not_gloss(whitening: Array, inner: Array, leaf_size: float) -> Array:
    """Keep the white patches that stand out from the tissue around them. Gloss fades into it."""
    white = (whitening > 1).astype(np.uint8)
    # Wheat is matt, and thin mildew on it fades out too. Only broad leaves are taken to shine.
    width = 2 * cv2.distanceTransform(np.pad(inner, 1), cv2.DIST_L2, 3).max()
    is_blade = leaf_size**2 > _BLADE_AREA * width**2
    if is_blade or not 0 < white[inner > 0].mean() < _MOST_GLOSS:
        return white > 0
    distance, patches = cv2.distanceTransformWithLabels(1 - white, cv2.DIST_L2, 3)
    reach = max(2, _SURROUNDINGS * leaf_size)

    def mean_by_patch(where: Array) -> Array:
        labels, count = patches[where & (inner > 0)], int(patches.max()) + 1
        total = np.bincount(labels, whitening[where & (inner > 0)], count)
        mean: Array = total / np.maximum(np.bincount(labels, minlength=count), 1)
        return mean

    inside = mean_by_patch(white > 0)
    around = mean_by_patch((distance > reach / 2) & (distance <= 1.5 * reach))
    stands_out = (around < _GLOSS_FADE * inside) | (inside > _PURE_WHITE_SCORE)
    mildew: Array = (white > 0) & stands_out[patches.astype(np.intp)]
    return mildew
