"""`open_dataset`: tiles of a published version, for any training code."""

from collections import OrderedDict
from collections.abc import Iterator, Mapping
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any

import numpy as np

from pm_ingest.config.augmentation import Augmentation, augmentation_of
from pm_ingest.errors import UsageError
from pm_ingest.imaging.arrays import Array
from pm_ingest.store.records import SPLITS, UNASSIGNED, CaptureRow, TileRow
from pm_ingest.store.shards import (
    SHARD_DAMAGE,
    StoredArray,
    Tiles,
    damaged_shard,
    load_tiles,
    locate_arrays,
)
from pm_ingest.store.versions import Version, open_version

if TYPE_CHECKING:
    import pandas as pd

MAX_MAPPED_SHARDS = 96  # each holds a file open, and macOS allows 256
MAX_INFLATED_BYTES = 256 * 2**20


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
        self._shards = _ShardCache(version.root)

    def __len__(self) -> int:
        return len(self._tiles)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        return f"<Dataset {self.path}@{self.version}, {self.split}: {len(self)} tiles>"

    def __getitem__(self, index: int) -> dict[str, Any]:
        """One tile, in arrays of its own. Nothing is None, so that batches collate."""
        tile = self._tiles[index]
        shard = self._shards.get(tile.shard)
        image, mask = shard.image[tile.index].copy(), shard.mask[tile.index].copy()
        done = tile.augmentation or ""
        if self._augmentation:
            from pm_ingest.imaging.augment import augment_tile, tile_generator

            random = tile_generator(self._seed, tile.shard, tile.row, tile.col, self._epoch)
            channels = self._version.manifest.channel_details
            image, mask, done = augment_tile(image, mask, channels, self._augmentation, random)
        return {
            "image": image,
            "mask": mask,
            "label": self._label_ids[tile.label],
            "sample_id": tile.sample_id,
            "capture_id": tile.capture_id,
            "row": tile.row,
            "col": tile.col,
            "augmentation": done,
        }

    def set_epoch(self, epoch: int) -> None:
        """Choose this epoch's on-the-fly augmentation. Call it before workers start."""
        self._epoch = epoch

    def fold(self, fold: int) -> tuple["Dataset", "Dataset"]:
        """The (training, held-out) views of one cross-validation fold."""
        _check_fold(self._version, "train", fold)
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
    fold: int | None = None,
    augment: str | None = None,
    augment_range: Mapping[str, str] | None = None,
    seed: int = 0,
    originals_only: bool = False,
) -> Dataset:
    """Open the tiles of `split`: "train", "val", "test", "unassigned" or "all".

    With `fold`, "val" is that fold, without augmented tiles, and "train" is the other folds.
    `augment` names a preset that alters each original train tile as it is read, in place of any
    stored copies; see `Dataset.set_epoch`. `originals_only` leaves stored copies out.
    """
    if split not in (*SPLITS, UNASSIGNED, "all"):
        raise UsageError(f"split must be train, val, test, unassigned or all, not {split!r}")
    opened = open_version(path, version)
    if fold is not None:
        _check_fold(opened, split, fold)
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


def _check_fold(version: Version, split: str, fold: int) -> None:
    folds = version.manifest.recipe["folds"]
    if split not in ("train", "val"):
        raise UsageError(f"a fold has the splits train and val, not {split}")
    if not 0 <= fold < folds:
        raise UsageError(f"there is no fold {fold}: the dataset has {folds}, counted from 0")


def _in_view(row: TileRow | CaptureRow, split: str, fold: int | None) -> bool:
    if fold is None:
        return split in (row.split, "all")
    return row.fold == fold if split == "val" else row.fold not in (fold, None)


class _ShardCache:
    """The shards used last. A copy in another process starts empty."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._located: dict[str, tuple[str, tuple[StoredArray, ...] | None]] = {}
        self._open: OrderedDict[str, Tiles] = OrderedDict()
        self._lock = Lock()

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        return _ShardCache, (self._root,)

    def get(self, shard: str) -> Tiles:
        with self._lock:
            if shard not in self._open:
                self._open[shard] = self._load(shard)
                while len(self._open) > 1 and self._is_full(shard):
                    self._open.popitem(last=False)
            self._open.move_to_end(shard)
            return self._open[shard]

    def _load(self, shard: str) -> Tiles:
        try:
            if shard not in self._located:
                self._located[shard] = str(self._root / shard), locate_arrays(self._root / shard)
            return load_tiles(*self._located[shard])
        except SHARD_DAMAGE as error:
            raise damaged_shard(self._root / shard, error) from None

    def _is_full(self, newest: str) -> bool:
        if self._located[newest][1] is not None:
            return len(self._open) > MAX_MAPPED_SHARDS
        return sum(image.nbytes for image, _ in self._open.values()) > MAX_INFLATED_BYTES
