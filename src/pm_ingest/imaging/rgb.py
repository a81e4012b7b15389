"""Small operations on RGB photos that the leaf methods share."""

import cv2
import numpy as np

from pm_ingest.imaging.arrays import Array


def require_rgb(rgb: Array) -> None:
    """Refuse anything but a uint8 array of (rows, cols, 3)."""
    if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3 or rgb.size == 0:
        raise ValueError(f"expected uint8 RGB of (rows, cols, 3), not {rgb.dtype} of {rgb.shape}")


def thumbnail(rgb: Array, shape: tuple[int, int], samples: int = 4) -> Array:
    """Resize to (rows, cols), averaging a few `samples` each way so that size costs nothing."""
    rows, cols = shape
    samples = int(np.clip(np.ceil(max(rgb.shape[0] / rows, rgb.shape[1] / cols)), 1, samples))
    sampled = cv2.resize(rgb, (cols * samples, rows * samples), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(sampled, (cols, rows), interpolation=cv2.INTER_AREA)


def warp_averaged(image: Array, to_frame: Array, shape: tuple[int, int], samples: int) -> Array:
    """Move `image` by a 2x3 map into (rows, cols), averaging `samples` each way in each pixel.

    Its edge is repeated where it runs out.
    """
    rows, cols = shape
    to_samples = samples * to_frame[:2] + [0, 0, (samples - 1) / 2]
    size = cols * samples, rows * samples
    sampled = cv2.warpAffine(image, to_samples, size, borderMode=cv2.BORDER_REPLICATE)
    return cv2.resize(sampled, (cols, rows), interpolation=cv2.INTER_AREA)


def planes_of(rgb: Array) -> Array:
    """float32 (3, rows, cols)."""
    return np.array(cv2.split(rgb), np.float32)


def greenness(rgb: Array) -> Array:
    """Excess green over brightness: 0 for any grey, and 0.1 to 0.8 for green or yellow leaf."""
    red, green, blue = planes_of(rgb)
    # The constant keeps the noise of nearly black pixels from counting as colour.
    excess: Array = (2 * green - red - blue) / (red + green + blue + 40)
    excess[blue > 1.1 * green] = 0  # sky-blue card has excess green too
    return excess


def leaf_colour(rgb: Array) -> Array:
    """Above 0 for green, yellow and tan; 0 for any grey, the fill of a turned photo included."""
    red, green, blue = planes_of(rgb)
    amount: Array = (2 * green - blue - np.minimum(red, green)) / (red + green + blue + 40)
    return amount


def disc(radius: int) -> Array:
    """A round structuring element."""
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1, 2 * radius + 1))


def local_mean(values: Array, weights: Array, size: int) -> Array:
    """The weighted mean of float32 `values` in the square of `size` around each pixel."""
    total = cv2.blur(weights, (size, size)) + np.float32(1e-6)
    if values.ndim == 3:
        weights, total = weights[..., None], total[..., None]
    mean: Array = cv2.blur(values * weights, (size, size)) / total
    return mean
