"""`report`."""

import json
from pathlib import Path

import click

from pm_ingest.cli.inspect import json_option
from pm_ingest.cli.summary_text import echo_lines
from pm_ingest.store.versions import open_version

by_option = click.option(
    "--by",
    multiple=True,
    metavar="COLUMN",
    help="Compare disease progress by this column, such as genotype. May be repeated",
)


@click.command()
@click.argument("dataset", metavar="DATASET[@VERSION]")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="The page. Default: DATASET/reports/vNNNN.html",
)
@by_option
@json_option
def report(dataset: str, out: Path | None, by: tuple[str, ...], as_json: bool) -> None:
    """Write one HTML page on which to judge a dataset. It works offline."""
    from pm_ingest.report import write_report

    version = open_version(dataset)
    page = write_report(version, out, by)
    if as_json:
        click.echo(json.dumps({"version": version.number, "report": str(page)}))
    else:
        echo_lines([f"Wrote the report of version {version.number}. Open it in a browser: {page}"])
