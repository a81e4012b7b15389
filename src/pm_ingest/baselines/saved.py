"""A run's folder, and the models kept in it. Nothing there is a pickle."""

import dataclasses
import functools
import itertools
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.numpy import load, save

from pm_ingest.baselines.forest import Forest, predict_from_arrays
from pm_ingest.baselines.network import ARCHITECTURES, Network
from pm_ingest.baselines.preparation import Preparation
from pm_ingest.baselines.scoring import Predict
from pm_ingest.errors import BadFile, UsageError
from pm_ingest.store.reader import Dataset
from pm_ingest.store.versions import OUTPUT_MARKER

WEIGHTS, DESCRIPTION, METRICS = "weights.safetensors", "model.json", "metrics.json"


@contextmanager
def new_folder(dataset: Dataset, model: str, out: Path | None) -> Iterator[Path]:
    """Claim a folder before training, so that no hours are spent on what cannot be saved."""
    if out and out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UsageError(f"{out}: already exists, and is never overwritten. Give a new --out")
    is_new = not (out and out.exists())
    folder = out or _numbered_folder(dataset.path / "baselines", f"{model}-v{dataset.version}")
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


def save_model(folder: Path, model: Network | Forest, description: dict[str, Any]) -> None:
    arrays = {name: np.asarray(array, order="C") for name, array in model.arrays().items()}
    (folder / WEIGHTS).write_bytes(save(arrays, {"fingerprint": description["fingerprint"]}))
    if isinstance(model, Network):
        description = description | {"preparation": dataclasses.asdict(model.preparation)}
    write_json(folder / DESCRIPTION, description)


def load_model(folder: str | Path) -> Predict:
    """Return a saved model as a function, on the CPU, of one (rows, cols, channels) tile.

    It gives (classes,) probabilities for labels, and (rows, cols, classes) for masks.
    """
    folder = Path(folder)
    try:
        description = json.loads((folder / DESCRIPTION).read_bytes())
        arrays = load((folder / WEIGHTS).read_bytes())
        if description["model"] not in ARCHITECTURES:
            return functools.partial(predict_from_arrays, arrays)
        sizes = len(description["channels"]), len(description["classes"])
        module = ARCHITECTURES[description["model"]](*sizes)
        module.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
        return Network(module.eval(), Preparation(**description["preparation"])).predict
    except (FileNotFoundError, SafetensorError, ValueError, KeyError, RuntimeError):
        reason = f"no whole {DESCRIPTION} and {WEIGHTS} here. Give the folder of a run or a fold"
        raise BadFile(reason, str(folder)) from None
