"""The status of every file under SOURCE."""

from collections.abc import Mapping, Sequence

from pm_ingest.adapters.capture import Findings
from pm_ingest.build.discover import Survey
from pm_ingest.build.process import Processed
from pm_ingest.store.records import FileRow


def file_rows(
    survey: Survey, findings: Sequence[Findings], results: Mapping[str, Processed]
) -> list[FileRow]:
    """One row for each file and capture that it serves."""
    rows = list(survey.files)
    # A dark frame that good captures share is not at fault for a bad one.
    in_use = {path for found in findings if not found.rejection for path in found.plan.paths}
    for found in findings:
        name, rejection = found.plan.capture_id, found.rejection
        checksums = found.plan.consulted | (results[name].checksums if name in results else {})
        unused = {row.path: row for row in found.unused}
        rows += [row._replace(checksum=checksums.get(path)) for path, row in unused.items()]
        for path in (path for path in found.plan.paths if path not in unused):
            status, reason = "used", None
            if rejection and rejection.path in (path, None) and path not in in_use:
                status, reason = "rejected", rejection.reason
            elif rejection:
                is_blameless = path in in_use and path != rejection.path
                status = "ignored" if is_blameless else "rejected"
                reason = f"its capture is rejected: {rejection}"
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
