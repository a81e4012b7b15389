"""Holding back files that may still be being copied."""

import json
import time
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from pm_ingest.adapters.capture import CapturePlan, Curve
from pm_ingest.adapters.source import Listed
from pm_ingest.build.cache import recall
from pm_ingest.build.job import Job
from pm_ingest.build.process import Processed
from pm_ingest.store.records import CaptureRow, FileRow, MeasurementRow
from pm_ingest.store.versions import Version
from pm_ingest.store.writing import move_into_place, scratch_path


class StillWaiting(Exception):
    """Nothing can be published until some files have settled."""


def unsettled_files(root: Path, files: Mapping[str, Listed], seconds: float) -> set[str]:
    """The files not yet seen unchanged for `seconds`. Their own times are no guide to that."""
    notes, now = root / "cache" / "seen.json", time.time()
    try:
        seen = json.loads(notes.read_bytes())
    except (FileNotFoundError, ValueError):
        seen = {}
    for path, (_, size, modified_ns) in files.items():
        if seen.get(path, [])[:2] != [size, modified_ns]:
            seen[path] = [size, modified_ns, now]
    scratch = scratch_path(root)
    scratch.write_text(json.dumps({path: seen[path] for path in files}))
    move_into_place(scratch, notes)
    return {path for path in files if now - seen[path][2] < seconds}


def earlier_states(
    job: Job, previous: Version, held: set[str], waiting: set[str], found: Mapping[str, CapturePlan]
) -> list[tuple[CapturePlan, Processed]]:
    """The published state of each capture that is `held`, or that came from a `waiting` file."""
    checksums: dict[str, dict[str, str]] = defaultdict(dict)
    for file in previous.rows(FileRow):
        if file.capture_id and file.checksum and file.status in ("used", "waiting"):
            checksums[file.capture_id][file.path] = file.checksum
    held = held | {name for name, files in checksums.items() if waiting & files.keys()}
    captures = [row for row in previous.rows(CaptureRow) if row.capture_id in held]
    if captures and previous.manifest.pixel_settings != job.pixel_settings:
        raise StillWaiting
    states = {}
    for row in captures:
        finished = recall(job, row.cache_key) if row.cache_key else None
        if row.cache_key and not finished:
            raise StillWaiting
        now = found.get(row.capture_id)
        plan = CapturePlan(row.capture_id, now.sample_id if now else row.sample_id)
        plan.consulted, plan.flags = checksums[row.capture_id], tuple(row.flags)
        plan.label = row.label if row.label_origin == "folder" else None
        plan.copy_of = now.copy_of if now else None
        states[row.capture_id] = plan, Processed(row.capture_id, finished=finished)
    if states:
        _restore_exported(previous, {name: plan for name, (plan, _) in states.items()})
    return list(states.values())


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
