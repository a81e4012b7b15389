"""`baseline`. PyTorch is imported only once there is something to train."""

import json
from pathlib import Path
from typing import Any

import click

from pm_ingest.baselines.settings import MODELS
from pm_ingest.cli.inspect import json_option
from pm_ingest.cli.summary_text import echo_lines
from pm_ingest.config.augmentation import PRESETS

_HEADINGS = {
    "accuracy": "accuracy",
    "kappa": "kappa",
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "miou": "mIoU",
    "mpa": "mPA",
    "iou": "IoU",
}


@click.command()
@click.argument("dataset", metavar="DATASET[@VERSION]")
@click.option("--model", required=True, type=click.Choice(MODELS), help="The model to train")
@click.option("--cv", is_flag=True, help="Cross-validate on the stored folds; test is not read")
@click.option(
    "--folds-by",
    metavar="COLUMN",
    help="Cross-validate with one fold for each value of this column, such as a year",
)
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="A new folder for the results. Default: one under DATASET/baselines",
)
@click.option("--seed", default=0, metavar="N", help="Seed of all that is random. Default: 0")
@click.option("--epochs", type=int, metavar="N", help="Networks: passes over the train tiles")
@click.option("--batch-size", type=int, metavar="N", help="Networks: tiles to a step")
@click.option("--learning-rate", type=float, metavar="F", help="Networks: Adam's highest rate")
@click.option(
    "--augment",
    type=click.Choice(["auto", "none", *PRESETS]),
    help="Networks. Default: auto, the dataset's stored copies or else flips and turns",
)
@click.option(
    "--device",
    type=click.Choice(["auto", "cpu", "cuda", "mps"]),
    help="Networks. Default: auto, a GPU if there is one",
)
@click.option(
    "--pretrained/--no-pretrained",
    default=True,
    help="se-resnet34: start from ImageNet weights (the default; 87 MB, downloaded once)",
)
@click.option(
    "--weights",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="se-resnet34: ResNet34's ImageNet weights as safetensors, in place of the download",
)
@click.option("--iterations", type=int, metavar="N", help="mvo-rf: rounds of tuning")
@click.option("--universes", type=int, metavar="N", help="mvo-rf: forests tried in a round")
@click.option("--pixels", type=int, metavar="N", help="mvo-rf: train pixels to draw")
@json_option
def baseline(dataset: str, model: str, as_json: bool, **options: Any) -> None:
    """Train one of the papers' models on a dataset, and score it on held-out leaves.

    lcrnet and se-resnet34 learn labels. rse-swin-unet and mvo-rf learn drawn masks. Settings
    default to those of the model's paper, which may take hours on a CPU: try --epochs 5 first.
    """
    from pm_ingest.baselines.model_folder import require_extra

    require_extra("baselines", "baseline")
    from pm_ingest.baselines.run import run_baseline

    result = run_baseline(dataset, model, progress=True, **options)
    if as_json:
        click.echo(json.dumps(result, indent=2))
    else:
        echo_lines(_result_lines(result))


def _result_lines(result: dict[str, Any]) -> list[str]:
    unit = "tiles" if result["target"] == "labels" else "pixels"
    rows = {f"all {unit}": result}
    if unit == "pixels":
        rows[f"per tile ({result['per_tile']['count']})"] = result["per_tile"]
    rows[f"per leaf ({result['per_leaf']['count']})"] = result["per_leaf"]
    if "folds" in result:
        rows |= {f"fold {fold['fold_name']}": fold for fold in result["folds"]}
        rows |= {"mean of folds": result["fold_mean"], "their deviation": result["fold_std"]}
    epoch = f" at epoch {result['epoch']}" if "epoch" in result else ""
    return [
        f"{result['model']}{epoch}, scored on {result['scored_on']} of {result['dataset']}, "
        f"version {result['version']}",
        *_table(rows),
        *_table(result["per_class"]),
        "",
        f"Always answering the commonest class has accuracy {result['majority_accuracy']:.3f}.",
        *result["notes"],
        f"Weights, metrics and pictures are in {result['out']}",
    ]


def _table(rows: dict[str, dict[str, Any]]) -> list[str]:
    keys = [key for key in _HEADINGS if all(key in row for row in rows.values())]
    keys = [key for key in keys if not isinstance(next(iter(rows.values()))[key], dict)]
    width = max(16, *map(len, rows))
    lines = ["", " " * width + "".join(f"{_HEADINGS[key]:>10}" for key in keys)]
    for name, row in rows.items():
        cells = ("-" if row[key] is None else f"{row[key]:.3f}" for key in keys)
        lines.append(name.ljust(width) + "".join(cell.rjust(10) for cell in cells))
    return lines
