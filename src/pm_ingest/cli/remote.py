"""`push` and `pull`."""

import dataclasses
import json

import click

from pm_ingest.cli.inspect import json_option
from pm_ingest.config.addresses import local_path
from pm_ingest.errors import printable
from pm_ingest.store.transfer import Transfer, copy_dataset


@click.command()
@click.argument("dataset", metavar="DATASET[@VERSION]")
@click.argument("url")
@json_option
def push(dataset: str, url: str, as_json: bool) -> None:
    """Send a dataset's new versions to URL, which is s3://BUCKET/NAME or a folder.

    Only missing shards travel. If a push is interrupted, the next one goes on from there.
    Credentials come from the usual AWS settings.
    """
    _echo(copy_dataset(local_path(dataset), url), as_json)


@click.command()
@click.argument("url", metavar="URL[@VERSION]")
@click.argument("folder", metavar="DIR")
@json_option
def pull(url: str, folder: str, as_json: bool) -> None:
    """Fetch the new versions of a pushed dataset into DIR, and check every file on its way."""
    _echo(copy_dataset(url, local_path(folder)), as_json)


def _echo(transfer: Transfer, as_json: bool) -> None:
    click.echo(json.dumps(dataclasses.asdict(transfer)) if as_json else printable(str(transfer)))
