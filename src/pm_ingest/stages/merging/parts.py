"""The datasets to merge, and what they must agree in."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pm_ingest.errors import DatasetError, UsageError, some_of
from pm_ingest.store.records import Manifest
from pm_ingest.store.verify import damaged_tables
from pm_ingest.store.versions import Version, open_version

Parts = Mapping[str, Version]
"""By the name that their ids gain."""

_MUST_AGREE: dict[str, Callable[[Manifest], Any]] = {
    "instrument": lambda manifest: manifest.instrument,
    "channels": lambda manifest: ", ".join(manifest.channels),
    "channel units": lambda manifest: ", ".join(manifest.channel_units),
    "--tile": lambda manifest: "{}x{}".format(*manifest.recipe["tile"]),
    "--scale": lambda manifest: _scale_of(manifest) if manifest.labels else None,
    "--folds": lambda manifest: manifest.recipe["folds"],
}


def open_parts(datasets: Sequence[str | Path], out: Path) -> dict[str, Version]:
    """Each is `DATASET[@VERSION]`, or `NAME=DATASET` to give it another name than its folder's."""
    parts: dict[str, Version] = {}
    for dataset in map(str, datasets):
        name, equals, path = dataset.partition("=")
        is_named = equals and name and not Path(dataset).exists() and Path(name).name == name
        version = open_version(path if is_named else dataset)
        name = name if is_named else version.root.resolve().name
        if name.casefold() in map(str.casefold, parts):
            raise UsageError(f"two datasets are called {name}; name each, as in y2025={dataset}")
        if version.root.resolve() == out.resolve():
            raise UsageError(f"--out {out} is one of the datasets; give the result its own folder")
        if problems := damaged_tables(version):
            raise DatasetError(f"{dataset}: cannot be merged: {some_of(problems, 3)}")
        parts[name] = version
    if len(parts) < 2:
        raise UsageError("give two or more datasets to merge")
    _require_agreement(parts)
    return dict(sorted(parts.items()))


def mask_classes_of(parts: Parts) -> list[str]:
    return max((version.manifest.mask_classes for version in parts.values()), key=len)


def _scale_of(manifest: Manifest) -> str:
    unit = manifest.recipe["severity_unit"]
    return str(
        {"rating": "your own ratings", "grade": "gbt-17980"}.get(unit, manifest.recipe["scale"])
    )


def _require_agreement(parts: Parts) -> None:
    manifests = {name: version.manifest for name, version in parts.items()}
    facts = {what: {n: read(m) for n, m in manifests.items()} for what, read in _MUST_AGREE.items()}
    # A dataset may lack the last classes of another, but an id must mean one thing.
    longest = mask_classes_of(parts)
    if any(m.mask_classes != longest[: len(m.mask_classes)] for m in manifests.values()):
        facts["mask classes"] = {n: ", ".join(m.mask_classes) for n, m in manifests.items()}
    clashes = [
        f"{what} ({'; '.join(f'{name}: {value}' for name, value in values.items())})"
        for what, values in facts.items()
        if len(set(values.values()) - {None}) > 1
    ]
    if clashes:
        raise DatasetError(
            f"the datasets differ in {' and in '.join(clashes)}. Ingest them with the same settings"
        )
