"""From the values that a photo stores to 8-bit sRGB."""

import io
from functools import lru_cache
from typing import TYPE_CHECKING

import cv2
import numpy as np
from PIL import Image

from pm_ingest.imaging.arrays import Array

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

_SENSOR_BITS = (8, 10, 12, 14, 16)


def eight_bit_rgb(pixels: Array) -> Array:
    """Deep grey or RGB pixels at full range. Cameras save 10 to 14 bits in 16, and do not say."""
    pixels = np.nan_to_num(pixels.astype(np.float32), posinf=0).clip(0)
    brightest = float(pixels.max())
    white = next((2**bits - 1 for bits in _SENSOR_BITS if brightest < 2**bits), brightest)
    levels = cv2.convertScaleAbs(pixels, alpha=255 / (1 if brightest <= 1 else white))
    return cv2.cvtColor(levels, cv2.COLOR_GRAY2RGB) if levels.ndim == 2 else levels


def to_srgb(rgb: Array, icc_profile: bytes | None) -> Array:
    """Convert uint8 `rgb`. Without a usable RGB profile, it is taken to be sRGB already."""
    transform = _transform(icc_profile) if icc_profile else None
    return np.asarray(transform.apply(Image.fromarray(rgb))) if transform else rgb


@lru_cache(maxsize=16)
def _transform(icc_profile: bytes) -> "ImageCmsTransform | None":
    from PIL import ImageCms

    try:
        profile = ImageCms.ImageCmsProfile(io.BytesIO(icc_profile))
        transform = ImageCms.buildTransform(profile, ImageCms.createProfile("sRGB"), "RGB", "RGB")
    except (OSError, ImageCms.PyCMSError):
        return None
    # The many editions of sRGB differ only by rounding.
    probe = np.uint8(51) * np.indices((6, 6, 6), np.uint8).reshape(3, 1, -1).transpose(1, 2, 0)
    change = np.asarray(transform.apply(Image.fromarray(probe))).astype(int) - probe
    return transform if np.abs(change).mean() > 0.5 else None
