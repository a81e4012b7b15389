"""The rows of a merged dataset's tables."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pm_ingest.stages.merging.parts import Parts
from pm_ingest.stages.rows import typed_column
from pm_ingest.store.own_columns import own_columns_of
from pm_ingest.store.records import CaptureRow, FileRow, MeasurementRow, TileRow


def user_columns(parts: Parts) -> dict[str, tuple[type, list[Any]]]:
    """Those of any part, and `dataset`. One that is text in any part is text in all."""
    tables = []
    for name, version in parts.items():
        columns = own_columns_of(version)
        count = version.table("captures", ["capture_id"]).num_rows
        if "merged" in version.manifest.recipe:
            of_part = [f"{name}/{inner}" for inner in columns.pop("dataset")]
        else:
            of_part = [name] * count
        if version.manifest.recipe.get("leaves") or version.manifest.recipe.get("layout"):
            for key in columns.keys() & {"frame_id", "tray"}:  # `tray1` of two years is two trays
                columns[key] = [cell and f"{name}/{cell}" for cell in columns[key]]
        taken = ("dataset", *CaptureRow._fields)
        columns = {f"user_{key}" if key in taken else key: cells for key, cells in columns.items()}
        tables.append((columns | {"dataset": of_part}, count))
    merged: dict[str, tuple[type, list[Any]]] = {}
    for key in sorted({key for columns, _ in tables for key in columns}):
        cells = [cell for columns, count in tables for cell in columns.get(key, [None] * count)]
        texts = [None if cell is None else str(cell) for cell in cells]
        merged[key] = (str, texts) if key == "dataset" else typed_column(texts)
    return merged


def tile_rows(parts: Parts, captures: Mapping[str, CaptureRow]) -> list[TileRow]:
    return [
        TileRow(at.capture_id, at.sample_id, at.split, at.fold, at.label, *tile[5:])
        for name, version in parts.items()
        for tile in version.rows(TileRow)
        for at in [captures[f"{name}/{tile.capture_id}"]]
    ]


def measurement_rows(parts: Parts, captures: Mapping[str, CaptureRow]) -> Iterator[Sequence[Any]]:
    for name, version in parts.items():
        for batch in version.batches("measurements", MeasurementRow._fields):
            for capture_id, _, *rest in zip(*batch.to_pydict().values(), strict=True):
                at = captures[f"{name}/{capture_id}"]
                yield at.capture_id, at.sample_id, *rest


def file_rows(parts: Parts) -> list[FileRow]:
    return [
        row._replace(
            path=f"{name}/{row.path}", capture_id=row.capture_id and f"{name}/{row.capture_id}"
        )
        for name, version in parts.items()
        for row in version.rows(FileRow)
    ]
