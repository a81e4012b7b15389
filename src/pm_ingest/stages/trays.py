"""From frames that have been cut to the leaves in them, each a capture with its own identity."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from pm_ingest.errors import BadFile
from pm_ingest.instruments.capture import CapturePlan, CaptureReading
from pm_ingest.samples.groups import Member
from pm_ingest.samples.identify import identify_leaves
from pm_ingest.samples.identity import Identity
from pm_ingest.samples.names import leaf_names
from pm_ingest.samples.places import Frame, Naming, Register, families_of
from pm_ingest.samples.published_places import late_doubts, leaf_content, require_names_kept
from pm_ingest.samples.sheet_days import is_day_heading
from pm_ingest.stages.discover import Survey, leave_out, name_idle_globs
from pm_ingest.stages.grouping import compares_photos
from pm_ingest.stages.process import Processed
from pm_ingest.store.checksums import checksum_of_values
from pm_ingest.store.records import Notice, SplitRow

DOUBTFUL_MATCH = "doubtful_match"


class Captures(NamedTuple):
    """All that is known of the captures once they are read."""

    survey: Survey
    readings: list[CaptureReading]
    results: dict[str, Processed]
    choices: dict[str, Any]
    notices: list[Notice]
    absorbed: frozenset[str] = frozenset()
    """The ids of frames and areas that now live on in leaves."""


def leaves_of_frames(frames: Captures) -> Captures:
    """Name each leaf by its place, and note the names in `choices`."""
    survey, readings, results, choices, notices, _ = frames
    # A copy, since a task that is retried must find the survey as it was.
    survey = dataclasses.replace(
        survey, files=list(survey.files), notices=notices, identities=dict(survey.identities)
    )
    captures = frames._replace(survey=survey, results=dict(results))
    by_id = {found.plan.capture_id: found for found in readings}
    by_frame: dict[str, list[CaptureReading]] = {}
    register = Register.of(choices.get("trays", {}))
    published = dict(register.namings)
    history = survey.previous.rows(SplitRow) if survey.previous else []
    for family in families_of(_frames(survey, readings, results)):
        register.name(family)
        if not survey.job.recipe.resplit:
            require_names_kept(family, register, published)
            for frame in late_doubts(family, register, published, history):
                by_id[frame.member.capture_id].rejection = BadFile(_TOO_LATE_FOR_DOUBT)
                register.namings.pop(frame.member.content, None)
        named = {f.member.capture_id: register.namings.get(f.member.content) for f in family}
        namings = {name: naming for name, naming in named.items() if naming}
        by_frame |= {name: _leaves(captures, by_id[name], at) for name, at in namings.items()}
        _tie_leaves(namings, by_frame)
    assert survey.job.finder
    choices["trays"] = {"naming": survey.job.finder.naming} | register.to_json()

    others = [found for name, found in by_id.items() if name not in by_frame]
    joined = survey.job.adapter.join_to_leaves(by_frame, [found.plan for found in others])
    for name, leaf in joined.items():
        survey.identities[leaf].other_names += (survey.identities[name].sample_id,)
    others = [found for found in others if found.plan.capture_id not in joined]
    for found in others:
        found.plan = _tied_to_whole_frames(found.plan, by_frame)
    readings = _identified(survey, [*others, *(r for rs in by_frame.values() for r in rs)])
    survey.notices += survey.job.adapter.review_leaves(readings)
    if doubted := [name for name, leaves in by_frame.items() if DOUBTFUL_MATCH in leaves[0].flags]:
        survey.notices.append(Notice(kind=DOUBTFUL_MATCH, message=_IN_DOUBT, items=doubted))
    return captures._replace(readings=readings, absorbed=frozenset((*by_frame, *joined)))


_IN_DOUBT = (
    "Frames whose leaves could not be matched for certain with the tray's first frame, so the "
    "whole tray is one group. See `pm-ingest preview`, and number them in <frame>_mask.png"
)
_TOO_LATE_FOR_DOUBT = (
    "its leaves cannot be matched for certain with those of its tray, which are in several splits "
    "or folds. Number them in a <frame>_mask.png, give it another name if it is another tray, or "
    "keep the tray in one group with --resplit"
)


def _frames(
    survey: Survey, readings: Sequence[CaptureReading], results: Mapping[str, Processed]
) -> list[Frame]:
    plans = [found.plan for found in readings if not found.rejection]
    read = [(p, results[p.capture_id].finished) for p in plans if p.capture_id in results]
    frames = []
    for (plan, work), name in zip(read, leaf_names([p.capture_id for p, _ in read]), strict=True):
        if work and work.leaves:
            identity = survey.identities[plan.capture_id]
            member = Member(
                plan.capture_id,
                identity.sample_id,
                work.content,
                is_named=identity.is_named,
                leaf_name=name,
                signature=work.signature if compares_photos(survey.job.recipe) else None,
            )
            places = work.arrangement["places"]
            found = checksum_of_values(
                places, [leaf.middle for leaf in work.leaves], work.is_numbered
            )
            days = (str(value) for key, value in identity.values.items() if is_day_heading(key))
            day = next(days, None)
            frames.append(
                Frame(member, work.arrangement, found, work.is_numbered, day, work.taken_at)
            )
    return frames


def _leaves(captures: Captures, frame: CaptureReading, naming: Naming) -> list[CaptureReading]:
    survey, frame_id = captures.survey, frame.plan.capture_id
    result, tray = captures.results[frame_id], survey.identities[frame_id]
    assert result.finished
    # What the frame's own reading said is in each leaf's work, where it applies to that leaf.
    flags = [flag for flag in frame.flags if flag not in result.finished.flags]
    flags += [DOUBTFUL_MATCH] if naming.is_doubtful else []
    leaves = []
    for place, work in zip(naming.places, result.finished.leaves, strict=True):
        name, sample_id = f"{frame_id}/{place}", f"{tray.sample_id}/{place}"
        values = survey.carried_leaves.get(name, frame.plan)
        plan = dataclasses.replace(
            frame.plan,
            capture_id=name,
            sample_id=sample_id,
            place=(frame_id, place),
            consulted=dict(values.consulted),
            exported={} if values is frame.plan else dict(values.exported),
            curves=() if values is frame.plan else values.curves,
        )
        work = dataclasses.replace(work, content=leaf_content(result.finished.content, place))
        captures.results[name] = Processed(name, result.checksums, work)
        survey.identities[name] = Identity(
            name, sample_id, (), tray.folder, {}, tray.is_named, frame=tray, place=place
        )
        survey.identities[name].first_content = leaf_content(naming.reference, place)
        unused = [row._replace(capture_id=name) if row.capture_id else row for row in frame.unused]
        leaves.append(
            CaptureReading(plan, work.computed, work.facts, flags + work.flags, None, unused)
        )
    return leaves


def _tie_leaves(
    namings: Mapping[str, Naming], by_frame: Mapping[str, Sequence[CaptureReading]]
) -> None:
    """One place may be one leaf throughout a family. In doubt, any place may be any other."""
    is_doubtful = any(naming.is_doubtful for naming in namings.values())
    strangers = {place for naming in namings.values() for place in naming.strangers}
    same: dict[str, list[CapturePlan]] = {}
    for name, naming in namings.items():
        for place, leaf in zip(naming.places, by_frame[name], strict=True):
            same.setdefault("" if is_doubtful or place in strangers else place, []).append(
                leaf.plan
            )
    for plans in same.values():
        ids = tuple(plan.capture_id for plan in plans)  # all, since any may yet be left out
        for plan in plans:
            plan.shares_leaf_with = ids


def _tied_to_whole_frames(
    plan: CapturePlan, by_frame: Mapping[str, Sequence[CaptureReading]]
) -> CapturePlan:
    leaves = [r.plan.capture_id for name in plan.shares_leaf_with for r in by_frame.get(name, ())]
    return dataclasses.replace(plan, shares_leaf_with=(*plan.shares_leaf_with, *leaves))


def _identified(survey: Survey, readings: list[CaptureReading]) -> list[CaptureReading]:
    """Those that neither `--exclude` nor the sheet leaves out."""
    wanted = []
    for found in sorted(readings, key=lambda found: found.plan.capture_id):
        if glob := survey.source.excluding(found.plan.capture_id):
            leave_out(survey, found.plan, f"--exclude {glob}")
        else:
            wanted.append(found)
    left_out = name_idle_globs(survey, [found.plan for found in wanted])
    names = [found.plan.capture_id for found in wanted if not found.rejection]
    for name in names:
        identity = survey.identities[name]
        survey.identities[name] = dataclasses.replace(identity, values=dict(identity.values))
    left_out += [found.plan.capture_id for found in wanted if found.rejection]
    identities = [survey.identities[name] for name in names]
    pattern = survey.job.recipe.sample_pattern
    survey.notices += identify_leaves(identities, pattern, survey.leaf_sheet, left_out)
    kept = []
    for found in wanted:
        if "exclude" in survey.identities[found.plan.capture_id].values:
            leave_out(survey, found.plan, "excluded by the sheet")
        else:
            kept.append(found)
    return kept
