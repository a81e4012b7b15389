"""One HTML page on which to judge a published version."""

import uuid
from pathlib import Path

from pm_ingest.config.errors import UsageError
from pm_ingest.store.versions import Version


def write_report(version: Version, out: Path | None = None) -> Path:
    """Write the page, whole or not at all. By default it is DATASET/reports/vNNNN.html."""
    from pm_ingest.report.page import render_page

    out = Path(out or version.root / "reports" / f"{version.folder.name}.html")
    if out.exists() and out.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"{out}: exists and is no web page; give --out a name ending in .html")
    out.parent.mkdir(parents=True, exist_ok=True)
    # Not in the dataset's tmp/, which belongs to whoever holds its lock.
    scratch = out.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with scratch.open("w", encoding="utf-8", newline="\n") as file:
            file.writelines(render_page(version))
        scratch.replace(out)
    finally:
        scratch.unlink(missing_ok=True)
    return out
