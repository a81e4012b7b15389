"""Severities as a sample sheet, to label the same leaves in another instrument's dataset."""

import posixpath
import statistics
from collections import Counter, defaultdict

from pm_ingest.config.errors import IngestError, some_of
from pm_ingest.export.job import ExportJob
from pm_ingest.export.measurements import estimated_severities
from pm_ingest.export.spreadsheets import write_xlsx
from pm_ingest.store.records import CaptureRow


def write(job: ExportJob) -> None:
    captures, estimates = job.version.rows(CaptureRow), estimated_severities(job.version)
    # A sheet's names match whatever their letter case.
    by_leaf: dict[tuple[str, str], list[CaptureRow]] = defaultdict(list)
    for capture in captures:
        by_leaf[_folder(capture).casefold(), _name(capture).casefold()].append(capture)
    folders_by_name = Counter(name for _, name in by_leaf)
    key = "capture" if max(folders_by_name.values()) > 1 else "sample"
    rows, unscored = [], []
    for photos in by_leaf.values():
        name = posixpath.join(_folder(photos[0]) if key == "capture" else "", _name(photos[0]))
        if len(samples := {photo.sample_id.casefold() for photo in photos}) > 1:
            raise IngestError(
                f"{job.version.root}: the samples {some_of(sorted(samples))} would share the "
                f"name {name!r}; give them ids that end differently"
            )
        scores = (estimates.get(photo.capture_id, photo.severity_pct) for photo in photos)
        if known := [score for score in scores if score is not None]:
            rows.append((name, statistics.mean(known)))
        else:
            unscored.append(name)
    if not rows:
        raise IngestError(
            f"{job.version.root}: no capture has a severity. Ingest photos with --estimate-severity"
        )
    # Not CSV, which could keep a name such as "=1" or "1-2" neither harmless nor unchanged.
    write_xlsx(job.folder / "severity.xlsx", "Severity", [key, "severity (%)"], rows)
    job.result.unit, job.result.counts = "leaves", {"all": len(rows)}
    if unscored:
        job.result.notes.append(f"Left out, since they have no severity: {some_of(unscored)}")
    job.result.notes.append(f"Give severity.xlsx to --sheet as it is; it is keyed by `{key}`")
    job.describe(estimated_captures=len(estimates))


def _folder(capture: CaptureRow) -> str:
    return posixpath.dirname(capture.capture_id)


def _name(capture: CaptureRow) -> str:
    return posixpath.basename(capture.sample_id)
