"""The polarization adapter: frames and their labels become masked Stokes, DoP and AoP images."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import cv2
import numpy as np

from pm_ingest.imaging.arrays import IGNORE, LEAF, Array
from pm_ingest.imaging.tiling import Window, foreground_of
from pm_ingest.instruments.adapter import SceneAdapter
from pm_ingest.instruments.capture import (
    Capture,
    CapturePlan,
    CaptureReading,
    Discovery,
    Layout,
    Placed,
)
from pm_ingest.instruments.drawn_masks import DRAWING, MASK
from pm_ingest.instruments.polar.calibration_file import CalibrationFile
from pm_ingest.instruments.polar.channels import CHANNELS
from pm_ingest.instruments.polar.count_scale import keep_one_scale
from pm_ingest.instruments.polar.frames import Frame, FrameReader
from pm_ingest.instruments.polar.image import PolarImage
from pm_ingest.instruments.polar.label_files import (
    attach_labels,
    drawn_on,
    reject_misplaced_annotations,
)
from pm_ingest.instruments.polar.masking import leaves_of, light_of, saturated_in
from pm_ingest.instruments.polar.measuring import FilterMeasurer
from pm_ingest.instruments.polar.optics.channels import Channels
from pm_ingest.instruments.polar.recipe import PolarRecipe
from pm_ingest.instruments.scene import GivenMask, Scene
from pm_ingest.instruments.source import SourceFile, SourceTree
from pm_ingest.instruments.tray import shifted, tissue_of
from pm_ingest.store.checksums import checksum_of_arrays
from pm_ingest.store.records import Notice

_CALIBRATION_FOLDERS = {"dark", "darks", "flat", "flats", "sweep"}
_SOME_ARE_LABELLED = "some_are_labelled"


class PolarAdapter(SceneAdapter):
    recipe: PolarRecipe
    revision = 2

    def __init__(self, recipe: PolarRecipe) -> None:
        super().__init__(recipe)
        self.reader = FrameReader(recipe, recipe.encoding)
        self.calibration = CalibrationFile(recipe.calibration) if recipe.calibration else None

    def outside_settings(self) -> dict[str, Any]:
        calibration = self.calibration.checksum if self.calibration else None
        return {"profile": self.reader.profile.model_dump(mode="json"), "calibration": calibration}

    def discover(self, source: SourceTree, choices: Mapping[str, Any]) -> Discovery:
        plans, others = self.reader.plan(source)
        others += attach_labels(source, plans, self.recipe.encoding)
        has_labels = any(plan.files.keys() & {DRAWING, MASK} for plan in plans)
        for plan in plans if has_labels else ():
            plan.settings[_SOME_ARE_LABELLED] = True
        channels = self.recipe.channels
        classes = ("background", *(self.recipe.classes if has_labels else ("leaf",)))
        layout = Layout(tuple(CHANNELS[name] for name in channels), classes)
        return Discovery(layout, plans, others, _calibration_frames_among(plans))

    def open(
        self, plan: CapturePlan, files: Mapping[str, SourceFile], choices: Mapping[str, Any]
    ) -> Scene:
        frame = self.reader.read(plan, files)
        correction = self.calibration.load().correction_for(frame) if self.calibration else None
        image = PolarImage(frame, self.recipe, self.recipe.channels, correction)
        expects_labels = self.masking.has_lesions or _SOME_ARE_LABELLED in plan.settings
        return Scene(
            frame.shape,
            partial(self._capture, image, expects_labels),
            lambda: image.draw(np.s_[0 : image.shape[0], 0 : image.shape[1]]),
            lambda: light_of(frame, halved=False),
            lambda: self._leaves(frame, []),
        )

    def _capture(self, image: PolarImage, expects_labels: bool, given: GivenMask | None) -> Capture:
        frame, flags = image.frame, list(image.frame.flags)
        mask = given.mask.copy() if given else self._leaves(frame, flags)
        mask = np.ascontiguousarray(mask[:: image.shrink, :: image.shrink])
        everywhere = self.recipe.leaf_mask == "none"
        foreground = (mask != IGNORE).astype(np.uint8) if everywhere else foreground_of(mask)
        if _ignore_saturated(mask, saturated_in(image)):
            flags.append("saturated")
        measurer = FilterMeasurer(mask, self.recipe.channels)
        is_unknown = expects_labels and given is None
        classes = mask.copy() if is_unknown else mask
        if is_unknown:
            cv2.threshold(mask, 0, IGNORE, cv2.THRESH_BINARY, dst=mask)
            flags.append("not_annotated")
        return Capture(
            mask,
            partial(image.draw, observer=measurer.observe),
            checksum_of_arrays(frame.pixels),
            foreground=foreground,
            measure=measurer.measures,
            flags=flags,
            facts={
                "bits": list(frame.bits),
                "drawn_on": drawn_on(given.drawn_on) if given else None,
            },
            picture=lambda: light_of(frame),
            in_frame=Placed.whole(classes, frame.shape),
            narrow=partial(self._measure_leaf, image, classes),
        )

    def _measure_leaf(
        self, image: PolarImage, classes: Array, leaf: Capture, window: Window
    ) -> None:
        """`classes` is the frame's mask, before a leaf that is not annotated became ignore."""
        own = np.where(tissue_of(leaf), classes[window], 0)
        measurer = FilterMeasurer(own, self.recipe.channels)

        def observe(piece: Window, channels: Channels, inner: Window) -> None:
            measurer.observe(shifted(piece, window, -1), channels, inner)

        leaf.draw = lambda part: image.draw(shifted(part, window), observe)
        leaf.measure = measurer.measures
        if "saturated" in leaf.flags and not (own == IGNORE).any():
            leaf.flags.remove("saturated")

    def _leaves(self, frame: Frame, flags: list[str]) -> Array:
        if self.recipe.leaf_mask == "none":
            return np.full(frame.shape, LEAF, np.uint8)
        mask, doubt = leaves_of(frame)
        flags += [doubt] if doubt else []
        return mask

    def review(self, readings: Sequence[CaptureReading], choices: dict[str, Any]) -> list[Notice]:
        reject_misplaced_annotations(readings)
        return (
            keep_one_scale(readings, choices) + _doubtful_masks(readings) + _not_annotated(readings)
        )


def _ignore_saturated(mask: Array, saturated: Array | None) -> bool:
    """Mark saturated leaf pixels in `mask`, and say whether there were any."""
    if saturated is None:
        return False
    on_leaf = cv2.min(saturated, mask, dst=saturated)
    cv2.bitwise_or(mask, cv2.threshold(on_leaf, 0, IGNORE, cv2.THRESH_BINARY, dst=on_leaf)[1], mask)
    return cv2.hasNonZero(on_leaf)


def _not_annotated(readings: Sequence[CaptureReading]) -> list[Notice]:
    names = sorted(found.plan.capture_id for found in readings if "not_annotated" in found.flags)
    message = "Not annotated while others are, so their leaves are ignore (255), not healthy"
    return [Notice(kind="not_annotated", message=message, items=names)] if names else []


def _doubtful_masks(readings: Sequence[CaptureReading]) -> list[Notice]:
    names = [
        found.plan.capture_id
        for found in readings
        if not found.rejection and {"no_leaf", "uncertain_leaf_mask"}.intersection(found.flags)
    ]
    message = "Not plainly leaves on black cloth; annotate them, or give --leaf-mask none"
    return [Notice(kind="doubtful_leaf_mask", message=message, items=names)] if names else []


def _calibration_frames_among(plans: Sequence[CapturePlan]) -> list[Notice]:
    folders = {part for plan in plans for part in plan.capture_id.split("/")[:-1]}
    suspect = sorted(name for name in folders if name.casefold() in _CALIBRATION_FOLDERS)
    message = "If these folders hold calibration frames, leave them out with --exclude"
    return [Notice(kind="calibration_frames", message=message, items=suspect)] if suspect else []
