"""The FluorCam adapter: what the tiles will hold, and which files give it."""

import dataclasses
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from pm_ingest.config.profile import load_profile
from pm_ingest.errors import BadFile, UsageError, did_you_mean
from pm_ingest.imaging.palettes import stops_of
from pm_ingest.instruments.adapter import Adapter
from pm_ingest.instruments.capture import (
    Capture,
    CapturePlan,
    CaptureReading,
    Discovery,
)
from pm_ingest.instruments.fluorcam import pseudocolour
from pm_ingest.instruments.fluorcam.area_places import place_areas
from pm_ingest.instruments.fluorcam.files import SEQUENCE, sort_images
from pm_ingest.instruments.fluorcam.frames import Frame, parse_window, read_frame, read_sequence
from pm_ingest.instruments.fluorcam.given_masks import MARKS_LESIONS, given_mask, marks_lesions
from pm_ingest.instruments.fluorcam.joining import join_tables
from pm_ingest.instruments.fluorcam.names import Vocabulary
from pm_ingest.instruments.fluorcam.numeric import automatic_mask, numeric_capture, require_alike
from pm_ingest.instruments.fluorcam.parameters import (
    can_give,
    channel_name,
    stand_ins,
    unit_of,
)
from pm_ingest.instruments.fluorcam.planning import Planner
from pm_ingest.instruments.fluorcam.recipe import FluorcamProfile, FluorcamRecipe
from pm_ingest.instruments.fluorcam.review import flag_captures
from pm_ingest.instruments.fluorcam.table_files import find_tables
from pm_ingest.instruments.leaf_finder import LeafFinder
from pm_ingest.instruments.source import SourceFile, SourceTree, suffix_of
from pm_ingest.instruments.tray import Tray, picture_of
from pm_ingest.store.records import Notice


class FluorcamAdapter(Adapter):
    recipe: FluorcamRecipe
    revision = 2
    memory_per_capture = 100 * 2**20
    mask_role = "mask"

    def __init__(self, recipe: FluorcamRecipe) -> None:
        super().__init__(recipe)
        self.vocabulary = Vocabulary(load_profile(FluorcamProfile, "fluorcam", recipe.profile))
        palettes = self.vocabulary.profile.palettes
        if recipe.palette and recipe.palette not in palettes:
            raise UsageError(f"--palette {recipe.palette}: choose from {', '.join(palettes)}")
        self.palettes = {name: stops_of(colours) for name, colours in palettes.items()}
        self.asked_for = [self._parameter(name, "--channels") for name in recipe.channels or ()]
        try:
            self.windows = {
                self._parameter(name, "--frames"): parse_window(text)
                for name, text in recipe.frames.items()
            }
        except ValueError as error:
            raise UsageError(f"--frames: {error}") from None

    def _parameter(self, spelling: str, option: str) -> str:
        parameter = self.vocabulary.parameter(spelling)
        if not parameter or parameter == "mask" or (parameter, option) == ("dark", "--channels"):
            known = map(channel_name, self.vocabulary.profile.parameters)
            raise UsageError(f"{option}: unknown name {spelling!r}{did_you_mean(spelling, known)}")
        return parameter

    def outside_settings(self) -> dict[str, Any]:
        return self.vocabulary.profile.model_dump(mode="json")

    def discover(self, source: SourceTree, choices: Mapping[str, Any]) -> Discovery:
        captures, others = sort_images(source, self.vocabulary)
        found = Planner(self.recipe, self.asked_for, self.windows).plan(captures, choices)
        found.other_files += others
        if marks_lesions(source, found.plans, self.recipe):
            classes = ("background", *self.recipe.classes)
            found.layout = dataclasses.replace(found.layout, mask_classes=classes)
            for plan in found.plans:
                if "mask" in plan.files:
                    plan.settings[MARKS_LESIONS] = True
        tables, others = find_tables(source, self.vocabulary, self.recipe)
        found.other_files += others
        without_pixels, notices = join_tables(
            found.plans, tables, self.vocabulary, by_name=not self.recipe.cuts_frames
        )
        found.plans += without_pixels
        found.notices += notices
        return found

    def read(
        self, plan: CapturePlan, files: Mapping[str, SourceFile], choices: Mapping[str, Any]
    ) -> Capture:
        parameters, ends = choices["channels"], self.recipe.range or (0, 1)
        palette = self.recipe.palette
        if choices["from_pictures"]:
            pictures = {p: (files[p], pseudocolour.read_picture(files[p])) for p in parameters}
            file, rgb = pictures[parameters[0]]
            given = given_mask(
                files, rgb.shape[:2], self.recipe, lambda: pseudocolour.leaves_in(file, rgb)[0]
            )
            capture = pseudocolour.picture_capture(file, rgb, given.mask)
            if self.recipe.range:
                capture = pseudocolour.unrendered_capture(
                    capture, pictures, self.palettes, palette, ends
                )
        else:
            frames = self._frames(files, parameters)
            dark, shape = frames.pop("dark", None), next(iter(frames.values())).pixels.shape
            given = given_mask(files, shape, self.recipe, lambda: automatic_mask(frames, dark))
            capture = numeric_capture(frames, dark, given.mask, parameters)
            if palette:
                capture = pseudocolour.rendered_capture(capture, self.palettes[palette], ends)
        capture.mask_origin = given.origin
        capture.flags += given.flags
        if plan.settings.get(MARKS_LESIONS):
            capture.severity_pct = given.severity_pct
        return capture

    def read_tray(
        self,
        plan: CapturePlan,
        files: Mapping[str, SourceFile],
        choices: Mapping[str, Any],
        finder: LeafFinder,
    ) -> Tray:
        tray = super().read_tray(plan, files, choices, finder)
        return dataclasses.replace(tray, picture=picture_of(tray.frame))

    def _frames(self, files: Mapping[str, SourceFile], parameters: list[str]) -> dict[str, Frame]:
        frames: dict[str, Frame] = {}
        for role, file in files.items():
            suffix = suffix_of(file.path)
            if role == SEQUENCE and suffix in (".tar", ".tif", ".tiff"):
                read = partial(read_sequence, suffix=suffix, windows=self.windows)
                frames = file.decode(read) | frames
            elif role == SEQUENCE:
                raise BadFile("its name ends in no known parameter, such as _Fm", file.path)
            elif role != "mask":
                frames[role] = file.decode(partial(read_frame, suffix=suffix))
        require_alike(frames, {role: file.path for role, file in files.items()})
        for role, frame in list(frames.items()):
            if frame.bits and role != "dark" and unit_of(role) == "ratio":
                if self.recipe.range:
                    low, high = self.recipe.range
                    step = np.float32((high - low) / (2**frame.bits - 1))
                    frames[role] = Frame(frame.pixels * step + np.float32(low), None)
                    continue
                del frames[role]
                if not all(can_give(p, stand_ins(frames)) for p in parameters):
                    reason = f"holds {role} as whole numbers; give their scale, as in --range 0:1"
                    raise BadFile(reason, files.get(role, file).path)
        return frames

    def review(self, readings: Sequence[CaptureReading], choices: dict[str, Any]) -> list[Notice]:
        if not any(
            found.computed or (found.plan.files and not found.rejection) for found in readings
        ):
            for name in ("from_pictures", "channels"):  # the first version with pixels fixes them
                choices.pop(name, None)
        return flag_captures(readings)

    def join_to_leaves(
        self, leaves: Mapping[str, Sequence[CaptureReading]], others: Sequence[CapturePlan]
    ) -> dict[str, str]:
        return place_areas(leaves, others)

    def review_leaves(self, readings: Sequence[CaptureReading]) -> list[Notice]:
        return flag_captures(readings)
