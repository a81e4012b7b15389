"""What the median filter did to a leaf: PSNR, entropy and contrast-to-noise ratio."""

import math

import numpy as np

from pm_ingest.imaging.arrays import Array

_LEVELS = 256


def filter_measures(
    before: Array, after: Array, is_diseased: Array, *, is_angle: bool
) -> dict[str, float]:
    """Compare the same leaf pixels before and after: DoP in [0, 1], or AoP in [0, pi).

    A measure that is undefined, such as the PSNR of an unchanged image, is left out.
    """
    peak = math.pi if is_angle else 1.0
    error = _mean_square(_wrapped(after - before) if is_angle else after - before)
    measures = {"psnr": 10 * math.log10(peak**2 / error)} if error else {}
    classes = np.flatnonzero(is_diseased), np.flatnonzero(~is_diseased)
    for stage, values in (("before", before), ("after", after)):
        measures[f"entropy_{stage}"] = _entropy(values, peak)
        if min(map(len, classes)) > 1:
            (one, one_spread), (other, other_spread) = (
                _mean_and_variance(values[members], is_angle) for members in classes
            )
            contrast = float(_wrapped(np.array(one - other))) if is_angle else one - other
            if noise := math.sqrt(one_spread + other_spread):
                measures[f"cnr_{stage}"] = abs(contrast) / noise
    return measures


def _entropy(values: Array, peak: float) -> float:
    """In bits, as of an 8-bit picture of the whole range."""
    levels = np.minimum(values * (_LEVELS / peak), _LEVELS - 1).astype(np.intp)
    counts = np.bincount(levels)
    shares = counts[counts > 0] / len(values)
    return float(shares @ np.log2(1 / shares))


def _mean_and_variance(values: Array, is_angle: bool) -> tuple[float, float]:
    if not is_angle:
        mean = float(values.mean())
        return mean, _mean_square(values - mean)
    mean = math.atan2(np.sin(2 * values).sum(), np.cos(2 * values).sum()) / 2
    return mean, _mean_square(_wrapped(values - mean))


def _mean_square(values: Array) -> float:
    return float(np.square(values).mean())


def _wrapped(difference: Array) -> Array:
    """The shorter way between two angles of polarization."""
    shorter: Array = difference - math.pi * np.rint(difference / math.pi)
    return shorter
