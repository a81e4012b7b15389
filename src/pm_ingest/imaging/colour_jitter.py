"""Random changes to the colours of an 8-bit RGB photo."""

import cv2
import numpy as np

from pm_ingest.config.augmentation import Augmentation
from pm_ingest.imaging.arrays import Array

_LEVELS = np.arange(256)
_HUE_STEPS = 180  # OpenCV stores hue in steps of two degrees


def jitter_colours(
    rgb: Array, augmentation: Augmentation, random: np.random.Generator, done: list[str]
) -> Array:
    """Draw each colour operation from its range, apply it, and add its name to `done`."""

    def draw(name: str, neutral: float) -> float:
        amount = float(random.uniform(*getattr(augmentation, name)))
        if amount != neutral:
            done.append(f"{name}={amount:.2f}")
        return amount

    hue, saturation, value = draw("hue", 0), draw("saturation", 0), draw("value", 0)
    if hue or saturation or value:
        shifted = [(_LEVELS + round(hue / 2)) % _HUE_STEPS, _LEVELS + saturation, _LEVELS + value]
        hsv = cv2.LUT(cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV), _as_table(np.stack(shifted, -1)[None]))
        rgb = cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)
    brightness, contrast = draw("brightness", 1), draw("contrast", 1)
    if brightness != 1 or contrast != 1:
        grey = float(np.dot(cv2.mean(rgb)[:3], (0.299, 0.587, 0.114)))
        rgb = cv2.LUT(rgb, _as_table(brightness * (grey + contrast * (_LEVELS - grey))))
    if (sharpness := draw("sharpness", 1)) != 1:
        rgb = cv2.addWeighted(rgb, sharpness, cv2.GaussianBlur(rgb, (3, 3), 0), 1 - sharpness, 0)
    return rgb


def _as_table(levels: Array) -> Array:
    table: Array = np.clip(np.rint(levels), 0, 255).astype(np.uint8)
    return table
