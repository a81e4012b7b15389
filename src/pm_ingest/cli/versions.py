"""`diff` and `prune`."""

import dataclasses
import json
import re

import click
from tqdm import tqdm

from pm_ingest.cli.inspect import json_option
from pm_ingest.cli.summary_text import echo_lines
from pm_ingest.errors import UsageError
from pm_ingest.stages.summary_text import listed
from pm_ingest.store.versions import open_version, parse_dataset


def _version_number(text: str | None) -> int | None:
    if text is not None and not re.fullmatch(r"@?v?\d{1,9}", text):
        raise UsageError(f"{text!r} is not a version; give its number, as in 2 or v0002")
    return None if text is None else int(text.lstrip("@v"))


@click.command()
@click.argument("dataset", metavar="DATASET[@VERSION]")
@click.argument("old", required=False)
@click.argument("new", required=False)
@json_option
def diff(dataset: str, old: str | None, new: str | None, as_json: bool) -> None:
    """Say which captures and settings differ between two versions.

    NEW is by default the latest version, and OLD the one before it.
    """
    from pm_ingest.store.diff import diff_versions, previous_version

    after = open_version(dataset, _version_number(new))
    if old is None:
        before = previous_version(after) or after
    else:
        before = open_version(dataset, _version_number(old))
    difference = diff_versions(before, after)
    if as_json:
        click.echo(json.dumps(difference.to_dict(), indent=2))
    elif before is after:
        echo_lines([f"{parse_dataset(dataset)[0]} has no version before {after.number}."])
    else:
        sections = difference.sections().items()
        lines = [line for title, items in sections for line in listed(title, items, most=50)]
        title = f"From version {before.number} to version {after.number}:"
        echo_lines([title, *(lines or ["No capture or setting differs."])])


@click.command()
@click.argument("dataset")
@click.option("--keep", type=int, required=True, metavar="N", help="The newest versions to keep")
@click.option("--dry-run", is_flag=True, help="Say what would be deleted; delete nothing")
@json_option
def prune(dataset: str, keep: int, dry_run: bool, as_json: bool) -> None:
    """Delete older versions, and the shards, cache entries and reports that nothing uses.

    It waits for a running ingest, and keeps the split history.
    """
    from pm_ingest.store.prune import prune_dataset

    done = prune_dataset(dataset, keep, dry_run=dry_run)
    if as_json:
        click.echo(json.dumps(dataclasses.asdict(done), indent=2))
        return
    delete, kept = ("Would delete", "Would keep") if dry_run else ("Deleted", "Kept")
    echo_lines(
        [
            f"{delete} versions: {', '.join(map(str, done.deleted_versions)) or 'none'}",
            f"{delete} shards: {done.shards}, cache entries: {done.cache_entries}, "
            f"reports: {done.reports}; in all {tqdm.format_sizeof(done.bytes, 'B')}",
            f"{kept} versions: {', '.join(map(str, done.kept_versions))}",
            *listed("Open or read-only, so left for the next prune", done.undeleted),
        ]
    )
