"""Scoring any model on held-out tiles, by tile and by leaf."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from pm_ingest.baselines.examples import Examples, each_pixel_once
from pm_ingest.baselines.metrics import confusion_matrix, mean_of, metrics_of
from pm_ingest.baselines.settings import Target
from pm_ingest.errors import IngestError
from pm_ingest.imaging.arrays import BACKGROUND, IGNORE, Array

Predict = Callable[[Array], Array]
"""From a (rows, cols, channels) tile to scores: (classes,) or (rows, cols, classes)."""


class Outcome(NamedTuple):
    """How a model did on one tile."""

    sample_id: str
    capture_id: str
    confusion: Array
    label: int
    probabilities: Array | None
    """Of the labels; None for masks."""
    doubt: float = 0
    """Of masks: see `doubt_of`."""


def doubt_of(scores: Array) -> float:
    """Over those of (pixels, classes) that are called leaf or lesion: the chances of an error."""
    return float((1 - scores.max(axis=1))[scores.argmax(axis=1) != BACKGROUND].sum())


def outcomes_of(
    predict: Predict, examples: Examples, tiles: Iterable[dict[str, Any]] | None = None
) -> list[Outcome]:
    """Predict each tile by itself. `tiles` may be `examples` inside a progress bar."""
    outcomes, has_labels = [], examples.target == "labels"
    for tile in each_pixel_once(examples if tiles is None else tiles):
        scores, truth = predict(tile["image"]), np.asarray(tile["label" if has_labels else "mask"])
        known = (truth != IGNORE) | has_labels
        if known.any():
            answer = np.asarray(scores.argmax(axis=-1))
            confusion = confusion_matrix(truth[known], answer[known], len(examples.classes))
            ids = tile["sample_id"], tile["capture_id"]
            sureness = (scores, 0.0) if has_labels else (None, doubt_of(scores[known]))
            outcomes.append(Outcome(*ids, confusion, tile["label"], *sureness))
    if not outcomes:
        raise IngestError(
            f"{examples.dataset.path}: every pixel of {examples.dataset.split} is marked ignore. "
            "Annotate those images"
        )
    return outcomes


def summarise(
    outcomes: Sequence[Outcome], classes: Sequence[str], target: Target
) -> dict[str, Any]:
    """The metrics of all tiles together, then `per_tile` and `per_leaf`."""
    confusion = _pooled(outcomes)
    overall = metrics_of(confusion, classes, target)
    if target == "labels":
        # A leaf may have another label on another day, so each of its captures gets a verdict.
        verdicts = [_verdict(tiles) for tiles in grouped(outcomes, "capture_id")]
        per_tile = mean_of([overall])
        per_leaf = mean_of([metrics_of(np.sum(verdicts, axis=0), classes, target)])
        leaf_count = len(verdicts)
    else:
        leaves = grouped(outcomes, "sample_id")
        per_tile = mean_of([metrics_of(tile.confusion, classes, target) for tile in outcomes])
        per_leaf = mean_of([metrics_of(_pooled(tiles), classes, target) for tiles in leaves])
        leaf_count = len(leaves)
    return overall | {
        "per_tile": per_tile | {"count": len(outcomes)},
        "per_leaf": per_leaf | {"count": leaf_count},
        "confusion_matrix": confusion.tolist(),
    }


def _pooled(outcomes: Sequence[Outcome]) -> Array:
    confusion: Array = np.sum([outcome.confusion for outcome in outcomes], axis=0)
    return confusion


def grouped(outcomes: Sequence[Outcome], field: str) -> list[list[Outcome]]:
    groups = defaultdict(list)
    for outcome in outcomes:
        groups[getattr(outcome, field)].append(outcome)
    return list(groups.values())


def _verdict(tiles: Sequence[Outcome]) -> Array:
    """The confusion matrix of one capture, judged by its tiles' mean probabilities."""
    mean = np.array([tile.probabilities for tile in tiles]).mean(axis=0)
    return confusion_matrix(np.asarray(tiles[0].label), np.asarray(mean.argmax()), len(mean))
