"""The rows of a new version's tables."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any

from pm_ingest.stages.cache import CachedWork
from pm_ingest.stages.discover import Survey
from pm_ingest.stages.split import Accepted
from pm_ingest.store.records import CaptureRow, MeasurementRow, TileRow

_READ_BY_THE_PIPELINE = ("severity", "label", "split", "exclude")
# Digits that would not survive as a number, such as 007 or 1.10 for a plot, stay text.
_WHOLE = re.compile(r"0|-?[1-9]\d{0,14}")
_DECIMAL = re.compile(r"-?(0|[1-9]\d{0,14})([.,]\d+)?")


def user_columns(survey: Survey, captures: Sequence[Accepted]) -> dict[str, tuple[type, list[Any]]]:
    """The user's own columns of captures.parquet: by name, their type and values."""
    values = [capture.identity.values for capture in captures]
    from_sheet = survey.sheet.own_columns if survey.sheet else []
    names = sorted({*from_sheet, *(name for row in values for name in row)})
    columns: dict[str, tuple[type, list[Any]]] = {}
    if survey.job.finder:
        frames = [capture.identity.frame for capture in captures]
        columns["frame_id"] = str, [frame and frame.capture_id for frame in frames]
        columns["place_id"] = str, [capture.identity.place for capture in captures]
        names = [name for name in names if name not in (*columns, "place")]
    for name in (name for name in names if name not in _READ_BY_THE_PIPELINE):
        texts = [str(row[name]) if name in row else None for row in values]
        while name in CaptureRow._fields or name in columns:
            name = f"user_{name}"
        columns[name] = typed_column(texts)
    return columns


def typed_column(texts: list[str | None]) -> tuple[type, list[Any]]:
    given = {text for text in texts if text is not None}
    for kind, pattern in ((int, _WHOLE), (float, _DECIMAL)):
        if given and all(pattern.fullmatch(text) for text in given):
            numbers = {text: kind(text.replace(",", ".")) for text in given}
            could_be_thousands = any(re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", t) for t in given)
            if len(set(numbers.values())) == len(given) and not could_be_thousands:
                return kind, [None if text is None else numbers[text] for text in texts]
    return str, texts


def tile_rows(
    captures: Sequence[Accepted], augmented: Mapping[str, CachedWork]
) -> Iterator[TileRow]:
    for capture in captures:
        at = capture.row
        if capture.finished:
            for work in (capture.finished, augmented.get(capture.finished.key)):
                if work and work.shard:
                    whose = at.capture_id, at.sample_id, at.split, at.fold, at.label
                    for index, tile in enumerate(work.tiles):
                        yield TileRow(*whose, work.shard.shard, index, *tile)


def measurement_rows(captures: Sequence[Accepted]) -> Iterator[tuple[Any, ...]]:
    for capture in captures:
        whose = capture.row.capture_id, capture.row.sample_id
        computed = capture.finished.computed if capture.finished else {}
        for origin, values in (("exported", capture.plan.exported), ("computed", computed)):
            for parameter, value in values.items():
                yield MeasurementRow(*whose, parameter, value, origin, None)
        for curve in capture.plan.curves:
            names = map(repeat, (*whose, curve.parameter))
            values_and_times = curve.values.tolist(), repeat("exported"), curve.times_us.tolist()
            yield from zip(*names, *values_and_times, strict=False)
