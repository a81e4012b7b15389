"""Kinds of option value, which read alike from a command line, a recipe and Python."""

import enum
import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    WithJsonSchema,
    field_validator,
)

from pm_ingest.config.addresses import NOT_A_FOLDER, is_address
from pm_ingest.config.limits import MAX_TILE_SIDE


class Affects(enum.Enum):
    """What a setting changes. A setting with no such mark changes a capture's pixels."""

    ASSIGNMENT = "ids, labels, splits or augmentation, but not a capture's own tiles"
    RUN = "where files are, or how the run goes, but not the dataset that results"


ASSIGNMENT, RUN = Affects.ASSIGNMENT, Affects.RUN


class Settings(BaseModel):
    """A set of related settings. A recipe is made of several."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        validate_default=True,
        populate_by_name=True,
        defer_build=True,
    )

    @field_validator("*")
    @classmethod
    def _refuse_addresses(cls, value: Any) -> Any:
        for item in value if isinstance(value, tuple) else [value]:
            if isinstance(item, Path) and is_address(item):
                raise ValueError(NOT_A_FOLDER)
        return value


def option(default: Any, metavar: str | None, description: str, **limits: Any) -> Any:
    """Declare a setting. `metavar` stands for its value in `--help`."""
    return Field(default, title=metavar, description=description, **limits)


def _parts(value: Any, separators: str) -> Any:
    if isinstance(value, str | int | float):
        return [part.strip() for part in re.split(separators, str(value)) if part.strip()]
    return value


def _tile_shape(value: Any) -> Any:
    parts = _parts(value, "[xX\N{MULTIPLICATION SIGN}]")
    return parts * 2 if isinstance(parts, list | tuple) and len(parts) == 1 else parts


def _check_tile(shape: tuple[int, int]) -> tuple[int, int]:
    if shape != (0, 0) and not all(1 <= side <= MAX_TILE_SIDE for side in shape):
        raise ValueError(f"sides must be 1 to {MAX_TILE_SIDE}, or 0 for the whole image")
    return shape


def _check_shares(shares: tuple[float, ...]) -> tuple[float, ...]:
    if not 1 <= len(shares) <= 3 or shares[0] <= 0 or not all(0 <= s < 1e9 for s in shares):
        raise ValueError("give train:val:test, such as 8:1:1 or 9:1, with train above 0")
    return (*shares, 0.0, 0.0)[:3]


def _check_names(names: tuple[str, ...]) -> tuple[str, ...]:
    if not names or len({name.casefold() for name in names}) < len(names):
        raise ValueError("give one or more names, each once")
    return names


def _pairs(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: str(item) for key, item in value.items()}
    if not isinstance(value, str | list | tuple):
        return value
    texts = [value] if isinstance(value, str) else value
    pairs = [pair.partition("=") for text in texts for pair in _parts(str(text), ",")]
    if not all(name and equals for name, equals, _ in pairs):
        raise ValueError("give NAME=VALUE pairs, separated by commas")
    return {name.strip(): item.strip() for name, _, item in pairs}


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | Path) else value or ()


def _typed_as(*types: str) -> WithJsonSchema:
    return WithJsonSchema({"type": list(types)})


Fraction = Annotated[float, Field(ge=0, le=1)]
TileShape = Annotated[
    tuple[int, int],
    BeforeValidator(_tile_shape),
    AfterValidator(_check_tile),
    _typed_as("integer", "string", "array"),
]
Shares = Annotated[
    tuple[float, ...],
    BeforeValidator(lambda value: _parts(value, ":")),
    AfterValidator(_check_shares),
    _typed_as("string", "array"),
]
Interval = Annotated[
    tuple[float, float],
    BeforeValidator(lambda value: _parts(value, r"[:,]|\.\.|(?<=\d)-")),
    _typed_as("string", "array"),
]
Names = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda value: _parts(value, ",")),
    AfterValidator(_check_names),
    _typed_as("string", "array"),
]
Repeated = Annotated[tuple[str, ...], BeforeValidator(_listed), _typed_as("string", "array")]
Paths = Annotated[tuple[Path, ...], BeforeValidator(_listed), _typed_as("string", "array")]
Pairs = Annotated[dict[str, str], BeforeValidator(_pairs), _typed_as("string", "array", "object")]
