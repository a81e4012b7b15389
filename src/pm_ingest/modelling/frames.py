"""A dataset's annotated frames, whole, as a model will meet them: with backdrop and neighbours.

Tiles will not do while the source is at hand: they follow the leaf, or pose it, or blank the rest.
"""

import contextlib
import functools
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from pm_ingest.baselines.reading import reading_of
from pm_ingest.baselines.taught.teaching import Annotated, AnnotatedFrame
from pm_ingest.errors import BadFile, DatasetError, IngestError, some_of
from pm_ingest.imaging.arrays import BACKGROUND, IGNORE, LEAF, Array
from pm_ingest.instruments.capture import Capture, CapturePlan
from pm_ingest.instruments.registry import make_recipe, recipe_class
from pm_ingest.instruments.tray import Tray, resized_labels
from pm_ingest.samples.places import Register
from pm_ingest.stages.cutting import read_tray
from pm_ingest.stages.discover import discover
from pm_ingest.store.records import CaptureRow, FileRow, TileRow
from pm_ingest.store.selection import originals_by_capture
from pm_ingest.store.shards import read_shard
from pm_ingest.store.versions import Version, open_version

# Every pixel of the frame, as the instrument recorded it.
_WHOLE = {"tile": 0, "overlap": None, "remove_background": False, "dry_run": True}

Read = Callable[[str, Sequence[CaptureRow]], Annotated]
"""From a frame's id, and those of its leaves that may teach."""


class _Changed(Exception):
    """The source no longer holds a frame as it was ingested."""


def by_frame(version: Version, leaves: Sequence[CaptureRow]) -> list[tuple[str, list[CaptureRow]]]:
    captures = version.table("captures").to_pydict()
    frame_of = dict(zip(captures["capture_id"], captures.get("frame_id", ()), strict=False))
    frames: dict[str, list[CaptureRow]] = {}
    for leaf in leaves:
        name = leaf.capture_id
        frames.setdefault(name.rpartition("/")[0] if frame_of.get(name) else name, []).append(leaf)
    return list(frames.items())


def annotated_frames(
    version: Version,
    wanted: Sequence[tuple[str, list[CaptureRow]]],
    source: str | Path | None,
    notes: list[str],
) -> list[AnnotatedFrame]:
    """`wanted` is from `by_frame`. Leaves of a frame that it does not list become ignore."""
    read = _reader_of(version, source)
    frames, outlines, gone = [], [], []
    for name, leaves in wanted:
        try:
            _, mask, owners = read(name, leaves)
        except (_Changed, BadFile):
            gone += leaves
            continue
        known = mask != IGNORE
        kept = [leaf for at, leaf in enumerate(leaves) if (known & (owners == at)).any()]
        outlines += [leaf.capture_id for leaf in leaves if leaf not in kept]
        if kept:
            frames.append(AnnotatedFrame(kept, functools.partial(read, name, kept)))
    if outlines:
        notes.append(f"Left out, as only their outlines were drawn: {some_of(outlines)}.")
    if gone:
        frames += _from_tiles(version, gone, notes)
    if not frames:
        raise IngestError(f"{version.root}: only outlines were drawn. Draw the lesions too")
    return frames


def _reader_of(version: Version, source: str | Path | None) -> Read:
    """A merged dataset has no source of its own, but its parts may still have theirs."""
    if not (parts := version.manifest.recipe.get("merged")):
        return _Rereader(version, source).read
    readers = {}
    for name, place in parts.items():
        with contextlib.suppress(DatasetError):
            readers[name] = _reader_of(open_version(version.root / place), None)

    def read(name: str, leaves: Sequence[CaptureRow]) -> Annotated:
        part, _, own_name = name.partition("/")
        if part not in readers:
            raise _Changed
        return readers[part](own_name, leaves)

    return read


class _Rereader:
    """Reads through the pipeline's own discovery and adapter, and writes nothing."""

    def __init__(self, version: Version, source: str | Path | None) -> None:
        manifest, reading = version.manifest, reading_of(version)
        source = Path(source or version.root / manifest.recipe["source"]).resolve()
        self._register = Register.of(manifest.choices.get("trays", {}))
        self._checksums = {row.path: row.checksum for row in version.rows(FileRow)}
        self._has_lesions = len(manifest.mask_classes) > LEAF + 1
        self._plans: dict[str, CapturePlan] = {}
        keys = reading["settings"] | reading["files"] | _WHOLE
        keys |= {"instrument": manifest.instrument, "source": source, "out": version.root}
        keys["exclude"] = manifest.recipe.get("exclude")
        if corrections := manifest.recipe.get("corrections"):
            keys["corrections"] = version.root / corrections
        if "segmenter" in keys and not Path(keys["segmenter"]).exists():
            del keys["segmenter"]  # drawn leaves do without it
        known = recipe_class(manifest.instrument).model_fields
        try:
            self._survey = discover(make_recipe({k: v for k, v in keys.items() if k in known}))
        except (IngestError, FileNotFoundError):
            return
        if list(self._survey.job.layout.channels) == manifest.channel_details:
            self._plans = {plan.capture_id: plan for plan in self._survey.to_process}

    def read(self, name: str, leaves: Sequence[CaptureRow]) -> Annotated:
        if not (plan := self._plans.get(name)):
            raise _Changed
        job = self._survey.job
        files = {role: self._survey.source.read(path) for role, path in plan.files.items()}
        if any(self._checksums.get(f.path, f.checksum) != f.checksum for f in files.values()):
            raise _Changed
        scene = job.adapter.open(plan, files, job.choices)
        if job.finder:
            mask, owners = self._of_tray(read_tray(job, plan, files, scene), leaves)
        else:
            frame = job.adapter.masking.capture(scene, files)
            if frame.content != leaves[0].content:
                raise _Changed
            mask, owners = self._lesson_in(frame), np.zeros_like(frame.mask)
        image = scene.image()
        return Annotated(image, *(resized_labels(each, image.shape) for each in (mask, owners)))

    def _lesson_in(self, frame: Capture) -> Array:
        """An outline alone does not say that its leaf is healthy, so it is all ignore."""
        if frame.mask_origin != "annotated":
            raise _Changed
        mask = frame.mask
        is_outline = frame.severity_pct is None and not ((mask > LEAF) & (mask != IGNORE)).any()
        return np.full_like(mask, IGNORE) if self._has_lesions and is_outline else mask

    def _of_tray(self, tray: Tray, leaves: Sequence[CaptureRow]) -> tuple[Array, Array]:
        """Ignore on and around the leaves that may not teach, such as those in test."""
        naming, labels = self._register.namings.get(tray.frame.content), tray.leaves.labels
        if not naming or len(naming.places) != len(tray.leaves.places):
            raise _Changed
        positions = {leaf.capture_id.rpartition("/")[2]: at for at, leaf in enumerate(leaves)}
        by_number = np.array([-1, *(positions.get(place, -1) for place in naming.places)], np.int16)
        nearest = tray.nearest_leaf(*np.ogrid[: labels.shape[0], : labels.shape[1]])
        owners: Array = by_number[np.where(labels > 0, labels, nearest)]
        owners[(labels == 0) & (tray.tissue > 0)] = -1
        mask = np.full(labels.shape, IGNORE, np.uint8)
        for number in np.flatnonzero(by_number >= 0).tolist():
            drawn = self._lesson_in(tray.cut_from.get(number, tray).frame)
            np.copyto(mask, drawn, where=owners == by_number[number])
        return mask, owners


def _from_tiles(
    version: Version, leaves: Sequence[CaptureRow], notes: list[str]
) -> list[AnnotatedFrame]:
    cause = (
        f"The source files of {some_of([leaf.capture_id for leaf in leaves])} are gone or changed"
    )
    remedy = "Ingest again, or give --source the folder's new place"
    manifest = version.manifest
    is_masked = any(channel.is_zero_off_leaf for channel in manifest.channel_details)
    if is_masked or manifest.recipe.get("remove_background"):
        raise IngestError(f"{cause}, and the stored tiles show no backdrop to learn. {remedy}")
    notes.append(
        f"{cause}, so their tiles were used. These show little backdrop: the model may do worse "
        f"on whole frames than its score says. {remedy}."
    )
    tiles = originals_by_capture(version.rows(TileRow))
    return [
        AnnotatedFrame(
            [leaf], functools.partial(_pieced, version.root, leaf, tiles[leaf.capture_id])
        )
        for leaf in leaves
    ]


def _pieced(root: Path, leaf: CaptureRow, tiles: Sequence[TileRow]) -> Annotated:
    """What no tile holds is ignore, in the backdrop's usual colour."""
    stored = read_shard(root / tiles[0].shard)
    shape = stored.mask.shape[1:]
    if any(tile.row or tile.col for tile in tiles):  # or else the tile may be a posed leaf
        shape = leaf.height_px, leaf.width_px
    image = np.zeros((*shape, stored.image.shape[3]), stored.image.dtype)
    mask = np.full(shape, IGNORE, np.uint8)
    for tile in tiles:
        for whole, stack in ((image, stored.image), (mask, stored.mask)):
            part = whole[tile.row : tile.row + stack.shape[1], tile.col : tile.col + stack.shape[2]]
            part[:] = stack[tile.index, : part.shape[0], : part.shape[1]]
    if len(backdrop := image[mask == BACKGROUND]):
        image[(mask == IGNORE) & ~image.any(axis=2)] = np.median(backdrop, axis=0)
    return Annotated(image, mask, np.zeros_like(mask))
