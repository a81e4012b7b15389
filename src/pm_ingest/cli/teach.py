"""`teach`. PyTorch is imported only once there is something to learn."""

import json
from pathlib import Path
from typing import Any

import click

from pm_ingest.cli.inspect import json_option
from pm_ingest.cli.summary_text import echo_lines

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_SCORES = {
    "severity_concordance": ("Severity: concordance with the drawn masks", "{:.3f}"),
    "severity_error": ("Severity: mean error, in points", "{:.2f}"),
    "lesion_iou": ("Lesions: overlap (IoU)", "{:.3f}"),
    "worst_leaf_iou": ("Worst leaf outline: overlap (IoU)", "{:.3f}"),
}


@click.command()
@click.argument("dataset", metavar="DATASET[@VERSION]")
@click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path),
    metavar="MODEL",
    help="A new folder for the model",
)
@click.option(
    "--weights",
    type=_FOLDER,
    metavar="DIR",
    help="A copy of the Hugging Face model facebook/dinov2-small, in place of the download",
)
@click.option(
    "--source",
    type=click.Path(exists=True, path_type=Path),
    metavar="DIR",
    help="Where the dataset's source folder is now, if it has moved",
)
@click.option(
    "--folds",
    type=click.IntRange(0, 100),
    metavar="N",
    help="Folds of the cross-validation. 0 gives no score, and is quicker. Default: 5",
)
@click.option(
    "--most-frames",
    type=click.IntRange(1),
    metavar="N",
    help="Of more annotated frames, use an even spread. Default: 60",
)
@click.option("--steps", type=click.IntRange(1), metavar="N", help="Of learning. Default: 800")
@click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    metavar="N",
    help="Seed of all that is random. Default: 0",
)
@click.option(
    "--device",
    type=click.Choice(["auto", "cpu", "cuda", "mps"]),
    help="Default: auto, a GPU if there is one",
)
@json_option
def teach(dataset: str, out: Path, as_json: bool, **options: Any) -> None:
    """Learn leaf and lesion masks from a dataset's annotated captures, other than those in test.

    About ten drawn leaves are enough to start with. Use the model with `predict`, or with
    --segmenter when ingesting.
    """
    from pm_ingest.baselines.model_folder import require_extra
    from pm_ingest.store.versions import open_version

    require_extra("teach", "teach")
    open_version(dataset)  # a mistyped name is refused before the seconds that PyTorch takes
    from pm_ingest.modelling import teach as teaching

    given = {name: value for name, value in options.items() if value is not None}
    result = teaching.teach(dataset, out, progress=True, **given)
    if as_json:
        click.echo(json.dumps(result, indent=2))
    else:
        echo_lines(_result_lines(result))


def _result_lines(result: dict[str, Any]) -> list[str]:
    lines = [
        f"Taught {', '.join(result['classes'][1:])} from {result['trained_on']['leaves']} leaves "
        f"of {result['dataset']}, version {result['version']}."
    ]
    if "scored_on" in result:
        lines.append("Each leaf was scored by a model that was taught without it:")
        lines += [
            f"  {title:<44}{form.format(result[key])}"
            for key, (title, form) in _SCORES.items()
            if result[key] is not None
        ]
        lines[-1] += f"  ({result['worst_leaf']})"
    return [*lines, *result["notes"], f"The model and each leaf's score are in {result['out']}"]
