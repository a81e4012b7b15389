"""Intensity, DoP and AoP in colours that people can read."""

import cv2
import numpy as np

from pm_ingest.imaging.arrays import Array

_LEVELS = np.arange(256)
# Lifts the shadows, as a screen expects. Blue always lags red, so that even a renamed picture has
# unequal channels and cannot pass for a mosaic.
_BRIGHTENED = np.rint(1 + 254 * (_LEVELS / 255) ** 0.6).astype(np.uint8)
_WARM_GREY = np.dstack([_BRIGHTENED, _BRIGHTENED, 0.97 * _BRIGHTENED]).astype("u1")


def preview_pictures(channels: Array, dop_max: float) -> tuple[Array, Array, Array]:
    """Return three uint8 RGB pictures of (rows, cols, 3) S0, DoP and AoP.

    DoP runs from dark blue to yellow. AoP is a hue, with red at 0, green at 60 degrees and blue at
    120, and is dimmed with the intensity, since the angle of little light is noise.
    """
    s0, dop, aop = cv2.split(channels)
    white = max(float(np.quantile(s0[::3, ::3], 0.999)), 1)
    light = cv2.convertScaleAbs(cv2.max(s0, 0.0), alpha=255 / white)
    hue = cv2.convertScaleAbs(aop, alpha=180 / np.pi)
    hsv = cv2.merge([hue, np.full_like(hue, 220), cv2.LUT(light, _BRIGHTENED)])
    dop_bgr = cv2.applyColorMap(cv2.convertScaleAbs(dop, alpha=255 / dop_max), cv2.COLORMAP_VIRIDIS)
    return (
        cv2.LUT(cv2.merge([light] * 3), _WARM_GREY),
        cv2.cvtColor(dop_bgr, cv2.COLOR_BGR2RGB),
        cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB),
    )
