"""Stage 1: sort the source's files into captures, and say which leaf each one shows."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any

from pm_ingest.config.options import Affects
from pm_ingest.config.recipe import Recipe
from pm_ingest.errors import IngestError, did_you_mean
from pm_ingest.imaging.augment import check_augmentation
from pm_ingest.instruments.adapter import Adapter
from pm_ingest.instruments.capture import CapturePlan, Discovery
from pm_ingest.instruments.drawn_masks import is_correction
from pm_ingest.instruments.registry import adapter_for
from pm_ingest.instruments.source import SourceTree, is_excluded_by
from pm_ingest.samples.identify import identify, identify_frames
from pm_ingest.samples.identity import Identity
from pm_ingest.samples.sheet import Sheet, read_sheet
from pm_ingest.stages.corrections.folder import (
    LISTED_DECISIONS,
    corrections_aside,
    folder_of,
    scan_inputs,
    with_corrections_in_force,
)
from pm_ingest.stages.corrections.masks import attach_masks
from pm_ingest.stages.corrections.places import note_places
from pm_ingest.stages.cutting import attach_numbered_masks, finder_of, numbered_masks_aside
from pm_ingest.stages.earlier_options import choices_in_force, left_out_options, notice_of
from pm_ingest.stages.job import Job
from pm_ingest.stages.known_files import recall_checksums
from pm_ingest.stages.mask_choice import masking_of, segmenter_of
from pm_ingest.stages.process import Processed
from pm_ingest.stages.settling import (
    RestlessSource,
    held_captures,
    hold_back,
    require_something_settled,
    unsettled_files,
)
from pm_ingest.store.checksums import checksum_of_values
from pm_ingest.store.decisions import Decision, read_decisions
from pm_ingest.store.records import FileRow, Notice
from pm_ingest.store.versions import Version, latest_version

SPINE_REVISION = 4
"""Raise this when tiling, shards or augmentation would come out otherwise."""


@dataclass
class Survey:
    """Everything known before any pixel is read."""

    job: Job
    source: SourceTree
    previous: Version | None
    sheet: Sheet | None
    files: list[FileRow]
    """The rows of files.parquet that no later stage can change."""
    notices: list[Notice]
    inherited: dict[str, Any]
    """The options that this run takes over from the last version."""
    earlier_choices: dict[str, Any]
    """The last version's `choices`, as far as they still hold."""
    plans: list[CapturePlan] = field(default_factory=list)
    identities: dict[str, Identity] = field(default_factory=dict)
    carried: list[Processed] = field(default_factory=list)
    """Captures that keep their published state, since their files are still changing."""
    waiting: set[str] = field(default_factory=set)
    carried_leaves: dict[str, CapturePlan] = field(default_factory=dict)
    """The leaves of such frames, with the values that tables had given them."""
    leaf_sheet: Sheet | None = None
    """Where frames are cut: the rows that can be matched only once the leaves are known."""
    decisions: dict[str, Decision] = field(default_factory=dict)

    @property
    def to_process(self) -> list[CapturePlan]:
        return [plan for plan in self.plans if plan.files and not plan.rejection]


def discover(recipe: Recipe) -> Survey:
    """Survey the source. The caller holds the dataset's lock, unless this is a dry run."""
    root = recipe.out.resolve()
    previous = latest_version(root)
    if previous and previous.manifest.instrument != recipe.instrument:
        raise IngestError(
            f"{recipe.out}: holds a {previous.manifest.instrument} dataset; choose another --out"
        )
    if previous and "merged" in previous.manifest.recipe:
        raise IngestError(f"{recipe.out}: was merged; add to one of its parts, and merge again")
    inherited = left_out_options(recipe, previous)
    recipe = recipe.model_copy(update=inherited)
    recipe = with_corrections_in_force(recipe, previous)
    source = scan_inputs(recipe)
    recall_checksums(recipe, source)
    if waiting := unsettled_files(recipe, source):
        require_something_settled(source, waiting)
    sheet = read_sheet(recipe.sheet, recipe) if recipe.sheet else None
    files = source.set_aside + _take_out_settings_files(recipe, source, sheet)

    adapter = adapter_for(recipe)
    finder, model = finder_of(recipe), segmenter_of(recipe)
    choices = choices_in_force(recipe, previous, finder.naming if finder else None)
    with corrections_aside(source), numbered_masks_aside(recipe, source, waiting) as masks:
        found = _find_captures(adapter, source, choices, waiting)
    attach_numbered_masks(found, masks)
    restless = RestlessSource(**vars(source), waiting=waiting)
    attach_masks(adapter, restless, found, choices, waiting)
    _admit_bare(found, all_of_them=model is not None)
    note_places(found.plans, previous, choices)
    adapter.masking = masking_of(recipe, restless, found, model)
    found.layout = adapter.masking.layout
    if recipe.augmentation:
        check_augmentation(recipe.augmentation, found.layout.channels, found.layout.photographic)
    pixel_settings = checksum_of_values(
        [SPINE_REVISION, adapter.revision],
        recipe.settings(without=(Affects.RUN, Affects.ASSIGNMENT)) | found.choices,
        adapter.outside_settings(),
        dataclasses.asdict(found.layout),
        finder.layout.settings() if finder and finder.layout else None,
        model.identity if model else None,
    )
    job = Job(
        adapter, root, found.layout, found.choices, pixel_settings, finder, model, source.is_slow
    )
    survey = Survey(job, source, previous, sheet, files, found.notices, inherited, choices)
    survey.waiting = waiting
    if LISTED_DECISIONS in source.files:
        survey.decisions = read_decisions(folder_of(recipe), recipe.encoding)
        survey.files.append(FileRow(LISTED_DECISIONS, reason="decisions"))
    if inherited:
        survey.notices.append(notice_of(inherited))
    survey.files += [row for row in found.other_files if row.path not in waiting]
    plans = _hold_back(survey, found.plans) if waiting else found.plans
    _identify(survey, sorted(plans, key=lambda plan: plan.capture_id))
    source.copies = None  # frames are read only once
    return survey


def _find_captures(
    adapter: Adapter, source: SourceTree, choices: dict[str, Any], waiting: set[str]
) -> Discovery:
    if not waiting:
        return adapter.discover(source, choices)
    restless = RestlessSource(**vars(source), waiting=waiting)
    found = adapter.discover(restless, choices)
    if found.choices.keys() <= choices.keys():
        return found
    # Choices such as the channels are made once, so half-copied captures get no say in them.
    held = held_captures(found.plans, waiting).values()
    calm = source.only(path for path in source.files if path not in waiting)
    for path in {path for plan in held for path in plan.files.values()}:
        calm.files.pop(path, None)
    return adapter.discover(restless, choices | adapter.discover(calm, choices).choices)


def _admit_bare(found: Discovery, *, all_of_them: bool) -> None:
    admitted = [plan for plan in found.bare if all_of_them or any(map(is_correction, plan.files))]
    paths = {path for plan in admitted for path in plan.paths}
    found.plans += admitted
    found.other_files = [row for row in found.other_files if row.path not in paths]


def _take_out_settings_files(
    recipe: Recipe, source: SourceTree, sheet: Sheet | None
) -> list[FileRow]:
    """A sheet, profile or calibration inside SOURCE is not a capture."""
    named = {str(p.resolve()): key for key, p in recipe.paths().items() if key != "source"}
    rows = []
    for path, listed in list(source.files.items()):
        if key := named.get(listed.location):
            del source.files[path]
            digest = sheet.checksum if sheet and key == "sheet" else None
            rows.append(FileRow(path, None, digest, "used", f"--{key}"))
    return rows


def _hold_back(survey: Survey, plans: list[CapturePlan]) -> list[CapturePlan]:
    held = hold_back(survey.job, survey.previous, plans, survey.waiting)
    survey.carried, survey.carried_leaves = held.carried, held.leaves
    survey.files += held.files
    if held.capture_ids:
        message = "Captures that stay as they were until their files stop changing"
        survey.notices.append(Notice(kind="waiting", message=message, items=held.capture_ids))
    return held.plans


def _identify(survey: Survey, plans: list[CapturePlan]) -> None:
    wanted = []
    for plan in plans:
        if glob := survey.source.excluding(plan.capture_id):
            leave_out(survey, plan, f"--exclude {glob}")
        else:
            wanted.append(plan)
    identities = [Identity(p.capture_id, p.sample_id, p.paths, p.occasion) for p in wanted]
    pattern, sheet = survey.job.recipe.sample_pattern, survey.sheet
    if survey.job.finder:
        frames = [each for each, plan in zip(identities, wanted, strict=True) if plan.files]
        notices, survey.leaf_sheet = identify_frames(identities, frames, pattern, sheet)
        survey.notices += notices
    else:
        survey.notices += identify(identities, pattern, sheet, name_idle_globs(survey, wanted))
    for plan, identity in zip(wanted, identities, strict=True):
        if "exclude" in identity.values:
            leave_out(survey, plan, "excluded by the sheet")
        else:
            survey.plans.append(plan)
            survey.identities[plan.capture_id] = identity


def leave_out(survey: Survey, plan: CapturePlan, reason: str) -> None:
    survey.files += [
        FileRow(path, plan.capture_id, None, "excluded", reason) for path in plan.paths
    ]


def name_idle_globs(survey: Survey, wanted: list[CapturePlan]) -> list[str]:
    """Tell of each `--exclude` that did nothing. Returns the paths and ids that are left out."""
    excluded = [row for row in survey.files if row.status == "excluded"]
    left_out = sorted({name for row in excluded for name in (row.path, row.capture_id) if name})
    names = [*left_out, *(row.path for row in survey.source.set_aside)]
    idle = [
        f"{glob}{did_you_mean(glob, (plan.capture_id for plan in wanted))}"
        for glob in survey.job.recipe.exclude
        if not any(is_excluded_by(name, glob) for name in names)
    ]
    if idle:
        message = "--exclude matches no file, folder or capture id"
        survey.notices.append(Notice(kind="idle_exclude", message=message, items=idle))
    return left_out
