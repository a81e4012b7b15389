"""Reasons not to publish, and changes that the user should hear of."""

from pm_ingest.config.options import Affects
from pm_ingest.errors import some_of
from pm_ingest.stages.discover import Survey
from pm_ingest.stages.losses import losses
from pm_ingest.stages.split import Assignment
from pm_ingest.store.records import Notice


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
    lost = [] if recipe.drop_missing else losses(survey, assignment)
    if lost:
        return f"{'; '.join(lost)}. Restore them, or publish without them with --drop-missing"
    return None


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
