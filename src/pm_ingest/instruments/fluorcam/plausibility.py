"""What no leaf gives: unlit frames, frames out of order, and pixels that only some frames have."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from pm_ingest.errors import BadFile
from pm_ingest.imaging.arrays import Array


class Order(NamedTuple):
    """On a leaf, `lower` is never over `tolerance` times `higher`."""

    lower: str
    higher: str
    tolerance: float


_DRIFT = 1.05  # of the lamp, which shows in dead tissue: that is equally bright in all frames
_ORDERS = (
    Order("Fo", "Fm", _DRIFT),
    Order("Ft_Lss", "Fm", _DRIFT),
    Order("Ft_Lss", "Fm_Lss", _DRIFT),
    Order("Ft_Lss", "Fp", 1.1),
    Order("Fm_Lss", "Fm", 1.2),
    Order("Fp", "Fm", 1.5),  # a pulse that falls a little short is only flagged
)
_PIXEL_TOLERANCE = 1.25  # single pixels have shot noise too
_CLEAR_DEVIATIONS = 6  # of the backdrop's noise
_UNLIT_SHARE = 0.03  # of the brightest frame; a leaf's Fo is over a tenth of its Fm
_ABSENT_SHARE = 0.6  # of the least that a pixel of this leaf should have
_HEALTHY_FO_SHARE = 0.2
_FLAGGED_SHARE = 0.01  # of the leaf


@dataclass(frozen=True)
class LeafSignals:
    """The camera's frames over one leaf's pixels, each less its backdrop, the brightest first."""

    pixels: Mapping[str, Array]
    noise: float

    @cached_property
    def means(self) -> dict[str, float]:
        return {name: cv2.mean(pixels)[0] for name, pixels in self.pixels.items()}

    def require_possible(self) -> None:
        """Raise `BadFile` if whole frames contradict each other."""
        means, brightest = self.means, max(self.means, key=self.means.__getitem__)
        if means[brightest] <= _CLEAR_DEVIATIONS * self.noise:
            return
        for name, mean in means.items():
            if mean < _UNLIT_SHARE * means[brightest]:
                raise BadFile(
                    f"{name} is unlit: the leaf is {max(mean, 0):.0f} above the backdrop in it, "
                    f"and {means[brightest]:.5g} in {brightest}. Check the lamp, and measure again"
                )
        for lower, higher, tolerance in self._orders():
            if means[lower] > tolerance * means[higher] + self.noise:
                raise BadFile(
                    f"{lower} ({means[lower]:.5g}) is above {higher} ({means[higher]:.5g}), which "
                    "no leaf gives: the frames are swapped, or a pulse failed"
                )

    def absent(self, *, beyond_noise: bool = False) -> Array:
        """Where the first frame shows leaf and another does not: a halo, or a leaf that moved."""
        (first, leading), *others = self.pixels.items()
        absent = np.zeros(len(leading), bool)
        for name, pixels in others if self.means[first] > self.noise else ():
            share = _ABSENT_SHARE * min(self.means[name] / self.means[first], _HEALTHY_FO_SHARE)
            allowance = _CLEAR_DEVIATIONS * self.noise if beyond_noise else 0
            absent |= pixels < share * leading - allowance
        return absent

    def impossible(self) -> Array:
        """The pixels whose frames contradict each other."""
        impossible = self.absent(beyond_noise=True)
        for lower, higher, tolerance in self._orders():
            impossible |= self._exceeds(lower, higher, max(tolerance, _PIXEL_TOLERANCE))
        return impossible

    def flags(self) -> Iterator[str]:
        means = self.means
        if {"Fo", "Fm"} <= means.keys() and is_notable(self._exceeds("Fo", "Fm", _DRIFT)):
            yield "fo_above_fm"
        if means.get("Fp", 0) > _DRIFT * means.get("Fm", np.inf) + self.noise:
            yield "weak_pulse"

    def _orders(self) -> list[Order]:
        return [order for order in _ORDERS if {order.lower, order.higher} <= self.pixels.keys()]

    def _exceeds(self, lower: str, higher: str, tolerance: float) -> Array:
        limit = tolerance * self.pixels[higher] + _CLEAR_DEVIATIONS * self.noise
        exceeds: Array = self.pixels[lower] > limit
        return exceeds


def is_notable(chosen: Array) -> bool:
    """Whether these are enough of the leaf's pixels for a person to look."""
    return bool(np.count_nonzero(chosen) > _FLAGGED_SHARE * chosen.size)
