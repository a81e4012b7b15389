"""Whether a picture holds the pattern that micro-polarizers leave.

Polarized light makes every second column, or every second row, brighter. Edges and noise also
add to that finest of all periods, but add as much to the periods next to it.
"""

from typing import NamedTuple

import cv2
import numpy as np

from pm_ingest.imaging.arrays import Array

_PATCH_ROWS, _PATCH_COLS = 16, 32
_NEIGHBOURING_PERIODS = slice(10, 15)  # of a patch's spectrum, whose last is the period of 2
_LEAST_LIGHT = 0.3  # of the brightest patch; the cloth has too little to show a pattern
_CLEAR_POWER = 20  # times that of the neighbouring periods
_LEAST_STEADINESS = 0.6  # 1 if every column of a patch follows the pattern, 0 for noise
_SOME_PATCHES, _MANY_PATCHES = 0.04, 0.4  # real single-angle pictures stay under 0.01
_LEAST_SIGNIFICANCE = 6  # standard errors, of a faint pattern over the whole picture
_FAINTEST_PATTERN = 0.001  # of the brightness
_SCENE_BLOCK = 8


class _Pattern(NamedTuple):
    clear_share: float
    """Of the lit patches, those that show it by themselves."""
    is_faint_throughout: bool


def lacks_pattern(picture: Array, saturation: int) -> bool:
    """True only for a picture of something: an even, tiny or saturated one cannot be judged."""
    if min(picture.shape) < _PATCH_COLS:
        return False
    for turned in (picture, picture.T):
        pattern = _column_pattern(turned)
        if pattern.clear_share > _SOME_PATCHES or pattern.is_faint_throughout:
            return False
    lit = np.count_nonzero(picture >= _LEAST_LIGHT * saturation)
    is_saturated = np.count_nonzero(picture >= saturation) > lit / 2
    return not is_saturated and _shows_a_scene(picture)


def has_clear_pattern(picture: Array) -> bool:
    if min(picture.shape) < _PATCH_COLS:
        return False
    return any(_column_pattern(p).clear_share > _MANY_PATCHES for p in (picture, picture.T))


def _column_pattern(picture: Array) -> _Pattern:
    rows, cols = picture.shape
    whole = picture[: rows - rows % _PATCH_ROWS, : cols - cols % _PATCH_COLS]
    bands = whole.reshape(-1, _PATCH_ROWS, whole.shape[1]).mean(axis=1, dtype=np.float32)
    patches = bands.reshape(-1, _PATCH_COLS)
    levels = patches.mean(axis=1)
    lit = levels >= _LEAST_LIGHT * levels.max()
    window = np.hanning(_PATCH_COLS + 2)[1:-1]
    spectra = np.fft.rfft((patches[lit] - levels[lit, None]) * window / window.sum())
    pattern = spectra[:, -1].real
    noise = (np.abs(spectra[:, _NEIGHBOURING_PERIODS]) ** 2).mean(axis=1) + 1e-6
    weights = 1 / np.maximum(noise, np.median(noise))
    strength = abs(np.average(pattern, weights=weights))
    is_certain = strength * weights.sum() ** 0.5 > _LEAST_SIGNIFICANCE
    # A slanting edge also alternates, but only for a few columns.
    excess = np.diff(patches[lit], 2) * (-1) ** np.arange(_PATCH_COLS - 2)
    is_steady = np.abs(np.sign(excess).mean(axis=1)) > _LEAST_STEADINESS
    return _Pattern(
        float(np.mean(is_steady & (pattern**2 > _CLEAR_POWER * noise))),
        bool(is_certain and strength > _FAINTEST_PATTERN * levels[lit].mean()),
    )


def _shows_a_scene(picture: Array) -> bool:
    """Averaging over blocks leaves most of a scene's contrast, and an eighth of the noise."""
    pixels, scale = picture.astype(np.float32), 1 / _SCENE_BLOCK
    blocks = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return bool(blocks.std() > pixels.std() / 3)
