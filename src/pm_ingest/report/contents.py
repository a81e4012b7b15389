"""A version's tables, each read once and only when asked for."""

from collections import defaultdict
from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pm_ingest.errors import DatasetError
from pm_ingest.store.own_columns import own_columns_of
from pm_ingest.store.records import CaptureRow, TileRow
from pm_ingest.store.selection import originals_by_capture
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

    def tiles_of(self, names: Collection[str]) -> dict[str, list[TileRow]]:
        """With their augmented copies."""
        found = self._tiles.rows_of(names)
        return {name: [TileRow(**row) for row in rows] for name, rows in found.items()}

    def originals_of(self, names: Collection[str]) -> dict[str, list[TileRow]]:
        return originals_by_capture(tile for own in self.tiles_of(names).values() for tile in own)

    def measurements_of(self, names: Collection[str]) -> dict[str, list[dict[str, Any]]]:
        return self._measurements.rows_of(names)

    def files_of(self, names: Collection[str]) -> dict[str, list[dict[str, Any]]]:
        return self._files.rows_of(names)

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
    def _tiles(self) -> "_ByCapture":
        return _ByCapture(self.tiles)

    @cached_property
    def _measurements(self) -> "_ByCapture":
        return _ByCapture(self.measurements)

    @cached_property
    def _files(self) -> "_ByCapture":
        return _ByCapture(self.version.table("files", ["capture_id", "path", "status"]))


class _ByCapture:
    """Where each capture's rows lie in a table. Most are one run."""

    def __init__(self, table: "pa.Table") -> None:
        import pyarrow.compute as pc

        self._runs: dict[str, list[tuple[pa.RecordBatch, int, int]]] = defaultdict(list)
        for batch in table.to_batches():
            runs = pc.run_end_encode(batch["capture_id"])
            ends = runs.run_ends.to_pylist()
            for name, start, end in zip(runs.values.to_pylist(), [0, *ends], ends, strict=False):
                self._runs[name].append((batch, start, end))

    def rows_of(self, names: Collection[str]) -> dict[str, list[dict[str, Any]]]:
        return {
            name: [row for batch, start, end in runs for row in batch[start:end].to_pylist()]
            for name in names
            if (runs := self._runs.get(name))
        }
