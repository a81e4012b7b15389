"""Expected failures. Each message names the file, the cause and the remedy."""

import difflib
import errno
import re
from collections.abc import Iterable, Sequence
from typing import Any


class IngestError(Exception):
    """Nothing was published or read."""

    exit_status = 1


class UsageError(IngestError):
    """An option or recipe key is wrong."""

    exit_status = 2


class DatasetError(IngestError):
    """A dataset is missing, damaged or too new."""


class BadFile(IngestError):
    """A file's content cannot be used. In an ingest, this rejects its capture alone."""

    def __init__(
        self, reason: str, path: str | None = None, details: dict[str, Any] | None = None
    ) -> None:
        super().__init__(reason, path, details)
        self.reason, self.path, self.details = reason, path, details or {}

    def __str__(self) -> str:
        return f"{self.path}: {self.reason}" if self.path else self.reason


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """Return " (nearest: 'x')" if something known is spelt like `word`, else ""."""
    by_lower_case = {name.casefold(): name for name in known}
    nearest = difflib.get_close_matches(word.casefold(), by_lower_case, n=1, cutoff=0.5)
    return f" (nearest: {by_lower_case[nearest[0]]!r})" if nearest else ""


def some_of(names: Sequence[str], most: int = 5) -> str:
    """List the first few names, and count the rest."""
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def printable(text: str) -> str:
    """Users' text, with its control characters shown and not obeyed."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda control: repr(control[0])[1:-1], text)


def explain_os_error(error: OSError) -> str:
    remedies = {errno.ENOSPC: "; free some space", errno.EACCES: "; check its permissions"}
    place = f"{error.filename}: " if error.filename else ""
    return f"{place}{error.strerror or error}{remedies.get(error.errno or 0, '')}"
