"""What the page's script is told of the captures: a little of all, and everything of some."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from pm_ingest.errors import IngestError
from pm_ingest.report.contents import Contents
from pm_ingest.samples.timeline import days_of, written_times
from pm_ingest.store.records import CaptureRow

_MOST_MEASUREMENTS = 150_000  # in one page
_MOST_FILES, _MOST_COLUMNS, _LONGEST_VALUE = 30, 40, 200


def cards_of(contents: Contents, positions: Sequence[int]) -> dict[str, list[Any]]:
    """By column, which is quicker to send and to read than by capture."""
    rows = [contents.captures[position] for position in positions]
    texts = [
        values
        for values in contents.columns.values()
        if isinstance(next((value for value in values if value is not None), None), str)
    ][:_MOST_COLUMNS]
    return {
        "id": [row.capture_id for row in rows],
        "sample": [row.sample_id for row in rows],
        "split": [row.split for row in rows],
        "label": [row.label for row in rows],
        "severity": [row.severity_pct for row in rows],
        "flags": [row.flags for row in rows],
        "lacks": [_what_it_lacks(row) for row in rows],
        "words": [
            " ".join([values[at][:_LONGEST_VALUE] for values in texts if values[at]])
            for at in positions
        ],
    }


def days_of_captures(contents: Contents) -> list[tuple[str, float]]:
    """By which a leaf's captures are ordered. Empty if that is unknown, or no leaf has two."""
    captures = contents.captures
    with suppress(IngestError):
        if len({capture.sample_id for capture in captures}) < len(captures):
            times = dict(zip(contents.positions, written_times(contents.version), strict=True))
            days, _ = days_of(filter(None, times.values()))
            return [(name, days[time]) for name, time in times.items() if time]
    return []


def _what_it_lacks(capture: CaptureRow) -> str:
    if capture.tile_count:
        return ""
    return "no tiles" if capture.height_px else "measurements only"


def details_of(contents: Contents, positions: Sequence[int]) -> list[dict[str, Any]]:
    names = [contents.captures[position].capture_id for position in positions]
    frames = [contents.frame_of(position) or "" for position in positions]
    measured, files = contents.measurements_of(names), contents.files_of({*names, *frames})
    most = _MOST_MEASUREMENTS // max(1, len(positions))
    details = []
    for position, name, frame in zip(positions, names, frames, strict=True):
        values = measured.get(name, [])
        paths = {row["path"]: row["status"] for key in (name, frame) for row in files.get(key, ())}
        sources = [path if use == "used" else f"{path} ({use})" for path, use in paths.items()]
        details.append(
            {
                "facts": _facts(contents, position),
                "measurements": [
                    (row["parameter"], f"{row['value']:.6g}", row["origin"])
                    for row in values[:most]
                ],
                "more": max(0, len(values) - most),
                "files": sources[:_MOST_FILES],
                "moreFiles": max(0, len(sources) - _MOST_FILES),
            }
        )
    return details


def _facts(contents: Contents, position: int) -> list[tuple[str, str]]:
    capture = contents.captures[position]
    facts = [
        ("sample", capture.sample_id),
        ("group", None if capture.group_id == capture.sample_id else capture.group_id),
        ("fold", None if capture.fold is None else contents.manifest.folds()[capture.fold]),
        ("label from", capture.label_origin),
        ("mask", capture.mask_origin),
        ("pixels", capture.height_px and f"{capture.width_px} x {capture.height_px}"),
        ("tiles", capture.tile_count),
        *[(name, values[position]) for name, values in contents.columns.items()][:_MOST_COLUMNS],
    ]
    return [(name, str(value)[:_LONGEST_VALUE]) for name, value in facts if value is not None]
