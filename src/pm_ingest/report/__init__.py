"""One HTML page on which to judge a published version."""

from collections.abc import Sequence
from pathlib import Path

from pm_ingest.config.addresses import local_path
from pm_ingest.errors import UsageError
from pm_ingest.store.versions import Version
from pm_ingest.store.writing import replacing


def write_report(version: Version, out: Path | None = None, by: Sequence[str] = ()) -> Path:
    """Write the page, whole or not at all. By default it is DATASET/reports/vNNNN.html.

    `by` names the columns by which disease progress is compared.
    """
    from pm_ingest.report.page import Page

    is_usual = out is None and version.number == max(version.all_numbers())
    out = local_path(out or version.root / "reports" / f"{version.folder.name}.html")
    if out.exists() and out.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"{out}: exists and is no web page; give --out a name ending in .html")
    with replacing(out) as scratch, scratch.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(Page(version, by).saved(keep_thumbnails=is_usual))
    return out
