"""A run's folder, and the description of the model in it. Imports nothing heavy."""

import importlib.util
import itertools
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from pm_ingest.errors import BadFile, IngestError, UsageError
from pm_ingest.imaging.arrays import Array
from pm_ingest.store.checksums import checksum
from pm_ingest.store.versions import OUTPUT_MARKER

WEIGHTS, DESCRIPTION, METRICS = "weights.safetensors", "model.json", "metrics.json"
BACKBONE_WEIGHTS = Path("backbone", "model.safetensors")
_MODULES_OF_EXTRA = {
    "baselines": ("torch", "sklearn", "safetensors", "huggingface_hub", "matplotlib"),
    "teach": ("torch", "safetensors", "transformers"),
}


def require_extra(extra: str, needed_by: str) -> None:
    modules = _MODULES_OF_EXTRA[extra]
    if missing := [name for name in modules if not importlib.util.find_spec(name)]:
        raise IngestError(
            f"{needed_by} needs the extra `{extra}` ({', '.join(missing)} not found). Install it "
            f'with: pip install "pm-ingest[{extra}]"'
        )


@contextmanager
def new_folder(dataset: Path, stem: str, out: Path | None) -> Iterator[Path]:
    """Claim a folder before training, so that no hours are spent on what cannot be saved."""
    if out and out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UsageError(f"{out}: already exists, and is never overwritten. Give a new --out")
    is_new = not (out and out.exists())
    folder = out or _numbered_folder(dataset / "baselines", stem)
    folder.mkdir(parents=True, exist_ok=True)
    marker = folder / OUTPUT_MARKER
    marker.touch(exist_ok=False)
    try:
        yield folder
    finally:
        if list(folder.iterdir()) == [marker]:
            marker.unlink()
            if is_new:
                folder.rmdir()


def _numbered_folder(parent: Path, stem: str) -> Path:
    try:
        parent.mkdir(exist_ok=True)
    except OSError as error:
        reason = f"cannot be written ({error.strerror}). Give --out a folder elsewhere"
        raise BadFile(reason, str(parent)) from None
    numbers = itertools.count(1)
    while True:
        with suppress(FileExistsError):
            (folder := parent / f"{stem}-run{next(numbers)}").mkdir()
            return folder


def write_json(path: Path, values: dict[str, Any]) -> None:
    path.write_text(json.dumps(values, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def write_model(folder: Path, arrays: Mapping[str, Array], description: dict[str, Any]) -> None:
    """Neither file is a pickle. The description goes last, so that it vouches for the weights."""
    from safetensors.numpy import save

    ordered = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    weights = save(ordered, {"fingerprint": description["fingerprint"]})
    (folder / WEIGHTS).write_bytes(weights)
    write_json(folder / DESCRIPTION, description | {"weights_checksum": checksum(weights)})


def read_description(folder: Path) -> dict[str, Any]:
    with explaining_damage(folder):
        description: dict[str, Any] = json.loads((folder / DESCRIPTION).read_bytes())
        if not {"model", "channels", "classes", "target"} <= set(description):
            raise KeyError
        (folder / WEIGHTS).stat()
        return description


@contextmanager
def explaining_damage(folder: Path, *errors: type[Exception]) -> Iterator[None]:
    errors += FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError
    try:
        yield
    except errors:
        reason = f"no whole {DESCRIPTION} and {WEIGHTS} here. Give the folder of a run or a fold"
        raise BadFile(reason, str(folder)) from None
