"""Parquet in the layout and with the metadata that `datasets.load_dataset` reads."""

import json
import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import cv2
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pm_ingest.export.cards import croissant, dataset_card
from pm_ingest.export.job import ExportJob, LoadedTile
from pm_ingest.export.pictures import encode_png
from pm_ingest.imaging.arrays import Array
from pm_ingest.store.records import TileRow

_PART_BYTES, _MOST_FILES_AT_ONCE = 128 * 2**20, 3
_SPLIT_NAMES = {"train": "train", "val": "validation", "test": "test"}
_PICTURE = pa.struct([("bytes", pa.binary()), ("path", pa.string())])
_OF_THE_TILE = {
    **dict.fromkeys(("sample_id", "capture_id", "augmentation"), "string"),
    **dict.fromkeys(("fold", "row", "col"), "int64"),
    "foreground": "float64",
}


class _Column(NamedTuple):
    kind: pa.DataType
    feature: dict[str, Any]
    """As `datasets` describes it."""


def write(job: ExportJob, originals_only: bool = False) -> None:
    tiles, manifest = job.training_tiles(originals_only), job.version.manifest
    shapes = set(job.shapes(tiles).values())
    shape = (*shapes.pop(), len(manifest.channels)) if len(shapes) == 1 else None
    picture = _Column(_PICTURE, {"_type": "Image"})
    columns = {"image": picture if manifest.is_rgb else _values_column(shape), "mask": picture}
    if manifest.labels:
        columns["label"] = _Column(pa.int64(), {"_type": "ClassLabel", "names": manifest.labels})
    for name, dtype in _OF_THE_TILE.items():
        columns[name] = _Column(pa.type_for_alias(dtype), {"_type": "Value", "dtype": dtype})
    features = {name: column.feature for name, column in columns.items()}
    schema = pa.schema(
        [(name, column.kind) for name, column in columns.items()],
        {"huggingface": json.dumps({"info": {"features": features}})},
    )
    parts: dict[str, Sequence[TileRow]] = {}
    files = {}
    for split in job.result.counts:
        own = _parts(job, _SPLIT_NAMES[split], [tile for tile in tiles if tile.split == split])
        parts, files[_SPLIT_NAMES[split]] = parts | own, list(own)
    cores = cv2.getNumberOfCPUs()
    with (
        ThreadPoolExecutor(cores) as encoders,
        ThreadPoolExecutor(min(cores, _MOST_FILES_AT_ONCE)) as writers,
    ):
        list(writers.map(lambda path: _write_part(job, path, schema, parts[path], encoders), parts))
    job.write_lines("README.md", dataset_card(job, files, features))
    job.write_json("croissant.json", croissant(job.version, job.folder, files, features))
    job.describe()


def _values_column(shape: tuple[int, ...] | None) -> _Column:
    """No picture format that `datasets` decodes holds several float channels."""
    kind = pa.list_(pa.list_(pa.list_(pa.float32())))
    if shape:
        return _Column(kind, {"_type": "Array3D", "shape": shape, "dtype": "float32"})
    feature: dict[str, Any] = {"_type": "Value", "dtype": "float32"}
    for _ in range(3):
        feature = {"_type": "Sequence", "feature": feature}
    return _Column(kind, feature)


def _parts(job: ExportJob, split: str, tiles: Sequence[TileRow]) -> dict[str, Sequence[TileRow]]:
    """By path. A Parquet file is written by one core, so a large split has several."""
    first = next(job.load(tiles[:1])).image
    count = math.ceil(len(tiles) * first.nbytes / _PART_BYTES)
    size = math.ceil(len(tiles) / count)
    if size == len(tiles):
        return {f"{split}/tiles.parquet": tiles}
    return {
        f"{split}/tiles-{number:05d}.parquet": tiles[start : start + size]
        for number, start in enumerate(range(0, len(tiles), size))
    }


def _write_part(
    job: ExportJob, path: str, schema: pa.Schema, tiles: Sequence[TileRow], pool: ThreadPoolExecutor
) -> None:
    (job.folder / path).parent.mkdir(exist_ok=True)
    small = [name for name in schema.names if name not in ("image", "mask")]
    # Tiles that are not mostly 0 would take twice as long, to save a tenth.
    channels = job.version.manifest.channel_details
    codec = "snappy" if any(channel.is_zero_off_leaf for channel in channels) else "none"
    options = {"use_dictionary": small, "write_statistics": small, "compression": codec}
    with pq.ParquetWriter(job.folder / path, schema, **options) as file:
        for batch in job.batches(tiles):
            file.write_table(_table(job, batch, schema, pool))


def _table(
    job: ExportJob, batch: Sequence[LoadedTile], schema: pa.Schema, pool: ThreadPoolExecutor
) -> pa.Table:
    columns: dict[str, Any] = job.columns([tile.row for tile in batch])
    for name in ("image", "mask"):
        arrays = [getattr(tile, name) for tile in batch]
        if schema.field(name).type == _PICTURE:
            columns[name] = [{"bytes": png} for png in pool.map(encode_png, arrays)]
        else:
            columns[name] = pa.chunked_array(map(_nested_lists, arrays))
    return pa.table(columns, schema)


def _nested_lists(image: Array) -> pa.Array:
    """One cell that holds (rows, cols, channels), without copying the values."""
    nested = pa.array(image.ravel())
    for side in reversed(image.shape):
        nested = pa.ListArray.from_arrays(
            np.arange(0, len(nested) + 1, side, dtype=np.int32), nested
        )
    return nested
