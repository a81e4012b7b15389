"""Instrument profiles: facts kept as TOML, which a lab's own file can extend."""

import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from pm_ingest.config.validation import explain
from pm_ingest.errors import UsageError


class Profile(BaseModel):
    """What every instrument's profile model derives from."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


AnyProfile = TypeVar("AnyProfile", bound=Profile)


def shipped_folder(name: str) -> Path:
    """Find instruments/ or pipelines/: inside an installed wheel, or at a checkout's top."""
    package = Path(__file__).parents[1]
    in_wheel = package / "shipped" / name
    return in_wheel if in_wheel.is_dir() else package.parents[1] / name


def load_profile(model: type[AnyProfile], instrument: str, extension: Path | None) -> AnyProfile:
    """Read the shipped profile, with a lab's `extension` laid over it."""
    shipped = shipped_folder("instruments") / f"{instrument}.toml"
    facts = tomllib.loads(shipped.read_text(encoding="utf-8"))
    try:
        if extension is not None:
            facts = _extended(facts, tomllib.loads(extension.read_text(encoding="utf-8-sig")))
        return model.model_validate(facts)
    except ValidationError as error:
        raise UsageError(f"{extension}: {explain(error, model)}") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise UsageError(f"{extension}: is not TOML in UTF-8: {error}") from None


def _extended(facts: Any, extra: Any) -> Any:
    """Tables merge and lists grow, so that a lab names only what it adds."""
    if isinstance(facts, dict) and isinstance(extra, dict):
        return facts | {key: _extended(facts.get(key), value) for key, value in extra.items()}
    return facts + extra if isinstance(facts, list) and isinstance(extra, list) else extra
