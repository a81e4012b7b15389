"""Reading a new folder as a model's training data was read, by the pipeline itself."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pm_ingest.baselines.reading import reading_of
from pm_ingest.config.recipe import MaskedRecipe
from pm_ingest.errors import DatasetError, IngestError, UsageError
from pm_ingest.instruments.registry import make_recipe, recipe_class
from pm_ingest.stages.pipeline import run_recipe
from pm_ingest.stages.summary import Summary
from pm_ingest.store.prune import prune_dataset
from pm_ingest.store.records import Manifest
from pm_ingest.store.versions import Version, open_version

_FOR_BARE_PHOTOS = "photos"
_TILING = ("tile", "overlap", "min_foreground")
# The work dataset only carries pixels: nothing trains on it, so its splits need no guarding.
_AS_WORK = {"split": "1", "folds": 0, "resplit": True, "drop_missing": True}
_NOT_TO_BE_SET = (
    "instrument",
    "source",
    "out",
    "dry_run",
    "segmenter",
    "push",
    "notify",
    *_AS_WORK,
)


def reading_for(
    model: Path, description: Mapping[str, Any], like: str | Path | None
) -> dict[str, Any]:
    """That of the dataset `like`, or else the saved one. Models of release 0.1 have none."""
    if like:
        return reading_of(open_version(like))
    if reading := description.get("reading"):
        files = {key: str(model / path) for key, path in reading["files"].items()}
        return {**reading, "files": files}
    try:
        version = open_version(description["dataset"], description["version"])
        if version.manifest.fingerprint == description["fingerprint"]:
            return reading_of(version)
    except DatasetError:
        pass
    raise IngestError(
        f"{model}: was saved without its recipe, and version {description['version']} of its "
        f"dataset is no longer in {description['dataset']}. Give --like that dataset, or another "
        "that was ingested with the same options"
    )


def needs_annotations(reading: Mapping[str, Any]) -> bool:
    """Whether the instrument finds no leaf by itself, and so would pass over new photos."""
    return not issubclass(recipe_class(reading["instrument"]), MaskedRecipe)


def keys_for(reading: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """The recipe's keys. Photos that have no annotation are read whole, at full resolution."""
    if refused := [key for key in changes if key in _NOT_TO_BE_SET]:
        raise UsageError(f"--set {refused[0]}: predict chooses this itself")
    instrument, settings, files = (
        reading["instrument"],
        dict(reading["settings"]),
        dict(reading["files"]),
    )
    if "leaves" in changes or "layout" in changes:  # either replaces the model's way of cutting
        settings.pop("leaves", None)
        files.pop("layout", None)
    for key, path in files.items():
        if key not in changes and not Path(path).exists():
            raise IngestError(f"{path}: the model's {key} is missing. Give --set {key}=FILE")
    if needs_annotations(reading):
        instrument, settings = _FOR_BARE_PHOTOS, settings | {"tile": 0, "overlap": None}
    known = recipe_class(instrument).model_fields
    kept = {key: value for key, value in (settings | files).items() if key in known}
    uncut = {"leaves": None} if changes.get("leaves") == "none" else {}
    return {**kept, **changes, **uncut, **_AS_WORK, "instrument": instrument}


def with_masks_of(model: Path, keys: Mapping[str, Any]) -> dict[str, Any]:
    """A taught model does its work inside the pipeline, which then also finds a tray's leaves."""
    # It sees whole frames whatever the tiles, which serve only for the overlays.
    return {key: value for key, value in keys.items() if key not in _TILING} | {"segmenter": model}


def read_folder(keys: Mapping[str, Any], source: Path, work: Path) -> tuple[Version, Summary]:
    out = work / keys["instrument"]
    summary = run_recipe(make_recipe({**keys, "source": source, "out": out}))
    prune_dataset(out, keep=1)
    return open_version(out), summary


def require_alike(
    description: Mapping[str, Any], reading: Mapping[str, Any], found: Manifest, source: Path
) -> None:
    """Other channels, or counts of another depth, would give answers that only look right."""
    wanted = {"channels": description["channels"], "units": reading["channel_units"]}
    has = {"channels": found.channels, "units": found.channel_units}
    faults = [(key, has[key], value) for key, value in wanted.items() if has[key] != value]
    for key, value in reading["choices"].items():
        now = found.choices.get(key, value)
        # A list holds the values that the data leaves open.
        if not (set(now) & set(value) if now and isinstance(now, list) else now == value):
            faults.append((key, now, value))
    if faults:
        raise IngestError(
            "{}: has the {} {}, but the model learned from {}. Give files that were exported as "
            "the model's were".format(source, *faults[0])
        )
