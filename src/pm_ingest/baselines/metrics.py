"""Every score, from a confusion matrix: true classes in rows, predicted classes in columns."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pm_ingest.baselines.settings import Target
from pm_ingest.imaging.arrays import Array

OVERALL = ("accuracy", "kappa", "precision", "recall", "f1", "miou", "mpa")


def confusion_matrix(truth: Array, predicted: Array, class_count: int) -> Array:
    pairs = truth.astype(np.int64).ravel() * class_count + predicted.ravel()
    return np.bincount(pairs, minlength=class_count**2).reshape(class_count, class_count)


def metrics_of(confusion: Array, classes: Sequence[str], target: Target) -> dict[str, Any]:
    """Macro means leave out the classes that are neither true nor predicted."""
    occurs = np.flatnonzero(confusion.sum(axis=0) + confusion.sum(axis=1))
    names = [classes[i] for i in occurs.tolist()]
    counts = confusion[occurs][:, occurs].astype(np.float64)
    hits, true, predicted, total = np.diag(counts), counts.sum(1), counts.sum(0), counts.sum()
    accuracy, chance = hits.sum() / total, true @ predicted / total**2
    by_class = {
        "precision": hits / np.maximum(predicted, 1),
        "recall": hits / np.maximum(true, 1),
        "f1": 2 * hits / (true + predicted),
    }
    metrics: dict[str, Any] = {
        "accuracy": float(accuracy),
        "kappa": float((accuracy - chance) / (1 - chance)) if len(names) > 1 else None,
        **{key: float(values.mean()) for key, values in by_class.items()},
        "majority_accuracy": float(true.max() / total),
    }
    if target == "masks":
        by_class["iou"] = hits / (true + predicted - hits)
        metrics["iou"] = dict(zip(names, by_class["iou"].tolist(), strict=True))
        metrics["miou"] = float(by_class["iou"].mean())
        metrics["mpa"] = float(by_class["recall"][true > 0].mean())
    metrics["per_class"] = {
        name: {key: float(values[i]) for key, values in by_class.items()} | {"count": int(true[i])}
        for i, name in enumerate(names)
    }
    return metrics


def concordance(true: Array, predicted: Array) -> float | None:
    """Lin's coefficient: 1 only where the two agree, and not where they merely rise together."""
    if len(true) < 2 or not np.ptp(true):
        return None
    spread = true.var() + predicted.var() + (true.mean() - predicted.mean()) ** 2
    return float(2 * np.cov(true, predicted, bias=True)[0, 1] / spread)


def mean_of(several: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Each metric's mean over the tiles, leaves or folds in which it is defined."""
    means: dict[str, Any] = {}
    for key in dict.fromkeys(key for metrics in several for key in metrics if key != "per_class"):
        values = _defined(several, key)
        if values and isinstance(values[0], Mapping):
            means[key] = _mean_by_class(values)
        else:
            means[key] = float(np.mean(values)) if values else None
    return means


def deviation_of(several: Sequence[Mapping[str, Any]]) -> dict[str, float | None]:
    """The sample standard deviation of each overall metric."""
    values = {key: _defined(several, key) for key in OVERALL if key in several[0]}
    return {key: float(np.std(v, ddof=1)) if len(v) > 1 else None for key, v in values.items()}


def _mean_by_class(several: Sequence[Mapping[str, float]]) -> dict[str, float]:
    names = dict.fromkeys(name for values in several for name in values)
    return {name: float(np.mean(_defined(several, name))) for name in names}


def _defined(several: Sequence[Mapping[str, Any]], key: str) -> list[Any]:
    return [metrics[key] for metrics in several if metrics.get(key) is not None]
