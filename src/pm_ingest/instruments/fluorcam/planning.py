"""Deciding what the tiles will hold, and which of each capture's files give it."""

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pm_ingest.errors import BadFile, UsageError
from pm_ingest.imaging.channels import Channel, are_rgb
from pm_ingest.instruments.capture import CapturePlan, Discovery, Layout, photo_layout
from pm_ingest.instruments.fluorcam.files import SEQUENCE, UNNAMED, Images
from pm_ingest.instruments.fluorcam.frames import Windows
from pm_ingest.instruments.fluorcam.parameters import (
    DEFAULT_PARAMETERS,
    FORMULAS,
    can_give,
    channel_name,
    is_intensity,
    stand_ins,
    unit_of,
)
from pm_ingest.instruments.fluorcam.recipe import FluorcamRecipe
from pm_ingest.instruments.source import suffix_of
from pm_ingest.store.records import FileRow, Notice


@dataclass
class Planner:
    recipe: FluorcamRecipe
    asked_for: list[str]
    windows: Windows
    from_pictures: bool = False
    """Whether pseudo-colour pictures are read, and not numeric frames."""

    def plan(self, captures: list[Images], choices: Mapping[str, Any]) -> Discovery:
        wanted = self.asked_for or choices.get("channels") or list(DEFAULT_PARAMETERS)
        if "from_pictures" in choices:
            self.from_pictures = choices["from_pictures"]
        else:
            self.from_pictures = self._mostly_pictures(captures, wanted)
        offers = [self._offered(images) for images in captures]
        gives = [given for offered in offers if (given := self._gives(offered, wanted))]
        counts = {parameter: sum(parameter in given for given in gives) for parameter in wanted}
        parameters = list(wanted)
        if not self.asked_for and "channels" not in choices:
            parameters = [name for name in wanted if 2 * counts[name] > len(gives)]
            if captures and not parameters:
                parameters = [max(wanted, key=counts.__getitem__)]
        layout = self._layout(parameters)
        found = Discovery(layout, [])
        if are_rgb(layout.channels):
            parameters = parameters[:1]
        elif rare := [channel_name(p) for p in wanted if counts[p] and p not in parameters]:
            message = "Channels left out, since too few captures can give them; see --channels"
            found.notices.append(Notice(kind="channels", message=message, items=rare))
        if parameters:
            found.choices = {"from_pictures": self.from_pictures, "channels": parameters}
        for images, offered in zip(captures, offers, strict=True):
            self._plan_capture(images, offered, parameters, found)
        return found

    def _mostly_pictures(self, captures: list[Images], wanted: list[str]) -> bool:
        if not any(images.numeric for images in captures):
            return bool(captures)
        # Stray snapshots must not outvote frames, so only pictures named for a parameter count.
        pictures = sum(bool(images.pictures.keys() - {UNNAMED}) for images in captures)
        return pictures > sum(bool(self._gives(self._offered(i), wanted)) for i in captures)

    def _offered(self, images: Images) -> dict[str, str]:
        """From each parameter that a capture has an image of, to that image's role."""
        if self.from_pictures:
            unnamed = (
                (self.asked_for or DEFAULT_PARAMETERS)[:1] if UNNAMED in images.pictures else ()
            )
            return dict.fromkeys(unnamed, UNNAMED) | stand_ins(images.pictures)
        in_sequence = self.windows if SEQUENCE in images.numeric else {}
        return stand_ins([*in_sequence, *images.numeric])

    def _gives(self, offered: Mapping[str, str], wanted: list[str]) -> list[str]:
        if self.from_pictures:
            return [parameter for parameter in wanted if parameter in offered]
        return [parameter for parameter in wanted if can_give(parameter, offered)]

    def _layout(self, parameters: list[str]) -> Layout:
        palette, ends = self.recipe.palette, self.recipe.range
        keeps_colours = not ends if self.from_pictures else palette
        if keeps_colours:
            if len(self.asked_for) > 1:
                raise UsageError("pseudo-colour tiles show one parameter; give one in --channels")
            return photo_layout(("background", "leaf"), photographic=False)
        caveat = ", approximate" if self.from_pictures else ""
        channels = [
            Channel(
                channel_name(name),
                unit_of(name) + caveat,
                "intensity" if is_intensity(name) else "value",
                is_zero_off_leaf=not is_intensity(name),
            )
            for name in parameters
        ]
        return Layout(tuple(channels))

    def _plan_capture(
        self, images: Images, offered: Mapping[str, str], parameters: list[str], found: Discovery
    ) -> None:
        given = self._gives(offered, parameters)
        lacking = [parameter for parameter in parameters if parameter not in given]
        if self.from_pictures:
            roles = {parameter: images.pictures[offered[parameter]] for parameter in given}
        else:
            roles = dict(images.numeric)
            if not lacking and not self.windows:
                roles.pop(SEQUENCE, None)  # the saved experiment, beside its exported frames
        paths = [
            p for kind in (images.numeric, images.pictures) for ps in kind.values() for p in ps
        ]
        is_snapshot = not roles and not images.numeric and images.pictures.keys() == {UNNAMED}
        if not roles and not is_snapshot:
            roles = {path: [path] for path in paths}
        spare = set(paths).difference(*roles.values())
        reason = "not needed for this dataset's channels"
        found.other_files += [FileRow(path, status="ignored", reason=reason) for path in spare]
        if is_snapshot:
            return
        roles |= {k: v for k, v in images.aids.items() if k == "mask" or not self.from_pictures}
        plan = CapturePlan(images.capture_id, posixpath.basename(images.capture_id))
        for role, (path, *rivals) in roles.items():
            plan.files |= {role: path} | {rival: rival for rival in rivals}
            if rivals:
                plan.rejection = BadFile(f"{path} and {rivals[0]} are both {role}; --exclude one")
        # A sequence is read even so, for its rejection to say how many frames it holds.
        if lacking and not (SEQUENCE in roles and not self.windows):
            plan.rejection = BadFile(self._lack(lacking[0], offered))
        plan.settings = {role: suffix_of(path) for role, path in plan.files.items()}
        found.plans.append(plan)

    def _lack(self, parameter: str, offered: Mapping[str, str]) -> str:
        needs = f"a {'pseudo-colour' if self.from_pictures else 'numeric'} {parameter} image"
        if parameter in FORMULAS and not self.from_pictures:
            missing = [name for name in FORMULAS[parameter].frames if name not in offered]
            needs = f"{' and '.join(missing)}, or {needs}"
        channel = channel_name(parameter)
        return f"cannot give channel {channel}: it lacks {needs}. Add it, or choose --channels"
