"""Where a frame shows leaves, and where it is saturated."""

import cv2
import numpy as np

from pm_ingest.imaging.arrays import Array
from pm_ingest.instruments.polar.frames import Frame
from pm_ingest.instruments.polar.image import PolarImage
from pm_ingest.instruments.polar.leaf_mask import (
    LeavesOnCloth,
    find_leaves_on_cloth,
    near_saturated,
)
from pm_ingest.instruments.polar.optics.stokes import brightness

_LARGE_SIDE = 1024  # from here, whole blocks outline a leaf well enough


def leaves_of(frame: Frame) -> LeavesOnCloth:
    """Find the leaves, at the frame's own size."""
    found = find_leaves_on_cloth(light_of(frame), 2 ** frame.bits[-1] - 1)
    return found._replace(mask=_doubled(found.mask)) if _is_large(frame) else found


def light_of(frame: Frame, *, halved: bool = True) -> Array:
    """The mean of the four angles. Only a large frame is halved."""
    halved = halved and _is_large(frame)
    if frame.is_mosaic:
        return brightness(frame.pixels, halved=halved)
    angles = frame.pixels[:, ::2, ::2] if halved else frame.pixels
    light: Array = (angles.sum(axis=0, dtype=np.uint32) // 4).astype(angles.dtype)
    return light


def _is_large(frame: Frame) -> bool:
    return min(frame.shape) >= _LARGE_SIDE and frame.shape[0] % 2 == frame.shape[1] % 2 == 0


def saturated_in(image: PolarImage) -> Array | None:
    """uint8, nonzero where a saturated count went into the image's pixel. None if nowhere."""
    frame, correction = image.frame, image.correction
    if frame.peak < frame.saturation:
        return None
    counts = frame.pixels if frame.is_mosaic else frame.pixels.max(axis=0)
    if correction:
        counts = counts * ~correction.defective  # a stuck pixel has been replaced
    if image.shrink == 2:
        counts = cv2.dilate(counts, np.ones((2, 2), np.uint8), anchor=(0, 0))[::2, ::2]
    return near_saturated(counts, frame.saturation, image.reach)


def _doubled(mask: Array) -> Array:
    """Each pixel as a 2 x 2 block."""
    return cv2.merge([mask, mask]).reshape(len(mask), -1).repeat(2, axis=0)
