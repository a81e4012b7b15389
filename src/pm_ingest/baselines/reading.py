"""How a model's training data was read. It is saved with the model, to read new folders alike."""

import shutil
from pathlib import Path
from typing import Any

from pm_ingest.config.options import Affects
from pm_ingest.instruments.registry import recipe_class
from pm_ingest.store.versions import Version

_FILES = "recipe-files"
_ALSO_KEPT = ("scale", "encoding")
# These name one trial's own data. Other files, such as a calibration, describe the instrument.
_OF_THE_TRIAL = ("instrument", "source", "out", "sheet", "corrections", "segmenter")


def reading_of(version: Version) -> dict[str, Any]:
    """The settings that decide pixels, and the files that they name, where those are now."""
    manifest = version.manifest
    fields = recipe_class(manifest.instrument).model_fields
    settings, files = {}, {}
    for key, value in manifest.recipe.items():
        if key not in fields or key in _OF_THE_TRIAL or value is None:
            continue
        if fields[key].annotation == Path | None:
            files[key] = str((version.root / value).resolve())
        elif key in _ALSO_KEPT or not any(mark in fields[key].metadata for mark in Affects):
            settings[key] = value
    choices = {key: value for key, value in manifest.choices.items() if _is_flat(value)}
    return {
        "instrument": manifest.instrument,
        "settings": settings | {key: value for key, value in choices.items() if key in fields},
        "files": files,
        "choices": choices,
        "channel_units": manifest.channel_units,
    }


def _is_flat(value: Any) -> bool:
    """Choices about the instrument are plain values. Nested ones describe particular captures."""
    items = value if isinstance(value, list) else [value]
    return not any(isinstance(item, list | dict) for item in items)


def with_files_copied(reading: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Copy its files into a model's folder. One that is gone is asked for by `predict`."""
    copies = {}
    for key, location in reading["files"].items():
        original = Path(location)
        copies[key] = f"{_FILES}/{key}/{original.name}"
        if original.is_dir():
            shutil.copytree(original, folder / copies[key])
        elif original.exists():
            (folder / copies[key]).parent.mkdir(parents=True)
            shutil.copyfile(original, folder / copies[key])
    return reading | {"files": copies}
