"""What is wrong with a user's settings, in the user's terms."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from pm_ingest.config.addresses import without_addresses
from pm_ingest.errors import UsageError, did_you_mean

Model = TypeVar("Model", bound=BaseModel)


def checked(model: type[Model], keys: Mapping[str, Any], *, as_options: bool = False) -> Model:
    """With `as_options`, errors say `--group-by` and not `group_by`."""
    try:
        return model.model_validate(dict(keys))
    except ValidationError as error:
        raise UsageError(explain(error, model, as_options=as_options)) from None


def explain(error: ValidationError, model: type[BaseModel], *, as_options: bool = False) -> str:
    """Say what is wrong with each key, in the user's terms."""
    known = [field.alias or name for name, field in model.model_fields.items()]
    private = [name for name, field in model.model_fields.items() if field.exclude]
    problems = []
    for problem in error.errors():
        key = ".".join(part for part in problem["loc"] if isinstance(part, str))
        shown = "--" + key.replace("_", "-") if as_options else key
        cause = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            problems.append(f"unknown key {key!r}{did_you_mean(key, known)}")
        elif problem["type"] == "missing":
            problems.append(f"{shown} is missing or incomplete")
        elif key in private:
            problems.append(f"{shown}: {cause}")
        else:
            value = without_addresses(repr(problem["input"]))
            problems.append(f"{shown} {value:.80}: {cause}" if key else cause)
    return "; ".join(problems)
