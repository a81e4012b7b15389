"""Stage 3: label the accepted captures, join them into groups, and split the groups."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass

from pm_ingest.config.duplicates import DuplicateSettings
from pm_ingest.config.recipe import Recipe
from pm_ingest.errors import IngestError, did_you_mean
from pm_ingest.instruments.capture import CapturePlan, Findings
from pm_ingest.samples.groups import Member, links_within
from pm_ingest.samples.identity import loose_key
from pm_ingest.samples.splitting import SplitRules, split_members
from pm_ingest.stages.cache import Finished
from pm_ingest.stages.discover import Survey
from pm_ingest.stages.file_statuses import file_rows
from pm_ingest.stages.labels import Score, label_names, score_of
from pm_ingest.stages.process import Processed
from pm_ingest.store.checksums import checksum_of_arrays, checksum_of_values
from pm_ingest.store.records import CaptureRow, FileRow, Notice, SplitRow
from pm_ingest.store.versions import open_version


@dataclass(slots=True)
class Accepted:
    """A capture that goes into the dataset."""

    row: CaptureRow
    plan: CapturePlan
    finished: Finished | None


@dataclass
class Assignment:
    captures: list[Accepted]
    labels: list[str]
    history: list[SplitRow]
    files: list[FileRow]
    notices: list[Notice]
    settled: dict[str, object]

    @property
    def train(self) -> list[Finished]:
        """The work to augment."""
        in_train = (c.finished for c in self.captures if c.row.split == "train")
        return [finished for finished in in_train if finished and finished.shard]


def split_captures(survey: Survey, processed: Sequence[Processed]) -> Assignment:
    recipe = survey.job.recipe
    results = {result.capture_id: result for result in (*processed, *survey.carried)}
    work = {name: result.finished for name, result in results.items()}
    findings = [_findings(plan, results.get(plan.capture_id)) for plan in survey.plans]
    settled = (survey.previous.manifest.settled if survey.previous else {}) | survey.job.settled
    notices = survey.job.adapter.review(findings, settled)
    files = file_rows(survey, findings, results)

    kept = [(found, work.get(found.plan.capture_id)) for found in findings if not found.rejection]
    scores = [_score(survey, found.plan, finished) for found, finished in kept]
    labels = label_names(survey, scores)
    spelling = {name.casefold(): name for name in labels}
    scores = [s._replace(label=spelling[s.label.casefold()]) if s.label else s for s in scores]
    members = [
        _member(survey, found.plan, finished, score)
        for (found, finished), score in zip(kept, scores, strict=True)
    ]
    splits = split_members(
        members,
        _rules(survey, members),
        _history(survey),
        open_version(recipe.splits_from).rows(SplitRow) if recipe.splits_from else (),
        *_photo_links(recipe, [(found.plan, finished) for found, finished in kept]),
    )
    captures = []
    for index, (found, finished) in enumerate(kept):
        member, place, score = members[index], splits.places[index], scores[index]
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
            finished.key if finished else None,
            finished.kept_share if finished else None,
        )
        captures.append(Accepted(row, found.plan, finished))
    return Assignment(captures, labels, splits.history, files, notices + splits.notices, settled)


def _findings(plan: CapturePlan, result: Processed | None) -> Findings:
    if result and (done := result.finished):
        return Findings(plan, done.computed, done.facts, [*plan.flags, *done.flags])
    return Findings(plan, {}, {}, list(plan.flags), result.rejection if result else plan.rejection)


def _score(survey: Survey, plan: CapturePlan, finished: Finished | None) -> Score:
    own = finished.severity_pct if finished else None
    origin = "annotation" if finished and finished.mask_origin == "annotated" else "estimate"
    identity = survey.identities[plan.capture_id]
    return score_of(identity, plan.label, own, origin, survey.job.recipe.scale)


def _member(survey: Survey, plan: CapturePlan, finished: Finished | None, score: Score) -> Member:
    identity, column = survey.identities[plan.capture_id], survey.job.recipe.group_by
    group_value = identity.values.get(column.strip().lower()) if column else None
    return Member(
        plan.capture_id,
        identity.sample_id,
        finished.content if finished else _content_of_values(plan),
        score.label,
        has_pixels=finished is not None,
        has_tiles=bool(finished and finished.tiles),
        group_value=None if group_value is None else loose_key(group_value),
        requested_split=str(identity.values.get("split", "")) or None,
    )


def _content_of_values(plan: CapturePlan) -> str:
    curves = checksum_of_arrays(*(curve.values for curve in plan.curves))
    return checksum_of_values(plan.capture_id.rpartition("/")[2], plan.exported, curves)


def _rules(survey: Survey, members: Sequence[Member]) -> SplitRules:
    recipe, sheet = survey.job.recipe, survey.sheet
    if recipe.group_by and members and not any(member.group_value for member in members):
        known = {name for identity in survey.identities.values() for name in identity.values}
        raise IngestError(
            f"--group-by {recipe.group_by}: neither the sheet nor --sample-pattern gives any "
            f"capture a value in such a column{did_you_mean(recipe.group_by, known)}"
        )
    expects_labels = bool(sheet and sheet.has_scores) or any(member.label for member in members)
    return SplitRules(
        recipe.split, recipe.folds, recipe.seed, expects_labels, bool(recipe.group_by)
    )


def _history(survey: Survey) -> list[SplitRow]:
    recipe = survey.job.recipe
    if recipe.resplit or not survey.previous:
        return []
    folds = survey.previous.manifest.recipe["folds"]
    if folds not in (0, recipe.folds):
        raise IngestError(
            f"{recipe.out} has {folds} folds, and {recipe.folds} would move samples between them; "
            f"give --folds {folds}, or allow it with --resplit"
        )
    return survey.previous.rows(SplitRow)


def _photo_links(
    recipe: Recipe, captures: Sequence[tuple[CapturePlan, Finished | None]]
) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
    """Pairs of positions: altered copies of one photo, and retakes."""
    copies: list[tuple[int, int]] = []
    if not isinstance(recipe, DuplicateSettings):
        return copies, []
    if recipe.duplicates == "group":
        from pm_ingest.samples.duplicates import find_copies

        signed = [(i, f.signature) for i, (_, f) in enumerate(captures) if f and f.signature]
        pairs = find_copies([base64.b64decode(signature) for _, signature in signed])
        copies = [(signed[one][0], signed[other][0]) for one, other in pairs]
        position = {plan.capture_id: index for index, (plan, _) in enumerate(captures)}
        named = ((plan.copy_of, index) for index, (plan, _) in enumerate(captures))
        copies += [(position[name], index) for name, index in named if name and name in position]
    times = [finished.taken_at if finished else None for _, finished in captures]
    return copies, [] if recipe.group_within is None else links_within(times, recipe.group_within)
