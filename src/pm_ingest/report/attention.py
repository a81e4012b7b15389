"""What needs a person's attention, the gravest first."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from pm_ingest.instruments.registry import instruments
from pm_ingest.report.contradictions import Contradiction
from pm_ingest.store.records import REJECTED_ALONG, FileRow, Manifest

# For each flag, one sentence of what it means and one of what to do.
FLAG_MEANINGS = {
    "automatic_leaf": "The annotation has no leaf, so its outline was found automatically. "
    "Check the outline, and draw the leaf in Labelme if it is wrong.",
    "degenerate_shape": "A shape has the wrong number of points, and was not drawn. "
    "Draw it again in Labelme, or delete it.",
    "doubtful_match": "Its leaves could not surely be matched to the tray's other days. "
    "Compare the days, and if leaves are mixed up, number them in a mask of the frame.",
    "empty_annotation": "The annotation marks nothing. Draw the leaf, or exclude the capture.",
    "nearly_closed_linestrip": "An outline was drawn as a line, so its inside is not marked. "
    "Draw it again in Labelme, as a polygon.",
    "no_leaf": "No leaf was found. If the picture shows one, draw its outline; if not, exclude it.",
    "no_tiles": "No tile has enough leaf, so training never sees it. "
    "Correct its outline, or try a smaller --tile or --min-foreground.",
    "saturated": "Part of the leaf is overexposed. "
    "Take it again with a shorter exposure, or exclude it if the part is large.",
    "several_leaves": "More than one leaf was found. "
    "If the frame is a tray, ingest with --leaves; otherwise draw the outline of the right leaf.",
    "spores_outside_leaf": "Spores were drawn outside every leaf. "
    "In Labelme, widen the leaf's outline or delete those shapes.",
    "uncertain_leaf_mask": "The backdrop is busy, or too like the leaf. "
    "Check the outline, and draw it if it is wrong.",
}
_DOUBTFUL_LABEL = "doubtful_label"  # the page's script treats it as one more flag
_SHOWN_ELSEWHERE = {"settings_changed"}
_FOR_INFORMATION = {"class_folders", "estimated_severity", "options_kept", "split_folders"}


class Finding(NamedTuple):
    level: Literal["fault", "doubt", "note"]
    title: str
    items: Sequence[str]
    explanation: str = ""
    flag: str | None = None


def flag_meanings(manifest: Manifest) -> dict[str, str]:
    instrument = instruments().get(manifest.instrument)
    return {**FLAG_MEANINGS, **(instrument.flags if instrument else {})}


def findings_of(
    manifest: Manifest,
    files: Sequence[FileRow],
    flags: Mapping[str, list[str]],
    leaks: list[str],
    contradictions: Sequence[Contradiction],
    unused_labels: Sequence[str],
) -> list[Finding]:
    # A shared file may be left out for one capture, and used for the others.
    used = {file.path for file in files if file.status == "used"}

    def lines(status: str) -> list[str]:
        chosen = (file for file in files if file.status == status and file.path not in used)
        return list({file.path: f"{file.path}: {file.reason}" for file in chosen}.values())

    meanings = flag_meanings(manifest)
    found = [
        Finding("fault", "Leaks between splits", leaks),
        Finding("fault", "Rejected files", _rejections(files)),
        Finding("doubt", "Files that were still changing", lines("waiting")),
        Finding(
            "doubt",
            "Labels that the capture contradicts",
            [f"{each.capture_id}: {each.reason}" for each in contradictions],
            "The worst come first. Look at each, then correct its label or its mask.",
            _DOUBTFUL_LABEL,
        ),
        Finding(
            "doubt",
            "Labels that no leaf has",
            unused_labels,
            "No model can learn these. Add such leaves, or choose a coarser --scale.",
        ),
        *(
            Finding("doubt", f"Flag {flag}", names, meanings.get(flag, ""), flag)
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
