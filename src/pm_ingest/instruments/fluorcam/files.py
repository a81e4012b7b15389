"""Sorting image files into captures, by their names."""

import posixpath
import re
from collections import defaultdict
from dataclasses import dataclass, field

from pm_ingest.formats.images import FRAME_SUFFIXES
from pm_ingest.instruments.fluorcam.names import Vocabulary
from pm_ingest.instruments.fluorcam.parameters import is_intensity
from pm_ingest.instruments.source import SourceTree, stem_of, suffix_of
from pm_ingest.store.records import FileRow

SEQUENCE = "sequence"
UNNAMED = "unnamed"
_NUMERIC_SUFFIXES = (".fimg", ".dumm", ".tar")


@dataclass
class Images:
    """One capture's files. Each role should have one path; several are a fault."""

    capture_id: str
    numeric: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """By parameter, or `SEQUENCE` for a file whose name gives none."""
    pictures: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """Pseudo-colour, by parameter or `UNNAMED`."""
    aids: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """The dark frame and the mask."""


def sort_images(source: SourceTree, vocabulary: Vocabulary) -> tuple[list[Images], list[FileRow]]:
    """Return the captures, and the image files that belong to none."""
    named: dict[str, list[tuple[str | None, str]]] = defaultdict(list)
    for path in source.ending_in(FRAME_SUFFIXES + _NUMERIC_SUFFIXES):
        capture_id, parameter = vocabulary.split_name(stem_of(path))
        named[capture_id].append((parameter, path))
    every = source.each(lambda name: _sorted(name, named[name], source), named)
    found = {images.capture_id: images for images in every}
    with_frames = {name for name, images in found.items() if images.numeric.keys() - {SEQUENCE}}
    captures, strays = [], []
    for name, images in found.items():
        if name not in with_frames and SEQUENCE in images.numeric and _extends(name, with_frames):
            reason = "its parameter is not in the profile; add it with --profile"
            strays += [
                FileRow(p, status="ignored", reason=reason) for p in images.numeric[SEQUENCE]
            ]
        elif images.numeric or images.pictures:
            captures.append(images)
    # A dark frame with no capture of its own serves all in its folder and below.
    shared = {name: i.aids["dark"] for name, i in found.items() if "dark" in i.aids}
    for images in captures:
        folder = images.capture_id
        while folder and "dark" not in images.aids:
            folder = posixpath.dirname(folder)
            if folder in shared and not (found[folder].numeric or found[folder].pictures):
                images.aids["dark"] = shared[folder]
        images.capture_id = images.capture_id or source.root.name
    used = {path for images in captures for paths in images.aids.values() for path in paths}
    reason = "a dark frame or mask named like no capture"
    aids = {path for images in found.values() for paths in images.aids.values() for path in paths}
    return captures, strays + [FileRow(p, status="ignored", reason=reason) for p in aids - used]


def _extends(name: str, captures: set[str]) -> bool:
    """Whether `name` is a capture's with something added, as `leaf07_Chl` is."""
    return any(name[: gap.start()] in captures for gap in re.finditer(r"[_\-/ ](?=[^\W\d])", name))


def _sorted(capture_id: str, files: list[tuple[str | None, str]], source: SourceTree) -> Images:
    images = Images(capture_id)
    own = [parameter for parameter, _ in files if parameter not in ("dark", "mask")]
    # Opening files is slow on a share, and a plain set of camera frames needs none of it.
    are_raw = len(set(own)) == len(own) and all(name and is_intensity(name) for name in own)
    for parameter, path in files:
        if parameter in ("dark", "mask"):
            images.aids[parameter].append(path)
        elif not are_raw and _is_picture(source.files[path].location, parameter):
            images.pictures[parameter or UNNAMED].append(path)
        else:
            images.numeric[parameter or SEQUENCE].append(path)
    return images


def _is_picture(location: str, parameter: str | None) -> bool:
    if suffix_of(location) in _NUMERIC_SUFFIXES:
        return False
    from PIL import Image

    try:
        with Image.open(location) as picture:
            mode = picture.mode
    except Exception:  # the cause will be given when it is read in full
        return suffix_of(location) not in (".tif", ".tiff") and not is_intensity(parameter or "")
    may_be_counts = is_intensity(parameter) if parameter else suffix_of(location).startswith(".tif")
    return mode in ("RGB", "RGBA", "P") or (mode == "L" and not may_be_counts)
