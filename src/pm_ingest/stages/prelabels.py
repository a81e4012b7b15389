"""Each capture's picture and present mask, as files that a person can correct in Labelme."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pm_ingest.errors import BadFile, IngestError, did_you_mean, some_of
from pm_ingest.export.copy import copy_corrections
from pm_ingest.export.job import ExportJob
from pm_ingest.export.pictures import encode_png
from pm_ingest.formats.correction_names import CORRECTIONS
from pm_ingest.formats.images import encode_jpeg
from pm_ingest.formats.labelme_json import Stamp, read_annotation
from pm_ingest.formats.mask_shapes import shapes_of
from pm_ingest.formats.prelabels import CHECKED, is_untouched, prelabel_json
from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.pictures import as_8_bit, rescaled
from pm_ingest.instruments.capture import Capture, CapturePlan
from pm_ingest.instruments.drawn_masks import DRAWING
from pm_ingest.instruments.source import SourceFile, require_source
from pm_ingest.instruments.tray import resized_labels
from pm_ingest.stages.again import recipe_of
from pm_ingest.stages.corrections.frames import own_paths, stamp_of
from pm_ingest.stages.cutting import read_tray
from pm_ingest.stages.discover import discover
from pm_ingest.stages.settling import frames_of_leaves
from pm_ingest.stages.uncertain import most_uncertain_captures
from pm_ingest.store.checksums import checksum_of_arrays
from pm_ingest.store.records import CaptureRow, FileRow
from pm_ingest.store.versions import Version
from pm_ingest.store.writing import replacing

_JPEG_QUALITY = 95
_NOT_ON_WINDOWS = re.compile(r'[<>:"\\|?*\x00-\x1f]')


def export_prelabels(job: ExportJob, most_uncertain: int | None = None) -> None:
    """Earlier corrections come along, so that the new folder can take the place of theirs."""
    version, rows = job.version, [row for row in job.version.rows(CaptureRow) if row.height_px]
    if most_uncertain is not None:
        rows = most_uncertain_captures(version, most_uncertain)
    if not rows:
        raise IngestError(f"{version.root}: nothing to export: no capture has pixels")
    writer = _Writer(version, job.folder)
    copy_corrections(version, job.folder)
    for path in list(job.folder.rglob("*.json")):
        if _is_replaceable(path):
            for stale in (path, path.with_suffix(".jpg"), path.with_suffix(".png")):
                stale.unlink(missing_ok=True)
    job.result.unit = "captures"
    job.count(rows)
    writer.write(rows)
    job.result.notes.append(
        f"Correct the files in labelme, or tick their flag `{CHECKED}`. "
        f"Then ingest again with --corrections {job.result.out}"
    )


def write_prelabel(version: Version, capture_id: str, folder: Path) -> Path:
    """Write one capture's picture and JSON, and return the latter. A person's work is kept."""
    rows = {row.capture_id: row for row in version.rows(CaptureRow) if row.height_px}
    if capture_id not in rows:
        raise IngestError(
            f"{capture_id}: no such capture with pixels{did_you_mean(capture_id, rows)}"
        )
    return _Writer(version, Path(folder)).write([rows[capture_id]])[0]


def _is_replaceable(path: Path) -> bool:
    try:
        return is_untouched(read_annotation(path.read_bytes()))
    except FileNotFoundError:
        return True
    except BadFile:
        return False


@dataclass
class _Frame:
    """Read again, as the pipeline would read it now."""

    picture: Array
    stamp: Stamp
    captures: list[Capture]


class _Writer:
    def __init__(self, version: Version, folder: Path) -> None:
        recipe = recipe_of(version, dry_run=True)
        require_source(recipe.source)
        self._version, self._folder, self._survey = version, folder, discover(recipe)
        self._plans = {plan.capture_id: plan for plan in self._survey.to_process}
        self._frames = frames_of_leaves(version)
        self._checksums = {row.path: row.checksum for row in version.rows(FileRow) if row.checksum}

    def write(self, rows: Sequence[CaptureRow]) -> list[Path]:
        by_frame = defaultdict(list)
        for row in rows:
            by_frame[self._frames.get(row.capture_id, row.capture_id)].append(row)
        if gone := [name for name in by_frame if name not in self._plans]:
            raise self._changed(gone)
        frames = list(by_frame.items())
        written = self._survey.job.map(lambda each: list(self._write(*each)), frames, "Exporting")
        return [path for paths in written for path in paths]

    def _changed(self, names: Sequence[str]) -> IngestError:
        return IngestError(
            f"{self._survey.job.recipe.source} no longer holds {some_of(names)} as version "
            f"{self._version.number} read it. Pre-labels are made from the source: ingest it again"
        )

    def _write(self, frame_id: str, rows: Sequence[CaptureRow]) -> Iterator[Path]:
        plan, paths = self._plans[frame_id], {}
        for row in rows:
            path = self._path_of(row, plan)
            if _is_replaceable(path):
                paths[path] = row
            else:
                yield path
        if not paths:
            return
        frame = self._read(plan, list(paths.values()))
        for (path, row), capture in zip(paths.items(), frame.captures, strict=True):
            self._write_one(path, row, frame, capture)
            yield path

    def _path_of(self, row: CaptureRow, plan: CapturePlan) -> Path:
        """That of the drawing that it has, even from before a rename, or else one that is free."""
        leaf = row.capture_id.removeprefix(plan.capture_id)
        drawing = plan.files.get(DRAWING + leaf, "")
        path = self._folder / drawing.removeprefix(CORRECTIONS)
        if drawing.startswith(CORRECTIONS) and path.exists():
            return path
        name = _NOT_ON_WINDOWS.sub("_", row.capture_id)
        taken = CORRECTIONS + f"{name}.json" in self._checksums and not drawing
        is_anothers = taken and (self._folder / f"{name}.json").exists()
        return self._folder / (
            f"{name} ({row.content[:6]}).json" if is_anothers else f"{name}.json"
        )

    def _read(self, plan: CapturePlan, rows: Sequence[CaptureRow]) -> _Frame:
        job = self._survey.job
        files = {role: self._survey.source.read(path) for role, path in plan.files.items()}
        own: list[SourceFile] = [files[role] for role in own_paths(plan)]
        if any(self._checksums.get(file.path) != file.checksum for file in own):
            raise self._changed([plan.capture_id])
        scene = job.adapter.open(plan, files, job.choices)
        if job.finder:
            tray = read_tray(job, plan, files, scene)
            naming = self._version.manifest.choices["trays"]["frames"].get(tray.frame.content)
            if not naming or len(naming["places"]) != len(tray.leaves.places):
                raise self._changed([plan.capture_id])
            numbers = [naming["places"].index(r.capture_id.rpartition("/")[2]) + 1 for r in rows]
            captures = [tray.capture_of(number, job.layout) for number in numbers]
        else:
            captures = [job.adapter.masking.capture(scene, files)]
        picture = scene.picture()
        stamp = stamp_of(plan.capture_id, files, checksum_of_arrays(picture))
        return _Frame(as_8_bit(picture), stamp, captures)

    def _write_one(self, path: Path, row: CaptureRow, frame: _Frame, capture: Capture) -> None:
        placed, stamp, layout = capture.placed, frame.stamp, self._survey.job.layout
        window = np.s_[0 : placed.extent[0], 0 : placed.extent[1]]
        if row.capture_id in self._frames:
            window = placed.surroundings()
        rows, cols = rescaled(window, placed.extent, frame.picture.shape)
        if row.capture_id in self._frames:
            place = row.capture_id.rpartition("/")[2]
            stamp = stamp.model_copy(update={"place": place, "corner": (rows.start, cols.start)})
        shown = np.ascontiguousarray(frame.picture[rows, cols])
        mask = resized_labels(np.ascontiguousarray(placed.mask_in(window)), shown.shape)
        keeps_ignore = capture.mask_origin == "annotated" and layout.photographic
        step = frame.picture.shape[0] / placed.extent[0]
        shapes = shapes_of(mask, layout.mask_classes, step, keeps_ignore=keeps_ignore)
        if layout.photographic:
            picture, data = path.with_suffix(".jpg"), encode_jpeg(shown, _JPEG_QUALITY)
        else:
            picture, data = path.with_suffix(".png"), encode_png(shown)
        if picture.exists() and not path.exists():
            raise IngestError(f"{picture}: already exists, and is never overwritten; move it away")
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as scratch:
            scratch.write_bytes(prelabel_json(shapes, picture.name, shown.shape, stamp))
        picture.write_bytes(data)
