"""`open_dataset`: tiles of a published version, for any training code."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pm_ingest.config.augmentation import Augmentation, augmentation_of
from pm_ingest.errors import UsageError
from pm_ingest.imaging.arrays import Array
from pm_ingest.store.batches import Batch, made_ahead, stack_tiles
from pm_ingest.store.folds import refolded
from pm_ingest.store.notebook import html_table
from pm_ingest.store.open_shards import OpenShards
from pm_ingest.store.opening import open_anywhere
from pm_ingest.store.records import SPLITS, UNASSIGNED, CaptureRow, TileRow
from pm_ingest.store.versions import Version

if TYPE_CHECKING:
    import pandas as pd
    from PIL.Image import Image


class Dataset:
    """The tiles of one split. It works as it is in a PyTorch `DataLoader`."""

    def __init__(
        self,
        version: Version,
        split: str,
        fold: int | None = None,
        augmentation: Augmentation | None = None,
        seed: int = 0,
        originals_only: bool = False,
    ) -> None:
        self.path, self.version, self.split = version.root, version.number, split
        self.manifest = version.manifest.model_dump()
        self.fingerprint = version.manifest.fingerprint
        self.channels = version.manifest.channels
        self.is_rgb = version.manifest.is_rgb
        self.labels = version.manifest.labels
        self.fold_names = version.manifest.folds()
        self.mask_classes = version.manifest.mask_classes
        self._version, self._augmentation, self._seed, self._epoch = version, augmentation, seed, 0
        self._fold, self._originals_only = fold, originals_only
        self._label_ids = version.manifest.label_ids()
        tiles = version.rows(TileRow)
        self._positions = [
            position
            for position, tile in enumerate(tiles)
            if _in_view(tile, split, fold)
            and not (tile.augmentation and (originals_only or split == "val"))
        ]
        self._tiles = [tiles[position] for position in self._positions]
        self._shards = OpenShards(version)

    def __len__(self) -> int:
        return len(self._tiles)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        return f"<Dataset {self._version.location}@{self.version}, {self.split}: {len(self)} tiles>"

    def _repr_html_(self) -> str:
        counts = Counter(tile.label for tile in self._tiles)
        rows = {
            "Instrument": self._version.manifest.instrument,
            "Split": self.split
            if self._fold is None
            else f"{self.split} of fold {self.fold_names[self._fold]}",
            "Samples": len({tile.sample_id for tile in self._tiles}),
            "Tiles": len(self),
            "Tiles by label": ", ".join(f"{label}: {counts[label]}" for label in self.labels),
            "Channels": ", ".join(self.channels),
            "Mask classes": ", ".join(self.mask_classes),
            "Fingerprint": self.fingerprint,
        }
        return html_table(f"{self._version.location}, version {self.version}", rows)

    def __getitem__(self, index: int) -> dict[str, Any]:
        """One tile, in arrays of its own. Nothing is None, so that batches collate."""
        tile = self._tiles[index]
        shard = self._shards.get(tile.shard)
        image, mask = shard.image[tile.index].copy(), shard.mask[tile.index].copy()
        done = tile.augmentation or ""
        if self._augmentation:
            image, mask, done = self._augment(self._augmentation, self._epoch, tile, image, mask)
        return {"image": image, "mask": mask} | self._facts(tile, done)

    def batches(self, size: int, shuffle: bool = False, seed: int = 0) -> Iterator[Batch]:
        """Every tile once, in dicts of stacked NumPy arrays. The last batch may be smaller.

        With `shuffle`, the order follows from `seed` and the epoch; see `set_epoch`.
        """
        if size < 1:
            raise UsageError(f"a batch has 1 or more tiles, not {size}")
        order = np.arange(len(self))
        if shuffle:
            np.random.default_rng([seed % 2**64, self._epoch % 2**64]).shuffle(order)
        return made_ahead(partial(self._batch, self._epoch), order, size)

    def show(self, index: int) -> "Image":
        """A picture of one tile's channels and mask, which a notebook displays."""
        from pm_ingest.drawing.tile import draw_tile

        tile = self[index]
        return draw_tile(tile["image"], tile["mask"], self._version.manifest)

    def _batch(self, epoch: int, indices: Array) -> Batch:
        tiles = [self._tiles[index] for index in indices]
        images, masks = stack_tiles(self._shards, tiles)
        facts = []
        for tile, image, mask in zip(tiles, images, masks, strict=True):
            done = tile.augmentation or ""
            if self._augmentation:
                image[:], mask[:], done = self._augment(
                    self._augmentation, epoch, tile, image, mask
                )
            facts.append(self._facts(tile, done))
        columns = {name: np.array([row[name] for row in facts]) for name in facts[0]}
        return {"image": images, "mask": masks} | columns

    def _augment(
        self, augmentation: Augmentation, epoch: int, tile: TileRow, image: Array, mask: Array
    ) -> tuple[Array, Array, str]:
        from pm_ingest.imaging.augment import augment_tile, tile_generator

        random = tile_generator(self._seed, tile.shard, tile.row, tile.col, epoch)
        channels = self._version.manifest.channel_details
        return augment_tile(image, mask, channels, augmentation, random)

    def _facts(self, tile: TileRow, done: str) -> dict[str, Any]:
        return {
            "label": self._label_ids[tile.label],
            "sample_id": tile.sample_id,
            "capture_id": tile.capture_id,
            "row": tile.row,
            "col": tile.col,
            "augmentation": done,
        }

    def set_epoch(self, epoch: int) -> None:
        """Choose this epoch's augmentation and shuffling. Call it before workers start."""
        self._epoch = epoch

    def fold(self, fold: int | str) -> tuple["Dataset", "Dataset"]:
        """The (training, held-out) views of one cross-validation fold, by name or number."""
        fold = _fold_number(self._version, "train", fold)
        return (
            Dataset(
                self._version, "train", fold, self._augmentation, self._seed, self._originals_only
            ),
            Dataset(self._version, "val", fold),
        )

    def label_ids(self) -> Array:
        """Each tile's label id, or -1, without reading pixels."""
        return np.array([self._label_ids[tile.label] for tile in self._tiles], np.int64)

    def class_weights(self) -> Array:
        """By label id: tiles / (labels present x tiles of that label), or 0 if it has none."""
        ids = self.label_ids()
        counts = np.bincount(ids[ids >= 0], minlength=len(self.labels))
        shares = counts * np.count_nonzero(counts) / max(counts.sum(), 1)
        weights: Array = np.divide(1, shares, out=np.zeros(len(shares)), where=shares > 0)
        return weights.astype(np.float32)

    def table(self, name: str) -> "pd.DataFrame":
        """A whole table: captures, tiles, measurements, files, splits or shards."""
        frame: pd.DataFrame = self._version.table(name).to_pandas()
        return frame

    @property
    def tiles(self) -> "pd.DataFrame":
        """This view's tiles: row `i` describes `self[i]`."""
        return self.table("tiles").iloc[self._positions].reset_index(drop=True)

    @property
    def captures(self) -> "pd.DataFrame":
        """This view's captures, those without tiles too. `table("captures")` has all."""
        return self._of_this_view("captures")

    @property
    def measurements(self) -> "pd.DataFrame":
        """The measurements of this view's captures."""
        return self._of_this_view("measurements")

    def _of_this_view(self, name: str) -> "pd.DataFrame":
        captures, table = self._version.rows(CaptureRow), self.table(name)
        ids = [row.capture_id for row in captures if _in_view(row, self.split, self._fold)]
        return table[table["capture_id"].isin(ids)].reset_index(drop=True)


def open_dataset(
    path: str | Path,
    split: str,
    *,
    version: int | None = None,
    fold: int | str | None = None,
    folds_by: str | None = None,
    augment: str | None = None,
    augment_range: Mapping[str, str] | None = None,
    seed: int = 0,
    originals_only: bool = False,
) -> Dataset:
    """Open the tiles of `split`: "train", "val", "test", "unassigned" or "all".

    `path` is a folder, or an address such as "s3://bucket/trial", which is read through a cache.
    With `fold`, "val" is that fold, without augmented tiles, and "train" is the other folds.
    `folds_by` names a column, such as a year, each of whose values is then a fold of that name.
    `augment` names a preset that alters each original train tile as it is read, in place of any
    stored copies; see `Dataset.set_epoch`. `originals_only` leaves stored copies out.
    """
    if split not in (*SPLITS, UNASSIGNED, "all"):
        raise UsageError(f"split must be train, val, test, unassigned or all, not {split!r}")
    opened = open_anywhere(path, version)
    if folds_by:
        opened = refolded(opened, folds_by)
    if fold is not None:
        fold = _fold_number(opened, split, fold)
    augmentation = None
    if augment:
        from pm_ingest.imaging.augment import check_augmentation

        if split != "train":
            raise UsageError(f"only train is augmented, not {split}")
        try:
            augmentation = augmentation_of(augment, augment_range or {})
        except ValueError as error:
            raise UsageError(str(error)) from None
        check_augmentation(
            augmentation, opened.manifest.channel_details, opened.manifest.photographic
        )
    return Dataset(opened, split, fold, augmentation, seed, originals_only or bool(augment))


def _fold_number(version: Version, split: str, fold: int | str) -> int:
    """A fold's name outranks its number, so that 2026 is the year."""
    names = version.manifest.folds()
    if split not in ("train", "val"):
        raise UsageError(f"a fold has the splits train and val, not {split}")
    if str(fold) in names:
        return names.index(str(fold))
    if isinstance(fold, str) or not 0 <= fold < len(names):
        raise UsageError(f"there is no fold {fold}: the dataset has {', '.join(names) or 'none'}")
    return fold


def _in_view(row: TileRow | CaptureRow, split: str, fold: int | None) -> bool:
    if fold is None:
        return split in (row.split, "all")
    return row.fold == fold if split == "val" else row.fold not in (fold, None)
