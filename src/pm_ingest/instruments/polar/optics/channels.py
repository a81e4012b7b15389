"""The channels that follow from Stokes images, and the median filter on them."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pm_ingest.imaging.arrays import Array
from pm_ingest.instruments.polar.optics.stokes import ANGLE_CHANNELS, Stokes

NEED_IMBALANCE = frozenset(ANGLE_CHANNELS)

_BELOW_PI = float(np.nextafter(np.float32(np.pi), np.float32(0)))
_NO_LIGHT = 1e-6  # counts
_VALUES_SORTED_AT_ONCE = 2**17


def degree_of_polarization(s0: Array, s1: Array, s2: Array) -> Array:
    """In [0, 1], and 0 where there is no light, as after subtracting a dark frame."""
    dop: Array = s1 * s1  # not cv2.magnitude, whose last bit depends on the address in memory
    dop += s2 * s2
    np.sqrt(dop, out=dop)
    if s0.min() < _NO_LIGHT:
        s0 = np.where(s0 < _NO_LIGHT, np.float32(np.inf), s0)
    dop /= s0
    return cv2.threshold(dop, 1, 1, cv2.THRESH_TRUNC, dst=dop)[1]


def angle_of_polarization(s1: Array, s2: Array) -> Array:
    """Radians in [0, pi), and 0 for unpolarized light."""
    # Measured back from pi, angles need no wrapping, which is slow. Zeros of either sign give 0.
    aop: Array = -1e-30 - s1
    np.arctan2(s2, aop, out=aop)
    aop *= -0.5
    aop += np.pi / 2
    return cv2.threshold(aop, _BELOW_PI, 0, cv2.THRESH_TOZERO_INV, dst=aop)[1]


def median_filtered(image: Array, side: int) -> Array:
    """The median of each odd `side` x `side` square of a float32 image, whose border repeats."""
    if side <= 5:
        return cv2.medianBlur(image, side) if side > 1 else image
    # OpenCV stops at 5 for real numbers, and NumPy's vectorised sort outruns SciPy's filter.
    columns = sliding_window_view(np.pad(image, side // 2, mode="edge"), side, axis=0)
    medians, count = np.empty_like(image), side**2
    step = max(1, _VALUES_SORTED_AT_ONCE // (count * image.shape[1]))
    for row in range(0, len(image), step):
        # With a row's columns end to end, each square is one run of values, and quick to copy.
        runs = columns[row : row + step].reshape(-1, columns[0].size)
        squares = np.sort(sliding_window_view(runs, count, axis=1)[:, ::side])
        medians[row : row + step] = squares[..., count // 2]
    return medians


class Channels(dict[str, Array]):
    """Every channel of one piece of a frame, by name, each computed when first asked for."""

    def __init__(self, stokes: Stokes, median: int, *, s0_from_pair: bool = False) -> None:
        super().__init__(s1=stokes.s1, s2=stokes.s2)
        self.stokes, self.median = stokes, median
        self["s0"] = self._pair_sum(upright=True) if s0_from_pair else stokes.s0

    def __missing__(self, name: str) -> Array:
        self[name] = self._computed(name)
        return self[name]

    def _computed(self, name: str) -> Array:
        match name:
            case "unfiltered_dop":
                return degree_of_polarization(self["s0"], self["s1"], self["s2"])
            case "dop":
                return median_filtered(self["unfiltered_dop"], self.median)
            case "aop":
                # A median of angles would put 1 and 179 degrees far apart. S1 and S2 do not wrap.
                s1, s2 = (median_filtered(self[part], self.median) for part in ("s1", "s2"))
                return angle_of_polarization(s1, s2)
            case "aop_sin" | "aop_cos":
                wave: Array = (np.sin if name == "aop_sin" else np.cos)(2 * self["aop"])
                return wave
            case "i0" | "i45" | "i90" | "i135":
                upright, sign = name in ("i0", "i90"), 1 if name in ("i0", "i45") else -1
                difference = self["s1" if upright else "s2"]
                return cv2.addWeighted(self._pair_sum(upright), 0.5, difference, sign / 2, 0)
        raise KeyError(name)

    def _pair_sum(self, upright: bool) -> Array:
        """I0 + I90 if `upright`, else I45 + I135."""
        assert self.stokes.imbalance is not None
        return (cv2.add if upright else cv2.subtract)(self.stokes.s0, self.stokes.imbalance)
