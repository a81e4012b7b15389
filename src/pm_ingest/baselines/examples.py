"""Which tiles a model learns from, is chosen on and is scored on."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pm_ingest.baselines.settings import Settings, Target
from pm_ingest.errors import IngestError, UsageError, some_of
from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.tiling import cover_repeats
from pm_ingest.store.reader import Dataset, open_dataset


@dataclass(frozen=True)
class Examples:
    """The tiles of a view that have a label, or a mask worth learning."""

    dataset: Dataset
    target: Target
    indices: Array

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, position: int) -> dict[str, Any]:
        return self.dataset[int(self.indices[position])]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (self[position] for position in range(len(self)))

    @property
    def classes(self) -> list[str]:
        return self.dataset.labels if self.target == "labels" else self.dataset.mask_classes

    def label_ids(self) -> Array:
        ids: Array = self.dataset.label_ids()[self.indices]
        return ids

    def counts(self) -> dict[str, int]:
        leaves = self.dataset.tiles["sample_id"].iloc[self.indices].nunique()
        return {"leaves": int(leaves), "tiles": len(self)}


def each_pixel_once(tiles: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """The tiles, masked as ignore where an earlier tile of their capture holds the same pixel."""
    corners_of: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for tile in tiles:
        if tile["augmentation"]:  # an altered copy lies nowhere in its capture
            yield tile
            continue
        seen = corners_of[tile["capture_id"]]
        seen.append((tile["row"], tile["col"]))
        corners = np.array(seen)
        yield tile | {"mask": cover_repeats(tile["mask"], corners[-1], corners[:-1])}


@dataclass(frozen=True)
class Trial:
    """One model's training and scoring."""

    train: Examples
    scored: Examples
    chosen_on: Examples | None = None
    """Chooses the epoch. Without it, the last is kept."""
    fold: int | None = None

    @property
    def fold_name(self) -> str | None:
        return None if self.fold is None else self.scored.dataset.fold_names[self.fold]


class Study:
    """One version of a dataset, as one model sees it. `notes` collects what a reader must know."""

    def __init__(self, path: str | Path, settings: Settings, folds_by: str | None = None) -> None:
        self.dataset = open_dataset(path, "all", folds_by=folds_by)
        self._folds_by = folds_by
        self.notes: list[str] = []
        self._settings = settings
        self._usable = self._labelled() if settings.target == "labels" else self._masked()
        self._scorable = self._usable - self._made_by_a_model()
        tiles = self.dataset.tiles
        if left_out := sorted(set(tiles["capture_id"]) - self._usable):
            lack = "label" if settings.target == "labels" else "mask of the kind learned"
            self.notes.append(f"Left out for want of a {lack}: {some_of(left_out)}.")
        self._has_copies = bool(tiles["augmentation"].notna().any())
        self.augmentation = self._augmentation()
        """A preset that is applied as tiles are read, "stored" or "none"."""

    def holdout(self) -> Trial:
        """Learn on train, choose on val and score on test, as far as the dataset has them."""
        train, val, test = self._train(), self._view("val"), self._view("test")
        if not val and not test and self._scorable != self._usable:
            raise self._refusal(
                f"the {self._settings.target} in val and test are all predicted, and so no truth "
                "to score against. Annotate or score some of those leaves"
            )
        if not val and not test:
            raise self._refusal(
                f"val and test have no tiles with {self._settings.target}. Add leaves, or ingest "
                "again with --split 8:1:1 --resplit"
            )
        is_network = self._settings.is_network
        if not test:
            bias = " It also chose the epoch, so they are optimistic." if is_network else ""
            self.notes.append(f"There are no test tiles: the scores are from val.{bias}")
        if not val and is_network:
            self.notes.append("There are no val tiles to choose on: the last epoch is kept.")
        return Trial(train, test or val, val if val and is_network else None)

    def folds(self) -> list[Trial]:
        """One trial for each fold. The held-out fold chooses nothing; test is not read."""
        names = self.dataset.fold_names
        count = len(names)
        held_out = {name: view for name in names if (view := self._view("val", name))}
        if len(held_out) < 2:
            raise self._refusal(
                f"--cv needs two folds with {self._settings.target}, and there are "
                f"{len(held_out)}. Ingest more leaves with --folds 5, or leave --cv out"
            )
        if len(held_out) < count:
            self.notes.append(f"Only {len(held_out)} of the {count} folds have tiles to score.")
        return [
            Trial(self._train(name), view, fold=names.index(name))
            for name, view in held_out.items()
        ]

    def _train(self, fold: str | None = None) -> Examples:
        preset = None if self.augmentation in ("stored", "none") else self.augmentation
        train = self._view(
            "train",
            fold,
            augment=preset,
            seed=self._settings.seed,
            originals_only=self.augmentation == "none",
        )
        name = "train" if fold is None else f"train without fold {fold}"
        if not train:
            raise self._refusal(f"{name} has no tiles with {self._settings.target}. Add leaves")
        if train.target == "labels" and len(ids := np.unique(train.label_ids())) < 2:
            only = train.classes[ids[0]]
            raise self._refusal(f"{name} has only the label {only!r}. Add leaves with others")
        return train

    def _view(self, split: str, fold: str | None = None, **options: Any) -> Examples:
        # Pinned, in case another version is published meanwhile.
        path, version = self.dataset.path, self.dataset.version
        view = open_dataset(
            path, split, version=version, fold=fold, folds_by=self._folds_by, **options
        )
        usable = view.tiles["capture_id"].isin(self._usable if split == "train" else self._scorable)
        return Examples(view, self._settings.target, np.flatnonzero(usable))

    def _labelled(self) -> set[str]:
        captures = self.dataset.tiles.dropna(subset="label")["capture_id"]
        if captures.empty:
            raise self._refusal(
                f"{self._settings.model} learns labels, and no tile has one. Ingest images with "
                "a --sheet of severities or labels; for drawn masks, use rse-swin-unet or mvo-rf"
            )
        if (self.dataset.captures["label_origin"] == "estimate").any():
            self.notes.append("Some labels are pm-ingest's estimates, not a person's scores.")
        return set(captures)

    def _masked(self) -> set[str]:
        """An automatic mask calls mildew leaf, so it would teach and score the wrong thing."""
        drawn, estimated, predicted = map(self._with_mask, ("annotated", "estimated", "predicted"))
        if drawn:
            return drawn | predicted
        if estimated:
            self.notes.append("The masks are pm-ingest's estimates, not a person's outlines.")
            return estimated
        why = " Predicted masks are no truth to score against." if predicted else ""
        raise self._refusal(
            f"{self._settings.model} learns drawn masks, and no capture has one.{why} Ingest "
            "images with their Labelme files; for labels, use lcrnet or se-resnet34"
        )

    def _with_mask(self, origin: str) -> set[str]:
        captures = self.dataset.captures
        return set(captures["capture_id"][captures["mask_origin"] == origin])

    def _made_by_a_model(self) -> set[str]:
        """The captures whose target is a taught model's answer. They may train, but never score."""
        predicted = self._with_mask("predicted")
        if self._settings.target == "labels":
            captures = self.dataset.captures
            is_given = captures["label_origin"].isin(("sheet", "severity", "folder"))
            predicted -= set(captures["capture_id"][is_given])
        if predicted := predicted & self._usable:
            self.notes.append(
                f"The {self._settings.target} of {len(predicted)} captures are a taught model's, "
                "not a person's. Those in train are learned from, and none is scored."
            )
        return predicted

    def _augmentation(self) -> str:
        if self._settings.augment != "auto":
            return self._settings.augment or "none"
        if self._has_copies:
            return "stored"
        try:
            self._view("train", augment="geometric")
        except UsageError:
            self.notes.append("These channels cannot be flipped or turned: nothing is augmented.")
            return "none"
        return "geometric"

    def _refusal(self, reason: str) -> IngestError:
        return IngestError(f"{self.dataset.path}: {reason}")
