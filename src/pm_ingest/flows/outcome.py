"""What Prefect's UI shows of a run: its state, its log and two artifacts."""

import re
import textwrap
from pathlib import Path

from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact, create_table_artifact

from pm_ingest.errors import printable, some_of
from pm_ingest.stages.summary import Summary
from pm_ingest.stages.summary_text import summary_lines

_MOST_ROWS = 1000
_COLUMNS = 58


def describe(summary: Summary) -> tuple[str, str]:
    """The name and the message of a completed run's state."""
    name = {
        "published": "Published",
        "up_to_date": "Unchanged",
        "waiting": "Waiting",
        "dry_run": "DryRun",
    }[summary.status]
    message = summary_lines(summary)[-1]
    if faults := [row["file"] for row in _faults(summary)]:
        name, message = "FilesRejected", f"Rejected {some_of(faults, 3)}. {message}"
    return name, printable(message)


def log_outcome(summary: Summary) -> None:
    log = get_run_logger().warning if summary.rejected else get_run_logger().info
    log("%s", "\n".join(_lines(summary)), extra={"is_outcome": True})


def record_outcome(summary: Summary) -> None:
    log_outcome(summary)
    if summary.status == "waiting":
        return
    dataset = re.sub("[^a-z0-9]+", "-", Path(summary.dataset).name.lower()).strip("-") or "dataset"
    create_markdown_artifact(_verbatim(_lines(summary)), f"{dataset}-summary", "What this run did")
    if faults := _faults(summary):
        shown = f" (the first {_MOST_ROWS} of {len(faults)})" if len(faults) > _MOST_ROWS else ""
        create_table_artifact(faults[:_MOST_ROWS], f"{dataset}-rejected", f"Rejected files{shown}")


def _lines(summary: Summary) -> list[str]:
    outcome = "Nothing was published" if summary.status == "failed" else "Error"
    refusal = [f"{outcome}: {summary.error}"] if summary.error else []
    return [printable(line) for line in summary_lines(summary) + refusal]


def _faults(summary: Summary) -> list[dict[str, str]]:
    return [
        {
            "file": printable(row["path"]),
            "reason": printable(row["reason"]),
            "capture": printable(row["capture_id"] or ""),
        }
        for row in summary.faults
    ]


def _verbatim(lines: list[str]) -> str:
    """Markdown that shows the lines as they are, whatever a file's name holds."""
    wrap = textwrap.TextWrapper(
        _COLUMNS, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False
    )
    # The UI does not wrap such text. Lines with a wide gap are rows of the splits' table.
    text = "\n".join(line if "  " in line.strip() else wrap.fill(line) for line in lines)
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}"
