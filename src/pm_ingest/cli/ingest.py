"""The four ingest commands, whose options are the keys of their recipes."""

import typing
from collections.abc import Iterable
from typing import Any

import click
from pydantic.fields import FieldInfo

from pm_ingest.config.recipe import RECIPE_ONLY_KEYS
from pm_ingest.instruments.registry import make_recipe, recipe_class


def command(instrument: str) -> click.Command:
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


def given(values: dict[str, Any]) -> dict[str, Any]:
    """The options that the user typed, so that the recipe's own defaults fill the rest."""
    return {name: value for name, value in values.items() if value not in (None, (), False)}


def options_of(fields: Iterable[tuple[str, FieldInfo]]) -> list[click.Option]:
    """Options that take text, and leave its checking to the recipe."""
    options = []
    for name, field in fields:
        flag, text = "--" + (field.alias or name).replace("_", "-"), field.description
        if field.annotation is bool:
            options.append(click.Option([flag, name], is_flag=True, help=text))
            continue
        if isinstance(field.default, str | int | float):
            text = f"{text}  [default: {field.default}]"
        metavar = field.title or "|".join(_choices(field.annotation))
        repeats = field.default in ((), {})
        options.append(click.Option([flag, name], metavar=metavar, multiple=repeats, help=text))
    return options


def _choices(annotation: Any) -> list[str]:
    if typing.get_origin(annotation) is typing.Literal:
        return [str(choice) for choice in typing.get_args(annotation)]
    return [choice for part in typing.get_args(annotation) for choice in _choices(part)]
