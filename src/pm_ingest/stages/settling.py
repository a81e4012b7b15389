"""Holding back files that may still be being copied."""

import json
import posixpath
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pm_ingest.config.recipe import Recipe
from pm_ingest.errors import BadFile
from pm_ingest.formats.correction_names import CORRECTIONS
from pm_ingest.instruments.capture import CapturePlan, Curve
from pm_ingest.instruments.source import SourceFile, SourceTree
from pm_ingest.stages.cache import recall
from pm_ingest.stages.corrections.folder import LISTED_DECISIONS
from pm_ingest.stages.job import Job
from pm_ingest.stages.process import Processed
from pm_ingest.store.records import CaptureRow, FileRow, MeasurementRow
from pm_ingest.store.versions import Version
from pm_ingest.store.writing import move_into_place, scratch_path

_SETTINGS_FILE = "/"  # before the key that names it, as no path below SOURCE starts so
_GONE = [None, None]


class StillWaiting(Exception):
    """Nothing can be published until some files have settled."""


@dataclass
class RestlessSource(SourceTree):
    """A source in which a waiting file may be locked, renamed or growing as it is read."""

    waiting: set[str] = field(default_factory=set)

    def read(self, path: str) -> SourceFile:
        try:
            return super().read(path)
        except OSError:
            if path not in self.waiting:
                raise
            raise BadFile("still changing", path) from None


@dataclass
class HeldBack:
    """What stands in for the captures that wait."""

    plans: list[CapturePlan]
    """The settled captures, and the others as they were last published."""
    carried: list[Processed]
    files: list[FileRow]
    capture_ids: list[str]
    leaves: dict[str, CapturePlan]
    """Of the frames that were cut, with the values that tables had given them."""


def sizes_and_times(recipe: Recipe, source: SourceTree) -> dict[str, list[Any]]:
    """Of every file that a run may read: those of the source, and those that settings name."""
    beside = SourceTree(source.root, dict(source.files), single_file=source.single_file)
    beside.add_companions(lambda name: True)
    looks = {path: [listed.size, listed.modified_ns] for path, listed in beside.files.items()}
    for key, folder_or_file in recipe.paths().items():
        path = folder_or_file / "model.json" if key == "segmenter" else folder_or_file
        if key != "source" and path.is_file():
            status = path.stat()
            looks[_SETTINGS_FILE + key] = [status.st_size, status.st_mtime_ns]
    return looks


def unsettled_files(recipe: Recipe, source: SourceTree) -> set[str]:
    """The files not yet seen unchanged, or gone, for `settle` seconds. Needs the lock.

    Their own times are no guide to that, since a copy can keep the original's.
    """
    is_unmounted = all(path.startswith(CORRECTIONS) for path in source.files)
    if not recipe.settle or recipe.dry_run or is_unmounted:
        return set()
    root, now = recipe.out.resolve(), time.time()
    notes = root / "cache" / "seen.json"
    try:
        seen = {path: (look, float(since)) for path, look, since in json.loads(notes.read_bytes())}
    except (FileNotFoundError, ValueError, TypeError):
        seen = {}
    # Going is a change too: a file that is moved or replaced is missing for a while.
    gone = seen.keys() - {row.path for row in source.set_aside}
    looks = {path: _GONE for path in gone if not path.startswith(_SETTINGS_FILE)}
    kept, waiting = [], set()
    for path, look in (looks | sizes_and_times(recipe, source)).items():
        earlier_look, since = seen.get(path, (None, now))
        since = min(since, now) if look == earlier_look else now  # the clock may be set back
        if now - since < recipe.settle:
            waiting.add(path)
        if path in waiting or look != _GONE:
            kept.append((path, look, since))
    scratch = scratch_path(root)
    scratch.write_text(json.dumps(kept))
    move_into_place(scratch, notes)
    return waiting


def require_something_settled(source: SourceTree, waiting: set[str]) -> None:
    """A sheet, calibration or model bears on every capture, so all wait for it."""
    if LISTED_DECISIONS in waiting or any(path.startswith(_SETTINGS_FILE) for path in waiting):
        raise StillWaiting
    if all(path in waiting or path.startswith(CORRECTIONS) for path in source.files):
        raise StillWaiting


def held_captures(plans: Sequence[CapturePlan], waiting: set[str]) -> dict[str, CapturePlan]:
    """Those with a waiting file, or named like one that is not theirs yet: `leaf7_Fm.tif.part`."""
    unclaimed = waiting.difference(*(plan.paths for plan in plans))
    names = {path[: gap.start()] for path in unclaimed for gap in re.finditer(r"[._/ -]", path)}
    return {
        plan.capture_id: plan
        for plan in plans
        if plan.capture_id in names or not waiting.isdisjoint(plan.paths)
    }


def frames_of_leaves(version: Version | None) -> dict[str, str]:
    """From the id of each leaf that was cut out of a frame, to that frame's."""
    if not version or "trays" not in version.manifest.choices:
        return {}
    columns = version.table("captures", ["capture_id", "frame_id"]).to_pydict().values()
    return {leaf: frame for leaf, frame in zip(*columns, strict=True) if frame}


def hold_back(
    job: Job, previous: Version | None, plans: Sequence[CapturePlan], waiting: set[str]
) -> HeldBack:
    """Put each waiting capture's published state, if it has one, in the place of its plan."""
    found = {plan.capture_id: plan for plan in plans}
    frames = frames_of_leaves(previous)
    published: dict[str | None, list[FileRow]] = defaultdict(list)
    for row in previous.rows(FileRow) if previous else ():
        if row.checksum or row.status == "rejected":
            published[frames.get(row.capture_id or "", row.capture_id)].append(row)
    held = _all_held(found, published, waiting)
    states = _earlier_states(job, previous, held, found, published) if previous else {}
    leaves = {leaf: CapturePlan(leaf, leaf) for leaf, frame in frames.items() if frame in states}
    for leaf, plan in leaves.items():
        own = (row for row in published[frames[leaf]] if row.capture_id == leaf)
        plan.consulted = {row.path: row.checksum for row in own if row.checksum}
    if previous and states:
        _restore_exported(previous, leaves | {name: plan for name, (plan, _) in states.items()})

    # A rejection stands until its files settle, or touching a bad file would make two versions.
    unread = waiting.union(*(found[name].paths for name in held & found.keys()))
    files = [row for row in published[None] if row.status == "rejected" and row.path in unread]
    for name in held:
        if any(row.status == "rejected" for row in published[name]):
            files += published[name]
        stood_for = {row.path for row in published[name]}
        files += [
            FileRow(path, name, None, "waiting", "its capture's files are still changing")
            for path in (found[name].paths if name in found else ())
            if path not in stood_for
        ]
    return HeldBack(
        [plan for plan in plans if plan.capture_id not in held] + [p for p, _ in states.values()],
        [processed for _, processed in states.values()],
        files,
        sorted(held),
        leaves,
    )


def _all_held(
    found: Mapping[str, CapturePlan],
    published: Mapping[str | None, list[FileRow]],
    waiting: set[str],
) -> set[str]:
    def published_from(paths: set[str], names: Iterable[str | None]) -> set[str]:
        return {name for name in names if name and any(r.path in paths for r in published[name])}

    held = held_captures(list(found.values()), waiting)
    changing = published_from(waiting, published)
    # An area of a table changes its id as its frames come or go, so both ids wait for them.
    departed = published.keys() - found.keys()
    absorbed = published_from({path for plan in held.values() for path in plan.consulted}, departed)
    tables = {row.path for name in changing & departed for row in published[name]}
    orphaned = {
        name
        for name, plan in found.items()
        if not plan.files and name not in published and not tables.isdisjoint(plan.consulted)
    }
    return held.keys() | changing | absorbed | orphaned


def _earlier_states(
    job: Job,
    previous: Version,
    held: set[str],
    found: Mapping[str, CapturePlan],
    published: Mapping[str | None, list[FileRow]],
) -> dict[str, tuple[CapturePlan, Processed]]:
    rows = previous.rows(CaptureRow)
    first_of_group = {row.group_id: row.capture_id for row in reversed(rows)}
    frames = frames_of_leaves(previous)
    # One leaf stands for its frame, which is cut again as it was.
    as_frames = {
        frames[row.capture_id]: row._replace(
            capture_id=frames[row.capture_id], sample_id=posixpath.dirname(row.sample_id), flags=[]
        )
        for row in rows
        if row.capture_id in frames
    }
    captures = [row for row in (*rows, *as_frames.values()) if row.capture_id in held]
    if captures and previous.manifest.pixel_settings != job.pixel_settings:
        raise StillWaiting
    occasions = {posixpath.basename(name): p.occasion for name, p in found.items() if p.occasion}
    states = {}
    for row in captures:
        finished = recall(job, row.cache_key) if row.cache_key else None
        if row.cache_key and not finished:
            raise StillWaiting
        now = found.get(row.capture_id)
        plan = CapturePlan(row.capture_id, now.sample_id if now else row.sample_id)
        plan.consulted = {f.path: f.checksum for f in published[row.capture_id] if f.checksum}
        plan.flags, plan.shares_leaf_with = tuple(row.flags), (first_of_group[row.group_id],)
        plan.label = row.label if row.label_origin == "folder" else now.label if now else None
        if now:
            plan.place, plan.occasion = now.place, now.occasion
            plan.flags = now.flags if row.capture_id in as_frames else plan.flags
        elif not finished:  # an area of an unreadable table; its score fitted when it was published
            plan.occasion = occasions.get(posixpath.basename(row.capture_id), "published")
            plan.place = posixpath.split(row.capture_id)
        states[row.capture_id] = plan, Processed(row.capture_id, finished=finished)
    return states


def _restore_exported(previous: Version, plans: Mapping[str, CapturePlan]) -> None:
    points = defaultdict(list)
    for row in previous.rows(MeasurementRow):
        if row.origin == "exported" and row.capture_id in plans:
            if row.time_us is None:
                plans[row.capture_id].exported[row.parameter] = row.value
            else:
                points[row.capture_id, row.parameter].append((row.time_us, row.value))
    for (capture_id, parameter), curve in points.items():
        times, values = zip(*curve, strict=True)
        plans[capture_id].curves += (Curve(parameter, np.array(times), np.array(values)),)
