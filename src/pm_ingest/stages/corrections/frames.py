"""Finding the frame that a correction means: by its name, or by what it was drawn on."""

import posixpath
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from pm_ingest.errors import BadFile, did_you_mean, some_of
from pm_ingest.formats.labelme_json import Stamp
from pm_ingest.instruments.adapter import Adapter
from pm_ingest.instruments.capture import CapturePlan
from pm_ingest.instruments.drawn_masks import is_correction
from pm_ingest.instruments.source import SourceFile, SourceTree, stem_of
from pm_ingest.store.checksums import checksum_of_arrays, checksum_of_values


class Target(NamedTuple):
    plan: CapturePlan
    place: str | None = None
    """Where it is one leaf of the frame."""


class Unmatched(Exception):
    """Says why."""


def own_paths(plan: CapturePlan) -> dict[str, str]:
    return {role: path for role, path in plan.files.items() if not is_correction(role)}


def stamp_of(frame_id: str, files: Mapping[str, SourceFile], picture: str) -> Stamp:
    own = [file for role, file in files.items() if not is_correction(role)]
    size = sum(len(file.data) for file in own)
    return Stamp(frame=frame_id, picture=picture, files=_checksum_of(own), size=size)


def _checksum_of(files: Sequence[SourceFile]) -> str:
    return checksum_of_values(sorted(file.checksum for file in files))


class Frames:
    """The frames that have been discovered. Their files are read only where names are in doubt."""

    def __init__(
        self,
        adapter: Adapter,
        source: SourceTree,
        plans: Sequence[CapturePlan],
        choices: Mapping[str, Any],
    ) -> None:
        self._adapter, self._source, self._choices = adapter, source, choices
        self._by_id = {plan.capture_id: plan for plan in plans if plan.files}
        self._by_ending: dict[str, list[CapturePlan]] = defaultdict(list)
        self._by_size: dict[int, list[CapturePlan]] = defaultdict(list)
        self._checksums: dict[str, str | None] = {}
        for name, plan in self._by_id.items():
            parts = name.casefold().split("/")
            for start in range(len(parts)):
                self._by_ending["/".join(parts[start:])].append(plan)
            size = sum(source.files[path].size for path in own_paths(plan).values())
            self._by_size[size].append(plan)

    def named(self, name: str, *, is_beside: bool) -> Target:
        """In the folder of corrections, a name may leave out the capture's folders."""
        frame, place = posixpath.split(name)
        meanings: list[tuple[str, str | None]] = [(name, None)]
        if stem_of(name) != name and not name.rpartition(".")[2].isdecimal():  # leaf07.jpg.json
            meanings.append((stem_of(name), None))
        if frame and self._adapter.recipe.cuts_frames:
            meanings.append((frame, place))
        for frame, leaf in meanings:
            alike = self._by_ending.get(frame.casefold(), [])
            whole = [plan for plan in alike if plan.capture_id.casefold() == frame.casefold()]
            found = [self._by_id[frame]] if frame in self._by_id else whole
            found = found if found or is_beside else alike
            if len(found) > 1:
                names = some_of([plan.capture_id for plan in found])
                raise Unmatched(f"could belong to {names}; put it in a folder of that name")
            if found:
                return Target(found[0], leaf)
        raise Unmatched(f"no capture is named {name}{did_you_mean(name, self._by_id)}")

    def stamped(self, stamp: Stamp, namesake: Target | None) -> Target:
        """The frame that has the same files, whatever their names, or else the same picture."""
        likeliest = [namesake.plan] if namesake else []
        likeliest += [self._by_id[stamp.frame]] if stamp.frame in self._by_id else []
        for plan in (*likeliest, *self._by_size[stamp.size]):
            if self._checksum(plan) == stamp.files:
                return Target(plan, stamp.place)
        for plan in likeliest:
            now = self.stamp_for(Target(plan))
            if now is None or now.picture == stamp.picture:
                return Target(plan, stamp.place)
        if likeliest:
            raise Unmatched(
                f"was drawn on another picture than {likeliest[0].capture_id} now is. Draw it "
                "again or, if it still fits, put it beside the capture"
            )
        raise Unmatched(f"was drawn on {stamp.frame}, which is no longer in the source")

    def stamp_for(self, target: Target) -> Stamp | None:
        """None if the frame cannot be read, which the run will tell."""
        if target.plan.rejection:
            return None
        try:
            files = self._read(target.plan)
            picture = self._adapter.open(target.plan, files, self._choices).picture()
        except BadFile:
            return None
        stamp = stamp_of(target.plan.capture_id, files, checksum_of_arrays(picture))
        return stamp.model_copy(update={"place": target.place})

    def _checksum(self, plan: CapturePlan) -> str | None:
        if plan.capture_id not in self._checksums:
            try:
                self._checksums[plan.capture_id] = _checksum_of(list(self._read(plan).values()))
            except BadFile:
                self._checksums[plan.capture_id] = None
        return self._checksums[plan.capture_id]

    def _read(self, plan: CapturePlan) -> dict[str, SourceFile]:
        return {role: self._source.read(path) for role, path in own_paths(plan).items()}
