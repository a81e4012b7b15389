"""Opening a version in a folder or at an address. What reads addresses is imported late."""

from pathlib import Path

from pm_ingest.config.addresses import is_address
from pm_ingest.store.versions import Version, open_version


def open_anywhere(
    dataset: str | Path, number: int | None = None, *, may_be_stale: bool = True
) -> Version:
    """Read the result's files by `Version.use`, since its `root` may not hold them.

    With `may_be_stale`, the cache stands in for a store that does not answer.
    """
    if not is_address(dataset):
        return open_version(dataset, number)
    from pm_ingest.store.remote import open_remote

    return open_remote(dataset, number, may_be_stale=may_be_stale)
