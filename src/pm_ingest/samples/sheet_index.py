"""Captures by the names that a sample sheet may give them."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from pm_ingest.errors import IngestError
from pm_ingest.samples.identity import Identity, loose_key
from pm_ingest.samples.names import leaf_names
from pm_ingest.samples.places import place_key

Finder = Callable[[str], list[Identity]]


class Index:
    """Captures by name. A kind of name is tried only if the ones before it found nothing."""

    def __init__(self, kinds: Sequence[Iterable[tuple[str, Identity]]]) -> None:
        self._exact: list[dict[str, dict[str, Identity]]] = []
        self._loose: list[dict[str, list[str]]] = []
        for names in kinds:
            exact: dict[str, dict[str, Identity]] = defaultdict(dict)
            loose: dict[str, list[str]] = defaultdict(list)
            for name, capture in names:
                exact[name][capture.capture_id] = capture
            for name in exact:
                loose[loose_key(name)].append(name)
            self._exact.append(exact)
            self._loose.append(loose)

    def find(self, name: str) -> list[Identity]:
        for exact, loose in zip(self._exact, self._loose, strict=True):
            spellings = loose.get(loose_key(name), [])
            if len({spelling.casefold() for spelling in spellings}) > 1:
                if name not in exact:
                    raise IngestError(
                        f"{name!r} could be {' or '.join(spellings)}; write it as text"
                    )
                spellings = [name]
            if spellings:
                return [capture for known in spellings for capture in exact[known].values()]
        return []


def _index(captures: Sequence[Identity], key: str) -> Index:
    last_parts = ((posixpath.basename(c.capture_id), c) for c in captures)
    ids = ((c.capture_id, c) for c in captures)
    if key == "sample":
        return Index([((c.sample_id, c) for c in captures), ids, last_parts])
    paths = [(path, c) for c in captures for path in c.file_paths]
    names = [(posixpath.basename(path), c) for path, c in paths]
    stems = ((posixpath.splitext(name)[0], c) for name, c in paths + names)
    return Index([ids, paths, last_parts, names, stems])


def finder_of(captures: Sequence[Identity], key: str) -> Finder:
    """A leaf that was cut out is also found by any name of its frame, a slash and its place."""
    index = _index(captures, key)
    frames = {c.frame.capture_id: c.frame for c in captures if c.frame}
    if not frames:
        return index.find
    find_frames = frame_finder(list(frames.values()), key)
    leaves = {(c.frame.capture_id, place_key(c.place or "")): c for c in captures if c.frame}
    by_other_name = Index([((name, c) for c in captures for name in c.other_names)])

    def find(name: str) -> list[Identity]:
        frame_name, slash, place = name.replace("\\", "/").rpartition("/")
        named = find_frames(frame_name) if frame_name else frames.values() if slash else []
        found = (leaves.get((frame.capture_id, place_key(place))) for frame in named)
        return list(filter(None, found)) or index.find(name) or by_other_name.find(name)

    return find


def frame_finder(frames: Sequence[Identity], key: str) -> Finder:
    """`Tray 1` and a bare `1` both find `tray01`, and so does `tray01` find `tray01_day3`."""
    index, alike, by_number = _index(frames, key), defaultdict(list), defaultdict(list)
    names = leaf_names([frame.capture_id for frame in frames])
    for frame, name in zip(frames, names, strict=True):
        tray = place_key(frame.sample_id) if frame.is_named else name
        alike[tray].append(frame)
    for tray in alike:
        if found := re.fullmatch(r"\D+ (\d+)", tray):
            by_number[found[1]].append(tray)

    def find(name: str) -> list[Identity]:
        numbered = by_number.get(place_key(name), [])
        tray = numbered[0] if len(numbered) == 1 and name.isdecimal() else place_key(name)
        return index.find(name) or alike.get(tray, [])

    return find
