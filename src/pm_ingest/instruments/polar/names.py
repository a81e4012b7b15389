"""What a file's name says: a frame, a mask, or a preview picture."""

import posixpath
import re

PREVIEWS = ("intensity", "dop", "aop")
# Of files with one name, the first is read.
FRAME_SUFFIXES = (".raw", ".tif", ".tiff", ".png", ".bmp", ".jpg", ".jpeg")

_PREVIEW = re.compile(rf"\.preview-(?:{'|'.join(PREVIEWS)})[^/]*$", re.IGNORECASE)
_MASK = re.compile(r"(?<=[^/])_mask\.png$", re.IGNORECASE)
# A dash is a minus sign only where it does not join the number to a word.
_SWEEP_ANGLE = re.compile(r"((?:(?<![^_ ])-)?[0-9]+(?:\.[0-9]+)?)(?:d|deg|°)?$", re.IGNORECASE)


def preview_name(capture_id: str, picture: str) -> str:
    return f"{capture_id}.preview-{picture}.png"


def is_preview(path: str) -> bool:
    return bool(_PREVIEW.search(path))


def is_mask(path: str) -> bool:
    return bool(_MASK.search(path))


def subject_of(path: str) -> str:
    """The frame that a file is or is about, without extension: `day1/leaf07`."""
    marker = _PREVIEW.search(path) or _MASK.search(path)
    if marker:
        return path[: marker.start()]
    stem = posixpath.splitext(path)[0]
    inner, suffix = posixpath.splitext(stem)
    return inner if suffix.lower() in FRAME_SUFFIXES and path.lower().endswith(".json") else stem


def sweep_angle(stem: str) -> float | None:
    """`angle_22.5` gives 22.5."""
    angle = _SWEEP_ANGLE.search(posixpath.basename(stem))
    return float(angle[1]) if angle else None
