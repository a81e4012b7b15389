"""One run of `pm-ingest baseline`: train, score and save."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from pm_ingest import __version__
from pm_ingest.baselines.examples import Study, Trial
from pm_ingest.baselines.forest import Forest, train_forest
from pm_ingest.baselines.hardware import explaining_full_memory
from pm_ingest.baselines.metrics import deviation_of, mean_of, metrics_of
from pm_ingest.baselines.model_folder import METRICS, new_folder, write_json
from pm_ingest.baselines.network import Network
from pm_ingest.baselines.pictures import draw_confusion, draw_grad_cam, draw_masks
from pm_ingest.baselines.predictions import held_out_rows, write_predictions
from pm_ingest.baselines.progress import Progress
from pm_ingest.baselines.reading import reading_of, with_files_copied
from pm_ingest.baselines.saved import save_model
from pm_ingest.baselines.scoring import Outcome, outcomes_of, summarise
from pm_ingest.baselines.settings import Settings, settings_for
from pm_ingest.baselines.training import train_network
from pm_ingest.config.addresses import local_path
from pm_ingest.errors import some_of
from pm_ingest.store.opening import open_anywhere

_FEW_LEAVES = 20
_PLAIN_NAME = re.compile(r"[\w-]{1,40}")


def run_baseline(
    dataset: str | Path,
    model: str,
    *,
    cv: bool = False,
    folds_by: str | None = None,
    out: str | Path | None = None,
    progress: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Train `model` on `DATASET[@VERSION]`, save the run, and return what metrics.json holds.

    `options` are the command's: `epochs=5`, `pretrained=False` and so on.
    """
    local_path(dataset)
    settings = settings_for(model, **options)
    study, cv = Study(dataset, settings, folds_by), cv or bool(folds_by)
    trials = study.folds() if cv else [study.holdout()]
    source, classes = study.dataset, trials[0].train.classes
    description = {
        "model": model,
        "dataset": str(source.path),
        "version": source.version,
        "fingerprint": source.fingerprint,
        "channels": source.channels,
        "target": settings.target,
        "classes": classes,
        "settings": settings.to_dict() | {"augment": study.augmentation},
        "tool_version": __version__,
    }
    with (
        new_folder(source.path, f"{model}-v{source.version}", Path(out) if out else None) as folder,
        explaining_full_memory(source.path),
    ):
        saved = description | {"reading": reading_of(open_anywhere(source.path, source.version))}
        done = [_run_trial(trial, settings, saved, folder, progress) for trial in trials]
        scale = source.manifest["recipe"]["scale"]
        rows = [
            row | ({"fold": record["fold_name"]} if cv else {})
            for outcomes, record in done
            for row in held_out_rows(outcomes, classes, settings.target, scale)
        ]
        write_predictions(folder, rows)
        scores = summarise([each for tiles, _ in done for each in tiles], classes, settings.target)
        scored_on = "folds" if cv else trials[0].scored.dataset.split
        result = description | {"scored_on": scored_on, "folds_by": folds_by} | scores
        result |= _fold_details(done, classes, settings) if cv else done[0][1]
        result |= {"notes": study.notes + _cautions(scores, classes), "out": str(folder)}
        write_json(folder / METRICS, result)
        unit = "tiles" if settings.target == "labels" else "pixels"
        confusion, title = np.array(scores["confusion_matrix"]), f"{model}: {unit} of {scored_on}"
        draw_confusion(folder / "confusion-matrix.png", confusion, classes, title)
    return result


def _run_trial(
    trial: Trial, settings: Settings, description: dict[str, Any], folder: Path, shown: bool
) -> tuple[list[Outcome], dict[str, Any]]:
    """Train, save, score and draw one model. Return its outcomes and the record of its training."""
    progress = Progress(shown, "" if trial.fold is None else f"fold {trial.fold_name}, ")
    record: dict[str, Any] = (
        {} if trial.fold is None else {"fold": trial.fold, "fold_name": trial.fold_name}
    )
    record["trained_on"] = trial.train.counts()
    progress.say(
        "training {model} on {tiles} tiles of {leaves} leaves".format(
            model=settings.model, **record["trained_on"]
        )
    )
    model: Network | Forest
    if settings.is_network:
        model, training = train_network(trial, settings, progress)
        record["parameters"] = sum(weights.numel() for weights in model.module.parameters())
    else:
        model, training = train_forest(trial.train, settings, progress)
    if trial.fold is not None:
        (folder := folder / _folder_of(trial)).mkdir()
    reading = with_files_copied(description["reading"], folder)
    save_model(folder, model, description | {"reading": reading})
    outcomes = outcomes_of(model.predict, trial.scored, progress.bar(trial.scored, "scoring"))
    if isinstance(model, Network) and settings.target == "labels":
        draw_grad_cam(folder, model, trial.scored)
    else:
        draw_masks(folder, model.predict, trial.scored)
    return outcomes, record | training


def _folder_of(trial: Trial) -> str:
    """By the folds' names where every system can tell those apart as folders, or else by number."""
    names = trial.scored.dataset.fold_names
    are_plain = all(_PLAIN_NAME.fullmatch(name) for name in names)
    are_distinct = len({name.casefold() for name in names}) == len(names)
    return f"fold-{trial.fold_name if are_plain and are_distinct else trial.fold}"


def _fold_details(
    done: list[tuple[list[Outcome], dict[str, Any]]], classes: list[str], settings: Settings
) -> dict[str, Any]:
    folds = [record | summarise(outcomes, classes, settings.target) for outcomes, record in done]
    overall = [metrics_of(np.array(f["confusion_matrix"]), classes, settings.target) for f in folds]
    size = {"parameters": folds[0]["parameters"]} if settings.is_network else {}
    return size | {"fold_mean": mean_of(overall), "fold_std": deviation_of(overall), "folds": folds}


def _cautions(scores: dict[str, Any], classes: list[str]) -> list[str]:
    notes = []
    confusion = np.array(scores["confusion_matrix"])
    is_true, is_predicted = confusion.sum(axis=1) > 0, confusion.sum(axis=0) > 0
    if absent := [classes[i] for i in np.flatnonzero(~is_true)]:
        notes.append(f"Untested, as no scored tile has them: {some_of(absent)}.")
    if missed := [classes[i] for i in np.flatnonzero(is_true & ~is_predicted)]:
        notes.append(f"Never predicted: {some_of(missed)}.")
    if (leaves := scores["per_leaf"]["count"]) < _FEW_LEAVES:
        notes.append(f"Scored leaves: only {leaves}. Others may give quite different scores.")
    if scores["accuracy"] <= scores["majority_accuracy"]:
        notes.append("The model does no better than always answering the commonest class.")
    return notes
