"""The `pm-ingest` command. Each subcommand is imported only when it is used."""

import gc
import importlib
import io
import json
import os
import sys
from typing import Any

import click

from pm_ingest import __version__
from pm_ingest.errors import IngestError, explain_os_error, printable

# The module of cli/ that defines each command under its own name, and its line in --help.
COMMANDS = {
    "fluorcam": ("ingest", "FluorCam exports to QY_max, Rfd and Y(NO) tiles"),
    "polar": ("ingest", "Micro-polarizer frames to Stokes, DoP and AoP tiles"),
    "labelme": ("ingest", "Photos with Labelme JSON to RGB and class-mask tiles"),
    "photos": ("ingest", "Graded single-leaf photos to one RGB image each"),
    "demo": ("demo", "Simulate a trial and ingest it"),
    "run": ("flows", "Run a recipe as a Prefect flow"),
    "serve": ("flows", "Run recipes on their schedules"),
    "recipe": ("flows", "Print a recipe to start from"),
    "info": ("inspect", "Describe a dataset"),
    "verify": ("inspect", "Check a dataset for damage and leaks"),
    "report": ("report", "Write an HTML page on which to judge a dataset"),
    "diff": ("versions", "Say what changed between two versions"),
    "prune": ("versions", "Delete older versions and unused shards"),
    "export": ("export", "Write a dataset in another format"),
    "baseline": ("baseline", "Train one of the papers' models on a dataset"),
    "calibrate": ("polar", "Calibrate a polarization camera"),
    "preview": ("polar", "Write pictures of polarization frames to annotate"),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = importlib.import_module(f"pm_ingest.cli.{COMMANDS[cmd_name][0]}")
        is_ingest = COMMANDS[cmd_name][0] == "ingest"
        command: click.Command = (
            module.command(cmd_name) if is_ingest else getattr(module, cmd_name)
        )
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, text) for name, (_, text) in COMMANDS.items()])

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
    # Imports and rows make many objects and no cycles, so frequent collections find nothing.
    gc.set_threshold(100_000)
    try:
        cli(prog_name="pm-ingest")
    finally:
        gc.freeze()  # nor need the interpreter search them once more as it exits
