"""`review`."""

import sys
import threading
import webbrowser
from contextlib import suppress

import click

from pm_ingest.cli.report import by_option
from pm_ingest.store.versions import parse_dataset


@click.command()
@click.argument("dataset", metavar="DATASET[@VERSION]")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="N",
    help="The port on this computer. Default: any that is free",
)
@click.option("--no-browser", is_flag=True, help="Only print the address")
@by_option
def review(dataset: str, port: int, no_browser: bool, by: tuple[str, ...]) -> None:
    """Judge and correct single captures in the browser, and publish the next version."""
    from pm_ingest.review.desk import Desk
    from pm_ingest.review.server import ReviewServer

    server = ReviewServer(Desk(*parse_dataset(dataset), by), port)
    click.echo(f"Review the dataset at {server.address}")
    click.echo("Keep that address to yourself. Decisions are saved at once; Ctrl+C stops.")
    if not no_browser:  # some browsers do not return until they are closed
        threading.Thread(target=webbrowser.open, args=[server.first_visit], daemon=True).start()
    # A picture takes many short steps, and each waits this long while findings are worked out.
    sys.setswitchinterval(0.0002)
    with suppress(KeyboardInterrupt):
        server.run()
