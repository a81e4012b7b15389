"""What splitting is told: each capture as a member, what ties members together, and the rules."""

from collections.abc import Sequence
from dataclasses import replace

from pm_ingest.config.duplicates import DuplicateSettings
from pm_ingest.config.recipe import Recipe
from pm_ingest.errors import IngestError, did_you_mean
from pm_ingest.instruments.capture import CapturePlan
from pm_ingest.samples.copies import find_originals
from pm_ingest.samples.doubts import doubts_by_name, marked_copies, namesakes, split_history
from pm_ingest.samples.groups import Member, links_within, sets_by
from pm_ingest.samples.identity import loose_key
from pm_ingest.samples.names import names_of_places
from pm_ingest.samples.sheet_places import OWN_SAMPLE
from pm_ingest.samples.splitting import SplitRules, Splits, Ties, split_members
from pm_ingest.samples.teachers import teachers_among
from pm_ingest.stages.cache import CachedWork
from pm_ingest.stages.discover import Survey
from pm_ingest.stages.earlier_options import followed_histories, require_groups_kept
from pm_ingest.store.checksums import checksum_of_arrays, checksum_of_values
from pm_ingest.store.records import SplitRow

Read = tuple[CapturePlan, CachedWork | None]


def place_captures(
    survey: Survey, captures: Sequence[Read], labels: Sequence[str | None]
) -> Splits:
    recipe, earlier = survey.job.recipe, _history(survey)
    places = [plan.place or (plan.capture_id, "") for plan, _ in captures]
    names = names_of_places(places, {row.leaf_name for row in earlier if row.leaf_name})
    members = [
        _member(survey, *capture, label, name)
        for capture, label, name in zip(captures, labels, names, strict=True)
    ]
    splits = split_members(
        members,
        _rules(survey, members),
        earlier,
        followed_histories(recipe, survey.inherited),
        _ties(survey, captures, members, earlier),
    )
    if survey.previous and not recipe.resplit:
        group_of = dict(zip((m.capture_id for m in members), splits.group_ids, strict=True))
        require_groups_kept(recipe, survey.previous, group_of)
    frames = [survey.identities[member.capture_id].frame for member in members]
    shown = [
        replace(m, capture_id=f.capture_id) if f else m
        for m, f in zip(members, frames, strict=True)
    ]
    if (notice := namesakes(shown, splits.group_ids)).items:
        splits.notices.insert(0, notice)
    return splits


def compares_photos(recipe: Recipe) -> bool:
    return not isinstance(recipe, DuplicateSettings) or recipe.duplicates == "group"


def _member(
    survey: Survey,
    plan: CapturePlan,
    finished: CachedWork | None,
    label: str | None,
    leaf_name: str,
) -> Member:
    recipe, identity = survey.job.recipe, survey.identities[plan.capture_id]
    column = (recipe.group_by or "").strip().lower()
    group_value = identity.values.get(column) if column else None
    return Member(
        plan.capture_id,
        identity.sample_id,
        finished.content if finished else _content_of_values(plan),
        label,
        has_pixels=finished is not None,
        has_tiles=bool(finished and finished.tiles),
        group_value=None if group_value is None else f"{column}={loose_key(group_value)}",
        requested_split=str(identity.values.get("split", "")) or None,
        is_named=identity.is_named,
        leaf_name=leaf_name,
        first_content=identity.first_content,
        signature=finished.signature if finished and compares_photos(recipe) else None,
    )


def _content_of_values(plan: CapturePlan) -> str:
    curves = checksum_of_arrays(*(curve.values for curve in plan.curves))
    return checksum_of_values(plan.capture_id.rpartition("/")[2], plan.exported, curves)


def _rules(survey: Survey, members: Sequence[Member]) -> SplitRules:
    recipe, sheet = survey.job.recipe, survey.sheet
    if recipe.group_by and members and not any(member.group_value for member in members):
        known = {name for identity in survey.identities.values() for name in identity.values}
        error = (
            f"--group-by {recipe.group_by}: neither the sheet nor --sample-pattern gives any "
            f"capture a value in such a column{did_you_mean(recipe.group_by, known)}"
        )
        if "group_by" in survey.inherited:
            error += ". The last version was grouped so: give its sheet, or drop it with --resplit"
        raise IngestError(error)
    return SplitRules(
        recipe.split,
        recipe.folds,
        recipe.seed,
        expects_labels=bool(sheet and sheet.has_scores) or any(m.label for m in members),
        group_by=recipe.group_by,
        waits_for_followed=bool(recipe.splits_from) and not recipe.place_unshared,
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
    return split_history(survey.previous)


def _ties(
    survey: Survey, captures: Sequence[Read], members: Sequence[Member], earlier: Sequence[SplitRow]
) -> Ties:
    recipe = survey.job.recipe
    position = {member.capture_id: index for index, member in enumerate(members)}
    shared = (
        (plan.capture_id, *plan.shares_leaf_with)
        if plan.capture_id not in plan.shares_leaf_with
        else plan.shares_leaf_with
        for plan, _ in captures
        if plan.shares_leaf_with
    )
    doubts = doubts_by_name(members) + [
        [position[name] for name in names if name in position] for names in dict.fromkeys(shared)
    ]
    values = (survey.identities[member.capture_id].values for member in members)
    doubts += sets_by(each.get(OWN_SAMPLE) for each in values) if recipe.cuts_frames else []
    ties = Ties(doubts=doubts)
    if survey.job.segmenter:
        signed = [
            replace(m, signature=done.signature if done else None)
            for m, (_, done) in zip(members, captures, strict=True)
        ]
        ties.teachers = teachers_among(signed, survey.job.segmenter.taught_on)
    if compares_photos(recipe):
        ties.originals = find_originals(members, earlier)
        ties.doubts = marked_copies(members) + doubts
    if isinstance(recipe, DuplicateSettings) and recipe.group_within is not None:
        times = [finished.taken_at if finished else None for _, finished in captures]
        ties.retakes = links_within(times, recipe.group_within)
    return ties
