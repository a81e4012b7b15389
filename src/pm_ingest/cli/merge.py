"""`merge`."""

from typing import Any

import click

from pm_ingest.cli.inspect import json_option
from pm_ingest.cli.summary_text import finish


@click.command()
@click.argument("datasets", nargs=-1, required=True, metavar="DATASET[@VERSION]...")
@click.option("--out", required=True, metavar="DIR", help="The merged dataset")
@click.option(
    "--same-leaves", is_flag=True, help="Equal sample ids in several datasets are one leaf"
)
@click.option("--resplit", is_flag=True, help="Follow a dataset that was split afresh")
@click.option(
    "--drop-missing", is_flag=True, help="Publish although captures of the last version are gone"
)
@json_option
def merge(datasets: tuple[str, ...], out: str, as_json: bool, **options: Any) -> None:
    """Join datasets of one instrument. Every leaf keeps its split, and no source is needed.

    Ids gain their dataset's folder name. Write NAME=DATASET to give another.
    """
    from pm_ingest.stages.merging.merge import merge as merge_datasets

    finish(lambda: merge_datasets(datasets, out, **options), as_json=as_json)
