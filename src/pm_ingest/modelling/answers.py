"""A model's answer for one capture that the pipeline has read, and the tiles to draw it on."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from pm_ingest.baselines.predictions import Prediction, predicted_label, predicted_severity
from pm_ingest.baselines.scoring import Predict, doubt_of
from pm_ingest.imaging.arrays import IGNORE
from pm_ingest.imaging.covering import follow_leaf
from pm_ingest.imaging.tiling import cover_repeats, foreground_of, padded
from pm_ingest.samples.scales import label_of
from pm_ingest.store.records import (
    SEVERITY_ESTIMATED,
    UNCERTAINTY,
    CaptureRow,
    MeasurementRow,
    TileRow,
)
from pm_ingest.store.shards import Tiles
from pm_ingest.store.versions import Version

Answer = tuple[Prediction, Tiles, Sequence[TileRow]]


class Answerer(Protocol):
    def __call__(self, capture: CaptureRow, stored: Tiles, tiles: Sequence[TileRow]) -> Answer: ...


class TaughtAnswers:
    """The pipeline has run the model, and measured each leaf at the frame's full resolution."""

    def __init__(self, version: Version, scale: str) -> None:
        self._scale = scale
        self._measured = {
            (row.capture_id, row.parameter): row.value
            for row in version.rows(MeasurementRow)
            if row.origin == "computed" and row.parameter in (SEVERITY_ESTIMATED, UNCERTAINTY)
        }

    def __call__(self, capture: CaptureRow, stored: Tiles, tiles: Sequence[TileRow]) -> Answer:
        # Where a person drew the mask, the severity is that of the drawing.
        severity = self._measured.get(
            (capture.capture_id, SEVERITY_ESTIMATED), capture.severity_pct
        )
        label = None if severity is None else label_of(severity, self._scale)
        uncertainty = self._measured.get((capture.capture_id, UNCERTAINTY))
        return Prediction(severity, label, uncertainty), stored, tiles


class BaselineAnswers:
    """`cut_to` is the model's tile size, where captures are stored whole."""

    def __init__(
        self, predict: Predict, description: dict[str, Any], scale: str, cut_to: Sequence[int]
    ) -> None:
        self._predict, self._scale, self._cut_to = predict, scale, cut_to
        self._classes, self._target = description["classes"], description["target"]

    def __call__(self, capture: CaptureRow, stored: Tiles, tiles: Sequence[TileRow]) -> Answer:
        if any(self._cut_to):
            stored, tiles = _cut(stored, tiles[0], (self._cut_to[0], self._cut_to[1]))
        if self._target == "labels":
            chances = [self._predict(stored.image[tile.index]) for tile in tiles]
            return predicted_label(chances, self._classes), stored, tiles
        masks, corners = np.empty_like(stored.mask), np.array([(t.row, t.col) for t in tiles])
        class_pixels, doubt = np.zeros(len(self._classes), np.int64), 0.0
        for at, tile in enumerate(tiles):
            image, mask = stored.image[tile.index], masks[tile.index]
            scores = self._predict(image)
            mask[:] = scores.argmax(axis=2)
            mask[(stored.mask[tile.index] == IGNORE) & ~image.any(axis=2)] = IGNORE  # padding
            counted = cover_repeats(mask, corners[at], corners[:at]) != IGNORE
            class_pixels += np.bincount(mask[counted], minlength=len(class_pixels))
            doubt += doubt_of(scores[counted])
        answer = predicted_severity(class_pixels, doubt, self._scale)
        return answer, Tiles(stored.image, masks), tiles


def _cut(stored: Tiles, whole: TileRow, shape: tuple[int, int]) -> tuple[Tiles, list[TileRow]]:
    image, mask = stored.image[whole.index], stored.mask[whole.index]
    tiles = follow_leaf(foreground_of(mask), shape)
    windows = [tile.window(shape, mask.shape) for tile in tiles]
    images = np.stack([padded(image[window], shape, 0) for window in windows])
    masks = np.stack([padded(mask[window], shape, IGNORE) for window in windows])
    rows = [whole._replace(index=at, row=tile.row, col=tile.col) for at, tile in enumerate(tiles)]
    return Tiles(images, masks), rows
