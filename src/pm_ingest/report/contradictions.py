"""Labels that a capture's own estimate, mask or measurements speak against."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from pm_ingest.formats.labelme_masks import severity_of
from pm_ingest.imaging.arrays import Array
from pm_ingest.report.contents import Contents
from pm_ingest.samples.scales import LABELS, label_of
from pm_ingest.store.records import CaptureRow
from pm_ingest.store.shards import read_shard

# Raters differ by as much, so a label is doubted only beyond a factor and some percentage points.
_FACTOR = 2
_POINTS_FROM_AN_ESTIMATE, _POINTS_FROM_A_DRAWING = 10, 3
_FROM_THE_PICTURE = ("estimate", "annotation")
_HEALTHY = re.compile(r"0|(\d+[\W_]*)?(healthy?|健康)")  # on any scale
_MOST_COUNTED_PIXELS = 500_000
# For measurements, in standard deviations within a label.
_LABELS_APART, _FAR_OUT = 3, 4
_FEWEST_OF_A_LABEL = 5
_MAD_TO_DEVIATION = 1.4826


class Contradiction(NamedTuple):
    capture_id: str
    reason: str
    weight: float
    """Percentage points from the label. Of a measurement, the weaker witness, deviations."""


def contradictions_of(contents: Contents, estimates: Mapping[str, float]) -> list[Contradiction]:
    """The worst first, and one for each capture."""
    judged = [
        capture
        for capture in contents.captures
        if capture.label is not None and capture.label_origin not in _FROM_THE_PICTURE
    ]
    if contents.manifest.recipe.get("label_at"):
        return []  # these labels tell of another day than the picture's
    found: dict[str, Contradiction] = {}
    for each in (
        *_against_shares(contents, judged, estimates, "the estimate is", _POINTS_FROM_AN_ESTIMATE),
        *_against_masks(contents, judged),
        *_against_measurements(contents, judged),
    ):
        found.setdefault(each.capture_id, each)
    return sorted(found.values(), key=lambda each: -each.weight)


@cache
def _percentages_by_label(scale: str) -> dict[str, tuple[float, float]]:
    spans = defaultdict(list)
    for tenths in range(1001):
        spans[label_of(tenths / 10, scale)].append(tenths / 10)
    return {label: (min(span), max(span)) for label, span in spans.items()}


def _percentages_of(capture: CaptureRow, contents: Contents) -> tuple[float, float] | None:
    """What its label means. A user's own rating means no percentage, whatever its digits."""
    label, recipe = str(capture.label).casefold(), contents.manifest.recipe
    names = {name.casefold() for name in contents.manifest.labels}
    for scale, labels in LABELS.items():
        is_in_use = names <= set(labels) or label.isalpha() or capture.label_origin == "severity"
        if label in labels and is_in_use and recipe.get("severity_unit") != "rating":
            return _percentages_by_label(scale)[label]
    return _percentages_by_label("three-level")["healthy"] if _HEALTHY.fullmatch(label) else None


def _against_shares(
    contents: Contents,
    judged: Sequence[CaptureRow],
    shares: Mapping[str, float],
    witness: str,
    points: float,
) -> Iterator[Contradiction]:
    for capture in judged:
        share = shares.get(capture.capture_id)
        if share is None or not (span := _percentages_of(capture, contents)):
            continue
        lesser, greater = sorted((share, min(max(share, span[0]), span[1])))
        if greater - lesser > points and greater > _FACTOR * lesser:
            reason = f"label {capture.label}, but {witness} {share:.0f}%"
            yield Contradiction(capture.capture_id, reason, greater - lesser)


def _against_masks(contents: Contents, judged: Sequence[CaptureRow]) -> Iterator[Contradiction]:
    for origin, witness, points in (
        ("annotated", "the drawn mask covers", _POINTS_FROM_A_DRAWING),
        ("predicted", "the predicted mask covers", _POINTS_FROM_AN_ESTIMATE),
    ):
        names = [capture.capture_id for capture in judged if capture.mask_origin == origin]
        shares = _diseased_shares(contents, names)
        yield from _against_shares(contents, judged, shares, witness, points)


def _diseased_shares(contents: Contents, names: Sequence[str]) -> dict[str, float]:
    """In percent. Where the sheet gave a severity, the mask's own is in no table."""
    classes, shares = contents.manifest.mask_classes, {}
    for name, tiles in contents.originals_of(names if len(classes) > 2 else []).items():
        masks = read_shard(contents.shard(tiles[0].shard)).mask
        step = math.ceil(math.sqrt(masks.size / _MOST_COUNTED_PIXELS))
        counts = np.bincount(masks[:, ::step, ::step].ravel(), minlength=len(classes))
        if (share := severity_of(counts[: len(classes)].tolist(), classes[1:])) is not None:
            shares[name] = share
    return shares


class _Typical(NamedTuple):
    """Of one measurement, by label."""

    medians: dict[str, float]
    deviations: dict[str, float]

    @property
    def separation(self) -> float:
        spread = float(np.median(list(self.deviations.values()))) if self.medians else 0
        return float(np.ptp(list(self.medians.values()))) / spread if spread else 0


def _typical(values: Mapping[str, float], labels: Mapping[str, str]) -> _Typical:
    by_label = defaultdict(list)
    for name, value in values.items():
        by_label[labels[name]].append(value)
    enough: dict[str, Array] = {
        label: np.array(own) for label, own in by_label.items() if len(own) >= _FEWEST_OF_A_LABEL
    }
    medians = {label: float(np.median(own)) for label, own in enough.items()}
    return _Typical(
        medians,
        {
            label: _MAD_TO_DEVIATION * float(np.median(np.abs(own - medians[label])))
            for label, own in enough.items()
        },
    )


def _against_measurements(
    contents: Contents, judged: Sequence[CaptureRow]
) -> Iterator[Contradiction]:
    """By the one measurement that best tells the labels apart, if any does."""
    labels = {capture.capture_id: str(capture.label) for capture in judged}
    measured: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
    for batch in contents.measurements.to_batches() if labels else ():
        for name, parameter, value, origin in zip(*batch.to_pydict().values(), strict=True):
            if name in labels:
                measured[parameter, origin][name] = value
    most = max(map(len, measured.values()), default=0)
    typicals = {key: _typical(at, labels) for key, at in measured.items() if 2 * len(at) >= most}
    best = max(typicals, key=lambda key: typicals[key].separation, default=None)
    if best is None or typicals[best].separation < _LABELS_APART:
        return
    medians, deviations = typicals[best]
    # The deviation of a few values is often too small by chance.
    least_deviation = float(np.median(list(deviations.values())))
    for name, value in measured[best].items():
        if (own := labels[name]) not in medians:
            continue
        deviation = max(deviations[own], least_deviation)
        distance = abs(value - medians[own]) / deviation
        passed = [  # the labels whose median it has all but reached, seen from its own
            label
            for label, median in medians.items()
            if abs(value - median) < abs(value - medians[own]) / 2
            and abs(median - medians[own]) > _LABELS_APART * deviation
        ]
        if distance > _FAR_OUT and passed:
            like = min(passed, key=lambda label: abs(value - medians[label]))
            reason = (
                f"label {own}, but {best[0]} is {value:.3g}, as for label {like} "
                f"(median {medians[like]:.3g}, against {medians[own]:.3g})"
            )
            yield Contradiction(name, reason, distance)
