"""Pictures of frames with their leaves outlined and named, as an ingest would name them."""

from collections.abc import Iterator
from pathlib import Path

import cv2

from pm_ingest.config.recipe import Recipe
from pm_ingest.errors import BadFile, IngestError
from pm_ingest.imaging.trays.drawing import draw_places
from pm_ingest.instruments.capture import CapturePlan
from pm_ingest.instruments.tray import picture_of
from pm_ingest.stages.cutting import overview, read_tray
from pm_ingest.stages.discover import discover
from pm_ingest.stages.process import process_captures
from pm_ingest.stages.split import read_captures
from pm_ingest.store.versions import OUTPUT_MARKER

_LEAST_SIDE = 800  # so that the names can be read


def write_previews(recipe: Recipe, folder: Path) -> Iterator[tuple[Path, list[str]] | BadFile]:
    """Yield each frame's picture and places, or why it has none. The dataset is only read."""
    survey = discover(recipe.model_copy(update={"dry_run": True}))
    job, source = survey.job, survey.source
    if not survey.to_process and not any(plan.rejection for plan in survey.plans):
        raise IngestError(f"{recipe.source}: holds no frame that `{recipe.instrument}` reads")
    captures = read_captures(survey, process_captures(job, source, survey.to_process))
    rejected = {r.plan.capture_id: r.rejection for r in captures.readings if r.rejection}
    yield from (BadFile(error.reason, error.path or name) for name, error in rejected.items())
    if not folder.exists():  # or a later ingest of the folder above would take them for frames
        folder.mkdir(parents=True)
        (folder / OUTPUT_MARKER).touch()

    def write(plan: CapturePlan) -> tuple[Path, list[str]]:
        tray = read_tray(job, plan, {role: source.read(path) for role, path in plan.files.items()})
        leaves, picture = overview(tray)
        leaves.places = captures.choices["trays"]["frames"][tray.frame.content]["places"]
        if picture is None:
            picture = picture_of(tray.frame)
        scale = max(1, _LEAST_SIDE // max(leaves.labels.shape))
        size = scale * leaves.labels.shape[1], scale * leaves.labels.shape[0]
        leaves.labels = cv2.resize(leaves.labels, size, interpolation=cv2.INTER_NEAREST)
        drawn = draw_places(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), leaves)
        path = folder / f"{plan.capture_id}-leaves.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(cv2.imencode(".png", cv2.cvtColor(drawn, cv2.COLOR_RGB2BGR))[1].data)
        return path, leaves.places

    plans = [plan for plan in survey.to_process if plan.capture_id not in rejected]
    yield from job.map(write, plans, "Drawing")
