"""One run of `pm-ingest teach`: choose the leaves, cross-validate, learn from all, and save."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pm_ingest import __version__
from pm_ingest.baselines.hardware import device_named
from pm_ingest.baselines.metrics import concordance
from pm_ingest.baselines.model_folder import METRICS, new_folder, write_json
from pm_ingest.baselines.predictions import held_out_rows, write_predictions
from pm_ingest.baselines.progress import Progress
from pm_ingest.baselines.reading import reading_of, with_files_copied
from pm_ingest.baselines.scoring import Outcome, summarise
from pm_ingest.baselines.segmenter import TAUGHT
from pm_ingest.baselines.taught.backbone import HUB_MODEL, load_backbone
from pm_ingest.baselines.taught.learning import STEPS
from pm_ingest.baselines.taught.scene import Levels
from pm_ingest.baselines.taught.teaching import Teacher
from pm_ingest.errors import IngestError, some_of
from pm_ingest.imaging.arrays import LEAF, Array
from pm_ingest.modelling.frames import annotated_frames, by_frame
from pm_ingest.store.levels import channel_ranges
from pm_ingest.store.records import CaptureRow, SplitRow, TileRow
from pm_ingest.store.selection import evenly
from pm_ingest.store.versions import Version, open_version

MOST_FRAMES = 60  # what three minutes on two cores allow
_FEW_LEAVES = 20


def teach(
    dataset: str | Path,
    out: str | Path,
    *,
    weights: str | Path | None = None,
    source: str | Path | None = None,
    folds: int = 5,
    most_frames: int = MOST_FRAMES,
    steps: int = STEPS,
    seed: int = 0,
    device: str = "auto",
    progress: bool = False,
) -> dict[str, Any]:
    """Learn masks from `DATASET[@VERSION]`, save the model, and return what metrics.json holds."""
    version, shown = open_version(dataset), Progress(progress)
    manifest, classes = version.manifest, version.manifest.mask_classes
    notes: list[str] = []
    wanted = by_frame(version, _leaves(version, notes))
    if len(wanted) > most_frames:
        notes.append(
            f"Only {most_frames} of the {len(wanted)} annotated frames were used, evenly spread. "
            "--most-frames allows more."
        )
    frames = annotated_frames(version, evenly(wanted, most_frames), source, notes)
    leaves = [leaf for frame in frames for leaf in frame.leaves]
    description = {
        "model": TAUGHT,
        "dataset": str(version.root),
        "version": version.number,
        "fingerprint": manifest.fingerprint,
        "channels": manifest.channels,
        "target": "masks",
        "classes": classes,
        "settings": {
            "seed": seed,
            "steps": steps,
            "weights": Path(weights).name if weights else HUB_MODEL,
        },
        "trained_on": {"leaves": len({leaf.sample_id for leaf in leaves}), "frames": len(frames)},
        "tool_version": __version__,
    }
    with new_folder(version.root, TAUGHT, Path(out)) as folder:
        shown.say(f"teaching from {len(leaves)} annotated captures")
        backbone = load_backbone(Path(weights) if weights else None, device_named(device))
        levels = _levels(version, leaves)
        teacher = Teacher(
            frames, len(classes), levels, backbone, steps=steps, seed=seed, progress=shown
        )
        _check_classes(version, teacher.classes_seen, notes)
        model, held_out = teacher.teach(_folds(leaves, folds))
        outcomes, rows = [each for fold in held_out for each in fold], _rows(held_out, version)
        reading = reading_of(version)
        reading["files"].pop("segmenter", None)  # this model takes its place
        own = {
            "reading": with_files_copied(reading, folder),
            "taught_on": _history_of(version, leaves),
        }
        model.save(folder, description | own)
        result = description | (_scores(outcomes, rows, classes) if outcomes else {})
        result |= {"notes": notes + _cautions(outcomes, folds), "out": str(folder)}
        write_json(folder / METRICS, result)
        write_predictions(folder, rows)
    return result


def _leaves(version: Version, notes: list[str]) -> list[CaptureRow]:
    """Leaves that still wait for a split are left out too, since theirs may turn out to be test."""
    captures = version.rows(CaptureRow)
    annotated = [row for row in captures if row.mask_origin == "annotated" and row.tile_count]
    usable = [row for row in annotated if row.split in ("train", "val")]
    others = [row.capture_id for row in annotated if row.split not in ("train", "val")]
    if not usable:
        but = f" outside test ({some_of(others)} may not teach)" if others else ""
        raise IngestError(
            f"{version.root}: no capture is annotated{but}. Draw about ten leaves, starting from "
            "`pm-ingest export --format labelme`, and ingest again"
        )
    if others:
        notes.append(f"Left out, as they are in test or have no split yet: {some_of(others)}.")
    return usable


def _levels(version: Version, leaves: Sequence[CaptureRow]) -> Levels:
    channels = version.manifest.channel_details
    if version.manifest.is_rgb:
        return Levels([0] * len(channels), [255] * len(channels))
    names = {leaf.capture_id for leaf in leaves}
    tiles = [tile for tile in version.rows(TileRow) if tile.capture_id in names]
    ranges = channel_ranges(version.root, channels, tiles, tail=0.5).values()
    # From 0, so that a dark backdrop is within the range, and a gain means what it says.
    return Levels([min(low, 0) for low, _ in ranges], [high for _, high in ranges])


def _check_classes(version: Version, seen: set[int], notes: list[str]) -> None:
    if len(seen) < 2:
        raise IngestError(
            f"{version.root}: the annotations hold one class only. Outline the leaf as well as "
            "its lesions"
        )
    names = version.manifest.mask_classes
    if unseen := [name for number, name in enumerate(names) if number not in seen]:
        notes.append(f"Never drawn, so the model will not find them: {some_of(unseen)}.")


def _folds(leaves: Sequence[CaptureRow], most: int) -> list[set[str]]:
    """The dataset's own folds will not do: its few annotated leaves may all lie in one."""
    groups = sorted({leaf.group_id for leaf in leaves})
    count = min(most, len(groups))
    return [set(groups[fold::count]) for fold in range(count)] if count > 1 else []


def _rows(held_out: Sequence[Sequence[Outcome]], version: Version) -> list[dict[str, Any]]:
    classes, scale = version.manifest.mask_classes, version.manifest.recipe["scale"]
    rows = [
        row | {"fold": fold}
        for fold, outcomes in enumerate(held_out)
        for row in held_out_rows(outcomes, classes, "masks", scale)
    ]
    return sorted(rows, key=lambda row: row["capture_id"])


def _scores(
    outcomes: Sequence[Outcome], rows: Sequence[dict[str, Any]], classes: Sequence[str]
) -> dict[str, Any]:
    """The baselines' scores, and those that matter for severity."""
    pairs = [
        (row["true_severity_pct"], row["severity_pct"] or 0)
        for row in rows
        if row["true_severity_pct"] is not None
    ]
    true, predicted = np.array(pairs).reshape(-1, 2).T
    outlines = {each.capture_id: _iou_from(each.confusion, LEAF) for each in outcomes}
    worst = min(outlines, key=lambda name: outlines[name] or 0)
    return summarise(outcomes, classes, "masks") | {
        "scored_on": "folds",
        "severity_concordance": concordance(true, predicted),
        "severity_error": float(np.abs(true - predicted).mean()) if pairs else None,
        "lesion_iou": _iou_from(np.sum([each.confusion for each in outcomes], axis=0), LEAF + 1),
        "worst_leaf": worst,
        "worst_leaf_iou": outlines[worst],
    }


def _iou_from(confusion: Array, first: int) -> float | None:
    """Of the classes from `first` on, taken as one."""
    union = confusion.sum() - confusion[:first, :first].sum()
    return float(confusion[first:, first:].sum() / union) if union else None


def _history_of(version: Version, leaves: Sequence[CaptureRow]) -> list[dict[str, Any]]:
    """Every capture of these leaves, since another day's picture of one would leak as well."""
    samples = {leaf.sample_id for leaf in leaves}
    return [row._asdict() for row in version.rows(SplitRow) if row.sample_id in samples]


def _cautions(outcomes: Sequence[Outcome], folds: int) -> list[str]:
    leaves = len({outcome.sample_id for outcome in outcomes})
    if not leaves and folds > 1:
        return ["There is no score: that needs annotated leaves in at least two groups."]
    if 0 < leaves < _FEW_LEAVES:
        return [f"Scored leaves: only {leaves}. Others may give quite different scores."]
    return []
