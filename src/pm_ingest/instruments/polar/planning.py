"""Sorting files into frames and four-angle sets, each with its camera settings."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from pm_ingest.errors import BadFile, some_of
from pm_ingest.instruments.capture import CapturePlan
from pm_ingest.instruments.polar import names
from pm_ingest.instruments.polar.angle_sets import angle_sets
from pm_ingest.instruments.polar.optics.stokes import ANGLE_CHANNELS, ANGLES
from pm_ingest.instruments.polar.plausibility import COLOUR_SENSOR
from pm_ingest.instruments.polar.recipe import PolarProfile
from pm_ingest.instruments.polar.settings_dump import MAX_DUMP_BYTES, read_settings_dump
from pm_ingest.instruments.source import SourceTree, stem_of, suffix_of
from pm_ingest.store.records import FileRow

MOSAIC = "mosaic"
ANGLE_ROLES = ANGLE_CHANNELS

_WITHOUT_DUMP = "--exclude it, and give --pixel-format and the size as options"


class _Dump(NamedTuple):
    path: str
    checksum: str
    facts: dict[str, Any] | BadFile


def plan_frames(
    source: SourceTree, profile: PolarProfile, *, all_mosaics: bool, encoding: str | None
) -> tuple[list[CapturePlan], list[FileRow]]:
    """Return the captures, without labels yet, and the files that were passed over."""
    _add_companions(source, all_mosaics)
    frames, others = _frames_by_stem(source.files)
    sets = {} if all_mosaics else angle_sets(frames)
    members = {stem for angles, repeats in sets.values() for stem in (*angles.values(), *repeats)}
    plans = {stem: _plan(stem, {MOSAIC: frames[stem]}) for stem in frames if stem not in members}
    for base, (angles, repeats) in sets.items():
        reason = f"repeats an angle of {base}"
        others += [FileRow(frames[stem], status="ignored", reason=reason) for stem in repeats]
        files = {f"i{angle}": frames[stem] for angle, stem in sorted(angles.items())}
        if base in plans:
            reason = f"its mosaic, {frames[base]}, is read instead"
            others += [FileRow(path, status="ignored", reason=reason) for path in files.values()]
            continue
        plans[base] = _plan(base, files)
        if missing := [f"_{angle}" for angle in ANGLES if angle not in angles]:
            plans[base].rejection = BadFile(
                f"is part of a four-angle set that lacks {', '.join(missing)}; "
                "add what is missing, or give --mosaics if each file is a whole mosaic"
            )
    _attach_dumps(_read_dumps(source, encoding), plans, others)
    for plan in plans.values():
        dump = plan.settings.get("dump", {})
        named = f"{posixpath.basename(plan.capture_id)} {dump.pop('model', '')}".casefold()
        if MOSAIC in plan.files and any(m.casefold() in named for m in profile.colour_models):
            plan.rejection = BadFile(COLOUR_SENSOR, plan.files[MOSAIC])
    return list(plans.values()), others


def _plan(capture_id: str, files: dict[str, str]) -> CapturePlan:
    return CapturePlan(capture_id, posixpath.basename(capture_id), files)


def _add_companions(source: SourceTree, all_mosaics: bool) -> None:
    """Where SOURCE is one file, bring in the rest of its set, its labels and its settings."""
    if not source.single_file:
        return
    subject = names.subject_of(next(iter(source.files)))
    folder = SourceTree(source.root, single_file=True)
    folder.add_companions(lambda name: True)
    frames, _ = _frames_by_stem(folder.files)
    wanted = {subject}
    for base, (angles, _) in ({} if all_mosaics else angle_sets(frames)).items():
        if subject in (base, *angles.values()) and base not in frames:
            wanted |= {base, *angles.values()}
    has_frame = bool(_frames_by_stem(source.files)[0])

    def belongs(name: str) -> bool:
        if suffix_of(name) == ".txt":
            return stem_of(name) in wanted or stem_of(name) not in frames
        is_rival = has_frame and stem_of(name) == subject and suffix_of(name) != ".json"
        return names.subject_of(name) in wanted and not is_rival

    source.add_companions(belongs)


def _frames_by_stem(paths: Iterable[str]) -> tuple[dict[str, str], list[FileRow]]:
    frames: dict[str, str] = {}
    others = []
    pictures = [path for path in paths if suffix_of(path) in names.FRAME_SUFFIXES]
    for path in sorted(pictures, key=lambda path: names.FRAME_SUFFIXES.index(suffix_of(path))):
        if names.is_preview(path):
            others.append(FileRow(path, status="ignored", reason="a preview picture"))
        elif not names.is_mask(path) and frames.setdefault(stem_of(path), path) != path:
            reason = f"{frames[stem_of(path)]} has the same name, and is read instead"
            others.append(FileRow(path, status="ignored", reason=reason))
    return frames, others


def _attach_dumps(dumps: list[_Dump], plans: dict[str, CapturePlan], others: list[FileRow]) -> None:
    """A dump serves the frame of its own name, or else its folder and the folders below."""
    own: dict[str, list[_Dump]] = defaultdict(list)
    shared: dict[str, list[_Dump]] = defaultdict(list)
    for dump in dumps:
        stem = stem_of(dump.path)
        (own[stem] if stem in plans else shared[posixpath.dirname(stem)]).append(dump)
    for plan in plans.values():
        folder = posixpath.dirname(next(iter(plan.files.values())))
        while folder and folder not in shared:
            folder = posixpath.dirname(folder)
        if serving := own.get(plan.capture_id) or shared.get(folder):
            _attach(plan, serving)
    used = {path for plan in plans.values() for path in plan.consulted}
    reason = "a settings dump that serves no frame"
    others += [
        FileRow(d.path, status="ignored", reason=reason) for d in dumps if d.path not in used
    ]


def _attach(plan: CapturePlan, dumps: list[_Dump]) -> None:
    first = dumps[0]
    odd_one = next((dump for dump in dumps if dump.facts != first.facts), None)
    plan.consulted |= {dump.path: dump.checksum for dump in (first, odd_one) if dump}
    for dump in (first, odd_one or first):
        if isinstance(dump.facts, BadFile):
            reason = f"{dump.facts.reason}; correct it, or {_WITHOUT_DUMP}"
            plan.rejection = BadFile(reason, dump.path)
            return
    if odd_one:
        differing = some_of([first.path, odd_one.path])
        plan.rejection = BadFile(
            f"its settings dumps differ ({differing}); --exclude the wrong one"
        )
    elif isinstance(first.facts, dict):
        plan.settings["dump"] = dict(first.facts)


def _read_dumps(source: SourceTree, encoding: str | None) -> list[_Dump]:
    def read(path: str) -> _Dump:
        checksum = ""
        try:
            _, data, checksum = source.read(path)
            return _Dump(path, checksum, read_settings_dump(data, encoding) or {})
        except BadFile as error:
            return _Dump(path, checksum, error)

    small = [p for p in source.ending_in((".txt",)) if source.files[p].size <= MAX_DUMP_BYTES]
    return [dump for dump in source.each(read, small) if dump.facts]
