"""How the last scheduled run of a dataset ended."""

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pm_ingest.store.writing import replacing, time_now

_NOTE = "cache/last_scheduled_run.json"


class LastRun(NamedTuple):
    time: str
    """UTC, in ISO 8601."""
    status: str
    """That of its summary, or `unfinished`."""
    message: str


def note_run(root: Path, status: str, message: str) -> None:
    """A disk that is full or gone must not hide the run's own error."""
    with suppress(OSError):
        if (root / "tmp").is_dir() or (root / "versions").is_dir():
            with replacing(root / _NOTE) as scratch:
                scratch.write_text(json.dumps(LastRun(time_now(), status, message)._asdict()))


def last_run(root: Path) -> LastRun | None:
    with suppress(OSError, ValueError, TypeError):
        return LastRun(**json.loads((root / _NOTE).read_bytes()))
    return None
