"""Which leaf each capture shows, and what the pattern and the sample sheet say of it."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace

from pm_ingest.errors import IngestError, some_of
from pm_ingest.samples.identity import Identity
from pm_ingest.samples.names import leaf_folders
from pm_ingest.samples.sheet import Sheet
from pm_ingest.samples.sheet_index import frame_finder
from pm_ingest.samples.sheet_matching import apply_sheet
from pm_ingest.samples.sheet_places import rows_by_level
from pm_ingest.samples.sheet_roles import KEY_ROLES
from pm_ingest.store.records import Notice


def identify(
    captures: Sequence[Identity],
    pattern: str | None,
    sheet: Sheet | None,
    left_out: Sequence[str] = (),
) -> list[Notice]:
    """Fill in each capture's sample id and values."""
    for_files = [c for c in captures if c.sample_id == posixpath.basename(c.capture_id)]
    in_leaf_folders = leaf_folders([capture.capture_id for capture in for_files])
    for capture in (capture for capture in for_files if capture.capture_id in in_leaf_folders):
        capture.sample_id = capture.capture_id  # `day3` of every leaf is not one sample
    notices = _apply_pattern(captures, re.compile(pattern)) if pattern else []
    if sheet:
        notices += apply_sheet(captures, sheet, _columns_of(pattern), left_out)
    return notices


def identify_frames(
    captures: Sequence[Identity],
    frames: Sequence[Identity],
    pattern: str | None,
    sheet: Sheet | None,
) -> tuple[list[Notice], Sheet | None]:
    """Say which tray each of the `frames` among `captures` shows. Returns the rest of the sheet."""
    notices = identify(captures, pattern, None)
    if not sheet:
        return notices, None
    finders = {key: frame_finder(frames, key) for key in KEY_ROLES}
    of_frames, of_leaves = rows_by_level(sheet.rows, lambda key, name: bool(finders[key](name)))
    sheet = replace(sheet, columns=list(dict.fromkeys([*sheet.columns, "sample"])))
    found = apply_sheet(
        frames, replace(sheet, rows=of_frames), _columns_of(pattern), (), frame_finder
    )
    if of_frames and not of_leaves:
        notices += found
    if scored := [frame.capture_id for frame in frames if "severity" in frame.values]:
        message = (
            f"{sheet.path.name} scores these frames whole; add a `place` column to score leaves"
        )
        notices.append(Notice(kind="tray_scores", message=message, items=scored))
    return notices, replace(sheet, rows=of_leaves) if of_leaves or not of_frames else None


def identify_leaves(
    captures: Sequence[Identity], pattern: str | None, sheet: Sheet | None, left_out: Sequence[str]
) -> list[Notice]:
    """A leaf has its frame's values, unless the sheet gives it others."""
    for capture in captures:
        if capture.frame:
            capture.values = {"tray": capture.frame.sample_id} | capture.frame.values
    return apply_sheet(captures, sheet, _columns_of(pattern), left_out) if sheet else []


def _columns_of(pattern: str | None) -> list[str]:
    return [name.lower() for name in re.compile(pattern or "").groupindex]


def _apply_pattern(captures: Sequence[Identity], pattern: re.Pattern[str]) -> list[Notice]:
    unmatched = []
    for capture in captures:
        if found := pattern.search(capture.capture_id):
            groups = {name.lower(): text for name, text in found.groupdict().items() if text}
            capture.is_named = "sample" in groups
            capture.sample_id = groups.pop("sample", capture.sample_id)
            reserved = ("severity", "split", "exclude", "capture")
            capture.values |= {f"user_{n}" if n in reserved else n: v for n, v in groups.items()}
        else:
            unmatched.append(capture.capture_id)
    if unmatched and len(unmatched) == len(captures):
        raise IngestError(f"--sample-pattern matches none of the capture ids: {some_of(unmatched)}")
    message = "Capture ids that --sample-pattern does not match, so each keeps its own sample id"
    return [Notice(kind="pattern", message=message, items=unmatched)] if unmatched else []
