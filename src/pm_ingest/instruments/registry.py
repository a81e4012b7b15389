"""The instruments, and the way from a user's keys to a checked recipe."""

import importlib
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from pm_ingest.config.recipe import Recipe
from pm_ingest.config.validation import explain
from pm_ingest.errors import UsageError, did_you_mean

INSTRUMENTS = ("fluorcam", "polar", "labelme", "photos")


def recipe_class(instrument: str) -> type[Recipe]:
    """Return, for "polar", `PolarRecipe` of config/polar.py."""
    if instrument not in INSTRUMENTS:
        raise UsageError(
            f"unknown instrument {instrument!r}{did_you_mean(str(instrument), INSTRUMENTS)}; "
            f"choose from {', '.join(INSTRUMENTS)}"
        )
    module = importlib.import_module(f"pm_ingest.instruments.{instrument}.recipe")
    model: type[Recipe] = getattr(module, f"{instrument.capitalize()}Recipe")
    return model


def make_recipe(keys: Mapping[str, Any], *, as_options: bool = False) -> Recipe:
    """Check `keys`, `instrument` among them. With `as_options`, errors say `--group-by`."""
    model = recipe_class(keys.get("instrument", ""))
    try:
        return model.model_validate(dict(keys))
    except ValidationError as error:
        raise UsageError(explain(error, model, as_options=as_options)) from None
