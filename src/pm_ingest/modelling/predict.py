"""One run of `pm-ingest predict`: a row and a picture for each leaf of a new folder."""

import functools
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pm_ingest.baselines.model_folder import WEIGHTS, read_description, require_extra
from pm_ingest.baselines.predictions import Prediction, write_predictions
from pm_ingest.baselines.progress import Progress
from pm_ingest.baselines.segmenter import TAUGHT, load_segmenter
from pm_ingest.errors import UsageError
from pm_ingest.export.file_names import file_names
from pm_ingest.instruments.source import require_source
from pm_ingest.modelling.answers import Answerer, BaselineAnswers, TaughtAnswers
from pm_ingest.modelling.overlays import Overlays
from pm_ingest.modelling.reading_alike import (
    keys_for,
    needs_annotations,
    read_folder,
    reading_for,
    require_alike,
    with_masks_of,
)
from pm_ingest.stages.summary import Summary
from pm_ingest.store.checksums import checksum_of_file, checksum_of_values
from pm_ingest.store.records import CaptureRow, TileRow
from pm_ingest.store.selection import originals_by_capture
from pm_ingest.store.shards import read_shard
from pm_ingest.store.versions import OUTPUT_MARKER, Version

_WORK, _OVERLAYS = "work", "overlays"


@dataclass(frozen=True)
class Predicted:
    rows: list[dict[str, Any]]
    """Those of predictions.csv."""
    reading: Summary
    """What became of the files: `rejected`, `ignored` and so on."""
    reused: int


def predict(
    model: str | Path,
    source: str | Path,
    out: str | Path,
    *,
    like: str | Path | None = None,
    progress: bool = False,
    **changes: Any,
) -> Predicted:
    """Score `source` into the folder `out`. `changes` are recipe keys, such as `leaves="auto"`."""
    model, source, out = Path(model), Path(source), Path(out)
    description = read_description(model)
    is_taught = description["model"] == TAUGHT
    require_extra("teach" if is_taught else "baselines", "predict")
    reading = reading_for(model, description, like)
    keys = keys_for(reading, changes)
    taught_on = {row.content for row in load_segmenter(model).taught_on} if is_taught else set()
    _claim(out, source)
    version, summary = read_folder(
        with_masks_of(model, keys) if is_taught else keys, source, out / _WORK
    )
    require_alike(description, reading, version.manifest, source)
    scale = version.manifest.recipe["scale"]

    @functools.cache
    def answerer() -> Answerer:
        if is_taught:
            return TaughtAnswers(version, scale)
        from pm_ingest.baselines.saved import load_model

        cut_to = reading["settings"]["tile"] if needs_annotations(reading) else ()
        return BaselineAnswers(load_model(model), description, scale, cut_to)

    weights = checksum_of_file(model / WEIGHTS)
    done = _Done(out, checksum_of_values(weights, description, reading, scale))
    rows = [
        row | {"flags": " ".join([*capture.flags, *_known(capture, taught_on)])}
        for capture, row in _answer_all(version, description, answerer, done, Progress(progress))
    ]
    write_predictions(out, rows)
    return Predicted(rows, summary, done.reused)


def _known(capture: CaptureRow, taught_on: set[str]) -> list[str]:
    drawn = ["drawn_by_hand"] if taught_on and capture.mask_origin == "annotated" else []
    return drawn + (["taught_the_model"] if capture.content in taught_on else [])


def _claim(out: Path, source: Path) -> None:
    """Only an earlier run's files are ever replaced."""
    require_source(source)
    is_ours = (out / OUTPUT_MARKER).exists() and (out / _WORK).is_dir()
    if out.exists() and not is_ours and (not out.is_dir() or any(out.iterdir())):
        raise UsageError(f"{out}: holds other files than predictions. Give a new --out")
    for folder in (_WORK, _OVERLAYS):
        (out / folder).mkdir(parents=True, exist_ok=True)
    (out / OUTPUT_MARKER).touch()


class _Done:
    """Answers of earlier runs, a file for each, so that an interrupted run loses none."""

    def __init__(self, out: Path, settings: str) -> None:
        self._out, self._settings, self.reused = out, settings, 0
        self._folder = out / _WORK / "answers"
        self._folder.mkdir(exist_ok=True)

    def recall(self, name: str, capture: CaptureRow) -> Prediction | None:
        try:
            key, answer = json.loads((self._folder / f"{name}.json").read_bytes())
        except (FileNotFoundError, ValueError):
            return None
        if key != [self._settings, capture.cache_key] or not self._overlay(name).exists():
            return None
        self.reused += 1
        return Prediction(*answer)

    def remember(self, name: str, capture: CaptureRow, answer: Prediction, overlay: bytes) -> None:
        entry = self._folder / f"{name}.json"
        entry.write_text("")  # until both are written, neither counts
        self._overlay(name).write_bytes(overlay)
        entry.write_text(json.dumps([[self._settings, capture.cache_key], answer]))

    def forget_all_but(self, names: set[str]) -> None:
        for entry in self._folder.glob("*.json"):
            if entry.stem not in names:
                self._overlay(entry.stem).unlink(missing_ok=True)
                entry.unlink()

    def _overlay(self, name: str) -> Path:
        return self._out / _OVERLAYS / f"{name}.jpg"


def _answer_all(
    version: Version,
    description: Mapping[str, Any],
    answerer: Callable[[], Answerer],
    done: _Done,
    progress: Progress,
) -> list[tuple[CaptureRow, dict[str, Any]]]:
    """A capture in which no leaf was found keeps its row, with no answer."""
    captures, all_tiles = version.rows(CaptureRow), version.rows(TileRow)
    tiles_of = originals_by_capture(all_tiles)
    names = file_names(name for name, tiles in tiles_of.items() if any(t.foreground for t in tiles))
    classes = max(version.manifest.mask_classes, description["classes"], key=len)
    overlays, rows = Overlays(version, all_tiles, classes), []
    done.forget_all_but(set(names.values()))
    for capture in progress.bar(captures, "Scoring"):
        name = names.get(capture.capture_id)
        answer = done.recall(name, capture) if name else None
        if name and not answer:
            tiles = tiles_of[capture.capture_id]
            stored = read_shard(version.root / tiles[0].shard)
            answer, masked, places = answerer()(capture, stored, tiles)
            done.remember(name, capture, answer, overlays.jpeg(masked, places))
        row = {
            "capture_id": capture.capture_id,
            **(answer or Prediction())._asdict(),
            "sample_id": capture.sample_id,
            "overlay": name and f"{_OVERLAYS}/{name}.jpg",
        }
        rows.append((capture, row))
    return rows
