"""Which frame each Labelme file or mask belongs to."""

import posixpath
from collections import defaultdict
from collections.abc import Sequence

from pm_ingest.errors import BadFile, some_of
from pm_ingest.formats.correction_names import CORRECTIONS
from pm_ingest.formats.labelme_json import NotAnAnnotation, read_annotation
from pm_ingest.instruments.capture import CapturePlan, CaptureReading
from pm_ingest.instruments.drawn_masks import DRAWING, MASK
from pm_ingest.instruments.polar import names
from pm_ingest.instruments.polar.planning import ANGLE_ROLES
from pm_ingest.instruments.source import SourceTree, stem_of, suffix_of
from pm_ingest.store.records import FileRow

# Past this, a frame's own JSON is an annotation with a picture in it, and is read only once.
_LARGEST_OTHER_JSON = 2**18


class _Frames:
    """Captures by the names that a label file may use for them."""

    def __init__(self, plans: Sequence[CapturePlan]) -> None:
        self.by_subject = {
            stem_of(path): plan
            for plan in plans
            for role, path in plan.files.items()
            if role in ANGLE_ROLES
        } | {plan.capture_id: plan for plan in plans}
        self.by_name: dict[str, list[str]] = defaultdict(list)
        for subject in self.by_subject:
            self.by_name[posixpath.basename(subject).casefold()].append(subject)

    def nearest(self, subject: str) -> CapturePlan | None:
        """The frame of that name whose folders are most like those of `subject`."""
        if subject in self.by_subject:
            return self.by_subject[subject]
        namesakes = self.by_name.get(posixpath.basename(subject).casefold(), [])
        folders = set(subject.split("/")[:-1])
        likeness = {name: len(folders & set(name.split("/")[:-1])) for name in namesakes}
        most = max(likeness.values(), default=0)
        best = [name for name in namesakes if likeness[name] == most]
        if len(best) > 1:
            raise BadFile(f"could belong to {some_of(best)}; move it beside its frame")
        return self.by_subject[best[0]] if best else None


def attach_labels(
    source: SourceTree, plans: Sequence[CapturePlan], encoding: str | None = None
) -> list[FileRow]:
    """Add label files to the plans, and return those that belong to none."""
    frames, others = _Frames(plans), []
    labelled: dict[str, str] = {}
    left_out = {
        stem_of(row.path) for row in source.set_aside if suffix_of(row.path) in names.FRAME_SUFFIXES
    } - frames.by_subject.keys()
    paths = [path for path in source.files if names.is_mask(path) or suffix_of(path) == ".json"]

    def owner(path: str) -> CapturePlan | FileRow:
        if names.subject_of(path) in left_out:
            return FileRow(path, status="ignored", reason="its frame is excluded")
        try:
            return _frame_of(path, source, frames, encoding)
        except BadFile as error:
            status = "ignored" if isinstance(error, NotAnAnnotation) else "rejected"
            return FileRow(path, status=status, reason=error.reason)

    for path, plan in zip(paths, source.each(owner, paths), strict=True):
        if isinstance(plan, FileRow):
            others.append(plan)
            continue
        earlier = labelled.setdefault(plan.capture_id, path)
        plan.files[_role_of(path) if earlier == path else path] = path
        if earlier != path:
            plan.rejection = BadFile(f"has two label files, {earlier} and {path}; keep one")
    return others


def _role_of(path: str) -> str:
    return MASK if names.is_mask(path) else DRAWING


def _frame_of(path: str, source: SourceTree, frames: _Frames, encoding: str | None) -> CapturePlan:
    subject, role = names.subject_of(path), _role_of(path)
    if subject in frames.by_subject:
        if role == DRAWING and source.files[path].size < _LARGEST_OTHER_JSON:
            _refuse_other_json(source.read(path).data)
        return frames.by_subject[subject]
    subjects = [subject]
    if role == DRAWING and (
        picture := read_annotation(source.read(path).data, encoding).image_path
    ):
        beside = posixpath.join(posixpath.dirname(path), picture.replace("\\", "/"))
        subjects.insert(0, names.subject_of(posixpath.normpath(beside)))
    for candidate in subjects:
        if plan := frames.nearest(candidate):
            return plan
    raise BadFile(f"labels no frame: none is named {posixpath.basename(subjects[0])!r:.80}")


def _refuse_other_json(data: bytes) -> None:
    """A damaged annotation passes, so that it rejects its capture when that is read."""
    if b'"shapes"' not in data:
        try:
            read_annotation(data)
        except NotAnAnnotation:
            raise
        except BadFile:
            return


def drawn_on(image_path: str | None) -> str | None:
    """The name of the frame that an annotation's `imagePath` shows."""
    return (
        names.subject_of(image_path.replace("\\", "/").rpartition("/")[2]) if image_path else None
    )


def reject_misplaced_annotations(readings: Sequence[CaptureReading]) -> None:
    """A stale `imagePath` is common and harmless. One that names another frame is neither."""
    frames = _Frames([found.plan for found in readings])
    for found in readings:
        subjects = frames.by_name.get((found.facts.get("drawn_on") or "").casefold())
        is_own = any(frames.by_subject[subject] is found.plan for subject in subjects or ())
        path = found.plan.files.get(DRAWING)
        if subjects and not is_own and path and not path.startswith(CORRECTIONS):
            reason = f"was drawn on {subjects[0]}; rename it, or correct its `imagePath`"
            found.rejection = BadFile(reason, path)
