"""Settings as command options, which take text and leave its checking to the settings."""

import typing
from collections.abc import Iterable
from typing import Any

import click
from pydantic.fields import FieldInfo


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
