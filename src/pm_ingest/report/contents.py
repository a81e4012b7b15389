"""A version's tables, each read once and only when asked for."""

from collections import defaultdict
from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pm_ingest.errors import DatasetError
from pm_ingest.store.own_columns import own_columns_of
from pm_ingest.store.records import CaptureRow, TileRow
from pm_ingest.store.selection import evenly
from pm_ingest.store.versions import Version

if TYPE_CHECKING:
    import pyarrow as pa


class Contents:
    """The large tables stay in Arrow, so that one capture of 50,000 is found at once."""

    def __init__(self, version: Version) -> None:
        self.version, self.manifest = version, version.manifest
        self.captures = version.rows(CaptureRow)
        self.columns = own_columns_of(version)
        self.positions = {capture.capture_id: at for at, capture in enumerate(self.captures)}
        self._shards = (version.root / "shards").resolve()

    def shard(self, name: str) -> Path:
        """A dataset may come from anyone, so its tables cannot lead to other files."""
        path = (self.version.root / name).resolve()
        if not path.is_relative_to(self._shards):
            raise DatasetError(f"{self.version.root}: names a shard outside itself, {name}")
        return path

    def frame_of(self, position: int) -> str | None:
        """The frame from which a capture was cut, if it was."""
        frames = self.columns.get("frame_id")
        return frames[position] if frames else None

    def tiles_of(
        self, names: Collection[str], among: "pa.Table | None" = None
    ) -> dict[str, list[TileRow]]:
        """By default, without the augmented copies."""
        found = _by_capture(self._original_tiles if among is None else among, names)
        return {name: [TileRow(**row) for row in rows] for name, rows in found.items()}

    def some_tiles(self, most: int) -> list[TileRow]:
        tiles = self._original_tiles
        rows = (tiles.slice(at, 1).to_pylist()[0] for at in evenly(range(len(tiles)), most))
        return [TileRow(**row) for row in rows]

    def measurements_of(self, names: Collection[str]) -> dict[str, list[dict[str, Any]]]:
        return _by_capture(self.measurements, names)

    def files_of(self, names: Collection[str]) -> dict[str, list[dict[str, Any]]]:
        return _by_capture(self._files, names)

    @cached_property
    def tiles(self) -> "pa.Table":
        return self.version.table("tiles", TileRow._fields)

    @cached_property
    def measurements(self) -> "pa.Table":
        """Without the kinetics, which can run to millions of rows."""
        import pyarrow as pa

        text = pa.string()
        kinds = {"capture_id": text, "parameter": text, "value": pa.float64(), "origin": text}
        batches = self.version.batches("measurements", [*kinds, "time_us"])
        untimed = (b.filter(b["time_us"].is_null()).select(list(kinds)) for b in batches)
        schema = pa.schema(kinds)
        return pa.Table.from_batches([batch.cast(schema) for batch in untimed], schema)

    @cached_property
    def _original_tiles(self) -> "pa.Table":
        return self.tiles.filter(self.tiles["augmentation"].is_null())

    @cached_property
    def _files(self) -> "pa.Table":
        return self.version.table("files", ["capture_id", "path", "status"])


def _by_capture(table: "pa.Table", names: Collection[str]) -> dict[str, list[dict[str, Any]]]:
    import pyarrow.compute as pc

    found = defaultdict(list)
    if names and len(table):
        for row in table.filter(pc.is_in(table["capture_id"], _texts(names))).to_pylist():
            found[row["capture_id"]].append(row)
    return dict(found)


def _texts(names: Collection[str]) -> "pa.Array":
    import pyarrow as pa

    return pa.array(names, pa.string())
