"""Telling people how runs end: once when trouble begins, and once when it is over."""

import json
import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pm_ingest.config.recipe import Recipe
from pm_ingest.config.sharing import logs_silenced
from pm_ingest.errors import IngestError, explain_os_error, printable, some_of
from pm_ingest.stages.summary import Refused, Summary
from pm_ingest.stages.summary_text import summary_lines
from pm_ingest.store.checksums import checksum_of_values
from pm_ingest.store.last_run import note_run
from pm_ingest.store.writing import replacing

_MOST_FILES_NAMED = 10


class Told(NamedTuple):
    """The trouble that one address knows of."""

    is_failing: bool = False
    rejected: tuple[str, ...] = ()


def run_and_tell(recipe: Recipe, run: Callable[[], Summary], *, scheduled: bool = False) -> Summary:
    """Call `run`, and tell the recipe's addresses of its end. `info` shows a scheduled one's."""
    if recipe.dry_run:
        return run()
    if scheduled:
        note_run(recipe.out, "unfinished", "It is still under way, or was stopped")
    try:
        summary = run()
    except Exception as error:
        tell_of_failure(recipe, error, scheduled=scheduled)
        raise
    _report(recipe, summary, scheduled)
    return summary


def tell_of_failure(recipe: Recipe, error: Exception, *, scheduled: bool) -> None:
    _report(recipe, _summary_of(recipe, error), scheduled)


def _summary_of(recipe: Recipe, error: Exception) -> Summary:
    if isinstance(error, Refused):
        return error.summary
    if isinstance(error, OSError):
        return Summary(str(recipe.out), error=explain_os_error(error))
    return Summary(
        str(recipe.out), error=str(error) if isinstance(error, IngestError) else repr(error)
    )


def _report(recipe: Recipe, summary: Summary, scheduled: bool) -> None:
    if scheduled:
        faults = [row["path"] for row in summary.faults]
        rejected = f". Rejected {some_of(faults, 3)}" if faults else ""
        note_run(
            recipe.out, "failed" if summary.error else summary.status, _outcome(summary) + rejected
        )
    if summary.status == "waiting":
        return
    for number, secret in enumerate(recipe.notify, start=1):
        if not _tell(secret.get_secret_value(), recipe, summary):
            logging.getLogger("pm_ingest").warning(
                "The message to address %d of notify could not be sent", number
            )


def _outcome(summary: Summary) -> str:
    return summary.error or summary_lines(summary)[-1]


def _tell(address: str, recipe: Recipe, summary: Summary) -> bool:
    """Trouble that could not be told stays news, so the next run tries again."""
    from pm_ingest.store.downloads import cache_folder

    # Not in the dataset, whose share may be the very thing that has gone.
    note = (
        cache_folder() / "pm-ingest-told" / checksum_of_values(str(recipe.out.resolve()), address)
    )
    before = _read_note(note)
    rejected = tuple(sorted({row["path"] for row in summary.faults}))
    now = Told(True, before.rejected) if summary.error else Told(False, rejected)
    if news := _news(before, now, summary, recipe.notify_versions):
        kind, headline = news
        files = [f"{row['path']}: {row['reason']}" for row in summary.faults]
        files.sort(key=lambda line: line.startswith(before.rejected))
        if len(files) > _MOST_FILES_NAMED:
            files[_MOST_FILES_NAMED:] = [f"and {len(files) - _MOST_FILES_NAMED} more"]
        title = printable(f"pm-ingest, {recipe.out.resolve().name}: {headline}")
        if not _send(address, kind, title, "\n".join(map(printable, [_outcome(summary), *files]))):
            return False
    if now != before:
        with suppress(OSError), replacing(note) as scratch:
            scratch.write_text(json.dumps(now))
    return True


def _read_note(note: Path) -> Told:
    with suppress(OSError, ValueError, TypeError):
        is_failing, rejected = json.loads(note.read_bytes())
        return Told(is_failing, tuple(rejected))
    return Told()


def _news(before: Told, now: Told, summary: Summary, of_versions: bool) -> tuple[str, str] | None:
    """Apprise's kind of message, and its headline."""
    if now.is_failing:
        return None if before.is_failing else ("failure", "runs are failing")
    if set(now.rejected) - set(before.rejected):
        return "warning", "files were rejected"
    if before.is_failing or (before.rejected and not now.rejected):
        return "success", "recovered"
    if of_versions and summary.status == "published":
        return "info", f"version {summary.version} is published"
    return None


def _send(address: str, kind: str, title: str, body: str) -> bool:
    from apprise import Apprise, NotifyFormat, NotifyType

    # Prefect's notification blocks wrap the same call, but put Apprise's log into their errors.
    with logs_silenced():
        sender = Apprise(address)
        return bool(sender.notify(body, title, NotifyType(kind), body_format=NotifyFormat.TEXT))
