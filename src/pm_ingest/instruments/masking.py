"""Whose mask a frame gets: a person's, else a model's, else the instrument's own."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Protocol

import cv2
import numpy as np

from pm_ingest.config.annotations import AnnotationSettings
from pm_ingest.imaging.arrays import IGNORE, LEAF, Array
from pm_ingest.instruments.capture import Capture, Layout
from pm_ingest.instruments.drawn_masks import (
    DRAWING,
    EMPTY,
    MASK,
    Drawn,
    read_drawn,
    require_shape,
)
from pm_ingest.instruments.scene import GivenMask, Scene
from pm_ingest.instruments.source import SourceFile
from pm_ingest.instruments.tray import resized_labels, severity_in, uncertainty_of


class Model(Protocol):
    def segment(self, image: Array) -> tuple[Array, Array]:
        """Class ids, and each pixel's chance of being wrong, in 255ths."""


@dataclass(frozen=True)
class Masking:
    """The same for all captures of a run."""

    settings: AnnotationSettings
    layout: Layout = field(default_factory=lambda: Layout(()))
    encoding: str | None = None
    model: Model | None = None
    model_finds_lesions: bool = False

    @property
    def has_lesions(self) -> bool:
        return len(self.layout.mask_classes) > LEAF + 1

    def capture(self, scene: Scene, files: Mapping[str, SourceFile]) -> Capture:
        given, flags = self.choose(scene, files)
        return self.credited(scene.capture(given), given, flags)

    def choose(
        self, scene: Scene, files: Mapping[str, SourceFile], outline: Array | None = None
    ) -> tuple[GivenMask | None, list[str]]:
        """The mask, if it is not to be the scene's own, and flags. `outline` is a person's."""
        flags = []
        for role in (role for role in (MASK, DRAWING) if role in files):
            file = files[role]
            drawn = read_drawn(role, file, self.settings, self.encoding, scene.shape, scene.photo)
            if drawn:
                require_shape(drawn, scene.shape, file.path)
                if EMPTY not in drawn.flags:
                    return self._completed(scene, drawn), []
                flags.append(EMPTY)
        if scene.is_annotated:
            return None, flags
        if outline is not None:
            return self._outlined(scene, resized_labels(outline, scene.shape)), flags
        return self._predicted(scene), flags

    def credited(self, capture: Capture, given: GivenMask | None, flags: list[str]) -> Capture:
        """Note whose mask a capture has, and the severity that follows from it."""
        capture.flags = [*capture.flags, *flags, *(given.flags if given else ())]
        if given is None or capture.mask_origin == "estimated":  # lesions in a person's outline
            return capture
        capture.mask_origin = given.origin
        if given.doubts is None:
            capture.severity_pct = given.severity_pct
            if self.model_finds_lesions or capture.estimated_pct is not None:
                capture.estimated_pct = given.severity_pct
        else:
            capture.doubts = given.doubts
            capture.estimated_pct = given.severity_pct
            capture.uncertainty = uncertainty_of(given.doubts, given.mask)
        return capture

    def as_given(self, mask: Array, flags: tuple[str, ...] = ()) -> GivenMask:
        return GivenMask(mask, severity_pct=severity_in(mask, self.layout), flags=flags)

    def in_outline(self, outline: Array, predicted: GivenMask | None) -> GivenMask:
        """With the model's lesions in it, the mask is no longer a person's to be scored against."""
        if not predicted or predicted.doubts is None or not self.model_finds_lesions:
            return GivenMask(outline, is_outline=True)
        mask = np.where(outline == LEAF, cv2.max(predicted.mask, outline), outline)
        return replace(predicted, mask=mask, severity_pct=severity_in(mask, self.layout))

    def _completed(self, scene: Scene, drawn: Drawn) -> GivenMask:
        if drawn.is_outline and not drawn.lacks_leaf:
            return self._outlined(scene, drawn.mask)
        given = self.as_given(drawn.mask, tuple(drawn.flags))
        if drawn.lacks_leaf:
            given = self._on_found_leaf(scene, drawn)
        return replace(given, drawn_on=drawn.drawn_on)

    def _on_found_leaf(self, scene: Scene, drawn: Drawn) -> GivenMask:
        if predicted := self._predicted(scene):
            return self.on_leaf(drawn, predicted.mask)
        if scene.find_leaf:
            return self.on_leaf(drawn, resized_labels(scene.find_leaf(), scene.shape))
        # The leaf is then somewhere in the background.
        return GivenMask(np.where(drawn.mask, drawn.mask, np.uint8(IGNORE)), flags=(*drawn.flags,))

    def on_leaf(self, drawn: Drawn, leaf: Array) -> GivenMask:
        flags = [flag for flag in drawn.flags if flag != "spores_outside_leaf"]
        mask = cv2.max(drawn.mask, (leaf > 0).view(np.uint8))
        return self.as_given(mask, (*flags, "automatic_leaf"))

    def _outlined(self, scene: Scene, outline: Array) -> GivenMask:
        return self.in_outline(
            outline, self._predicted(scene) if self.model_finds_lesions else None
        )

    def _predicted(self, scene: Scene) -> GivenMask | None:
        if self.model is None:
            return None
        mask, doubts = self.model.segment(scene.image())
        mask = resized_labels(mask, scene.shape)
        severity = severity_in(mask, self.layout) if self.model_finds_lesions else None
        return GivenMask(mask, "predicted", severity, doubts=resized_labels(doubts, scene.shape))
