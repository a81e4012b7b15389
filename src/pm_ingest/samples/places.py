"""The names of places in a tray, which a leaf keeps from the tray's first frame on."""

import itertools
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pm_ingest.samples.copies import find_originals
from pm_ingest.samples.days import in_time_order, is_day
from pm_ingest.samples.doubts import doubts_by_name, marked_copies
from pm_ingest.samples.groups import Member, Partition, links_by, sets_by


def place_key(place: str) -> str:
    """Equal for `A1`, `a01` and `A-1`, and for `3`, `3.0` and `leaf 3`."""
    text = re.sub(r"^(leaf|place|pos(ition)?|#)\W*(?=\d)|[.,]0+$", "", place.strip().casefold())
    return " ".join(part.lstrip("0") or "0" for part in re.findall(r"\d+|[^\W\d_]+", text)) or text


@dataclass
class Frame:
    """A frame whose leaves have been found."""

    member: Member
    description: dict[str, Any]
    """Its own `places`, and their `looks` as `imaging.trays.following` describes them."""
    found: str
    """A checksum of where its leaves lie."""
    is_numbered: bool = False
    """Whether a person has numbered them."""
    day: str | None = None
    taken_at: float | None = None


@dataclass
class Naming:
    """What the leaves of one frame are called. A version keeps this, so that it stays so."""

    places: list[str]
    """In the order in which they were found."""
    found: str
    reference: str
    """The content of the frame whose places these are."""
    tray: str
    leaf_name: str | None
    is_doubtful: bool = False
    strangers: list[str] = field(default_factory=list)
    """The places of leaves that the reference does not show."""


@dataclass
class Register:
    """Every frame that has been named, departed ones too, by its content."""

    namings: dict[str, Naming] = field(default_factory=dict)
    references: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The descriptions of first frames."""

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> "Register":
        namings = {content: Naming(**keys) for content, keys in stored.get("frames", {}).items()}
        return cls(namings, dict(stored.get("references", {})))

    def to_json(self) -> dict[str, Any]:
        used = {naming.reference for naming in self.namings.values()}
        return {
            "frames": {content: vars(naming) for content, naming in self.namings.items()},
            "references": {content: self.references[content] for content in sorted(used)},
        }

    def name(self, family: Sequence[Frame]) -> None:
        """Name the leaves of frames that may all show one tray."""
        for frame in family:
            self._renumber(frame)
        trays = defaultdict(list)
        for frame in _earliest_first(family):
            trays[frame.member.sample_key].append(frame)
        known = {tray: self._reference_of(frames) for tray, frames in trays.items()}
        anchor = next(filter(None, known.values()), None) or self._namesake_of(family)
        for tray, frames in trays.items():
            reference = known[tray] or self._reference_of(frames)
            for frame in frames:
                naming = self._naming(frame, reference, anchor)
                naming.tray, naming.leaf_name = tray, frame.member.leaf_name
                self.namings[frame.member.content] = naming
                reference = naming.reference
            anchor = anchor or reference

    def _renumber(self, frame: Frame) -> None:
        """Once a person numbers a first frame, those that followed it must be matched again."""
        content = frame.member.content
        if (
            frame.is_numbered
            and content in self.references
            and self.namings[content].found != frame.found
        ):
            self.references[content] = frame.description
            for other, naming in self.namings.items():
                if naming.reference == content:
                    self.namings[other] = replace(naming, found="")

    def _reference_of(self, frames: Sequence[Frame]) -> str | None:
        """Content outranks the tray's name, so that mixed-up names can be put right."""
        own = (self.namings.get(frame.member.content) for frame in frames)
        named = (n for n in self.namings.values() if n.tray == frames[0].member.sample_key)
        return next((naming.reference for naming in itertools.chain(own, named) if naming), None)

    def _namesake_of(self, family: Sequence[Frame]) -> str | None:
        names = {frame.member.leaf_name for frame in family if not frame.member.is_named}
        return next((n.reference for n in self.namings.values() if n.leaf_name in names), None)

    def _naming(self, frame: Frame, reference: str | None, anchor: str | None) -> Naming:
        from pm_ingest.imaging.trays.following import follow

        content, own = frame.member.content, frame.description["places"]
        earlier = self.namings.get(content)
        if earlier and (earlier.found, earlier.reference) == (frame.found, reference):
            return earlier
        naming = Naming(own, frame.found, reference or content, "", None)
        followed = reference or anchor
        match = followed and follow(self.references[followed]["looks"], frame.description["looks"])
        if match and frame.is_numbered:  # a person's numbers stand, but may contradict other days'
            differs = any(old != new for old, new in match.places.items())
            naming.is_doubtful = differs and not match.is_doubtful
        elif match and followed:
            naming.is_doubtful = match.is_doubtful
            # Frames that only may be one tray keep their own places unless they plainly are.
            if reference or not match.is_doubtful:
                naming.reference = followed
                taken = self.references[followed]["places"]
                # In doubt, a leaf that matches none may well be the one that was in its place.
                taken = list(match.places.values()) if match.is_doubtful else taken
                naming.places = _renamed(own, match.places, taken)
                pairs = zip(own, naming.places, strict=True)
                naming.strangers = [new for old, new in pairs if old not in match.places]
        if naming.reference == content and not reference:
            self.references[content] = frame.description
        return naming


def _renamed(own: Sequence[str], matched: Mapping[str, str], taken: Sequence[str]) -> list[str]:
    """A leaf that matches none keeps its own place if that is free, or else gets a new number."""
    spare = (str(n) for n in itertools.count(len(taken) + 1) if str(n) not in (*own, *taken))
    return [matched.get(place) or (next(spare) if place in taken else place) for place in own]


def families_of(frames: Sequence[Frame]) -> list[list[Frame]]:
    """The frames that may show one tray: by the rules by which captures may show one leaf."""
    members = [frame.member for frame in frames]
    originals = find_originals(members, ())
    doubts = doubts_by_name(members) + marked_copies(members)
    doubts += sets_by(originals.get(member.content, member.content) for member in members)
    links = links_by(member.sample_key for member in members)
    links += [(first, other) for first, *others in doubts for other in others]
    return [[frames[index] for index in same] for same in Partition(len(frames), links).sets()]


def _earliest_first(frames: Sequence[Frame]) -> list[Frame]:
    """By the days in their names, else by the camera's clock, else as people count."""
    from natsort import natsorted

    def day_of(frame: Frame) -> str:
        parts = frame.member.capture_id.split("/")
        days = [part for part in parts if is_day(part) and part != frame.member.sample_id]
        return frame.day or " ".join(days)

    frames = natsorted(frames, key=lambda frame: frame.member.capture_id)
    if len(order := in_time_order(map(day_of, frames)) or []) > 1:
        return sorted(frames, key=lambda frame: order.index(day_of(frame)))
    if all(frame.taken_at for frame in frames):
        return sorted(frames, key=lambda frame: frame.taken_at or 0)
    return frames
