"""A photo's signature: the little that must be kept to recognise its copies."""

import cv2
import numpy as np

from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.markings import MARKINGS, markings_of
from pm_ingest.imaging.rgb import leaf_colour, require_rgb

# Signatures are stored. Raise this whenever new ones can no longer be compared with those.
VERSION = 1

# The photo is divided into GRID x GRID cells, whatever its shape. A wheat leaf is two cells wide,
# too few to tell it from the next one, so the cells with most leaf and contrast are also kept
# in detail.
GRID = 32
PATCH = 5
PATCHES = 32
_SAMPLES = 3  # each way, in each pixel of a patch
# A leaf's edge outranks that of a turned photo's black corner, which other photos have too.
_BACKDROP_WEIGHT = 0.005

SIGNATURE = np.dtype(
    [
        ("version", np.uint8),
        ("overview", np.uint8, (GRID, GRID)),  # each cell's mean green
        ("cells", "<u2", (PATCHES,)),  # flat indices of the cells kept in detail
        ("patches", np.uint8, (PATCHES, PATCH, PATCH)),  # their green
        ("colour", np.uint8, (3,)),  # their mean red, green and blue
        ("markings", MARKINGS),
    ]
)


def photo_signature(rgb: Array) -> bytes:
    """Summarise uint8 `rgb` of any size as one `SIGNATURE` record, of under 4 KB."""
    require_rgb(rgb)
    side = GRID * PATCH
    # Sampling, unlike averaging every pixel, takes the same time for a photo of any size.
    sampled = cv2.resize(rgb, (side * _SAMPLES,) * 2, interpolation=cv2.INTER_LINEAR)
    fine = cv2.resize(sampled, (side, side), interpolation=cv2.INTER_AREA)
    coarse = cv2.resize(fine, (GRID, GRID), interpolation=cv2.INTER_AREA)

    # The blur hides how the samples happened to fall, and how sharp the copy is.
    green = cv2.GaussianBlur(fine[..., 1], (3, 3), 0.7)
    by_cell = green.reshape(GRID, PATCH, GRID, PATCH).swapaxes(1, 2).reshape(-1, PATCH, PATCH)
    amount = leaf_colour(coarse).ravel()
    weights = np.maximum(amount - np.sort(amount)[len(amount) // 2], 0) + _BACKDROP_WEIGHT
    cells = np.argsort(-weights * (by_cell.std(axis=(1, 2)) + 1), kind="stable")[:PATCHES]
    patches = by_cell[cells]
    colour = np.average(coarse.reshape(-1, 3)[cells], axis=0, weights=weights[cells]).round()
    record = VERSION, coarse[..., 1], cells, patches, colour, markings_of(rgb, fine)
    return np.array(record, SIGNATURE).tobytes()
