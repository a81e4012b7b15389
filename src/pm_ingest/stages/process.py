"""Stage 2: read each capture, compute, mask and tile it, and write its shard."""

import base64
import bisect
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from pm_ingest.config.recipe import Recipe
from pm_ingest.errors import BadFile
from pm_ingest.imaging.arrays import IGNORE, Array
from pm_ingest.imaging.covering import follow_leaf
from pm_ingest.imaging.statistics import moments_of
from pm_ingest.imaging.tiling import Tile, cover_repeats, lay_grid, padded
from pm_ingest.instruments.capture import Capture, CapturePlan
from pm_ingest.instruments.drawn_masks import NUMBERED_MASK
from pm_ingest.instruments.source import SourceFile, SourceTree
from pm_ingest.instruments.tray import tissue_of
from pm_ingest.stages.cache import CachedWork, recall, remember_each
from pm_ingest.stages.cutting import describe_tray, read_tray, shows_several_leaves
from pm_ingest.stages.job import Job
from pm_ingest.stages.overviews import overview_of
from pm_ingest.stages.provenance import library_versions
from pm_ingest.store.checksums import checksum_of_values
from pm_ingest.store.records import SEVERITY_ESTIMATED, UNCERTAINTY
from pm_ingest.store.shards import write_shard


@dataclass(slots=True)
class Processed:
    """What became of one capture: finished work, or a rejection."""

    capture_id: str
    checksums: dict[str, str] = field(default_factory=dict)
    """By path, of the bytes that were read."""
    finished: CachedWork | None = None
    rejection: BadFile | None = None


def process_captures(
    job: Job, source: SourceTree, plans: Sequence[CapturePlan], workers: int | None = None
) -> list[Processed]:
    """Process any batch of captures. The caller holds the dataset's lock."""
    results = job.map(lambda plan: process_capture(job, source, plan), plans, "Reading", workers)
    return remember_each(job, results, lambda result: result.finished)


def process_capture(job: Job, source: SourceTree, plan: CapturePlan) -> Processed:
    result = Processed(plan.capture_id)
    try:
        paths = plan.files.values()
        if all(path in source.checksums for path in paths):
            result.checksums = {path: source.checksums[path] for path in paths}
            result.finished = recall(job, _key_of(job, plan, result.checksums))
        if not result.finished:
            files = {role: source.read(path) for role, path in plan.files.items()}
            result.checksums = {file.path: file.checksum for file in files.values()}
            key, finish = _key_of(job, plan, result.checksums), _cut if job.finder else _whole
            result.finished = recall(job, key) or finish(job, key, plan, files)
    except BadFile as error:
        # A new exception, since the traceback of this one holds the capture's pixels.
        result.rejection = type(error)(error.reason, error.path, error.details)
    return result


def _key_of(job: Job, plan: CapturePlan, checksums: dict[str, str]) -> str:
    by_role = {role: checksums[path] for role, path in plan.files.items()}
    return checksum_of_values(job.pixel_settings, plan.settings, by_role)


def _whole(job: Job, key: str, plan: CapturePlan, files: dict[str, SourceFile]) -> CachedWork:
    capture = job.adapter.masking.capture(job.adapter.open(plan, files, job.choices), files)
    finished = _tiled(job, key, capture)
    finished.has_several_leaves = shows_several_leaves(capture)
    return finished


def _cut(job: Job, key: str, plan: CapturePlan, files: dict[str, SourceFile]) -> CachedWork:
    tray = read_tray(job, plan, files)
    finished = _untiled(key, tray.frame)
    finished.is_numbered = NUMBERED_MASK in files
    finished.arrangement, middles = describe_tray(tray)
    for number, middle in enumerate(middles, start=1):
        leaf = _tiled(job, checksum_of_values(key, number), tray.capture_of(number, job.layout))
        leaf.frame_key, leaf.middle, leaf.taken_at = key, middle, finished.taken_at
        finished.leaves.append(leaf)
    return finished


def _untiled(key: str, capture: Capture) -> CachedWork:
    rows, cols = capture.source_shape or capture.mask.shape
    return CachedWork(
        key,
        content=capture.content,
        shape=(rows, cols),
        mask_origin=capture.mask_origin,
        flags=capture.flags,
        severity_pct=capture.severity_pct,
        signature=base64.b64encode(capture.signature).decode() if capture.signature else None,
        taken_at=capture.taken_at,
        facts=capture.facts,
        libraries=library_versions(),
    )


def _tiled(job: Job, key: str, capture: Capture) -> CachedWork:
    rows, cols = capture.mask.shape
    foreground = tissue_of(capture)
    tile_shape = job.recipe.tile if any(job.recipe.tile) else (rows, cols)
    tiles = _choose_tiles(capture, foreground, tile_shape, job.recipe)
    windows = [tile.window(tile_shape, (rows, cols)) for tile in tiles]
    moments = np.zeros((len(job.layout.channels), 3))
    corners = np.array([tile[:2] for tile in tiles])

    def images() -> Iterator[Array]:
        for index, window in enumerate(windows):
            image = np.ascontiguousarray(capture.draw(window))
            # Tiles come in reading order, and may overlap those of the rows just above.
            near = bisect.bisect(tiles, tiles[index].row - tile_shape[0], key=lambda tile: tile.row)
            fresh = cover_repeats(foreground[window], corners[index], corners[near:index], 0)
            moments[:] += moments_of(image, fresh)
            yield padded(image, tile_shape, 0)

    finished = _untiled(key, capture)
    masks = (padded(capture.mask[window], tile_shape, IGNORE) for window in windows)
    root, overview = None if job.recipe.dry_run else job.root, overview_of(capture).arrays()
    finished.shard = write_shard(root, len(tiles), images(), masks, job.recipe.compress, overview)
    if job.recipe.label_from_estimate and capture.severity_pct is None:
        finished.severity_pct = capture.estimated_pct
    finished.tiles = [(*tile, None) for tile in tiles]
    finished.moments = moments.tolist()
    if leaf_pixels := cv2.countNonZero(foreground):
        finished.kept_share = float(moments[0, 0]) / leaf_pixels
    estimates = {SEVERITY_ESTIMATED: capture.estimated_pct, UNCERTAINTY: capture.uncertainty}
    measured = capture.measure() | {k: v for k, v in estimates.items() if v is not None}
    finished.computed = {k: float(v) for k, v in measured.items() if math.isfinite(v)}
    finished.flags = capture.flags if tiles else [*capture.flags, "no_tiles"]
    return finished


def _choose_tiles(
    capture: Capture, foreground: Array, shape: tuple[int, int], recipe: Recipe
) -> list[Tile]:
    if capture.is_one_tile or not any(recipe.tile):
        return lay_grid(foreground, shape, 0, whole_image=True)
    background_share = capture.background_share
    # Padding does not count against an image that is smaller than a tile.
    in_image = math.prod(map(min, shape, foreground.shape)) / math.prod(shape)

    def is_kept(tile: Tile) -> bool:
        if tile.foreground:
            return tile.foreground >= (recipe.min_foreground or 0) * in_image
        lot = int(checksum_of_values(capture.content, tile.row, tile.col)[:8], 16) / 16**8
        return lot < background_share

    if recipe.overlap is None and not background_share:
        tiles = follow_leaf(foreground, shape, may_spare_tip=recipe.min_foreground is None)
    else:
        tiles = lay_grid(foreground, shape, recipe.overlap or 0, whole_image=background_share > 0)
    return list(filter(is_kept, tiles))
