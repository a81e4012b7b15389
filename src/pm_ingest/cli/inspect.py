"""`info` and `verify`."""

import json
import sys

import click

from pm_ingest.cli.summary_text import echo_lines
from pm_ingest.stages.summary_text import finding_lines, split_lines
from pm_ingest.store.census import count_augmented, count_files, count_splits, flagged_captures
from pm_ingest.store.last_run import last_run
from pm_ingest.store.opening import open_anywhere
from pm_ingest.store.records import CaptureRow, FileRow, ShardRow, TileRow

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON")


@click.command()
@click.argument("dataset", metavar="DATASET[@VERSION]")
@json_option
def info(dataset: str, as_json: bool) -> None:
    """Describe a dataset, in a folder or at s3://BUCKET/NAME: by default, its latest version."""
    version = open_anywhere(dataset)
    manifest, captures = version.manifest, version.rows(CaptureRow)
    augmented = count_augmented(version.rows(TileRow))
    splits, flags = count_splits(captures, augmented), flagged_captures(captures)
    files = count_files(version.rows(FileRow))
    size = sum(shard.bytes for shard in version.rows(ShardRow))
    versions, run = version.all_numbers(), last_run(version.root)
    if as_json:
        counts = {"versions": versions, "splits": splits, "flags": flags, "files": files}
        more = {"bytes": size, "last_scheduled_run": run._asdict() if run else None}
        click.echo(json.dumps(manifest.model_dump() | counts | more, indent=2))
        return
    units = zip(manifest.channels, manifest.channel_units, strict=True)
    echo_lines(
        [
            f"{version.location}: {manifest.instrument}, version {version.number} (latest: "
            f"{versions[-1]}), published {manifest.created}, {size / 1e6:.1f} MB",
            f"Fingerprint: {manifest.fingerprint}",
            "Channels: " + ", ".join(f"{name} ({unit})" for name, unit in units),
            "Labels by id: " + (", ".join(manifest.labels) or "none"),
            "Mask classes by id: " + ", ".join(manifest.mask_classes),
            "Files: " + ", ".join(f"{count} {status}" for status, count in files.items()),
            *split_lines(splits),
            *finding_lines(flags, manifest.notices),
        ]
    )
    if run:
        echo_lines(
            [f"Last scheduled run, {run.time}: {run.status.replace('_', ' ')}. {run.message}"]
        )


@click.command()
@click.argument("dataset", metavar="DATASET[@VERSION]")
@click.option("--all", "every_version", is_flag=True, help="Check every version")
@json_option
def verify(dataset: str, every_version: bool, as_json: bool) -> None:
    """Check a version's tables and shards against their checksums, and its splits for leaks."""
    from pm_ingest.samples.doubts import doubtful_leaves
    from pm_ingest.store.remote import RemoteVersion, verify_remote
    from pm_ingest.store.verify import verify_version

    version = open_anywhere(dataset, may_be_stale=False)
    numbers = version.all_numbers() if every_version else [version.number]
    versions = (open_anywhere(dataset, number, may_be_stale=False) for number in numbers)
    checked: set[ShardRow] = set()
    found = (
        verify_remote(each, checked) if isinstance(each, RemoteVersion) else verify_version(each)
        for each in versions
    )
    problems = list(dict.fromkeys(problem for each in found for problem in each))
    doubt = None if problems else doubtful_leaves(version)
    if as_json:
        result = {"ok": not problems, "versions": numbers, "problems": problems}
        click.echo(json.dumps(result | {"may_have_leaked": doubt.items if doubt else []}))
    else:
        whole = f"Version {numbers[0]} of {version.location} is whole"
        if len(numbers) > 1:
            whole = f"Each of the {len(numbers)} versions of {version.location} is whole"
        if doubt:
            echo_lines([f"{whole}, but leaves may have leaked.", f"{doubt.message}:"])
            echo_lines(f"  {item}" for item in doubt.items)
        else:
            echo_lines(problems or [f"{whole}, and has no leak."])
    sys.exit(1 if problems else 0)
