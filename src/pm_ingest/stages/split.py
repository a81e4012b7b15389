"""Stage 3: label the accepted captures, join them into groups, and split the groups."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pm_ingest.instruments.capture import CapturePlan, CaptureReading
from pm_ingest.samples.identity import Identity
from pm_ingest.stages.cache import CachedWork
from pm_ingest.stages.corrections.decisions import apply_decisions
from pm_ingest.stages.discover import Survey
from pm_ingest.stages.file_statuses import file_rows
from pm_ingest.stages.grouping import place_captures
from pm_ingest.stages.labels import Score, as_decided, label_names, score_of
from pm_ingest.stages.process import Processed
from pm_ingest.stages.times import with_times
from pm_ingest.stages.trays import Captures, leaves_of_frames
from pm_ingest.store.records import CaptureRow, FileRow, Notice, SplitRow


@dataclass(slots=True)
class Accepted:
    """A capture that goes into the dataset."""

    row: CaptureRow
    plan: CapturePlan
    finished: CachedWork | None
    identity: Identity


@dataclass
class Assignment:
    captures: list[Accepted]
    labels: list[str]
    history: list[SplitRow]
    files: list[FileRow]
    notices: list[Notice]
    choices: dict[str, Any]
    absorbed: frozenset[str] = frozenset()
    """The ids of frames and areas that now live on in leaves."""

    @property
    def train(self) -> list[CachedWork]:
        """The work to augment."""
        in_train = (c.finished for c in self.captures if c.row.split == "train")
        return [finished for finished in in_train if finished and finished.tiles]


def read_captures(survey: Survey, processed: Sequence[Processed]) -> Captures:
    """The captures as the adapter has reviewed them. Frames that were cut give way to leaves."""
    results = {result.capture_id: result for result in (*processed, *survey.carried)}
    readings = [_reading_of(plan, results.get(plan.capture_id)) for plan in survey.plans]
    choices = survey.earlier_choices | survey.job.choices
    notices = survey.job.adapter.review(readings, choices)
    captures = Captures(survey, readings, results, choices, notices)
    return leaves_of_frames(captures) if survey.job.finder else captures


def split_captures(survey: Survey, processed: Sequence[Processed]) -> Assignment:
    read_all, decided = apply_decisions(read_captures(survey, processed))
    survey, readings, results, choices, notices, absorbed = read_all
    work = {name: result.finished for name, result in results.items()}
    notices += _uncut_trays(work)
    files = file_rows(survey, readings, results)

    kept = [(found, work.get(found.plan.capture_id)) for found in readings if not found.rejection]
    scores = [_score(survey, found.plan, finished) for found, finished in kept]
    decisions = [decided.get(found.plan.capture_id) for found, _ in kept]
    scale = survey.job.recipe.label_scale
    scores = [as_decided(*pair, scale) for pair in zip(scores, decisions, strict=True)]
    scores = with_times(
        survey.job.recipe, [survey.identities[f.plan.capture_id] for f, _ in kept], scores
    )
    # Again, so that a decision also outranks the label of another day.
    scores = [as_decided(*pair, scale) for pair in zip(scores, decisions, strict=True)]
    labels = label_names(survey, scores)
    spelling = {name.casefold(): name for name in labels}
    scores = [s._replace(label=spelling[s.label.casefold()]) if s.label else s for s in scores]
    read = [(found.plan, finished) for found, finished in kept]
    splits = place_captures(survey, read, [score.label for score in scores])
    captures = []
    for index, (found, finished) in enumerate(kept):
        member, place, score = splits.members[index], splits.places[index], scores[index]
        height, width = finished.shape if finished and finished.shape else (None, None)
        row = CaptureRow(
            member.capture_id,
            member.sample_id,
            splits.group_ids[index],
            place.split,
            place.fold,
            score.label,
            score.label_origin,
            score.severity_pct,
            finished.mask_origin if finished else None,
            height,
            width,
            sorted(set(found.flags)),
            len(finished.tiles) if finished else 0,
            member.content,
            finished.frame_key or finished.key if finished else None,
            finished.kept_share if finished else None,
            finished.shard.shard if finished and finished.shard else None,
        )
        captures.append(Accepted(row, found.plan, finished, survey.identities[row.capture_id]))
    notices += splits.notices
    return Assignment(captures, labels, splits.history, files, notices, choices, absorbed)


def _uncut_trays(work: Mapping[str, CachedWork | None]) -> list[Notice]:
    names = sorted(name for name, done in work.items() if done and done.has_several_leaves)
    message = (
        "Frames that seem to show several leaves, and are one sample each. To make each leaf its "
        "own, add --leaves auto (or a count, or a grid such as 4x5), or --layout"
    )
    return [Notice(kind="several_leaves", message=message, items=names)] if names else []


def _reading_of(plan: CapturePlan, result: Processed | None) -> CaptureReading:
    if result and (done := result.finished):
        return CaptureReading(plan, done.computed, done.facts, [*plan.flags, *done.flags])
    return CaptureReading(
        plan, {}, {}, list(plan.flags), result.rejection if result else plan.rejection
    )


def _score(survey: Survey, plan: CapturePlan, finished: CachedWork | None) -> Score:
    own = finished.severity_pct if finished else None
    origin = "annotation" if finished and finished.mask_origin == "annotated" else "estimate"
    identity = survey.identities[plan.capture_id]
    return score_of(identity, plan.label, own, origin, survey.job.recipe.label_scale)
