"""Settling a run's mask classes, and the model that masks what nobody has drawn."""

import contextlib
from dataclasses import replace
from typing import TYPE_CHECKING

from pm_ingest.config.annotations import AnnotationSettings
from pm_ingest.config.recipe import Recipe
from pm_ingest.errors import BadFile, IngestError, UsageError
from pm_ingest.imaging.arrays import LEAF
from pm_ingest.instruments.capture import Discovery, Layout
from pm_ingest.instruments.drawn_masks import NUMBERED_MASK, is_correction, read_drawn
from pm_ingest.instruments.masking import Masking
from pm_ingest.instruments.source import SourceTree

if TYPE_CHECKING:
    from pm_ingest.baselines.segmenter import Segmenter

_ANY_FRAME = (8192, 8192)  # for an old Labelme file, which states no size


def segmenter_of(recipe: Recipe) -> "Segmenter | None":
    if not recipe.segmenter:
        return None
    from pm_ingest.baselines.segmenter import load_segmenter

    try:
        return load_segmenter(recipe.segmenter)
    except BadFile as error:
        raise IngestError(f"--segmenter {recipe.segmenter}: {error.reason}") from None


def masking_of(
    recipe: Recipe, source: SourceTree, found: Discovery, model: "Segmenter | None"
) -> Masking:
    """A dataset has lesion classes once its instrument, its model or any correction marks them."""
    layout, settings = found.layout, _settings(recipe, found.layout, model)
    channels = tuple(channel.name for channel in layout.channels)
    if model and channels and channels != model.channels:
        raise IngestError(
            f"--segmenter {recipe.segmenter}: was taught on the channels "
            f"{', '.join(model.channels)}, but this source gives {', '.join(channels)}. "
            "Choose the same channels, or teach a model on this instrument"
        )
    finds_lesions = bool(model and len(model.classes) > LEAF + 1)
    has_lesions = len(layout.mask_classes) > LEAF + 1
    if finds_lesions or has_lesions or _marks_lesions(source, found, settings, recipe.encoding):
        layout = replace(layout, mask_classes=("background", *settings.classes))
    return Masking(settings, layout, recipe.encoding, model, finds_lesions)


def _settings(recipe: Recipe, layout: Layout, model: "Segmenter | None") -> AnnotationSettings:
    own = layout.mask_classes[1:]
    settings = AnnotationSettings(classes=own if len(own) > 1 else (*own, "lesion"))
    is_chosen = False
    if isinstance(recipe, AnnotationSettings):
        settings = recipe
        is_chosen = ",".join(recipe.classes) != type(recipe).model_fields["classes"].default
    classes = settings.classes
    if model and len(model.classes) > LEAF + 1 and model.classes[1:] != classes:
        if is_chosen:
            raise UsageError(
                f"--segmenter {recipe.segmenter}: marks {','.join(model.classes[1:])}, but "
                f"--classes is {','.join(classes)}. Give the model's, and --label-map for others"
            )
        classes = model.classes[1:]
    label_map = {}
    if len(classes) == len(settings.classes) and classes != settings.classes:
        label_map = {settings.classes[-1]: classes[-1]}  # what was drawn before the model came
    return AnnotationSettings.model_construct(
        classes=classes, label_map=label_map | settings.label_map, draw_order=settings.draw_order
    )


def _marks_lesions(
    source: SourceTree, found: Discovery, settings: AnnotationSettings, encoding: str | None
) -> bool:
    for role, path in (pair for plan in found.plans for pair in plan.files.items()):
        if is_correction(role) and role != NUMBERED_MASK:
            with contextlib.suppress(BadFile):  # it rejects its capture when that is read
                drawn = read_drawn(role, source.read(path), settings, encoding, _ANY_FRAME)
                if drawn and drawn.has_lesions:
                    return True
    return False
