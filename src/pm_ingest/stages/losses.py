"""The captures and labels of the last version that a new one would lack."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from pm_ingest.errors import some_of
from pm_ingest.formats.correction_names import CORRECTIONS
from pm_ingest.samples.folders import may_be_a_class
from pm_ingest.stages.discover import Survey
from pm_ingest.stages.labels import DECIDED
from pm_ingest.stages.settling import frames_of_leaves
from pm_ingest.stages.split import Accepted, Assignment
from pm_ingest.store.records import CaptureRow, FileRow, MeasurementRow
from pm_ingest.store.versions import Version


def losses(survey: Survey, assignment: Assignment) -> list[str]:
    """A phrase for each kind of loss."""
    previous = survey.previous
    if not previous:
        return []
    before = previous.rows(CaptureRow)
    by_id = {capture.row.capture_id: capture for capture in assignment.captures}
    by_content = {capture.row.content: capture.row for capture in assignment.captures}
    # An area of a table takes the id of its frames once they arrive.
    areas = {c.row.sample_id: c.row for c in assignment.captures if c.plan.consulted and c.finished}
    asked_for = _excluded(previous, assignment.files)
    frames = frames_of_leaves(previous)
    # A frame that is left out, or is kept whole again, accounts for its leaves.
    asked_for |= {leaf for leaf, frame in frames.items() if frame in asked_for or frame in by_id}
    asked_for |= assignment.absorbed
    altered = [was for was in before if was.content not in by_content and was.capture_id in by_id]
    replaced = _replaced(survey, previous, assignment, altered, by_id) if altered else set()
    gone, unlabelled = [], []
    for was in before:
        namesake = by_id[was.capture_id].row if was.capture_id in by_id else None
        is_unchanged = namesake is not None and namesake.content == was.content
        heir = namesake if is_unchanged else by_content.get(was.content, namesake)
        heir = heir or (None if was.height_px else areas.get(posixpath.basename(was.capture_id)))
        if heir is None and was.capture_id not in asked_for:
            gone.append(was.capture_id)
        elif heir and heir.label is None and _had_a_label(was):
            unlabelled.append(was)
    lost = {
        "are gone or now rejected": gone,
        "are gone, and other leaves have their names": sorted(replaced),
        "have lost their labels": _not_taken_back(previous, unlabelled) if unlabelled else [],
    }
    return [
        f"captures of version {previous.number} {how}: {some_of(names)}"
        for how, names in lost.items()
        if names
    ]


def _not_taken_back(previous: Version, unlabelled: Sequence[CaptureRow]) -> list[str]:
    """A label is no loss if the decision or correction that gave it has been withdrawn."""
    corrected = {r.capture_id for r in previous.rows(FileRow) if r.path.startswith(CORRECTIONS)}
    return [
        was.capture_id
        for was in unlabelled
        if was.label_origin != DECIDED
        and not (was.label_origin == "annotation" and was.capture_id in corrected)
    ]


def _had_a_label(was: CaptureRow) -> bool:
    """A date that was taken for a class is no loss."""
    return was.label is not None and (was.label_origin != "folder" or may_be_a_class(was.label))


def _excluded(previous: Version, files: Sequence[FileRow]) -> set[str | None]:
    excluded = [row for row in files if row.status == "excluded"]
    ids = {row.capture_id for row in excluded}
    if paths := {row.path for row in excluded if not row.capture_id}:
        ids |= {row.capture_id for row in previous.rows(FileRow) if row.path in paths}
    return ids


def _replaced(
    survey: Survey,
    previous: Version,
    assignment: Assignment,
    altered: Sequence[CaptureRow],
    now: Mapping[str, Accepted],
) -> set[str]:
    """Of the captures whose content has changed, those of which nothing is left but the name."""
    original = {row.content: row.copy_of for row in assignment.history if row.copy_of}
    with_a_file = _keeping_a_file(survey, previous, assignment.files)
    replaced = _with_other_values(previous, [was for was in altered if not was.height_px], now)
    for was in (was for was in altered if was.height_px):
        heir = now[was.capture_id]
        if heir.finished and heir.finished.signature:
            is_same = original.get(was.content, was.content) == original.get(heir.row.content)
            is_same |= was.capture_id in with_a_file and len(heir.plan.files) == 1
        else:
            is_same = was.capture_id in with_a_file
        if not is_same:
            replaced.add(was.capture_id)
    return replaced


def _keeping_a_file(survey: Survey, previous: Version, files: Sequence[FileRow]) -> set[str | None]:
    """The captures that still have a file of their own, unchanged or no longer read."""
    before = [row for row in previous.rows(FileRow) if row.checksum and row.capture_id]
    before = [row for row in before if not row.path.startswith(CORRECTIONS)]
    frames = frames_of_leaves(previous)
    users = Counter(
        path for path, _ in {(r.path, frames.get(r.capture_id or "", r.capture_id)) for r in before}
    )
    checksums = {row.path: row.checksum for row in files if row.checksum}
    return {
        row.capture_id
        for row in before
        if users[row.path] == 1
        and row.path in survey.source.files
        and checksums.get(row.path, row.checksum) == row.checksum
    }


def _with_other_values(
    previous: Version, areas: Sequence[CaptureRow], now: Mapping[str, Accepted]
) -> set[str]:
    """Areas of a table in which most values have changed: more than a correction does."""
    if not areas:
        return set()
    changed: dict[str, Counter[bool]] = defaultdict(Counter)
    for row in previous.rows(MeasurementRow):
        if row.origin == "exported" and row.time_us is None and row.capture_id in now:
            value = now[row.capture_id].plan.exported.get(row.parameter, row.value)
            changed[posixpath.dirname(row.capture_id)][value != row.value] += 1
    tables = {table for table, counts in changed.items() if counts[True] > counts[False]}
    return {was.capture_id for was in areas if posixpath.dirname(was.capture_id) in tables}
