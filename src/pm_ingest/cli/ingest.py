"""An instrument's command, whose options are the keys of its recipe."""

from typing import Any

import click

from pm_ingest.config.command_line import given, options_of
from pm_ingest.config.recipe import RECIPE_ONLY_KEYS
from pm_ingest.instruments.registry import make_recipe, recipe_class


def command_of(instrument: str) -> click.Command:
    model = recipe_class(instrument)

    def ingest(**values: Any) -> None:
        from pm_ingest.cli.summary_text import finish
        from pm_ingest.stages.pipeline import run_recipe
        from pm_ingest.stages.workers import prefer_processes

        prefer_processes()
        recipe = make_recipe({"instrument": instrument} | given(values), as_options=True)
        finish(lambda: run_recipe(recipe), as_json=recipe.as_json)

    options = options_of(
        item for item in model.model_fields.items() if item[0] not in RECIPE_ONLY_KEYS
    )
    return click.Command(
        instrument,
        callback=ingest,
        params=[click.Argument(["source"]), *options],
        help=f"{model.__doc__}\n\nSOURCE is one file, or a folder searched recursively.",
    )
