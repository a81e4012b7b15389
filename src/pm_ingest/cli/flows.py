"""`run`, `serve` and `recipe`. Mistakes in a recipe are reported before Prefect is imported."""

import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pm_ingest.config.command_line import given, options_of
from pm_ingest.config.recipe import Recipe
from pm_ingest.errors import UsageError, did_you_mean
from pm_ingest.instruments.recipe_file import find_recipe, load_recipe, shipped_recipes
from pm_ingest.instruments.registry import instruments

if TYPE_CHECKING:
    from pm_ingest.stages.summary import Summary

# What a lab sets for itself, even when it follows a paper's recipe.
_LAB_KEYS = (
    "out",
    "sheet",
    "sheet_columns",
    "worksheet",
    "across",
    "severity_unit",
    "encoding",
    "sample_pattern",
    "group_by",
    "splits_from",
    "place_unshared",
    "leaves",
    "layout",
    "time",
    "corrections",
    "push",
)
_RUN_KEYS = ("exclude", "strict", "drop_missing", "workers")
_OPEN_SERVER = (
    "Whoever can reach this server can run code as you, unless PREFECT_SERVER_API_AUTH_STRING "
    "and PREFECT_API_AUTH_STRING set a password."
)


def _with_options(*keys: str) -> Callable[[click.Command], click.Command]:
    """Options in place of a recipe's keys, and those that only a flow has."""

    def add(command: click.Command) -> click.Command:
        fields = [(key, Recipe.model_fields[key]) for key in (*_LAB_KEYS, *_RUN_KEYS, *keys)]
        options = options_of(fields)
        for option in options:
            option.metavar = option.metavar or {"cron": "CRON"}.get(str(option.name), "SECONDS")
        command.params += [
            click.Option(["--source"], metavar="DIR", help="Where the instrument saves"),
            *options,
            click.Option(["--dask"], metavar="ADDRESS", help="A Dask scheduler to do the work"),
            click.Option(["--no-report"], is_flag=True, help="Write no HTML report"),
        ]
        return command

    return add


def _flow_parameters(name: str, values: dict[str, Any]) -> tuple[Recipe, dict[str, Any]]:
    """The checked recipe, and parameters that mean the same from any working folder."""
    options = {key.removeprefix("as_"): value for key, value in given(values).items()}
    dask, report = options.pop("dask", None), not options.pop("no_report", False)
    if options.keys() & {"every", "cron"}:
        options = {"every": None, "cron": None} | options
    settings, path = load_recipe(name, options), find_recipe(name)
    is_by_name = path == shipped_recipes().get(name)
    options |= {k: str(p) for k, p in settings.paths().items() if is_by_name or k in options}
    if "push" in options:
        options["push"] = settings.push
    if "splits_from" in options:
        options["splits_from"] = [str(dataset) for dataset in settings.splits_from]
    file = name if is_by_name else str(path.absolute())
    return settings, {"recipe": file, "options": options, "dask": dask, "report": report}


def _prepare_for_prefect() -> None:
    from pm_ingest.flows.console import hide_tracebacks
    from pm_ingest.stages.workers import show_progress_on

    show_progress_on(hide_tracebacks())
    # By default, SIGTERM would end this process before it has stopped its server.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))


@_with_options("settle", "resplit", "repair", "dry_run", "as_json")
@click.command()
@click.argument("name", metavar="RECIPE")
def run(name: str, **values: Any) -> None:
    """Run a recipe once, as a Prefect flow.

    RECIPE is a TOML file, or a name that `pm-ingest recipe` lists. Options take the place of its
    keys. The run is recorded on the server at PREFECT_API_URL, or else on a temporary one.
    """
    settings, parameters = _flow_parameters(name, values)
    _prepare_for_prefect()

    from pm_ingest.cli.summary_text import finish
    from pm_ingest.flows import ingest_flow
    from pm_ingest.flows.logs import leave_outcome_to_the_command
    from pm_ingest.flows.server import prefect_server

    def run_flow() -> "Summary":
        leave_outcome_to_the_command()
        with prefect_server():
            summary: Summary = ingest_flow(**parameters)
        return summary

    finish(run_flow, as_json=settings.as_json)


@_with_options("every", "cron", "settle")
@click.command()
@click.argument("names", metavar="RECIPE...", nargs=-1, required=True)
@click.option("--host", default="127.0.0.1", show_default=True, help="Where its server listens")
@click.option("--port", type=click.IntRange(0, 65535), help="Default: 4200, or else any free one")
def serve(names: tuple[str, ...], host: str, port: int | None, **values: Any) -> None:
    """Run recipes now, and then on their `every` or `cron`, until Ctrl-C.

    Runs are recorded on the server at PREFECT_API_URL. Without one, this starts a server and
    prints the address of its UI.
    """
    recipes = [(name, *_flow_parameters(name, values)) for name in names]
    writers: dict[Path, str] = {}
    for name, settings, _ in recipes:
        if (out := settings.out.resolve()) in writers:
            raise UsageError(f"{writers[out]} and {name} both write {out}; give each its own out")
        writers[out] = name
    _prepare_for_prefect()

    from pm_ingest.cli.summary_text import echo_lines
    from pm_ingest.flows.schedule import Served, schedule_of, serve_recipes
    from pm_ingest.flows.server import prefect_server

    served = [
        Served(name, settings, schedule_of(name, settings), parameters | {"scheduled": True})
        for name, settings, parameters in recipes
    ]
    lines = [f"{one.recipe.source} -> {one.recipe.out}, {one.timing}" for one in served]
    try:
        with prefect_server(with_ui=True, host=host, port=port) as ui:
            if host not in ("127.0.0.1", "localhost"):
                lines.append(_OPEN_SERVER)
            lines += [f"Prefect UI: {ui}", "Serving. Press Ctrl-C to stop."]
            serve_recipes(served, on_start=lambda: echo_lines(lines))
    except KeyboardInterrupt:
        pass
    click.echo("Stopped.")


@click.command()
@click.argument("name", required=False)
def recipe(name: str | None) -> None:
    """Print a recipe to start from, or list them.

    NAME is a recipe's, or its instrument's: pm-ingest recipe grading > trial.toml
    """
    texts = {key: path.read_text(encoding="utf-8") for key, path in shipped_recipes().items()}
    if name is None:
        for key, text in texts.items():
            click.echo(f"{key:<14}{text.splitlines()[0].removeprefix('# ')}")
        return
    for key, text in texts.items():
        if name == key or f'instrument = "{name}"' in text:
            click.echo(text, nl=False)
            return
    if name not in instruments():
        known = [*texts, *instruments()]
        raise UsageError(
            f"no recipe {name!r}{did_you_mean(name, known)}; choose from {', '.join(known)}"
        )
    click.echo(f"# {instruments()[name].summary}")
    click.echo(f"# Each option of `pm-ingest {name}` is a key here: --group-by is group_by.")
    click.echo(f'instrument = "{name}"')
