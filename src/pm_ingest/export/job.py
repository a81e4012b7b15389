"""What every format needs: the tiles to write, their pixels, and a record of what was done."""

import itertools
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from tqdm import tqdm

from pm_ingest.errors import IngestError
from pm_ingest.imaging.arrays import Array
from pm_ingest.store.records import SPLITS, UNASSIGNED, CaptureRow, TileRow
from pm_ingest.store.shards import read_shard
from pm_ingest.store.versions import Version

if TYPE_CHECKING:
    from pm_ingest.samples.progress import LeafProgress

_BATCH_BYTES, _BATCH_TILES = 16 * 2**20, 64  # each tile may hold a shard open
_DESCRIBING_KEYS = {
    *("version", "fingerprint", "created", "tool_version", "instrument", "labels", "mask_classes"),
    *("channels", "channel_units", "channel_mean", "channel_std", "fold_names"),
}


@dataclass
class Exported:
    format: str
    out: str
    version: int
    fingerprint: str
    unit: str = "tiles"
    counts: dict[str, int] = field(default_factory=dict)
    """How many of `unit` were written, by split."""
    notes: list[str] = field(default_factory=list)


class LoadedTile(NamedTuple):
    row: TileRow
    image: Array
    mask: Array


@dataclass
class ExportJob:
    version: Version
    folder: Path
    result: Exported

    def training_tiles(self, originals_only: bool) -> list[TileRow]:
        """The tiles of train, val and test, in the order that `open_dataset` gives them."""
        every = self.version.rows(TileRow)
        tiles = [t for t in every if t.split in SPLITS and not (originals_only and t.augmentation)]
        if not tiles:
            cause = "all its tiles are unassigned; give their labels with --sheet"
            cause = cause if every else "it has no tiles; --format table writes its measurements"
            raise IngestError(f"{self.version.root}: nothing to export: {cause}")
        if unassigned := sum(tile.split not in SPLITS for tile in every):
            self.result.notes.append(f"Unassigned tiles left out: {unassigned}")
        self.count(tiles)
        return tiles

    def count(self, rows: "Sequence[TileRow | CaptureRow | LeafProgress]") -> None:
        counts = Counter(row.split for row in rows)
        self.result.counts = {name: counts[name] for name in (*SPLITS, UNASSIGNED) if counts[name]}

    def load(self, tiles: Sequence[TileRow]) -> Iterator[LoadedTile]:
        """Read-only pixels, one shard at a time."""
        shown = tqdm(tiles, "Exporting", leave=False, disable=None, delay=0.5)
        for shard, rows in itertools.groupby(shown, key=lambda tile: tile.shard):
            images, masks = read_shard(self.version.root / shard)
            for row in rows:
                yield LoadedTile(row, images[row.index], masks[row.index])

    def batches(self, tiles: Sequence[TileRow]) -> Iterator[list[LoadedTile]]:
        """As `load`, in lists small enough to hold in memory."""
        batch, size = [], 0
        for tile in self.load(tiles):
            batch.append(tile)
            size += tile.image.nbytes
            if size >= _BATCH_BYTES or len(batch) == _BATCH_TILES:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch

    def shapes(self, tiles: Sequence[TileRow]) -> dict[str, tuple[int, ...]]:
        """By shard, the (rows, cols) of its tiles. They differ only with `--tile 0`."""
        shards, shape = {tile.shard for tile in tiles}, self.version.manifest.recipe["tile"]
        if any(shape):
            return dict.fromkeys(shards, tuple(shape))
        return {shard: read_shard(self.version.root / shard).mask.shape[1:] for shard in shards}

    def columns(self, tiles: Sequence[TileRow]) -> dict[str, list[Any]]:
        """Nothing is None, which a batch cannot collate and only a pickle can hold."""
        label_ids = self.version.manifest.label_ids()
        as_they_are = ("sample_id", "capture_id", "row", "col", "foreground")
        return {name: [getattr(tile, name) for tile in tiles] for name in as_they_are} | {
            "label": [label_ids[tile.label] for tile in tiles],
            "fold": [-1 if tile.fold is None else tile.fold for tile in tiles],
            "augmentation": [tile.augmentation or "" for tile in tiles],
        }

    def fold_name(self, fold: int | None) -> str | int | None:
        """For tables that people read. Arrays keep the number."""
        names = self.version.manifest.fold_names
        return names[fold] if names and fold is not None else fold

    def describe(self, **more: Any) -> None:
        """Write export.json: where the export came from, and what its numbers mean."""
        facts = self.version.manifest.model_dump(include=_DESCRIBING_KEYS)
        self.write_json("export.json", {"format": self.result.format} | facts | more)

    def write_json(self, name: str, values: dict[str, Any]) -> None:
        # ASCII, so that a reader that assumes the system's encoding is right too.
        self.write_lines(name, [json.dumps(values, indent=2)])

    def write_lines(self, name: str, lines: Sequence[str]) -> None:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_bytes("".join(f"{line}\n" for line in lines).encode())
