"""A photo's signature: the little that must be kept to recognise its copies."""

import cv2
import numpy as np

from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.rgb import require_rgb

# The photo is divided into GRID x GRID cells, whatever its shape. A wheat leaf is two cells wide,
# too few to tell it from the next one, so the cells that stand out most are also kept in detail.
GRID = 32
PATCH = 5
PATCHES = 72
_SAMPLES = 3  # each way, in each pixel of a patch

SIGNATURE = np.dtype(
    [
        ("overview", np.uint8, (GRID, GRID)),  # each cell's mean green
        ("cells", "<u2", (PATCHES,)),  # flat indices of the cells kept in detail
        ("patches", np.uint8, (PATCHES, PATCH, PATCH)),  # their green
        ("colour", np.uint8, (3,)),  # their mean red, green and blue
    ]
)


def photo_signature(rgb: Array) -> bytes:
    """Summarise upright uint8 `rgb` of any size as one `SIGNATURE` record, of under 3 KB."""
    require_rgb(rgb)
    side = GRID * PATCH
    # Sampling, unlike averaging every pixel, takes the same time for a photo of any size.
    sampled = cv2.resize(rgb, (side * _SAMPLES,) * 2, interpolation=cv2.INTER_LINEAR)
    fine = cv2.resize(sampled, (side, side), interpolation=cv2.INTER_AREA)
    coarse = cv2.resize(fine, (GRID, GRID), interpolation=cv2.INTER_AREA)

    colours = coarse.reshape(-1, 3).astype(np.float32)
    prominence = np.abs(colours - np.median(colours, axis=0)).sum(axis=1)
    cells = np.argsort(-prominence, kind="stable")[:PATCHES]
    # The blur hides how the samples happened to fall, and how sharp the copy is.
    green = cv2.GaussianBlur(fine[..., 1], (3, 3), 0.7)
    patches = green.reshape(GRID, PATCH, GRID, PATCH)[cells // GRID, :, cells % GRID]
    colour = np.average(colours[cells], axis=0, weights=prominence[cells] + 1).round()
    return np.array((coarse[..., 1], cells, patches, colour), SIGNATURE).tobytes()
