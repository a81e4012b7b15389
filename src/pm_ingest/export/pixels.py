"""A table of single pixels with their classes, for models such as random forests."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pm_ingest.errors import IngestError, UsageError
from pm_ingest.export.job import ExportJob, LoadedTile
from pm_ingest.imaging.arrays import IGNORE, Array
from pm_ingest.imaging.augment import tile_generator
from pm_ingest.imaging.tiling import cover_repeats
from pm_ingest.store.records import CaptureRow
from pm_ingest.store.selection import originals_by_capture

_ROWS_AT_ONCE = 100_000
_OF_THE_CAPTURE = {
    **dict.fromkeys(("capture_id", "sample_id", "group_id", "split"), pa.string()),
    "fold": pa.int64(),
    **dict.fromkeys(("label", "mask_origin"), pa.string()),
}


def write(job: ExportJob, per_class: int = 1000, seed: int = 0) -> None:
    if per_class < 0:
        raise UsageError(f"--per-class {per_class}: give a count, or 0 for every pixel")
    tiles_of = originals_by_capture(job.training_tiles(originals_only=True))
    captures = _annotated(
        job, [c for c in job.version.rows(CaptureRow) if c.capture_id in tiles_of]
    )
    counts: Counter[str] = Counter()

    def tables() -> Iterator[pa.Table]:
        for capture in captures:
            tiles = list(job.load(tiles_of[capture.capture_id]))
            for pixels in _sample(tiles, per_class, tile_generator(seed, capture.content)):
                counts[capture.split] += len(pixels[0])
                yield _table(job, capture, *pixels)

    groups = _row_groups(tables())
    if (first := next(groups, None)) is None:
        raise IngestError(f"{job.version.root}: nothing to export: every pixel is masked as ignore")
    repeated = [*_OF_THE_CAPTURE, "class", "class_id", "weight"]
    with pq.ParquetWriter(
        job.folder / "pixels.parquet", first.schema, use_dictionary=repeated
    ) as file:
        file.write_table(first)
        for group in groups:
            file.write_table(group)
    job.result.unit = "pixels"
    job.result.counts = {split: counts[split] for split in job.result.counts}
    job.describe(per_class=per_class, seed=seed)


def _annotated(job: ExportJob, captures: list[CaptureRow]) -> list[CaptureRow]:
    """An automatic mask calls spores leaf, so it never stands beside an annotated one."""
    annotated = [capture for capture in captures if capture.mask_origin == "annotated"]
    if not annotated:
        job.result.notes.append("No capture is annotated: the classes come from automatic masks")
    elif left_out := len(captures) - len(annotated):
        job.result.notes.append(f"Captures left out, since they are not annotated: {left_out}")
    return annotated or captures


def _sample(
    tiles: Sequence[LoadedTile], per_class: int, random: np.random.Generator
) -> Iterator[tuple[Array, ...]]:
    """In pieces, the chosen pixels' rows, columns, classes, weights and values."""
    masks = _without_overlap(tiles)
    counts = np.array([np.bincount(mask.ravel(), minlength=IGNORE + 1)[:IGNORE] for mask in masks])
    totals = counts.sum(axis=0)
    wanted = np.minimum(totals, per_class) if per_class else totals
    # Each class's pixels are numbered through all tiles, so that each is as likely as any other.
    drawn = {
        class_id: np.sort(random.choice(totals[class_id], wanted[class_id], replace=False))
        for class_id in np.flatnonzero(wanted < totals).tolist()
    }
    weights = (totals / np.maximum(wanted, 1)).astype(np.float32)
    for tile, mask, own, ends in zip(tiles, masks, counts, counts.cumsum(axis=0), strict=True):
        chosen = [np.empty(0, np.intp)]
        for class_id in np.flatnonzero(own).tolist():
            places, first = np.flatnonzero(mask == class_id), ends[class_id] - own[class_id]
            if (numbers := drawn.get(class_id)) is not None:
                places = places[numbers[(numbers >= first) & (numbers < ends[class_id])] - first]
            chosen.append(places)
        places = np.concatenate(chosen).astype(np.int32)
        for start in range(0, len(places), _ROWS_AT_ONCE):
            rows, cols = np.divmod(places[start : start + _ROWS_AT_ONCE], np.int32(mask.shape[1]))
            classes, values = mask[rows, cols], tile.image[rows, cols]
            yield rows + tile.row.row, cols + tile.row.col, classes, weights[classes], values


def _without_overlap(tiles: Sequence[LoadedTile]) -> list[Array]:
    """The masks, with each pixel of the capture in the first tile that holds it, and no other."""
    corners = np.array([(tile.row.row, tile.row.col) for tile in tiles])
    return [cover_repeats(tile.mask, corners[n], corners[:n]) for n, tile in enumerate(tiles)]


def _table(
    job: ExportJob,
    capture: CaptureRow,
    rows: Array,
    cols: Array,
    classes: Array,
    weights: Array,
    values: Array,
) -> pa.Table:
    manifest = job.version.manifest
    columns = {
        name: pa.repeat(pa.scalar(getattr(capture, name), kind), len(rows))
        for name, kind in _OF_THE_CAPTURE.items()
    }
    columns |= {"row": rows, "col": cols, "class_id": classes, "weight": weights}
    columns["class"] = pa.array(manifest.mask_classes).take(classes)
    return pa.table(columns | dict(zip(manifest.channels, values.T, strict=True)))


def _row_groups(tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    waiting, count = [], 0
    for table in tables:
        waiting.append(table)
        count += len(table)
        if count >= _ROWS_AT_ONCE:
            yield pa.concat_tables(waiting)
            waiting, count = [], 0
    if waiting:
        yield pa.concat_tables(waiting)
