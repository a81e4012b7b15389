"""Printing summaries."""

import json
import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import click

from pm_ingest.errors import printable
from pm_ingest.stages.summary_text import summary_lines

if TYPE_CHECKING:
    from pm_ingest.stages.summary import Summary


def finish(run: Callable[[], "Summary"], *, as_json: bool) -> None:
    """Run an ingest, print its summary, and exit with its status."""
    from pm_ingest.stages.summary import Refused

    try:
        summary = run()
    except Refused as refusal:
        summary = refusal.summary
    if as_json:
        click.echo(json.dumps(summary.to_dict(), indent=2))
    else:
        echo_lines(summary_lines(summary))
    if summary.error:
        echo_lines([f"Error: {summary.error}"], err=True)
    sys.exit(summary.exit_status)


def echo_lines(lines: Iterable[str], *, err: bool = False) -> None:
    for line in lines:
        click.echo(printable(line), err=err)
