"""`demo`: simulated files of each instrument, ingested."""

import tempfile
from pathlib import Path
from typing import Any

import click

from pm_ingest.cli.summary_text import echo_lines, summary_lines
from pm_ingest.config.addresses import local_path
from pm_ingest.instruments.registry import INSTRUMENTS


@click.command()
@click.argument("instruments", nargs=-1, type=click.Choice(INSTRUMENTS), metavar="[INSTRUMENT]...")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="pm-ingest-demo",
    show_default=True,
    help="Folder for the simulated files and their datasets",
)
def demo(instruments: tuple[str, ...], out: Path) -> None:
    """Simulate a mildew trial as each instrument would save it, and ingest it.

    INSTRUMENT is fluorcam, polar, labelme or photos; by default, all four.
    """
    from pm_ingest.report import write_report
    from pm_ingest.stages.pipeline import ingest
    from pm_ingest.store.versions import open_version

    out, results = local_path(out), []
    for instrument in instruments or INSTRUMENTS:
        source = out / "simulated" / instrument
        options: dict[str, Any] = {"out": out / "datasets" / instrument}
        if instrument == "fluorcam":
            options["sheet"] = source / "severity.xlsx"
        if not source.exists():  # an earlier demo's files may have been edited, and are kept
            _simulate(instrument, source)
        typed = " ".join(f"--{name} {value}" for name, value in options.items())
        click.secho(f"pm-ingest {instrument} {source} {typed}", bold=True)
        echo_lines([*summary_lines(ingest(instrument, source, **options)), ""])
        report = write_report(open_version(options["out"]))
        results.append(f"  {report}")
    echo_lines(
        [f"The datasets are in {out / 'datasets'}. Open their reports in a browser:", *results]
    )


def _simulate(instrument: str, target: Path) -> None:
    """Smaller pictures than the instruments', so that the demo takes seconds."""
    from pm_ingest.instruments.fluorcam import simulator as fluorcam
    from pm_ingest.instruments.polar import simulator as polar
    from pm_ingest.simulate import photo_sets

    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        folder = Path(scratch, instrument)
        if instrument == "fluorcam":
            leaves = fluorcam.write_fluorcam_trial(folder, shape=(512, 680))
            fluorcam.write_sheet(folder / "severity.xlsx", leaves)
        elif instrument == "polar":
            polar.write_polar_frames(folder, 10, (512, 612))
        elif instrument == "labelme":
            photo_sets.write_annotated_photos(folder, 16, (768, 1024))
        else:
            photo_sets.write_graded_photos(folder, 30, (600, 800))
        folder.rename(target)
