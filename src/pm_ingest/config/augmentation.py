"""Augmentation presets: which operations, over which ranges."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass

from pm_ingest.errors import did_you_mean

Range = tuple[float, float]


@dataclass(frozen=True)
class Augmentation:
    """Each operation draws uniformly from its range. The defaults change nothing."""

    flips_and_turns: bool = False
    flip: float = 0.0
    """The chance of a left-right flip."""
    rotation: Range = (0, 0)
    """Degrees, counter-clockwise."""
    shift: Range = (0, 0)
    """A share of the tile's side."""
    scale: Range = (1, 1)
    keeps_leaf: bool = False
    """Whether rotation and shift stop short of moving the leaf out of its tile."""
    hue: Range = (0, 0)
    """Degrees on the colour wheel."""
    saturation: Range = (0, 0)
    """Added, on a scale of 0 to 255, as is `value`."""
    value: Range = (0, 0)
    brightness: Range = (1, 1)
    """A factor, as are `contrast` and `sharpness`."""
    contrast: Range = (1, 1)
    sharpness: Range = (1, 1)

    @property
    def changes_colour(self) -> bool:
        shifts = {self.hue, self.saturation, self.value}
        factors = {self.brightness, self.contrast, self.sharpness}
        return shifts != {(0, 0)} or factors != {(1, 1)}


PRESETS = {
    "geometric": Augmentation(flips_and_turns=True, flip=0.5),
    "segmentation": Augmentation(
        flip=0.5,
        rotation=(-20, 20),
        shift=(-0.1, 0.1),
        scale=(0.9, 1.1),
        hue=(-10, 10),
        saturation=(-20, 20),
        value=(-20, 20),
    ),
    "grading": Augmentation(
        flip=1.0,
        rotation=(-50, 50),
        shift=(-0.1, 0.1),
        keeps_leaf=True,
        hue=(-10, 10),
        brightness=(0.8, 1.2),
        contrast=(0.8, 1.2),
        sharpness=(0.5, 1.5),
    ),
}

# For each operation: the value that changes nothing, and the widest range that makes sense.
_BOUNDS = {
    "flip": (0, 0, 1),
    "rotation": (0, -180, 180),
    "shift": (0, -1, 1),
    "scale": (1, 0.1, 10),
    "hue": (0, -180, 180),
    "saturation": (0, -255, 255),
    "value": (0, -255, 255),
    "brightness": (1, 0, 10),
    "contrast": (1, 0, 10),
    "sharpness": (1, 0, 10),
}


def augmentation_of(preset: str, ranges: Mapping[str, str]) -> Augmentation:
    """Return a preset with some ranges replaced: "0.8:1.2", or "20" for 20 either way."""
    if preset not in PRESETS:
        raise ValueError(f"unknown augmentation {preset!r}; choose from {', '.join(PRESETS)}")
    augmentation = PRESETS[preset]
    for name, text in ranges.items():
        if name not in _BOUNDS:
            raise ValueError(f"unknown augmentation range {name!r}{did_you_mean(name, _BOUNDS)}")
        neutral, lowest, highest = _BOUNDS[name]
        ends = [float(end) for end in str(text).split(":")]
        if len(ends) == 1 and name != "flip":
            ends = [neutral - ends[0], neutral + ends[0]]
        if len(ends) > 2 or math.isnan(sum(ends)) or not lowest <= ends[0] <= ends[-1] <= highest:
            raise ValueError(f"{name}={text} must be a range within {lowest}:{highest}")
        setting = ends[0] if name == "flip" else (ends[0], ends[1])
        augmentation = dataclasses.replace(augmentation, **{name: setting})  # type: ignore[arg-type]
    return augmentation
