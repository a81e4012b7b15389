"""`export`."""

import dataclasses
import json
from pathlib import Path
from typing import Any

import click

from pm_ingest.cli.inspect import json_option
from pm_ingest.cli.summary_text import echo_lines
from pm_ingest.export import FORMATS, export_dataset

_FORMAT_LINES = "\n".join(f"  {name:<13}{known.description}" for name, known in FORMATS.items())


@click.command(epilog=f"\b\nFormats:\n{_FORMAT_LINES}")
@click.argument("dataset", metavar="DATASET[@VERSION]")
@click.option(
    "--format", "name", type=click.Choice(FORMATS), required=True, metavar="F", help="See below"
)
@click.option(
    "--out", type=click.Path(path_type=Path), required=True, metavar="DIR", help="A new folder"
)
@click.option("--originals-only", is_flag=True, default=None, help="Leave augmented tiles out")
@click.option(
    "--channels", metavar="A,B,C", help="imagefolder, voc: the physical channels in the pictures"
)
@click.option(
    "--exact",
    is_flag=True,
    default=None,
    help="imagefolder, voc: PNG for photos, and float32 TIFF for physical channels",
)
@click.option(
    "--per-class",
    type=int,
    metavar="N",
    help="pixels: the most of each class from each capture; 0 takes all  [default: 1000]",
)
@click.option("--seed", type=int, metavar="N", help="pixels: seed of the sampling  [default: 0]")
@click.option("--folds-by", metavar="COLUMN", help="One fold for each value of this column")
@click.option(
    "--time", metavar="COLUMN", help="progress: the column of times, if not the dataset's own"
)
@click.option(
    "--most-uncertain",
    type=int,
    metavar="N",
    help="labelme: only N varied leaves of which the --segmenter is least sure",
)
@json_option
def export(dataset: str, name: str, out: Path, as_json: bool, **options: Any) -> None:
    """Write a dataset in another format. Nothing is ever overwritten."""
    given = {option: value for option, value in options.items() if value is not None}
    done = export_dataset(dataset, name, out, **given)
    if as_json:
        click.echo(json.dumps(dataclasses.asdict(done), indent=2))
        return
    counts = ", ".join(f"{split} {count}" for split, count in done.counts.items())
    written = f" ({done.unit}: {counts})" if counts else ""
    echo_lines([*done.notes, f"Exported version {done.version} as {name} to {out}{written}"])
