"""The `pm-ingest` command. Each subcommand is imported only when it is used."""

import gc
import io
import json
import logging
import os
import sys
import warnings
from pkgutil import resolve_name
from typing import Any

import click

from pm_ingest import __version__
from pm_ingest.errors import IngestError, explain_os_error, printable
from pm_ingest.instruments.instrument import Command, Instrument
from pm_ingest.instruments.registry import instruments

COMMANDS = {
    "demo": Command("Simulate a trial and ingest it", "pm_ingest.cli.demo:demo"),
    "run": Command("Run a recipe as a Prefect flow", "pm_ingest.cli.flows:run"),
    "serve": Command("Run recipes on their schedules", "pm_ingest.cli.flows:serve"),
    "recipe": Command("Print a recipe to start from", "pm_ingest.cli.flows:recipe"),
    "info": Command("Describe a dataset", "pm_ingest.cli.inspect:info"),
    "verify": Command("Check a dataset for damage and leaks", "pm_ingest.cli.inspect:verify"),
    "report": Command(
        "Write an HTML page on which to judge a dataset", "pm_ingest.cli.report:report"
    ),
    "review": Command("Judge and correct captures in the browser", "pm_ingest.cli.review:review"),
    "diff": Command("Say what changed between two versions", "pm_ingest.cli.versions:diff"),
    "prune": Command("Delete older versions and unused shards", "pm_ingest.cli.versions:prune"),
    "export": Command("Write a dataset in another format", "pm_ingest.cli.export:export"),
    "baseline": Command(
        "Train one of the papers' models on a dataset", "pm_ingest.cli.baseline:baseline"
    ),
    "teach": Command(
        "Learn masks from a dataset's annotated captures", "pm_ingest.cli.teach:teach"
    ),
    "predict": Command("Score a new folder with a saved model", "pm_ingest.cli.predict:predict"),
    "merge": Command("Join datasets of one instrument into a new one", "pm_ingest.cli.merge:merge"),
    "push": Command(
        "Send a dataset to object storage or another folder", "pm_ingest.cli.remote:push"
    ),
    "pull": Command("Fetch a dataset that was pushed", "pm_ingest.cli.remote:pull"),
    "cite": Command("Write a methods paragraph and a BibTeX entry", "pm_ingest.cli.cite:cite"),
}


def _summaries() -> dict[str, str]:
    """Every command: the instruments first, and their own commands last."""
    every: dict[str, Instrument | Command] = {
        **instruments(),
        **COMMANDS,
        **_instruments_commands(),
    }
    return {name: each.summary for name, each in every.items()}


def _instruments_commands() -> dict[str, Command]:
    return {name: own for each in instruments().values() for name, own in each.commands.items()}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_summaries())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        command: click.Command | None = None
        if cmd_name in COMMANDS:
            command = resolve_name(COMMANDS[cmd_name].command)
        elif cmd_name in instruments():
            from pm_ingest.cli.ingest import command_of

            command = command_of(cmd_name)
        elif own := _instruments_commands().get(cmd_name):
            command = resolve_name(own.command)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] == "preview":
            from pm_ingest.cli.preview import leaves_preview

            if command := leaves_preview(args[1:]):
                return "preview", command, args[1:]
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_summaries().items()))

    def invoke(self, ctx: click.Context) -> Any:
        wants_json = "--json" in ctx.args
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (IngestError, OSError) as error:
            message = explain_os_error(error) if isinstance(error, OSError) else str(error)
            click.echo("\n".join(map(printable, f"Error: {message}".split("\n"))), err=True)
            if wants_json:
                click.echo(json.dumps({"status": "failed", "error": message}))
            ctx.exit(getattr(error, "exit_status", 1))


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="pm-ingest")
def cli() -> None:
    """Versioned, leak-free training datasets from wheat powdery mildew imaging."""


def main() -> None:
    # Captures are the parallel work, and an idle pool of BLAS threads spins.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # Windows pipes lack most characters
    # Damage is reported once, as the file's rejection. Damaged EXIF is common, and harmless.
    for library in ("tifffile", "imagecodecs", "PIL"):
        logging.getLogger(library).addHandler(logging.NullHandler())
    warnings.filterwarnings("ignore", category=UserWarning, module="PIL.TiffImagePlugin")
    # Imports and tables make many objects and no cycles, so frequent collections find nothing.
    gc.set_threshold(100_000)
    try:
        cli(prog_name="pm-ingest")
    finally:
        gc.freeze()  # nor need the interpreter search them once more as it exits
