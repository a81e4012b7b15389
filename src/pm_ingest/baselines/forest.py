"""MVO-RF: a random forest on single pixels, tuned on its out-of-bag accuracy."""

import functools
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from sklearn.ensemble import RandomForestClassifier

from pm_ingest.baselines.examples import Examples, each_pixel_once
from pm_ingest.baselines.multiverse import maximise
from pm_ingest.baselines.progress import Progress
from pm_ingest.baselines.settings import Settings
from pm_ingest.errors import IngestError
from pm_ingest.imaging.arrays import IGNORE, Array

_LOWEST, _HIGHEST = np.array([20, 2]), np.array([200, 30])  # trees, depth
_NODE_FIELDS = ("children_left", "children_right", "feature", "threshold")


@dataclass(frozen=True)
class Forest:
    fitted: RandomForestClassifier
    class_count: int

    def predict(self, image: Array) -> Array:
        """(rows, cols, classes) probabilities."""
        shares = self.fitted.predict_proba(image.reshape(-1, image.shape[-1]))
        return self._for_all_classes(shares).reshape(*image.shape[:-1], -1)

    def arrays(self) -> dict[str, Array]:
        """The trees as plain arrays, because a pickle can run code when it is loaded."""
        arrays: dict[str, Array] = {}
        for number, tree in enumerate(each.tree_ for each in self.fitted.estimators_):
            arrays |= {f"{number}.{field}": getattr(tree, field) for field in _NODE_FIELDS}
            arrays[f"{number}.shares"] = self._for_all_classes(tree.value[:, 0])
        return arrays

    def _for_all_classes(self, shares: Array) -> Array:
        """scikit-learn has no column for a class that it never saw."""
        widened = np.zeros((len(shares), self.class_count))
        widened[:, self.fitted.classes_] = shares
        return widened


def predict_from_arrays(arrays: Mapping[str, Array], image: Array) -> Array:
    """What `Forest.predict` gives, from `Forest.arrays`."""
    pixels = image.reshape(-1, image.shape[-1]).astype(np.float32)
    trees = sum(name.endswith(".shares") for name in arrays)
    total = np.zeros((len(pixels), arrays["0.shares"].shape[1]))
    for number in range(trees):
        left, right, feature, threshold = (arrays[f"{number}.{field}"] for field in _NODE_FIELDS)
        nodes, moving = np.zeros(len(pixels), np.int64), np.arange(len(pixels))
        while len(moving := moving[left[nodes[moving]] >= 0]):
            at = nodes[moving]
            goes_left = pixels[moving, feature[at]] <= threshold[at]
            nodes[moving] = np.where(goes_left, left[at], right[at])
        total += arrays[f"{number}.shares"][nodes]
    return (total / trees).reshape(*image.shape[:-1], -1)


def train_forest(
    train: Examples, settings: Settings, progress: Progress
) -> tuple[Forest, dict[str, Any]]:
    """Return the tuned forest, and the record of its tuning."""
    random = np.random.default_rng(settings.seed)
    pixels, truth = sample_pixels(train, settings.pixels, random)
    if len(np.unique(truth)) < 2:
        raise IngestError(
            f"{train.dataset.path}: {len(truth)} pixels drawn from train hold fewer than two "
            "classes. Annotate more images, or raise --pixels"
        )

    def grow(trees: int, depth: int) -> RandomForestClassifier:
        forest = RandomForestClassifier(
            trees,
            max_depth=depth,
            oob_score=True,
            random_state=settings.seed,
            n_jobs=torch.get_num_threads(),  # so that OMP_NUM_THREADS limits every model
        )
        with warnings.catch_warnings():
            # With 20 trees, one pixel in 10,000 is in every bag. It hardly moves the score.
            warnings.filterwarnings("ignore", "Some inputs do not have OOB scores")
            return forest.fit(pixels, truth)

    out_of_bag = functools.cache(lambda *size: float(grow(*size).oob_score_))
    search = maximise(
        lambda point: out_of_bag(*_size(point)), 2, settings.universes, settings.iterations, random
    )
    history: list[dict[str, Any]] = []
    for number in progress.bar(range(1, settings.iterations + 1), "tuning"):
        point, accuracy = next(search)
        trees, depth = _size(point)
        best = {"trees": trees, "depth": depth, "oob_accuracy": accuracy}
        history.append({"iteration": number} | best)
        progress.say(
            f"iteration {number}/{settings.iterations}: {trees} trees of depth {depth}, "
            f"out-of-bag accuracy {accuracy:.4f}"
        )
    return Forest(grow(trees, depth), len(train.classes)), best | {"history": history}


def sample_pixels(tiles: Examples, most: int, random: np.random.Generator) -> tuple[Array, Array]:
    """Draw (pixels, channels) values and their classes evenly from all that are not ignored."""
    counts = (np.count_nonzero(tile["mask"] != IGNORE) for tile in each_pixel_once(tiles))
    starts = np.cumsum([0, *counts])
    drawn = np.sort(random.choice(starts[-1], min(most, starts[-1]), replace=False))
    by_tile = np.split(drawn, np.searchsorted(drawn, starts[1:-1]))
    pixels, truth = [], []
    for tile, start, chosen in zip(each_pixel_once(tiles), starts[:-1], by_tile, strict=True):
        known = tile["mask"] != IGNORE
        pixels.append(tile["image"][known][chosen - start])
        truth.append(tile["mask"][known][chosen - start])
    return np.concatenate(pixels), np.concatenate(truth)


def _size(point: Array) -> tuple[int, int]:
    trees, depth = np.rint(_LOWEST + point * (_HIGHEST - _LOWEST))
    return int(trees), int(depth)
