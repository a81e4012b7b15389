"""`cite`."""

import json

import click

from pm_ingest.errors import printable
from pm_ingest.export.citation import bibtex_entry, methods_paragraph
from pm_ingest.store.opening import open_anywhere


@click.command()
@click.argument("dataset", metavar="DATASET[@VERSION]")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON")
def cite(dataset: str, as_json: bool) -> None:
    """Write a methods paragraph and a BibTeX entry for a dataset, with its fingerprint."""
    version = open_anywhere(dataset)
    paragraph, entry = methods_paragraph(version), bibtex_entry(version)
    if as_json:
        click.echo(json.dumps({"methods": paragraph, "bibtex": entry}, indent=2))
    else:
        click.echo(f"{printable(paragraph)}\n\n{entry}")
