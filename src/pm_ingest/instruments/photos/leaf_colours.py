"""A first guess, from colour alone, at which pixels are leaf and which are backdrop."""

from functools import lru_cache

import cv2
import numpy as np

from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.outlines import label_pieces
from pm_ingest.imaging.rgb import disc, greenness, planes_of

# Green is this share of the photo's highest greenness, within these limits.
_GREEN_SHARE, _LEAST_GREENNESS, _SURE_GREENNESS = 0.35, 0.06, 0.15
_HIGHEST_QUANTILE = 0.997
# Brown has this many times more red than blue, and a few levels besides.
_BROWN_RATIO, _BROWN_LEVELS = 1.35, 6
# Shares of the frame's rim: green in a close-up, and backdrop in a photo that has any.
_CLOSE_UP_RIM, _LEAST_BACKDROP_RIM = 0.4, 0.04
_SMALLEST_LEAF_SHARE = 0.001
_SMALLEST_BACKDROP_SHARE = 0.01

# Fitting the backdrop. From here on, colours are logarithms.
_DARK_NOISE = 12  # levels added first, so that nearly black pixels have no colour
_FITTED_PIXELS, _FITTING_ROUNDS, _LEAST_MISFIT = 2000, 3, 0.02
_LEVELLING = 0.05  # keeps the surface level where little backdrop shows
# A tint counts from this many times the backdrop's own, within these limits.
_TINT_MULTIPLE, _LEAST_TINT, _SURE_TINT = 6, 0.02, 0.08
_TINT_PER_SHADE = 0.25  # shadows pick up some colour from the leaf
# A warm shadow may have this tint, and more the darker it is: most where it is also smooth.
_SHADOW_TINT, _MOST_SHADOW_TINT = 0.1, 0.35
_SMOOTH_STEP, _WARMTH_IF_SMOOTH, _WARMTH_IF_TEXTURED = 0.08, 0.6, 0.3
_LEAST_WARMTH = -0.02  # red less green
_DARKEST_SHADOW, _BRIGHTEST_BACKDROP = -1.2, 0.5

# Green this near, as a share of the photo's side, is one cluster.
_CLUSTER_REACH = 1 / 16
_SIZEABLE_CLUSTER = 0.1  # of the largest
# A lesion's area is under this many squares of its contact with the leaf, and its length along
# the frame under this many times that contact.
_LARGEST_PATCH, _LONGEST_ON_RIM = 15, 2


def guess_leaf(rgb: Array) -> tuple[Array, Array]:
    """Return two uint8 0/1 masks of a small photo: surely leaf, and probably leaf.

    Sure leaf is green. Probable leaf adds whatever is attached to it and differs from the
    backdrop by more than a shadow would. Both are empty if there is no leaf.
    """
    green_amount = greenness(rgb)
    # Relative to the greenest tissue, so that paper under a greenish lamp is not taken for leaf.
    highest = np.quantile(green_amount[::2, ::2], _HIGHEST_QUANTILE)
    level = np.clip(_GREEN_SHARE * highest, _LEAST_GREENNESS, _SURE_GREENNESS)
    green = green_amount > level
    red, _, blue = planes_of(rgb)
    brown = red > _BROWN_RATIO * blue + _BROWN_LEVELS

    backdrop = ~green
    if _rim(green).mean() > _CLOSE_UP_RIM:
        backdrop &= ~brown  # in a close-up, brown is lesion; around a whole leaf it may be a table
    if _rim(backdrop).mean() < _LEAST_BACKDROP_RIM or backdrop.mean() < _SMALLEST_BACKDROP_SHARE:
        everything = np.ones(green.shape, np.uint8)
        return everything, everything

    unlike = _unlike_backdrop(rgb, backdrop)
    if green.mean() < _SMALLEST_LEAF_SHARE:
        green = unlike & brown  # a dead leaf
    sure = _main_cluster(green.astype(np.uint8), (green | unlike).astype(np.uint8))
    if sure.mean() < _SMALLEST_LEAF_SHARE:
        return np.zeros_like(sure), np.zeros_like(sure)
    return sure, sure | _attached_patches(unlike.astype(np.uint8) & (1 - sure), sure)


def _rim(mask: Array) -> Array:
    return np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])


@lru_cache(maxsize=2)  # a folder's photos are of one size, upright or on their side
def _surface_terms(shape: tuple[int, ...]) -> Array:
    """The six terms of a quadratic surface, for each pixel."""
    y, x = np.indices(shape, np.float32).reshape(2, -1) / max(shape) - 0.5
    return np.stack([np.ones_like(x), x, y, x * x, x * y, y * y])


def _unlike_backdrop(rgb: Array, backdrop: Array) -> Array:
    """Where the photo departs from a smoothly lit backdrop, fitted to the `backdrop` pixels."""
    log_rgb = np.log(planes_of(rgb) + _DARK_NOISE).reshape(3, -1)
    terms = _surface_terms(backdrop.shape)

    chosen = np.flatnonzero(backdrop)
    chosen = chosen[:: max(1, len(chosen) // _FITTED_PIXELS)]
    colours, places = log_rgb.T[chosen], terms.T[chosen]
    typical = np.median(colours, axis=0)
    fitted = typical
    for _ in range(_FITTING_ROUNDS):  # each drops the lesions, shadows and clutter that fit worst
        misfit = np.abs(colours - fitted).sum(axis=1)
        kept = misfit <= 2 * np.median(misfit) + _LEAST_MISFIT
        normal = places[kept].T @ places[kept] + _LEVELLING * np.eye(6, dtype=np.float32)
        surface = np.linalg.solve(normal, places[kept].T @ (colours[kept] - typical))
        fitted = typical + places @ surface

    red, green, blue = log_rgb - typical[:, None] - surface.T @ terms
    shade = (red + green + blue) / 3
    tint = np.sqrt((red - shade) ** 2 + (green - shade) ** 2 + (blue - shade) ** 2)
    # On clean paper, even the faint green that shows through mildew stands out.
    least_tint = np.clip(_TINT_MULTIPLE * np.median(tint[chosen]), _LEAST_TINT, _SURE_TINT)
    is_tinted = tint > least_tint + _TINT_PER_SHADE * np.abs(shade)
    # A shadow cast in mixed light is as warm as pale dead tissue, but has no texture or edge.
    steps = cv2.morphologyEx(shade.reshape(backdrop.shape), cv2.MORPH_GRADIENT, disc(1)).ravel()
    warmth = np.where(
        steps < _SMOOTH_STEP, np.float32(_WARMTH_IF_SMOOTH), np.float32(_WARMTH_IF_TEXTURED)
    )
    shadow_tint = np.minimum(_SHADOW_TINT - warmth * shade, _MOST_SHADOW_TINT)
    warm_shadow = (red - green > _LEAST_WARMTH) & (tint < shadow_tint)
    unlike: Array = (
        (is_tinted & ~warm_shadow) | (shade < _DARKEST_SHADOW) | (shade > _BRIGHTEST_BACKDROP)
    )
    return unlike.reshape(backdrop.shape)


def _main_cluster(green: Array, not_backdrop: Array) -> Array:
    """The green of the object that has most of it, even where lesions cut it into pieces."""
    # Lone pixels are noise, but a speck of 2x2 may be all that shows of a mildewed tip.
    square = np.ones((2, 2), np.uint8)
    green = cv2.dilate(cv2.erode(green, square, anchor=(0, 0)), square, anchor=(1, 1))
    near_green = cv2.distanceTransform(1 - green, cv2.DIST_L2, 3) < _CLUSTER_REACH * max(
        green.shape
    )
    _, clusters = cv2.connectedComponents(near_green.astype(np.uint8))
    areas = np.bincount(clusters[green > 0], minlength=1)
    main = clusters == areas.argmax()
    # A wide band of dead tissue parts the green further than that. Sizeable clusters that it
    # connects to the main one are the same leaf.
    _, objects = cv2.connectedComponents(not_backdrop)
    same_object = np.isin(objects, np.unique(objects[main & (green > 0)]))
    sizeable = np.isin(clusters, np.flatnonzero(areas > _SIZEABLE_CLUSTER * areas.max()))
    result: Array = green & (main | (same_object & sizeable))
    return result


def _attached_patches(patches: Array, leaf: Array) -> Array:
    """Keep the patches that join the leaf broadly: lesions, but not a hand on its stalk."""
    labels, areas = label_pieces(patches)
    count, beside_leaf = len(areas), cv2.dilate(leaf, disc(1)) > 0
    contact = np.bincount(labels[beside_leaf], minlength=count)
    attached = areas < _LARGEST_PATCH * contact**2
    # A table around a sheet of paper runs along the frame much further than along the leaf.
    attached &= np.bincount(_rim(labels), minlength=count) < _LONGEST_ON_RIM * contact
    attached[0] = False
    result: Array = attached.take(labels).view(np.uint8)
    return result
