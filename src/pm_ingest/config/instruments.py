"""The instruments, and the way from a user's keys to a checked recipe."""

import importlib
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ValidationError

from pm_ingest.config.errors import UsageError, did_you_mean
from pm_ingest.config.recipe import Recipe

INSTRUMENTS = ("fluorcam", "polar", "labelme", "photos")


def recipe_class(instrument: str) -> type[Recipe]:
    """Return, for "polar", `PolarRecipe` of config/polar.py."""
    if instrument not in INSTRUMENTS:
        raise UsageError(
            f"unknown instrument {instrument!r}{did_you_mean(str(instrument), INSTRUMENTS)}; "
            f"choose from {', '.join(INSTRUMENTS)}"
        )
    module = importlib.import_module(f"pm_ingest.config.{instrument}")
    model: type[Recipe] = getattr(module, f"{instrument.capitalize()}Recipe")
    return model


def make_recipe(keys: Mapping[str, Any], *, as_options: bool = False) -> Recipe:
    """Check `keys`, `instrument` among them. With `as_options`, errors say `--group-by`."""
    model = recipe_class(keys.get("instrument", ""))
    try:
        return model.model_validate(dict(keys))
    except ValidationError as error:
        raise UsageError(explain(error, model, as_options=as_options)) from None


def explain(error: ValidationError, model: type[BaseModel], *, as_options: bool = False) -> str:
    """Say what is wrong with each key, in the user's terms."""
    known = [field.alias or name for name, field in model.model_fields.items()]
    problems = []
    for problem in error.errors():
        key = ".".join(part for part in problem["loc"] if isinstance(part, str))
        shown = "--" + key.replace("_", "-") if as_options else key
        cause = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            problems.append(f"unknown key {key!r}{did_you_mean(key, known)}")
        elif problem["type"] == "missing":
            problems.append(f"{shown} is missing or incomplete")
        else:
            problems.append(f"{shown} {problem['input']!r:.80}: {cause}" if key else cause)
    return "; ".join(problems)
