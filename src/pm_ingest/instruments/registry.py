"""The installed instruments, and the way from a user's keys to a checked recipe."""

from collections.abc import Mapping
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from pm_ingest.errors import UsageError, did_you_mean
from pm_ingest.instruments.instrument import Instrument

if TYPE_CHECKING:
    from pm_ingest.config.recipe import Recipe
    from pm_ingest.instruments.adapter import Adapter

SIMULATED_SHEET = "severity.xlsx"


@cache
def instruments() -> dict[str, Instrument]:
    return {point.name: point.load() for point in entry_points(group="pm_ingest.instruments")}


def instrument_named(name: str) -> Instrument:
    if not isinstance(name, str) or name not in instruments():
        raise UsageError(
            f"unknown instrument {name!r}{did_you_mean(str(name), instruments())}; "
            f"choose from {', '.join(instruments())}"
        )
    return instruments()[name]


def recipe_class(instrument: str) -> "type[Recipe]":
    model: type[Recipe] = resolve_name(instrument_named(instrument).recipe)
    return model


def make_recipe(keys: Mapping[str, Any], *, as_options: bool = False) -> "Recipe":
    """Check `keys`, `instrument` among them. With `as_options`, errors say `--group-by`."""
    from pm_ingest.config.validation import checked

    return checked(recipe_class(keys.get("instrument", "")), keys, as_options=as_options)


def adapter_for(recipe: "Recipe") -> "Adapter":
    adapter: Adapter = resolve_name(instrument_named(recipe.instrument).adapter)(recipe)
    return adapter


def simulate(instrument: str, folder: Path, **size: Any) -> None:
    """Write a simulated trial: the demo's, unless `count` and `shape` say otherwise."""
    simulator = instrument_named(instrument).simulator
    if simulator is None:
        raise UsageError(f"{instrument} has no simulator")
    resolve_name(simulator)(folder, **size)


def simulated_options(folder: Path) -> dict[str, Any]:
    """What a simulated trial needs to be ingested with."""
    return {"sheet": folder / SIMULATED_SHEET} if (folder / SIMULATED_SHEET).exists() else {}
