"""Telling a frame what its leaves were called, where a mask names one of them by its place."""

from collections.abc import Mapping, Sequence
from typing import Any

from pm_ingest.instruments.capture import CapturePlan
from pm_ingest.instruments.corrected_trays import PLACES
from pm_ingest.instruments.drawn_masks import MASK
from pm_ingest.samples.published_places import leaf_content
from pm_ingest.store.records import CaptureRow
from pm_ingest.store.versions import Version


def note_places(
    plans: Sequence[CapturePlan], previous: Version | None, choices: Mapping[str, Any]
) -> None:
    """Only where following has renamed them, so that a second run finds the first one's work."""
    plans = [plan for plan in plans if any(role.startswith(f"{MASK}/") for role in plan.files)]
    if not plans or not previous or "trays" not in choices:
        return
    frame_of = {row.content: row.capture_id.rpartition("/")[0] for row in previous.rows(CaptureRow)}
    namings = choices["trays"]["frames"]
    renamed = {
        frame_of.get(leaf_content(content, place)): naming["places"]
        for content, naming in namings.items()
        if naming["places"] != namings.get(naming["reference"], {}).get("places")
        for place in naming["places"]
    }
    for plan in plans:
        if plan.capture_id in renamed:
            plan.settings[PLACES] = renamed[plan.capture_id]
