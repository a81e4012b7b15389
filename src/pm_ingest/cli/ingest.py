"""An instrument's command, whose options are the keys of its recipe."""

from typing import Any

import click

from pm_ingest.config.command_line import given, options_of
from pm_ingest.config.recipe import RECIPE_ONLY_KEYS
from pm_ingest.instruments.registry import make_recipe, recipe_class


def options_of_instrument(instrument: str) -> list[click.Option]:
    fields = recipe_class(instrument).model_fields.items()
    return options_of(item for item in fields if item[0] not in RECIPE_ONLY_KEYS)


def command_of(instrument: str) -> click.Command:
    model = recipe_class(instrument)

    def ingest(**values: Any) -> None:
        from pm_ingest.cli.summary_text import finish
        from pm_ingest.stages.pipeline import run_recipe
        from pm_ingest.stages.workers import prefer_processes

        prefer_processes()
        recipe = make_recipe({"instrument": instrument} | given(values), as_options=True)
        finish(lambda: run_recipe(recipe), as_json=recipe.as_json)

    return click.Command(
        instrument,
        callback=ingest,
        params=[click.Argument(["source"]), *options_of_instrument(instrument)],
        help=f"{model.__doc__}\n\nSOURCE is one file, or a folder searched recursively.",
    )
