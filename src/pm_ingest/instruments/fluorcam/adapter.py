"""The FluorCam adapter: what the tiles will hold, and which files give it."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pm_ingest.config.profile import load_profile
from pm_ingest.errors import BadFile, UsageError, did_you_mean
from pm_ingest.imaging.arrays import LEAF, Array
from pm_ingest.imaging.palettes import stops_of
from pm_ingest.instruments.adapter import SceneAdapter
from pm_ingest.instruments.capture import (
    Capture,
    CapturePlan,
    CaptureReading,
    Discovery,
)
from pm_ingest.instruments.drawn_masks import is_correction
from pm_ingest.instruments.fluorcam import pseudocolour
from pm_ingest.instruments.fluorcam.area_places import place_areas
from pm_ingest.instruments.fluorcam.files import SEQUENCE, sort_images
from pm_ingest.instruments.fluorcam.frames import Frame, parse_window, read_frame, read_sequence
from pm_ingest.instruments.fluorcam.joining import join_tables
from pm_ingest.instruments.fluorcam.names import Vocabulary
from pm_ingest.instruments.fluorcam.numeric import (
    automatic_mask,
    brightest,
    numeric_capture,
    require_alike,
)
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
from pm_ingest.instruments.scene import GivenMask, Scene, tray_of, whole_image
from pm_ingest.instruments.source import SourceFile, SourceTree, suffix_of
from pm_ingest.instruments.tray import Tray, picture_of
from pm_ingest.store.records import Notice


class _Opened(NamedTuple):
    picture: Array
    under: Callable[[Array | None], Capture]
    """Given class ids, or None to find the leaf."""
    find_leaf: Callable[[], Array]


class FluorcamAdapter(SceneAdapter):
    recipe: FluorcamRecipe
    revision = 2
    memory_per_capture = 100 * 2**20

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
        tables, others = find_tables(source, self.vocabulary, self.recipe)
        found.other_files += others
        without_pixels, notices = join_tables(
            found.plans, tables, self.vocabulary, by_name=not self.recipe.cuts_frames
        )
        found.plans += without_pixels
        found.notices += notices
        return found

    def open(
        self, plan: CapturePlan, files: Mapping[str, SourceFile], choices: Mapping[str, Any]
    ) -> Scene:
        of_kind = self._of_pictures if choices["from_pictures"] else self._of_frames
        picture, under, find_leaf = of_kind(files, choices["channels"])
        shape = picture.shape[0], picture.shape[1]

        def everywhere() -> Array:
            return np.full(shape, LEAF, np.uint8)

        is_all_leaf = self.recipe.leaf_mask == "none"

        def capture(given: GivenMask | None) -> Capture:
            masked = under(given.mask if given else everywhere() if is_all_leaf else None)
            return dataclasses.replace(masked, picture=lambda: picture)

        def cut(given: GivenMask | None, finder: LeafFinder) -> Tray:
            tray = tray_of(capture(given), finder)
            return dataclasses.replace(tray, picture=picture_of(tray.frame))

        return Scene(
            shape,
            capture,
            lambda: whole_image(under(everywhere())),
            lambda: picture,
            everywhere if is_all_leaf else find_leaf,
            cut,
        )

    def _of_pictures(self, files: Mapping[str, SourceFile], parameters: list[str]) -> _Opened:
        pictures = {p: (files[p], pseudocolour.read_picture(files[p])) for p in parameters}
        file, rgb = pictures[parameters[0]]

        def under(mask: Array | None) -> Capture:
            capture = pseudocolour.picture_capture(file, rgb, mask)
            if not self.recipe.range:
                return capture
            return pseudocolour.unrendered_capture(
                capture, pictures, self.palettes, self.recipe.palette, self.recipe.range
            )

        return _Opened(rgb, under, lambda: pseudocolour.leaves_in(file, rgb)[0])

    def _of_frames(self, files: Mapping[str, SourceFile], parameters: list[str]) -> _Opened:
        frames = self._frames(files, parameters)
        dark, palette = frames.pop("dark", None), self.recipe.palette

        def under(mask: Array | None) -> Capture:
            capture = numeric_capture(frames, dark, mask, parameters)
            if not palette:
                return capture
            ends = self.recipe.range or (0, 1)
            return pseudocolour.rendered_capture(capture, self.palettes[palette], ends)

        return _Opened(brightest(frames), under, lambda: automatic_mask(frames, dark))

    def _frames(self, files: Mapping[str, SourceFile], parameters: list[str]) -> dict[str, Frame]:
        frames: dict[str, Frame] = {}
        for role, file in files.items():
            suffix = suffix_of(file.path)
            if role == SEQUENCE and suffix in (".tar", ".tif", ".tiff"):
                read = partial(read_sequence, suffix=suffix, windows=self.windows)
                frames = file.decode(read) | frames
            elif role == SEQUENCE:
                raise BadFile("its name ends in no known parameter, such as _Fm", file.path)
            elif not is_correction(role):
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
