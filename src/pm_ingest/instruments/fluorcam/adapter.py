"""The FluorCam adapter: what the tiles will hold, and which files give it."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from pm_ingest.config.profile import load_profile
from pm_ingest.errors import BadFile, UsageError, did_you_mean
from pm_ingest.formats.images import decode_class_ids
from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.palettes import stops_of
from pm_ingest.instruments.adapter import Adapter
from pm_ingest.instruments.capture import (
    Capture,
    CapturePlan,
    Discovery,
    Findings,
)
from pm_ingest.instruments.fluorcam import pseudocolour
from pm_ingest.instruments.fluorcam.files import SEQUENCE, sort_images
from pm_ingest.instruments.fluorcam.frames import Frame, parse_window, read_frame, read_sequence
from pm_ingest.instruments.fluorcam.joining import join_tables
from pm_ingest.instruments.fluorcam.names import Vocabulary
from pm_ingest.instruments.fluorcam.numeric import numeric_capture, require_alike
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
from pm_ingest.instruments.source import SourceFile, SourceTree, suffix_of
from pm_ingest.store.records import Notice


class FluorcamAdapter(Adapter):
    recipe: FluorcamRecipe
    memory_per_capture = 100 * 2**20

    def __init__(self, recipe: FluorcamRecipe) -> None:
        super().__init__(recipe)
        self.vocabulary = Vocabulary(load_profile(FluorcamProfile, "fluorcam", recipe.profile))
        palettes = self.vocabulary.profile.palettes
        if recipe.palette and recipe.palette not in palettes:
            raise UsageError(f"--palette {recipe.palette}: choose from {', '.join(palettes)}")
        self.palette = palettes[recipe.palette] if recipe.palette else None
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

    def discover(self, source: SourceTree, settled: Mapping[str, Any]) -> Discovery:
        captures, others = sort_images(source, self.vocabulary)
        found = Planner(self.recipe, self.asked_for, self.windows).plan(captures, settled)
        found.other_files += others
        tables, others = find_tables(source, self.vocabulary, self.recipe)
        found.other_files += others
        without_pixels, notices = join_tables(found.plans, tables, self.vocabulary)
        found.plans += without_pixels
        found.notices += notices
        return found

    def read(
        self, plan: CapturePlan, files: Mapping[str, SourceFile], settled: Mapping[str, Any]
    ) -> Capture:
        parameters, ends = settled["channels"], self.recipe.range or (0, 1)
        stops = stops_of(self.palette) if self.palette else None
        if settled["from_pictures"]:
            pictures = {p: (files[p], pseudocolour.read_picture(files[p])) for p in parameters}
            file, rgb = pictures[parameters[0]]
            capture = pseudocolour.picture_capture(file, rgb, self._given_mask(files, rgb.shape))
            if stops is not None and self.recipe.range:
                capture = pseudocolour.unrendered_capture(capture, pictures, stops, ends)
        else:
            frames = self._frames(files, parameters)
            mask = self._given_mask(files, next(iter(frames.values())).pixels.shape)
            capture = numeric_capture(frames, frames.pop("dark", None), mask, parameters)
            if stops is not None:
                capture = pseudocolour.rendered_capture(capture, stops, ends)
        if "mask" in files and self.recipe.leaf_mask == "auto":
            capture.mask_origin = "annotated"
        return capture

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

    def _given_mask(self, files: Mapping[str, SourceFile], shape: tuple[int, ...]) -> Array | None:
        if self.recipe.leaf_mask == "none":
            return np.ones(shape[:2], np.uint8)
        if "mask" not in files:
            return None
        ids = files["mask"].decode(decode_class_ids)
        if ids.shape != shape[:2]:
            reason = "is {1} x {0} pixels, but its frames are {3} x {2}".format(*ids.shape, *shape)
            raise BadFile(reason, files["mask"].path)
        is_lossy = suffix_of(files["mask"].path) in (".jpg", ".jpeg")
        mask: Array = (ids > 127 * is_lossy).view(np.uint8)
        return mask

    def review(self, findings: Sequence[Findings], settled: dict[str, Any]) -> list[Notice]:
        flag_captures(findings)
        if not any(found.computed for found in findings):
            settled.clear()  # channels are fixed by the first version that has pixels
        return []
