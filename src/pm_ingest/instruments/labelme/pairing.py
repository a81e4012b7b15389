"""Which photo a JSON file means. Only files listed under SOURCE are ever candidates."""

import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import takewhile
from typing import NamedTuple

from pm_ingest.instruments.source import stem_of


class Pairing(NamedTuple):
    photos: list[str]
    """The equally likely photos: one, if all is well."""
    doubt: str | None = None
    """Why `imagePath` may be stale, though it names a photo that exists."""


class PhotoFinder:
    def __init__(self, photos: Iterable[str], annotations: Collection[str]) -> None:
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        self._photo_folders = set()
        for path in photos:
            self._by_stem[_stem_key(path)].append(path)
            self._photo_folders.add(posixpath.dirname(path))
        self._annotation_folders = set(map(posixpath.dirname, annotations))
        self._annotated = {stem_of(path).casefold() for path in annotations}

    def find(self, annotation: str, image_path: str | None) -> Pairing:
        """Trust `imagePath`, then its file name nearby, then the JSON's own name."""
        folder = posixpath.dirname(annotation)
        written = unicodedata.normalize("NFC", image_path or "").replace("\\", "/")
        meant = posixpath.normpath(posixpath.join(folder, written))
        same_stem = self._by_stem.get(_stem_key(written), [])
        same_name = [p for p in same_stem if _name_key(p) == _name_key(written)]
        named = (
            [path for path in same_name if path == meant]
            or [path for path in same_name if path.casefold() == meant.casefold()]
            or self._nearest(folder, same_name)
        )
        namesakes = self._nearest(folder, self._by_stem.get(_stem_key(annotation), []))
        doubt = self._doubt(annotation, named[0], namesakes) if named else None
        return Pairing(named or namesakes, doubt)

    def _doubt(self, annotation: str, named: str, namesakes: list[str]) -> str | None:
        """Renaming or copying a JSON leaves its `imagePath` as it was."""
        folder = posixpath.dirname(annotation)
        if _stem_key(named) == _stem_key(annotation):
            beside = posixpath.join(folder, posixpath.basename(named))
            return f"lies beside {beside}" if beside != named and beside in namesakes else None
        if namesakes:
            return f"is itself named like {namesakes[0]}"
        own_annotations = {
            stem_of(named).casefold(),
            posixpath.join(folder.casefold(), _stem_key(named)),
        }
        return (
            "that photo has a JSON of its own name" if own_annotations & self._annotated else None
        )

    def _nearest(self, folder: str, photos: list[str]) -> list[str]:
        distances = {path: self._distance(folder, posixpath.dirname(path)) for path in photos}
        least = min((far for far in distances.values() if far is not None), default=None)
        return [path for path, far in distances.items() if far is not None and far == least]

    def _distance(self, folder: str, other: str) -> int | None:
        """0 for the same folder, 1 for Labels/day1 and Images/day1, 2 for other neighbours."""
        if other == folder:
            return 0
        # Phones reuse names, so a neighbour that is annotated in place is another day's work.
        if other in self._annotation_folders and folder in self._photo_folders:
            return None
        ours, theirs = (name.split("/") if name else [] for name in (folder, other))
        shared = len([*takewhile(lambda pair: pair[0] == pair[1], zip(ours, theirs, strict=False))])
        ours, theirs = ours[shared:], theirs[shared:]
        if ours[1:] != theirs[1:] or (other in self._annotation_folders and ours and theirs):
            return None
        return 1 if ours[1:] else 2


def _name_key(path: str) -> str:
    return posixpath.basename(path).casefold()


def _stem_key(path: str) -> str:
    return stem_of(_name_key(path))
