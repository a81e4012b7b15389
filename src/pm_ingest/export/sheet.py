"""Severities as a sample sheet, to label the same leaves in another instrument's dataset."""

import posixpath
import statistics
from collections import defaultdict
from typing import Any

from pm_ingest.errors import IngestError, some_of
from pm_ingest.export.job import ExportJob
from pm_ingest.formats.spreadsheets import write_xlsx
from pm_ingest.store.measurements import estimated_severities
from pm_ingest.store.own_columns import STAGE_COLUMNS, find_column, own_columns_of
from pm_ingest.store.records import CaptureRow


def write(job: ExportJob) -> None:
    captures, estimates = job.version.rows(CaptureRow), estimated_severities(job.version)
    own_columns = own_columns_of(job.version)
    stage_column = find_column(own_columns, STAGE_COLUMNS)
    stages = own_columns[stage_column] if stage_column else [None] * len(captures)
    # A sheet's names match whatever their letter case.
    scorings: dict[tuple[str, str, Any], list[CaptureRow]] = defaultdict(list)
    for capture, stage in zip(captures, stages, strict=True):
        scorings[_folder(capture).casefold(), _name(capture).casefold(), stage].append(capture)
    places = {(folder, name) for folder, name, _ in scorings}
    key = "capture" if len({name for _, name in places}) < len(places) else "sample"
    # Where one folder holds several days of a leaf, a mean would hide the disease's progress.
    by_stage = [stage_column] if stage_column and len(places) < len(scorings) else []
    rows, unscored, estimated = [], [], 0
    for (*_, stage), photos in scorings.items():
        name = posixpath.join(_folder(photos[0]) if key == "capture" else "", _name(photos[0]))
        if len(samples := {photo.sample_id.casefold() for photo in photos}) > 1:
            raise IngestError(
                f"{job.version.root}: the samples {some_of(sorted(samples))} would share the "
                f"name {name!r}; give them ids that end differently"
            )
        own = [p.severity_pct for p in photos if _is_the_users(p, estimates.get(p.capture_id))]
        guessed = [estimates[p.capture_id] for p in photos if p.capture_id in estimates]
        if not own:
            estimated += len(guessed)
        known = [score for score in own or guessed if score is not None]
        labels = {photo.label for photo in photos if photo.label_origin in ("sheet", "decision")}
        label = labels.pop() if len(labels) == 1 else None
        if known or label:
            severity = statistics.mean(known) if known else None
            rows.append([name, *(stage for _ in by_stage), severity, label])
        else:
            unscored.append(name)
    if not rows:
        raise IngestError(
            f"{job.version.root}: no capture has a severity. Ingest photos with --estimate-severity"
        )
    headings = [key, *by_stage, "severity (%)", "label"]
    if not any(label for *_, label in rows):
        headings, rows = headings[:-1], [row[:-1] for row in rows]
    # Not CSV, which could keep a name such as "=1" or "1-2" neither harmless nor unchanged.
    write_xlsx(job.folder / "severity.xlsx", "Severity", headings, rows)
    job.result.unit, job.result.counts = "rows", {"all": len(rows)}
    if unscored:
        job.result.notes.append(f"Left out, since they have no severity: {some_of(unscored)}")
    keys = " and ".join([key, *by_stage])
    job.result.notes.append(f"Give severity.xlsx to --sheet as it is. It is keyed by {keys}")
    job.describe(estimated_captures=estimated)


def _is_the_users(capture: CaptureRow, estimate: float | None) -> bool:
    """Whether the severity is from a sheet or an annotation. It may also be the estimate itself."""
    if capture.severity_pct is None:
        return False
    return capture.label_origin == "severity" or capture.severity_pct != estimate


def _folder(capture: CaptureRow) -> str:
    return posixpath.dirname(capture.capture_id)


def _name(capture: CaptureRow) -> str:
    return posixpath.basename(capture.sample_id)
