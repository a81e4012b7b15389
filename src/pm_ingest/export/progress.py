"""One row for each leaf, with the summaries of its disease progress."""

from typing import Any

from pm_ingest.errors import some_of
from pm_ingest.export.job import ExportJob
from pm_ingest.formats.spreadsheets import write_csv, write_xlsx
from pm_ingest.samples.progress import ESTIMATE_OF_A_HEALTHY_LEAF, LeafProgress, progress_of


def write(job: ExportJob, time: str | None = None) -> None:
    progress = progress_of(job.version, time)
    leaves = progress.leaves
    summaries = [_summaries(leaf, progress.healthy_level) for leaf in leaves]
    own = list(dict.fromkeys(name for leaf in leaves for name in leaf.columns))
    parameters = list(dict.fromkeys(name for leaf in leaves for name in leaf.measurements))
    header = [*summaries[0], *(f"user_{name}" if name in summaries[0] else name for name in own)]
    header += [f"area_under_{name}" for name in parameters]
    rows = [
        [
            *summary.values(),
            *map(leaf.columns.get, own),
            *(curve.area() if (curve := leaf.measurements.get(p)) else None for p in parameters),
        ]
        for leaf, summary in zip(leaves, summaries, strict=True)
    ]
    write_xlsx(job.folder / "progress.xlsx", "Progress", header, rows)
    write_csv(job.folder / "progress.csv", header, rows)

    notes = job.result.notes
    if not any(leaf.severity.times for leaf in leaves):
        notes.append("No capture has a severity, so only the measurements are summarised.")
    elif progress.severity_origin == "estimate":
        notes.append(
            f"Severities are estimates, and symptoms start above {ESTIMATE_OF_A_HEALTHY_LEAF:g}%."
        )
    if len({(*leaf.severity.times[:1], *leaf.severity.times[-1:]) for leaf in leaves}) > 1:
        notes.append(
            "Leaves were scored over different spans of time: compare their areas with care."
        )
    if progress.untimed:
        notes.append(f"Captures left out, since they have no time: {some_of(progress.untimed)}")
    job.result.unit = "leaves"
    job.count(leaves)
    unit = "days since the leaf's first capture" if progress.are_dates else "as written"
    job.describe(severity_origin=progress.severity_origin, times=unit)


def _summaries(leaf: LeafProgress, healthy_level: float) -> dict[str, Any]:
    times, values = curve = leaf.severity
    return {
        "sample_id": leaf.sample_id,
        "split": leaf.split,
        "times_scored": len(times),
        "first_time": times[0] if times else None,
        "last_time": times[-1] if times else None,
        "audpc": curve.area(),
        "audps": curve.area_under_stairs(),
        "final_severity": values[-1] if values else None,
        "time_to_first_symptoms": curve.first_above(healthy_level),
    }
