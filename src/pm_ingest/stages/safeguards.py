"""Reasons not to publish, and changes that the user should hear of."""

from pm_ingest.config.options import Affects
from pm_ingest.errors import some_of
from pm_ingest.stages.discover import Survey
from pm_ingest.stages.split import Assignment
from pm_ingest.store.records import CaptureRow, FileRow, Notice


def reason_to_refuse(survey: Survey, assignment: Assignment) -> str | None:
    recipe = survey.job.recipe
    rejected = sorted({row.path for row in assignment.files if row.status == "rejected"})
    if not assignment.captures:
        cause = "every capture is rejected or left out" if assignment.files else "it is empty"
        if assignment.files and not survey.plans and not rejected:
            cause = f"none of its files is one that `{recipe.instrument}` can use"
        return f"{recipe.source}: nothing to publish: {cause}"
    if recipe.strict and rejected:
        return f"--strict, and files were rejected: {some_of(rejected)}"
    losses = [] if recipe.drop_missing else _losses(survey, assignment)
    if losses:
        return f"{'; '.join(losses)}. Restore them, or publish without them with --drop-missing"
    return None


def _losses(survey: Survey, assignment: Assignment) -> list[str]:
    if not survey.previous:
        return []
    now = [capture.row for capture in assignment.captures]
    by_id, by_content = {c.capture_id: c for c in now}, {c.content: c for c in now}
    # An area of a table takes the id of its frames once they arrive.
    areas = {c.row.sample_id: c.row for c in assignment.captures if c.plan.consulted and c.finished}
    excluded = [row for row in assignment.files if row.status == "excluded"]
    asked_for = {row.capture_id for row in excluded}
    if paths := {row.path for row in excluded if not row.capture_id}:
        asked_for |= {row.capture_id for row in survey.previous.rows(FileRow) if row.path in paths}
    gone, unlabelled = [], []
    for was in survey.previous.rows(CaptureRow):
        heir = by_id.get(was.capture_id) or by_content.get(was.content)
        heir = heir or (None if was.height_px else areas.get(was.capture_id.rpartition("/")[2]))
        if heir is None and was.capture_id not in asked_for:
            gone.append(was.capture_id)
        elif heir and was.label is not None and heir.label is None:
            unlabelled.append(was.capture_id)
    lost = {"are gone or now rejected": gone, "have lost their labels": unlabelled}
    return [
        f"captures of version {survey.previous.number} {how}: {some_of(names)}"
        for how, names in lost.items()
        if names
    ]


def changed_settings(survey: Survey) -> list[Notice]:
    if not survey.previous:
        return []
    before, now = (
        survey.previous.manifest.recipe,
        survey.job.recipe.settings(without=(Affects.RUN,)),
    )
    changes = [
        f"{key}: {before[key]} -> {value}"
        for key, value in now.items()
        if key in before and before[key] != value
    ]
    if not changes and survey.previous.manifest.pixel_settings != survey.job.pixel_settings:
        changes = ["the profile, the calibration, the channels or this version of pm-ingest"]
    message = f"Settings changed since version {survey.previous.number}"
    return [Notice(kind="settings_changed", message=message, items=changes)] if changes else []
