"""Reading a frame as a tray of leaves."""

import contextlib
import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

import cv2
import numpy as np

from pm_ingest.config.recipe import Recipe
from pm_ingest.errors import BadFile
from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.trays.leaves import Leaves
from pm_ingest.instruments.capture import Capture, CapturePlan, Discovery
from pm_ingest.instruments.corrected_trays import PLACES, masked_tray
from pm_ingest.instruments.drawn_masks import MASK_ENDING, NUMBERED_MASK
from pm_ingest.instruments.leaf_finder import LeafFinder, read_layout, read_numbers
from pm_ingest.instruments.scene import Scene
from pm_ingest.instruments.source import SourceFile, SourceTree, stem_of
from pm_ingest.instruments.tray import SEARCH_SIDE, SEVERAL_LEAVES, Tray, step_for, tissue_of
from pm_ingest.stages.job import Job

_DESCRIBED_SIDE, _COUNTING_SIDE = 1024, 256
_SMALLEST_OTHER_LEAF = 0.25  # of the largest one's area


def finder_of(recipe: Recipe) -> LeafFinder | None:
    if recipe.layout:
        return LeafFinder(layout=read_layout(recipe.layout, recipe.encoding))
    return LeafFinder(recipe.leaves) if recipe.leaves else None


@contextlib.contextmanager
def numbered_masks_aside(
    recipe: Recipe, source: SourceTree, waiting: set[str]
) -> Iterator[list[str]]:
    """Hide them from the adapter, which would take their numbers for classes."""
    if not recipe.cuts_frames:
        yield []
        return
    stems = [stem_of(path).casefold() for path in source.files] if source.single_file else []
    source.add_companions(
        lambda name: _is_mask(name) and any(stem.startswith(_frame_of(name)) for stem in stems)
    )
    masks = [path for path in source.files if _is_mask(path)]
    hidden = {p: source.files.pop(p) for p in masks if p in waiting or is_numbered(source, p)}
    try:
        yield list(hidden)
    finally:
        source.files.update(hidden)


def attach_numbered_masks(found: Discovery, paths: list[str]) -> None:
    by_frame = {_frame_of(path): path for path in paths}
    for plan in found.plans:
        if plan.files and (path := by_frame.get(plan.capture_id.casefold())):
            plan.files[NUMBERED_MASK] = path


def _is_mask(path: str) -> bool:
    return path.casefold().endswith(MASK_ENDING)


def _frame_of(mask: str) -> str:
    return mask.casefold().removesuffix(MASK_ENDING)


def is_numbered(source: SourceTree, path: str) -> bool:
    try:
        return read_numbers(source.read(path).data) is not None
    except BadFile:
        return True  # so that it rejects its frame, and the search does not go ahead unasked


def read_tray(
    job: Job, plan: CapturePlan, files: Mapping[str, SourceFile], scene: Scene | None = None
) -> Tray:
    """`scene` is the frame, if it is open already."""
    assert job.finder
    finder, files = job.finder, dict(files)
    if file := files.pop(NUMBERED_MASK, None):
        numbers = file.decode(read_numbers)
        assert numbers is not None
        finder = dataclasses.replace(finder, numbers=numbers)
    scene = scene or job.adapter.open(plan, files, job.choices)
    return masked_tray(job.adapter.masking, scene, files, finder, plan.settings.get(PLACES))


def overview(tray: Tray, side: int = SEARCH_SIDE) -> tuple[Leaves, Array | None]:
    """A tray's leaves and picture, at a size that is quick to work on."""
    step = step_for(tray.tissue.shape, side)
    labels = np.ascontiguousarray(tray.leaves.labels[::step, ::step])
    picture = None if tray.picture is None else np.ascontiguousarray(tray.picture[::step, ::step])
    return Leaves(labels, tray.leaves.places), picture


def describe_tray(tray: Tray) -> tuple[dict[str, Any], list[tuple[int, int]]]:
    """What following needs, and each leaf's middle in percent from the left and from the top."""
    from pm_ingest.imaging.trays.following import describe

    leaves, picture = overview(tray.as_found or tray, _DESCRIBED_SIDE)
    if picture is not None and picture.ndim == 3:
        picture = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    height, width = leaves.labels.shape
    numbers = range(1, len(leaves.places) + 1)
    boxes = (cv2.boundingRect((leaves.labels == number).view(np.uint8)) for number in numbers)
    middles = [
        (round(100 * (left + cols / 2) / width), round(100 * (top + rows / 2) / height))
        for left, top, cols, rows in boxes
    ]
    return {"places": leaves.places, "looks": describe(leaves, picture)}, middles


def shows_several_leaves(capture: Capture) -> bool:
    """A rough count, since every frame that is not cut pays for it."""
    if SEVERAL_LEAVES in capture.flags or capture.is_one_tile:
        return SEVERAL_LEAVES in capture.flags
    step = step_for(capture.mask.shape, _COUNTING_SIDE)
    foreground = None if capture.foreground is None else capture.foreground[::step, ::step]
    small = dataclasses.replace(capture, mask=capture.mask[::step, ::step], foreground=foreground)
    outlines, _ = cv2.findContours(tissue_of(small), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    # An outline runs through its edge pixels, so half of them lie outside it.
    areas = sorted(cv2.contourArea(each) + cv2.arcLength(each, True) / 2 for each in outlines)
    return len(areas) > 1 and bool(areas[-2] > _SMALLEST_OTHER_LEAF * areas[-1])
