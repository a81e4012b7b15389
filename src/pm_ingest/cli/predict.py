"""`predict`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pm_ingest.cli.inspect import json_option
from pm_ingest.cli.summary_text import echo_lines
from pm_ingest.errors import UsageError
from pm_ingest.stages.summary_text import finding_lines, listed

if TYPE_CHECKING:
    from pm_ingest.stages.summary import Summary


@click.command()
@click.argument("model", type=click.Path(path_type=Path))
@click.argument("source", type=click.Path(path_type=Path))
@click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="For the table and the overlays. Run again into the same folder to reuse its work",
)
@click.option(
    "--leaves",
    metavar="auto|N|ROWSxCOLS",
    help="Cut frames into leaves. Default: as the model's data was cut. `none` cuts nothing",
)
@click.option("--layout", metavar="FILE", help="The same, by a layout drawn in Labelme")
@click.option("--exclude", multiple=True, metavar="GLOB", help="Leave these files alone")
@click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="KEY=VALUE",
    help="Change another key of the model's recipe, such as calibration=new.npz",
)
@click.option(
    "--like",
    metavar="DATASET",
    help="Read SOURCE as this dataset was read, for a model that was saved without its recipe",
)
@json_option
def predict(
    model: Path, source: Path, out: Path, settings: tuple[str, ...], as_json: bool, **options: Any
) -> None:
    """Score a new folder with a model that `teach` or `baseline` saved.

    SOURCE is read as the model's training data was. DIR gets predictions.csv and .xlsx, with a
    row for each leaf, and a picture of each in overlays/.
    """
    from pm_ingest.modelling import predict as predicting
    from pm_ingest.stages.summary import Refused

    given = _keys(settings) | {name: value for name, value in options.items() if value}
    try:
        done = predicting.predict(model, source, out, progress=True, **given)
    except Refused as refusal:
        echo_lines(_file_lines(refusal.summary), err=True)
        raise
    files = done.reading
    if as_json:
        result = {"out": str(out), "predictions": done.rows, "reused": done.reused}
        click.echo(
            json.dumps(result | {"rejected": files.rejected, "ignored": files.ignored}, indent=2)
        )
    else:
        scored = sum(bool(row["overlay"]) for row in done.rows)
        outcome = (
            f"Scored {scored} of {len(done.rows)} captures ({done.reused} reused). The table is "
            f"{out / 'predictions.xlsx'}, and the pictures are in {out / 'overlays'}"
        )
        echo_lines([*_file_lines(files), *finding_lines(files.flags, []), outcome])
    sys.exit(files.exit_status)


def _keys(settings: tuple[str, ...]) -> dict[str, Any]:
    pairs = [setting.partition("=") for setting in settings]
    keys = {key.strip("- ").replace("-", "_"): value for key, _, value in pairs}
    if not all(equals for _, equals, _ in pairs) or keys.keys() & {
        "model",
        "source",
        "out",
        "progress",
    }:
        raise UsageError("--set takes a key of the recipe and its value, as in leaf_mask=none")
    return keys


def _file_lines(summary: "Summary") -> list[str]:
    faults = sorted({f"{row['path']}: {row['reason']}" for row in summary.faults})
    lines = listed("Rejected", faults, most=50)
    for reason, paths in summary.ignored.items():
        lines += listed(f"Ignored, {reason}", paths, most=3)
    return lines
