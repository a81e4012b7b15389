"""What needs a person's attention, the gravest first."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from pm_ingest.store.records import REJECTED_ALONG, FileRow, Manifest

FLAG_MEANINGS = {
    "approximate": "Values were read back from pseudo-colour, so they are approximate.",
    "automatic_leaf": "The annotation has no leaf, so its outline was found automatically.",
    "count_scale_assumed": "The frame is so dim that its bit depth is uncertain.",
    "degenerate_shape": "A shape has the wrong number of points, and was not drawn.",
    "embedded_picture_used": "The picture inside the JSON was used, not the photo's file.",
    "empty_annotation": "The annotation marks nothing.",
    "fo_above_fm": "Fo exceeds Fm on part of the leaf: were the frames swapped?",
    "image_name_mismatch": "The JSON names one photo, but is itself named like another.",
    "nearly_closed_linestrip": "An outline was drawn as a line, so its inside is not marked.",
    "no_cloth": "No black cloth was found, so the whole frame counts as leaf.",
    "no_leaf": "No leaf was found.",
    "no_tiles": "No tile has enough leaf, so training never sees it. Try a smaller --tile or "
    "--min-foreground.",
    "not_annotated": "Not annotated though others are, so its leaf is masked as ignore.",
    "outlier": "Its size, brightness or QY_max is far from that of the other captures.",
    "qy_max_mismatch": "QY_max from the frames disagrees with the exported table.",
    "saturated": "Part of the leaf is overexposed.",
    "scale_clipped": "Many values lie at an end of the colour scale.",
    "settings_dump_mismatch": "The camera settings describe another size, and were not used.",
    "several_leaves": "More than one leaf was found.",
    "spores_outside_leaf": "Spores were drawn outside every leaf.",
    "uncertain_leaf_mask": "The backdrop is busy, or too like the leaf: check the outline.",
}
_SHOWN_ELSEWHERE = {"settings_changed"}
_FOR_INFORMATION = {"class_folders", "estimated_severity", "options_kept", "split_folders"}


class Finding(NamedTuple):
    level: Literal["fault", "doubt", "note"]
    title: str
    items: Sequence[str]
    explanation: str = ""
    flag: str | None = None


def findings_of(
    manifest: Manifest, files: Sequence[FileRow], flags: Mapping[str, list[str]], leaks: list[str]
) -> list[Finding]:
    # A shared file may be left out for one capture, and used for the others.
    used = {file.path for file in files if file.status == "used"}

    def lines(status: str) -> list[str]:
        chosen = (file for file in files if file.status == status and file.path not in used)
        return list({file.path: f"{file.path}: {file.reason}" for file in chosen}.values())

    found = [
        Finding("fault", "Leaks between splits", leaks),
        Finding("fault", "Rejected files", _rejections(files)),
        Finding("doubt", "Files that were still changing", lines("waiting")),
        *(
            Finding("doubt", f"Flag {flag}", names, FLAG_MEANINGS.get(flag, ""), flag)
            for flag, names in flags.items()
        ),
        Finding("note", "Ignored files", lines("ignored")),
        Finding("note", "Excluded files", lines("excluded")),
    ]
    found = [finding for finding in found if finding.items]
    found += [
        Finding(
            "note" if notice.kind in _FOR_INFORMATION else "doubt", notice.message, notice.items
        )
        for notice in manifest.notices
        if notice.kind not in _SHOWN_ELSEWHERE
    ]
    return sorted(found, key=lambda finding: ("fault", "doubt", "note").index(finding.level))


def _rejections(files: Sequence[FileRow]) -> list[str]:
    """A line for each file at fault, which counts those that were rejected along with it."""
    rejected = [file for file in files if file.status == "rejected"]
    at_fault = [file for file in rejected if not str(file.reason).startswith(REJECTED_ALONG)]
    along = Counter(f.capture_id for f in rejected) - Counter(f.capture_id for f in at_fault)
    lines = []
    for file in at_fault:
        count = along[file.capture_id]
        others = f" (other files of its capture: {count})" if count else ""
        lines.append(f"{file.path}: {file.reason}{others}")
    return list(dict.fromkeys(lines))
