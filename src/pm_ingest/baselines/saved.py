"""Saving and loading the papers' models."""

import dataclasses
import functools
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.numpy import load

from pm_ingest.baselines.forest import Forest, predict_from_arrays
from pm_ingest.baselines.model_folder import (
    WEIGHTS,
    explaining_damage,
    read_description,
    write_model,
)
from pm_ingest.baselines.network import ARCHITECTURES, Network
from pm_ingest.baselines.preparation import Preparation
from pm_ingest.baselines.scoring import Predict
from pm_ingest.baselines.settings import MODELS
from pm_ingest.errors import BadFile


def save_model(folder: Path, model: Network | Forest, description: dict[str, Any]) -> None:
    if isinstance(model, Network):
        description = description | {"preparation": dataclasses.asdict(model.preparation)}
    write_model(folder, model.arrays(), description)


def load_model(folder: str | Path) -> Predict:
    """Return a saved model as a function, on the CPU, of one (rows, cols, channels) tile.

    It gives (classes,) probabilities for labels, and (rows, cols, classes) for masks.
    """
    folder = Path(folder)
    description = read_description(folder)
    if description["model"] not in MODELS:
        reason = "is not a baseline model. Open a taught one with load_segmenter"
        raise BadFile(reason, str(folder))
    with explaining_damage(folder, SafetensorError, RuntimeError):
        arrays = load((folder / WEIGHTS).read_bytes())
        if description["model"] not in ARCHITECTURES:
            return functools.partial(predict_from_arrays, arrays)
        sizes = len(description["channels"]), len(description["classes"])
        module = ARCHITECTURES[description["model"]](*sizes)
        module.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
        return Network(module.eval(), Preparation(**description["preparation"])).predict
