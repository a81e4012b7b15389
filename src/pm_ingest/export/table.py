"""One row for each capture, with its measurements as columns."""

from collections.abc import Iterator
from typing import Any

from pm_ingest.export.job import ExportJob
from pm_ingest.formats.spreadsheets import write_csv, write_xlsx
from pm_ingest.store.measurements import Measured, single_values
from pm_ingest.store.records import CaptureRow

_OF_NO_USE_TO_PEOPLE = ["content", "cache_key"]


def write(job: ExportJob) -> None:
    captures = job.version.table("captures").drop_columns(_OF_NO_USE_TO_PEOPLE).to_pydict()
    captures["flags"] = [" ".join(flags) or None for flags in captures["flags"]]
    captures["fold"] = list(map(job.fold_name, captures["fold"]))
    measured = single_values(job.version)
    columns = _measurement_columns(measured, taken=set(captures))

    def rows() -> Iterator[list[Any]]:
        for name, *cells in zip(*captures.values(), strict=True):
            known = {origin: by_capture.get(name, {}) for origin, by_capture in measured.items()}
            values = (known[origin].get(parameter) for origin, parameter in columns.values())
            yield [name, *cells, *values]

    write_xlsx(job.folder / "captures.xlsx", "Captures", [*captures, *columns], rows())
    write_csv(job.folder / "captures.csv", [*captures, *columns], rows())
    job.result.unit = "captures"
    job.count(job.version.rows(CaptureRow))
    job.describe(measurements={heading: origin for heading, (origin, _) in columns.items()})


def _measurement_columns(measured: Measured, taken: set[str]) -> dict[str, tuple[str, str]]:
    """From heading to origin and parameter. No column mixes exported with computed values."""
    columns: dict[str, tuple[str, str]] = {}
    for origin, by_capture in measured.items():
        for parameter in dict.fromkeys(name for known in by_capture.values() for name in known):
            heading = parameter
            while heading in taken or heading in columns:
                heading += f" ({origin})"
            columns[heading] = origin, parameter
    return columns
