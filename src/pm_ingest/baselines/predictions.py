"""The table, with a row for each capture, that `predict`, `teach` and `baseline` write."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pm_ingest.baselines.scoring import Outcome, grouped
from pm_ingest.baselines.settings import Target
from pm_ingest.formats.spreadsheets import write_csv, write_xlsx
from pm_ingest.imaging.arrays import LEAF, Array
from pm_ingest.samples.scales import label_of

TABLE = "predictions"
_DECIMALS = 4


class Prediction(NamedTuple):
    severity_pct: float | None = None
    label: str | None = None
    uncertainty: float | None = None
    """The chance that the model gives to being wrong: of its label, or of a pixel on the leaf."""


def predicted_label(probabilities: Sequence[Array | None], labels: Sequence[str]) -> Prediction:
    """One verdict for a capture, from the mean of its tiles' probabilities."""
    mean = np.array(probabilities).mean(axis=0)
    return Prediction(None, labels[mean.argmax()], float(1 - mean.max()))


def predicted_severity(class_pixels: Array, doubt: float, scale: str) -> Prediction:
    """`doubt` is summed over the pixels that are predicted to be leaf or lesion."""
    severity, leaf_pixels = severity_of(class_pixels), int(class_pixels[LEAF:].sum())
    label = None if severity is None else label_of(severity, scale)
    return Prediction(severity, label, doubt / leaf_pixels if leaf_pixels else 1.0)


def severity_of(class_pixels: Array) -> float | None:
    """Every class after the leaf's is lesion. None without such a class, or without a leaf."""
    leaf_pixels, lesions = class_pixels[LEAF:].sum(), class_pixels[LEAF + 1 :]
    return float(100 * lesions.sum() / leaf_pixels) if leaf_pixels and len(lesions) else None


def held_out_rows(
    outcomes: Sequence[Outcome], classes: Sequence[str], target: Target, scale: str
) -> list[dict[str, Any]]:
    """Each scored capture's prediction, beside the truth."""
    rows = []
    for tiles in grouped(outcomes, "capture_id"):
        if target == "labels":
            answer = predicted_label([tile.probabilities for tile in tiles], classes)
            truth = Prediction(label=classes[tiles[0].label])
        else:
            confusion = np.sum([tile.confusion for tile in tiles], axis=0)
            doubt = sum(tile.doubt for tile in tiles)
            answer = predicted_severity(confusion.sum(axis=0), doubt, scale)
            has_outline = confusion[: LEAF + 1].any()  # around lesions alone, all is ignore
            truth = (
                predicted_severity(confusion.sum(axis=1), 0, scale) if has_outline else Prediction()
            )
        rows.append(
            {
                "capture_id": tiles[0].capture_id,
                **answer._asdict(),
                "sample_id": tiles[0].sample_id,
                "true_severity_pct": truth.severity_pct,
                "true_label": truth.label,
            }
        )
    return rows


def write_predictions(folder: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    header = list(rows[0]) if rows else ["capture_id", *Prediction._fields]
    cells = [[_rounded(row[column]) for column in header] for row in rows]
    write_csv(folder / f"{TABLE}.csv", header, cells)
    write_xlsx(folder / f"{TABLE}.xlsx", TABLE, header, cells)


def _rounded(value: Any) -> Any:
    return round(value, _DECIMALS) if isinstance(value, float) else value
