"""Each capture's label, and the ids that labels keep from version to version."""

from collections.abc import Iterable
from typing import NamedTuple

from pm_ingest.samples.identity import Identity
from pm_ingest.samples.scales import GRADES, LABELS, label_of
from pm_ingest.stages.discover import Survey
from pm_ingest.store.decisions import Decision

DECIDED = "decision"


class Score(NamedTuple):
    label: str | None
    label_origin: str | None
    severity_pct: float | None


def score_of(
    identity: Identity,
    folder_label: str | None,
    own: float | None,
    own_origin: str,
    scale: str | None,
) -> Score:
    """The sheet outranks a class folder, which outranks the severity that the capture shows.

    Without a `scale`, a percentage gives no label.
    """
    given = float(identity.values["severity"]) if "severity" in identity.values else None
    severity = own if given is None else given
    if "label" in identity.values:
        return Score(str(identity.values["label"]), "sheet", severity)
    if given is not None and scale:
        return Score(label_of(given, scale), "severity", given)
    if folder_label is not None:
        return Score(folder_label, "folder", severity)
    if own is not None and scale:
        return Score(label_of(own, scale), own_origin, own)
    return Score(None, None, severity)


def as_decided(score: Score, decision: Decision | None, scale: str | None) -> Score:
    """A person's decision outranks all else."""
    if decision and decision.severity is not None:
        score = score._replace(severity_pct=decision.severity)
        if scale:
            score = Score(label_of(decision.severity, scale), DECIDED, decision.severity)
    return (
        Score(decision.label, DECIDED, score.severity_pct) if decision and decision.label else score
    )


def label_names(survey: Survey, scores: Iterable[Score]) -> list[str]:
    """Names by id: those published before, the whole scale if it is in use, then any others."""
    scale = survey.job.recipe.scale
    found = {score[:2] for score in scores if score.label is not None}
    spellings = sorted(str(label) for label, _ in found)
    unit = survey.sheet.unit if survey.sheet else None
    on_scale = {"grade": GRADES, "rating": ()}.get(unit or "percent", LABELS[scale])
    from_percent = any(origin not in ("sheet", "folder", DECIDED) for _, origin in found)
    uses_scale = from_percent or (
        found and all(label.casefold() in on_scale for label in spellings)
    )
    earlier = survey.previous.manifest if survey.previous else None
    names = list(earlier.labels) if earlier and earlier.recipe["scale"] == scale else []
    others = [label for label in spellings if label.casefold() not in on_scale or not uses_scale]
    if others:
        from natsort import natsorted

        others = natsorted(others)
    by_lower_case: dict[str, str] = {}
    for name in [*names, *(on_scale if uses_scale else ()), *others]:
        by_lower_case.setdefault(name.casefold(), name)
    return list(by_lower_case.values())
