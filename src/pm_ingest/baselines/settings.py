"""The models, their papers' settings, and what a user may change. Imports nothing heavy."""

import dataclasses
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pm_ingest.errors import UsageError, did_you_mean

Target = Literal["labels", "masks"]

_NETWORK = {"augment": "auto", "device": "auto"}
# Each model takes just the options that have a default here. docs/baselines.md gives the sources.
_DEFAULTS: dict[str, dict[str, Any]] = {
    "lcrnet": _NETWORK | {"epochs": 100, "batch_size": 32, "learning_rate": 1e-3},
    "se-resnet34": _NETWORK
    | {"epochs": 200, "batch_size": 32, "learning_rate": 1e-3, "weights": None},
    "rse-swin-unet": _NETWORK | {"epochs": 100, "batch_size": 4, "learning_rate": 1e-2},
    "mvo-rf": {"iterations": 10, "universes": 8, "pixels": 20_000},
}
MODELS = tuple(_DEFAULTS)


@dataclass(frozen=True)
class Settings:
    """One run's settings, as `settings_for` makes them. Those of other models are 0 or empty."""

    model: str
    seed: int = 0
    epochs: int = 0
    batch_size: int = 0
    learning_rate: float = 0
    augment: str = ""
    device: str = ""
    pretrained: bool = False
    weights: Path | None = None
    iterations: int = 0
    universes: int = 0
    pixels: int = 0

    @property
    def target(self) -> Target:
        return "labels" if self.model in ("lcrnet", "se-resnet34") else "masks"

    @property
    def is_network(self) -> bool:
        return self.model != "mvo-rf"

    def to_dict(self) -> dict[str, Any]:
        """The settings that this model uses, as JSON values."""
        values = dataclasses.asdict(self) | {"weights": self.weights and self.weights.name}
        return {name: values[name] for name in ("seed", "pretrained", *_DEFAULTS[self.model])}


def settings_for(model: str, *, seed: int = 0, pretrained: bool = True, **options: Any) -> Settings:
    """The model's defaults, changed by those `options` that are not None."""
    if model not in MODELS:
        raise UsageError(
            f"unknown model {model!r}{did_you_mean(model, MODELS)}; choose from {', '.join(MODELS)}"
        )
    defaults = _DEFAULTS[model]
    given = {name: value for name, value in options.items() if value is not None}
    for name, value in given.items():
        if name not in defaults:
            known = ", ".join(map(_flag, defaults))
            raise UsageError(f"{_flag(name)} does not apply to {model}, which takes {known}")
        if isinstance(defaults[name], int | float) and not 0 < value < math.inf:
            raise UsageError(f"{_flag(name)} must be a number above 0, not {value}")
    if not 0 <= seed < 2**32:
        raise UsageError(f"--seed must be from 0 to {2**32 - 1}, not {seed}")
    if "weights" in given:
        if not pretrained:
            raise UsageError("give either --weights or --no-pretrained, not both")
        given["weights"] = Path(given["weights"])
    return Settings(
        model, seed, pretrained=pretrained and "weights" in defaults, **defaults | given
    )


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
