"""Giving each capture its person's mask, from beside it or from the folder of corrections."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pm_ingest.errors import BadFile
from pm_ingest.formats.correction_names import CORRECTIONS, is_drawing, subject_of
from pm_ingest.formats.labelme_json import Stamp, read_annotation
from pm_ingest.formats.prelabels import CHECKED, is_untouched
from pm_ingest.instruments.adapter import Adapter
from pm_ingest.instruments.capture import Discovery
from pm_ingest.instruments.drawn_masks import DRAWING, MASK, NUMBERED_MASK
from pm_ingest.instruments.source import SourceFile, SourceTree
from pm_ingest.stages.corrections.folder import LISTED_DECISIONS
from pm_ingest.stages.corrections.frames import Frames, Target, Unmatched
from pm_ingest.stages.cutting import is_numbered
from pm_ingest.store.records import FileRow, Notice

BOUND = "corrections"
"""Among a version's choices: by path, what each mask that does not say so itself was drawn on."""

_MISNAMED = "is named neither <capture>_mask.png, <capture>.json nor decisions.csv"


def attach_masks(
    adapter: Adapter,
    source: SourceTree,
    found: Discovery,
    choices: dict[str, Any],
    waiting: set[str],
) -> None:
    """Add them to the plans' files, tell of those that fit none, and update `choices`."""
    plans = [*found.plans, *found.bare]
    names = {plan.capture_id for plan in plans}
    source.add_companions(lambda name: subject_of(name) in names)
    claimed = {path for plan in plans for path in plan.paths}
    paths = [
        p for p in source.files if p.startswith(CORRECTIONS) or (subject_of(p) and p not in claimed)
    ]
    earlier = choices.pop(BOUND, {})
    if not paths:
        return
    frames = Frames(adapter, source, plans, found.choices)
    matcher = _Matcher(adapter, source, frames, {p: earlier[p] for p in paths if p in earlier})
    for path in paths:
        if path not in waiting and path != LISTED_DECISIONS:
            matcher.attach(path)
    if matcher.bound:
        choices[BOUND] = matcher.bound

    used = {path for plan in plans for path in plan.files.values()} - claimed
    rejected = {row.path for row in found.other_files if row.status == "rejected"} - used
    unmatched = {path: why for path, why in matcher.unmatched.items() if path not in rejected}
    ignored = unmatched | matcher.outranked
    found.other_files = [
        r for r in found.other_files if r.path not in used and r.path not in ignored
    ]
    found.other_files += [FileRow(p, status="ignored", reason=why) for p, why in ignored.items()]
    if unmatched:
        items = [f"{path}: {why}" for path, why in unmatched.items()]
        message = "Corrections that match no capture, and are not used"
        found.notices.append(Notice(kind="unmatched_corrections", message=message, items=items))
    if matcher.untouched:
        message = f"Pre-labels that are neither changed nor {CHECKED}, and so not used"
        found.notices.append(Notice(kind="prelabels", message=f"{message}: {matcher.untouched}"))


@dataclass
class _Matcher:
    adapter: Adapter
    source: SourceTree
    frames: Frames
    bound: dict[str, Mapping[str, Any]]
    unmatched: dict[str, str] = field(default_factory=dict)
    outranked: dict[str, str] = field(default_factory=dict)
    untouched: int = 0
    prelabels: set[str] = field(default_factory=set)

    def attach(self, path: str) -> None:
        is_beside, name, stamp = not path.startswith(CORRECTIONS), subject_of(path), None
        try:
            if name is None:
                raise Unmatched(_MISNAMED)
            file = self.source.read(path)
            if is_drawing(path):
                if is_beside and b'"shapes"' not in file.data.replace(b"\0", b""):
                    return
                with contextlib.suppress(BadFile):  # it rejects its capture when that is read
                    annotation = read_annotation(file.data, self.adapter.recipe.encoding)
                    if is_untouched(annotation):
                        self.untouched += 1
                        if not is_beside:
                            del self.source.files[path]
                        return
                    stamp = annotation.stamp
            target = (
                self.frames.named(name, is_beside=True)
                if is_beside
                else self._meant(file, name, stamp)
            )
        except Unmatched as why:
            self.unmatched[path] = str(why)
        except BadFile as error:
            self.unmatched[path] = error.reason
        else:
            self.prelabels |= {path} if stamp else set()
            self._give(target, path)

    def _meant(self, file: SourceFile, name: str, stamp: Stamp | None) -> Target:
        """What it was drawn on outranks its name, unless a person has just chosen that name."""
        was = self.bound.get(file.path)
        try:
            namesake = self.frames.named(name, is_beside=False)
        except Unmatched:
            if not stamp and not was:
                raise
            namesake = None
        if stamp and (not namesake or name == "/".join(filter(None, (stamp.frame, stamp.place)))):
            return self.frames.stamped(stamp, namesake)
        if was and (not namesake or was["checksum"] == file.checksum):
            self.bound[file.path] = {**was, "checksum": file.checksum}
            return self.frames.stamped(Stamp(**was["stamp"]), namesake)
        assert namesake
        if stamp := self.frames.stamp_for(namesake):
            self.bound[file.path] = {"checksum": file.checksum, "stamp": stamp.model_dump()}
        return namesake

    def _give(self, target: Target, path: str) -> None:
        plan, leaf = target.plan, f"/{target.place}" if target.place else ""
        role, rivals = (DRAWING if is_drawing(path) else MASK) + leaf, [DRAWING + leaf, MASK + leaf]
        if role == MASK and self.adapter.recipe.cuts_frames and is_numbered(self.source, path):
            role, rivals = NUMBERED_MASK, [NUMBERED_MASK]
        for rival in (rival for rival in rivals if rival in plan.files):
            other = plan.files[rival]
            if self._rank(other) == self._rank(path):
                plan.rejection = BadFile(f"has two corrections, {other} and {path}; keep one")
                role = path
            elif self._rank(other) > self._rank(path):
                self.outranked[path] = f"{other} is used instead"
                return
            else:
                self.outranked[plan.files.pop(rival)] = f"{path} is used instead"
        plan.files[role] = path

    def _rank(self, path: str) -> tuple[bool, bool]:
        """A pre-label was made from the other mask, and so is the later work."""
        return path.startswith(CORRECTIONS), path in self.prelabels
