"""The status of every file under SOURCE."""

from collections.abc import Mapping, Sequence

from pm_ingest.instruments.capture import CaptureReading
from pm_ingest.stages.discover import Survey
from pm_ingest.stages.process import Processed
from pm_ingest.store.records import REJECTED_ALONG, FileRow


def file_rows(
    survey: Survey, readings: Sequence[CaptureReading], results: Mapping[str, Processed]
) -> list[FileRow]:
    """One row for each file and capture that it serves."""
    rows = list(survey.files)
    # A dark frame that good captures share is not at fault for a bad one.
    in_use = {path for found in readings if not found.rejection for path in found.plan.paths}
    for found in readings:
        name, rejection = found.plan.capture_id, found.rejection
        checksums = found.plan.consulted | (results[name].checksums if name in results else {})
        unused = {row.path: row for row in found.unused}
        rows += [row._replace(checksum=checksums.get(path)) for path, row in unused.items()]
        paths = [path for path in found.plan.paths if path not in unused]
        own = [path for path in paths if path not in in_use]
        at_fault = [rejection.path] if rejection and rejection.path in paths else own or paths
        for path in paths:
            status, reason = "used", None
            if rejection and path in at_fault:
                named_elsewhere = rejection.path not in (path, None)
                status, reason = "rejected", str(rejection) if named_elsewhere else rejection.reason
            elif rejection:
                status = "rejected" if path in own else "ignored"
                reason = f"{REJECTED_ALONG}: {rejection}"
            elif path in survey.waiting:
                status, reason = "waiting", "still changing; its capture keeps its earlier state"
            rows.append(FileRow(path, name, checksums.get(path), status, reason))
    unread = f"not a file that `{survey.job.recipe.instrument}` reads"
    for path in survey.source.files.keys() - {row.path for row in rows}:
        if path in survey.waiting:
            rows.append(FileRow(path, status="waiting", reason="still changing"))
        else:
            rows.append(FileRow(path, status="ignored", reason=unread))
    return sorted(rows, key=lambda row: (row.path, row.capture_id or ""))
