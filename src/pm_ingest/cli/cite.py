"""`cite`."""

import json

import click

from pm_ingest.cli.inspect import json_option
from pm_ingest.errors import printable
from pm_ingest.export.citation import bibtex_entry, methods_paragraph
from pm_ingest.store.opening import open_anywhere


@click.command()
@click.argument("dataset", metavar="DATASET[@VERSION]")
@json_option
def cite(dataset: str, as_json: bool) -> None:
    """Write a methods paragraph and a BibTeX entry for a dataset, with its fingerprint."""
    version = open_anywhere(dataset)
    paragraph, entry = methods_paragraph(version), bibtex_entry(version)
    if as_json:
        click.echo(json.dumps({"methods": paragraph, "bibtex": entry}, indent=2))
    else:
        click.echo(f"{printable(paragraph)}\n\n{entry}")
