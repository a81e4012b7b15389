"""Fluorescence parameters: which frames each needs, and its formula."""

import re
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

import numpy as np

from pm_ingest.imaging.arrays import Array

DEFAULT_PARAMETERS = ("QY_max", "Rfd_Lss", "Y_NO_Lss")
LEAST_DENOMINATOR = 3  # deviations of the noise; under it, a ratio means nothing


class Formula(NamedTuple):
    """A numerator of two frames, over one of them."""

    frames: tuple[str, str]
    numerator: Callable[[Array, Array], Array]
    denominator: str | None
    is_yield: bool = False
    """A yield lies within 0 and 1. Noise in dead tissue would carry it outside."""


FORMULAS = {
    "QY_max": Formula(("Fm", "Fo"), np.subtract, "Fm", is_yield=True),
    "Rfd_Lss": Formula(("Fp", "Ft_Lss"), np.subtract, "Ft_Lss"),
    "Y_NO_Lss": Formula(("Ft_Lss", "Fm"), lambda ft, _: ft, "Fm", is_yield=True),
    "NPQ_Lss": Formula(("Fm", "Fm_Lss"), np.subtract, "Fm_Lss"),
    "QY_Lss": Formula(("Fm_Lss", "Ft_Lss"), np.subtract, "Fm_Lss", is_yield=True),
    "Fv": Formula(("Fm", "Fo"), np.subtract, None),
}
_LIGHT_STEP = re.compile(r"(.+)_L(ss)?(\d+)")
_CHANNEL_NAMES = {"Rfd_Lss": "rfd", "Y_NO_Lss": "y_no", "NPQ_Lss": "npq", "Ft_Lss": "ft"}


def channel_name(parameter: str) -> str:
    return _CHANNEL_NAMES.get(parameter, parameter.lower().replace("/", "_"))


def is_intensity(parameter: str) -> bool:
    """Whether the camera records it, so that it includes the dark signal."""
    return parameter.partition("_")[0] in ("Fo", "Fm", "Fp", "Ft")


def unit_of(parameter: str) -> str:
    return "counts" if is_intensity(parameter) or parameter.partition("_")[0] == "Fv" else "ratio"


def stand_ins(available: Collection[str]) -> dict[str, str]:
    """From parameter to the frame that gives it. The last light step stands for steady state."""
    steps = [found for name in available if (found := _LIGHT_STEP.fullmatch(name))]
    last = max(((bool(step[2]), int(step[3])) for step in steps), default=None)
    steady = {f"{step[1]}_Lss": step[0] for step in steps if (bool(step[2]), int(step[3])) == last}
    return steady | {name: name for name in available}


def can_give(parameter: str, available: Collection[str]) -> bool:
    formula = FORMULAS.get(parameter)
    return parameter in available or bool(formula and set(formula.frames) <= set(available))


def compute(parameter: str, frames: Mapping[str, Array], floor: float) -> Array:
    """Per pixel, in float32. A ratio is 0 where its denominator is not above `floor`."""
    formula = FORMULAS[parameter]
    values = formula.numerator(*(frames[name] for name in formula.frames))
    if formula.denominator:
        below = frames[formula.denominator]
        smallest = np.float32(max(floor, 1e-6))
        values = values / np.maximum(below, smallest)
        values[below <= smallest] = 0
    return np.clip(values, 0, 1, out=values) if formula.is_yield else values
