"""Telling `s3://bucket` from a folder, which `Path` would quietly make of it."""

import re
from pathlib import Path

from pm_ingest.errors import UsageError

NOT_A_FOLDER = "is an address, and a local or mounted folder is needed here"


def is_address(place: str | Path) -> bool:
    """One letter before the colon is a Windows drive."""
    return bool(re.match(r"(?i)[a-z][a-z0-9+.-]+:[/\\]", str(place)))


def local_path(place: str | Path) -> Path:
    if is_address(place):
        raise UsageError(f"{place} {NOT_A_FOLDER}")
    return Path(place)
