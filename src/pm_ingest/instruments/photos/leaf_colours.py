"""A first guess, from colour alone, at which pixels are leaf and which are backdrop."""

import cv2
import numpy as np

from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.rgb import disc, greenness

_LEAST_GREENNESS = 0.06
_SMALLEST_LEAF_SHARE = 0.001
_SMALLEST_BACKDROP_SHARE = 0.01


def guess_leaf(rgb: Array) -> tuple[Array, Array]:
    """Return two uint8 0/1 masks of a small photo: surely leaf, and probably leaf.

    Sure leaf is green. Probable leaf adds whatever is attached to it and differs from the
    backdrop by more than a shadow would. Both are empty if there is no leaf.
    """
    green_amount = greenness(rgb)
    # Relative to the greenest tissue, so that paper under a greenish lamp is not taken for leaf.
    level = np.clip(0.35 * np.quantile(green_amount[::2, ::2], 0.997), _LEAST_GREENNESS, 0.15)
    green = green_amount > level
    red, _, blue = cv2.split(rgb.astype(np.float32))
    brown = red > 1.35 * blue + 6

    backdrop = ~green
    if _rim(green).mean() > 0.4:
        backdrop &= ~brown  # in a close-up, brown is lesion; around a whole leaf it may be a table
    if _rim(backdrop).mean() < 0.04 or backdrop.mean() < _SMALLEST_BACKDROP_SHARE:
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


def _unlike_backdrop(rgb: Array, backdrop: Array) -> Array:
    """Where the photo departs from a smoothly lit backdrop, fitted to the `backdrop` pixels."""
    log_rgb = np.log(rgb.astype(np.float32) + 12).reshape(-1, 3)
    y, x = np.indices(backdrop.shape, np.float32).reshape(2, -1) / max(backdrop.shape) - 0.5
    terms = np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], axis=1)

    chosen = np.flatnonzero(backdrop)
    chosen = chosen[:: max(1, len(chosen) // 2000)]
    colours, places = log_rgb[chosen], terms[chosen]
    typical = np.median(colours, axis=0)
    fitted = typical
    for _ in range(3):  # each round drops the lesions, shadows and clutter that fit worst
        misfit = np.abs(colours - fitted).sum(axis=1)
        kept = misfit <= 2 * np.median(misfit) + 0.02
        # The penalty keeps the surface level where little backdrop shows.
        normal = places[kept].T @ places[kept] + 0.05 * np.eye(6, dtype=np.float32)
        surface = np.linalg.solve(normal, places[kept].T @ (colours[kept] - typical))
        fitted = typical + places @ surface

    red, green, blue = (log_rgb - typical - terms @ surface).T
    shade = (red + green + blue) / 3
    tint = np.sqrt((red - shade) ** 2 + (green - shade) ** 2 + (blue - shade) ** 2)
    # On clean paper, even the faint green that shows through mildew stands out. Shadows pick up
    # some colour from the leaf, so darker pixels need a stronger tint.
    least_tint = np.clip(6 * np.median(tint[chosen]), 0.02, 0.08) + 0.25 * np.abs(shade)
    # A shadow cast in mixed light is as warm as pale dead tissue, but has no texture or edge.
    steps = cv2.morphologyEx(shade.reshape(backdrop.shape), cv2.MORPH_GRADIENT, disc(1)).ravel()
    shadow_tint = np.minimum(0.1 - np.where(steps < 0.08, 0.6, 0.3) * shade, 0.35)
    warm_shadow = (red > green - 0.02) & (tint < shadow_tint)
    unlike: Array = ((tint > least_tint) & ~warm_shadow) | (shade < -1.2) | (shade > 0.5)
    return unlike.reshape(backdrop.shape)


def _main_cluster(green: Array, not_backdrop: Array) -> Array:
    """The green of the object that has most of it, even where lesions cut it into pieces."""
    # Lone pixels are noise, but a speck of 2x2 may be all that shows of a mildewed tip.
    square = np.ones((2, 2), np.uint8)
    green = cv2.dilate(cv2.erode(green, square, anchor=(0, 0)), square, anchor=(1, 1))
    near_green = cv2.distanceTransform(1 - green, cv2.DIST_L2, 3) < max(green.shape) / 16
    _, clusters = cv2.connectedComponents(near_green.astype(np.uint8))
    areas = np.bincount(clusters[green > 0], minlength=1)
    main = clusters == areas.argmax()
    # A wide band of dead tissue parts the green further than that. Sizeable clusters that it
    # connects to the main one are the same leaf.
    _, objects = cv2.connectedComponents(not_backdrop)
    same_object = np.isin(objects, np.unique(objects[main & (green > 0)]))
    sizeable = np.isin(clusters, np.flatnonzero(areas > 0.1 * areas.max()))
    result: Array = green & (main | (same_object & sizeable))
    return result


def _attached_patches(patches: Array, leaf: Array) -> Array:
    """Keep the patches that join the leaf broadly: lesions, but not a hand on its stalk."""
    count, labels, stats, _ = cv2.connectedComponentsWithStats(patches)
    beside_leaf = cv2.dilate(leaf, disc(1)) > 0
    contact = np.bincount(labels[beside_leaf], minlength=count)
    attached = stats[:, cv2.CC_STAT_AREA] < 15 * contact**2
    # A table around a sheet of paper runs along the frame much further than along the leaf.
    attached &= np.bincount(_rim(labels), minlength=count) < 2 * contact
    attached[0] = False
    result: Array = attached[labels.astype(np.intp)].astype(np.uint8)
    return result
