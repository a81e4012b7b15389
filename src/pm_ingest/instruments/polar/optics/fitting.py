"""Fitting each pixel's gain, axis and diattenuation, and the correction that undoes them."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from pm_ingest.imaging.arrays import Array
from pm_ingest.instruments.polar.optics.channels import median_filtered
from pm_ingest.instruments.polar.optics.correction import Correction
from pm_ingest.instruments.polar.optics.stokes import MALUS, Block, block_planes, brightness

_RESIDUAL_BLOCKS = 20_000
_HOT_DEVIATIONS, _HOT_SHARE = 8, 0.02  # a hot pixel exceeds both; the share is of the full scale
_LARGEST_GAIN_ERROR = 0.3  # against its neighbours, so that vignetting is no defect
_LARGEST_POLARIZER_ERROR = 0.5  # about 15 degrees of axis, or half the diattenuation
_BAND_BLOCKS = 2**14
_LIGHTING_CELL = 16  # blocks


class SweepFit(NamedTuple):
    """Each pixel, less its dark level, reads mean * (1 + cos * cos 2t + sin * sin 2t)."""

    mean: Array
    cos: Array
    sin: Array
    residuals: Array
    """(frames, 4, a sample of the blocks): reading minus fit, as a share of the mean signal."""


def sweep_design(degrees: Sequence[float]) -> Array:
    twice = 2 * np.radians(degrees)
    return np.column_stack([np.ones_like(twice), np.cos(twice), np.sin(twice)])


def fit_sweep(degrees: Sequence[float], frames: Iterable[Array], dark: Array | None) -> SweepFit:
    """Fit by least squares, holding one frame at a time."""
    design = sweep_design(degrees)
    terms: list[Array] = []
    readings = []
    for weights, frame in zip(np.linalg.pinv(design).T, frames, strict=True):
        counts = frame.astype(np.float32)
        terms = terms or [np.zeros_like(counts) for _ in weights]
        for term, weight in zip(terms, weights, strict=True):
            cv2.scaleAdd(counts, weight, term, dst=term)
        readings.append(_some_blocks(counts))
    fitted = np.tensordot(design, np.array([_some_blocks(term) for term in terms]), axes=1)
    mean, cos, sin = terms
    if dark is not None:
        mean -= dark
    residuals = (np.array(readings) - fitted) / max(float(mean.mean()), 1e-3)
    lit = np.maximum(mean, 1e-3)
    return SweepFit(mean, cos / lit, sin / lit, residuals)


def _some_blocks(mosaic: Array) -> Array:
    step = max(1, int((mosaic.size / 4 / _RESIDUAL_BLOCKS) ** 0.5))
    return np.array([plane[::step, ::step].ravel() for plane in block_planes(mosaic)])


def typical(image: Array) -> float:
    """The median, of a large image's every few rows."""
    return float(np.median(image[:: max(1, image.size // 200_000) | 1]))


def hot_pixels(dark: Array, full_scale: int) -> Array:
    excess = dark - typical(dark)
    deviation = 1.4826 * typical(np.abs(excess))
    return excess > max(_HOT_DEVIATIONS * deviation, _HOT_SHARE * full_scale)


def fit_correction(
    block: Block, dark: Array | None, flat: Array | None, sweep: SweepFit | None, suspect: Array
) -> Correction:
    """`dark` and `flat` are mean frames, and `suspect` marks pixels already known to be bad."""
    response = sweep.mean if sweep else flat if flat is None or dark is None else flat - dark
    if response is None:
        return Correction(dark, None, suspect, None)
    defective = suspect | _unlike_neighbours(response)
    if sweep:
        defective |= _bad_polarizers(sweep)
    level = np.float32(response[~defective].mean() if not defective.all() else 1)
    gain = level / np.where(defective, level, response)
    correction = Correction(
        dark, gain, defective, _mixing(block, sweep, defective) if sweep else None
    )
    if sweep and flat is not None:
        # The sweep has given every pixel's gain. The flat only says how evenly the sweep was lit.
        lighting = _lighting(correction.apply(flat))
        return dataclasses.replace(correction, gain=gain * (lighting.mean() / lighting))
    return correction


def _unlike_neighbours(response: Array) -> Array:
    unlike = np.empty(response.shape, bool)
    for plane, marks in zip(block_planes(response), block_planes(unlike), strict=True):
        nearby = median_filtered(plane, 5)
        marks[:] = ~(np.abs(plane - nearby) < _LARGEST_GAIN_ERROR * nearby)
    return unlike | (response < 0.02 * typical(response))


def _bad_polarizers(sweep: SweepFit) -> Array:
    bad = np.empty(sweep.mean.shape, bool)
    for cos, sin, marks in zip(*map(block_planes, (sweep.cos, sweep.sin, bad)), strict=True):
        usual_cos, usual_sin = typical(cos), typical(sin)
        limit = _LARGEST_POLARIZER_ERROR**2 * (usual_cos**2 + usual_sin**2)
        marks[:] = (cos - usual_cos) ** 2 + (sin - usual_sin) ** 2 > limit
    return bad


def _mixing(block: Block, sweep: SweepFit, defective: Array) -> Array:
    """For each block, I + (A_ideal - A) pinv(A), where row i of A is pixel i's (1, cos, sin).

    On even light this equals the usual A_ideal pinv(A). Unlike that, it keeps the part of the four
    counts that no Stokes vector explains, which is detail finer than the block.
    """
    actual = np.ones((4, 3, *block_planes(defective)[0].shape), np.float32)
    for term, image in ((1, sweep.cos), (2, sweep.sin)):
        pixels = zip(block_planes(image), block_planes(defective), strict=True)
        actual[:, term] = [np.where(is_bad, typical(plane), plane) for plane, is_bad in pixels]
    ideal = np.array([(1, *MALUS[angle]) for angle in block], np.float32)[..., None, None]
    mixing = np.empty((4, 4, *actual.shape[2:]), np.float32)
    step = max(1, _BAND_BLOCKS // actual.shape[3])
    for row in range(0, actual.shape[2], step):
        band = actual[:, :, row : row + step]
        mixing[:, :, row : row + step] = _product(ideal - band, _pseudo_inverse(band))
    mixing[range(4), range(4)] += 1
    return mixing


def _product(left: Array, right: Array) -> Array:
    product: Array = np.einsum("ik...,kj...->ij...", left, right)
    return product


def _pseudo_inverse(matrices: Array) -> Array:
    """Of (4, 3, ...) matrices, by cofactors: `np.linalg.pinv` would take a minute for a sensor."""
    transposed = matrices.swapaxes(0, 1)
    normal = _product(transposed, matrices)
    cofactors = np.array([np.cross(normal[i - 2], normal[i - 1], axis=0) for i in range(3)])
    return _product(cofactors / (normal[0] * cofactors[0]).sum(axis=0), transposed)


def _lighting(corrected_flat: Array) -> Array:
    """The smooth part of a flat's brightness, the same for a block's four pixels."""
    blocks = brightness(corrected_flat, halved=True)
    smooth = cv2.blur(blocks, (_LIGHTING_CELL + 1,) * 2, borderType=cv2.BORDER_REPLICATE)
    lit: Array = np.maximum(smooth, 0.02 * smooth.mean())
    return lit.repeat(2, axis=0).repeat(2, axis=1)
