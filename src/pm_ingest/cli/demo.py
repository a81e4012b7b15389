"""`demo`: simulated files of each instrument, ingested."""

import tempfile
from pathlib import Path
from typing import Any

import click

from pm_ingest.cli.summary_text import echo_lines
from pm_ingest.config.addresses import local_path
from pm_ingest.instruments.registry import instruments, simulate, simulated_options
from pm_ingest.stages.summary_text import summary_lines

_SIMULATED = [name for name, instrument in instruments().items() if instrument.simulator]
_TRAYS, _TRAY_INSTRUMENT = "trays", "photos"


@click.command()
@click.argument(
    "names", nargs=-1, type=click.Choice([*_SIMULATED, _TRAYS]), metavar="[INSTRUMENT]..."
)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="pm-ingest-demo",
    show_default=True,
    help="Folder for the simulated files and their datasets",
)
def demo(names: tuple[str, ...], out: Path) -> None:
    """Simulate a mildew trial as each instrument would save it, and ingest it.

    INSTRUMENT is the name of an instrument's command, or `trays` for photos of trays of leaves
    over four days. By default, all are simulated.
    """
    from pm_ingest.report import write_report
    from pm_ingest.stages.pipeline import ingest
    from pm_ingest.store.versions import open_version

    out, results = local_path(out), []
    for name in names or (*_SIMULATED, _TRAYS):
        source, instrument = out / "simulated" / name, _TRAY_INSTRUMENT if name == _TRAYS else name
        if not source.exists():  # an earlier demo's files may have been edited, and are kept
            _simulate(name, source)
        options = {"out": out / "datasets" / name} | _options(name, source)
        typed = " ".join(f"--{key} {value}" for key, value in options.items())
        click.secho(f"pm-ingest {instrument} {source} {typed}", bold=True)
        echo_lines([*summary_lines(ingest(instrument, source, **options)), ""])
        report = write_report(open_version(options["out"]))
        results.append(f"  {report}")
    echo_lines(
        [f"The datasets are in {out / 'datasets'}. Open their reports in a browser:", *results]
    )


def _options(name: str, source: Path) -> dict[str, Any]:
    from pm_ingest.simulate.tray_trial import LEAVES, SCORES

    is_trays = name == _TRAYS
    return {"leaves": LEAVES, "sheet": source / SCORES} if is_trays else simulated_options(source)


def _simulate(name: str, target: Path) -> None:
    """The folder appears whole or not at all."""
    from pm_ingest.simulate.tray_trial import write_tray_trial

    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        if name == _TRAYS:
            write_tray_trial(Path(scratch, name))
        else:
            simulate(name, Path(scratch, name))
        Path(scratch, name).rename(target)
