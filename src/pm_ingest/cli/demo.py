"""`demo`: simulated files of each instrument, ingested."""

import tempfile
from pathlib import Path

import click

from pm_ingest.cli.summary_text import echo_lines
from pm_ingest.config.addresses import local_path
from pm_ingest.instruments.registry import instruments, simulate, simulated_options
from pm_ingest.stages.summary_text import summary_lines

_SIMULATED = [name for name, instrument in instruments().items() if instrument.simulator]


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(_SIMULATED), metavar="[INSTRUMENT]...")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="pm-ingest-demo",
    show_default=True,
    help="Folder for the simulated files and their datasets",
)
def demo(names: tuple[str, ...], out: Path) -> None:
    """Simulate a mildew trial as each instrument would save it, and ingest it.

    INSTRUMENT is the name of an instrument's command. By default, all are simulated.
    """
    from pm_ingest.report import write_report
    from pm_ingest.stages.pipeline import ingest
    from pm_ingest.store.versions import open_version

    out, results = local_path(out), []
    for instrument in names or _SIMULATED:
        source = out / "simulated" / instrument
        if not source.exists():  # an earlier demo's files may have been edited, and are kept
            _simulate(instrument, source)
        options = {"out": out / "datasets" / instrument} | simulated_options(source)
        typed = " ".join(f"--{name} {value}" for name, value in options.items())
        click.secho(f"pm-ingest {instrument} {source} {typed}", bold=True)
        echo_lines([*summary_lines(ingest(instrument, source, **options)), ""])
        report = write_report(open_version(options["out"]))
        results.append(f"  {report}")
    echo_lines(
        [f"The datasets are in {out / 'datasets'}. Open their reports in a browser:", *results]
    )


def _simulate(instrument: str, target: Path) -> None:
    """The folder appears whole or not at all."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        simulate(instrument, Path(scratch, instrument))
        Path(scratch, instrument).rename(target)
