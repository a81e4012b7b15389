"""Which leaf each capture shows, and what the pattern and the sample sheet say of it."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from pm_ingest.errors import IngestError, did_you_mean, some_of
from pm_ingest.samples.sheet import Sheet, SheetRow, Value, looks_like_date
from pm_ingest.store.records import Notice

_KEY_COLUMNS: tuple[str, ...] = ("capture", "sample")
_NEAREST_SPELLINGS = 25  # each takes a search through all names


@dataclass(slots=True)
class Identity:
    """One capture, as its user describes it."""

    capture_id: str
    sample_id: str
    file_paths: Sequence[str] = ()
    occasion: str | None = None
    values: dict[str, Value] = field(default_factory=dict)
    """From pattern and sheet: severity, label, split, exclude and the user's own columns."""

    @property
    def folder(self) -> str:
        return self.occasion or posixpath.dirname(self.capture_id)


def identify(
    captures: Sequence[Identity], pattern: str | None, sheet: Sheet | None
) -> list[Notice]:
    """Fill in each capture's sample id and values."""
    notices = _apply_pattern(captures, re.compile(pattern)) if pattern else []
    if sheet:
        pattern_columns = [name.lower() for name in re.compile(pattern or "").groupindex]
        notices += _apply_sheet(captures, sheet, pattern_columns)
    if not pattern and not (sheet and {"capture", "sample"} <= set(sheet.columns)):
        notices += _names_in_several_folders(captures)
    return notices


def _apply_pattern(captures: Sequence[Identity], pattern: re.Pattern[str]) -> list[Notice]:
    unmatched = []
    for capture in captures:
        if found := pattern.search(capture.capture_id):
            groups = {name.lower(): text for name, text in found.groupdict().items() if text}
            capture.sample_id = groups.pop("sample", capture.sample_id)
            reserved = ("severity", "split", "exclude", "capture")
            capture.values |= {f"user_{n}" if n in reserved else n: v for n, v in groups.items()}
        else:
            unmatched.append(capture.capture_id)
    if unmatched and len(unmatched) == len(captures):
        raise IngestError(f"--sample-pattern matches none of the capture ids: {some_of(unmatched)}")
    message = "Capture ids that --sample-pattern does not match, so each keeps its own sample id"
    return [Notice(kind="pattern", message=message, items=unmatched)] if unmatched else []


def loose_key(name: Value) -> str:
    """Equal for names that differ only in case, slashes, or the zeros that Excel drops."""
    text = str(name).strip().replace("\\", "/").removeprefix("./").casefold()
    if re.fullmatch(r"\d+(\.\d+)?", text):
        return (text.rstrip("0").rstrip(".") if "." in text else text).lstrip("0") or "0"
    return text


class _Index:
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


def _index(captures: Sequence[Identity], key: str) -> _Index:
    last_parts = ((posixpath.basename(c.capture_id), c) for c in captures)
    ids = ((c.capture_id, c) for c in captures)
    if key == "sample":
        return _Index([((c.sample_id, c) for c in captures), ids, last_parts])
    paths = [(path, c) for c in captures for path in c.file_paths]
    names = [(posixpath.basename(path), c) for path, c in paths]
    stems = ((posixpath.splitext(name)[0], c) for name, c in paths + names)
    return _Index([ids, paths, last_parts, names, stems])


def _apply_sheet(
    captures: Sequence[Identity], sheet: Sheet, pattern_columns: list[str]
) -> list[Notice]:
    indexes = {key: _index(captures, key) for key in sheet.columns if key in _KEY_COLUMNS}
    said: dict[str, dict[str, tuple[Value, str]]] = defaultdict(dict)
    unmatched_rows = []
    for row in sheet.rows:
        key = "capture" if "capture" in row.values else "sample"
        keys = [key] + [name for name in pattern_columns if name in sheet.own_columns]
        try:
            reached = indexes[key].find(str(row.values[key])) if key in row.values else []
            if key == "sample":
                reached = [c for c in reached if _agrees(c, row, keys[1:])]
            _require_one_folder(row, key, reached)
            for capture in reached:
                _merge(said[capture.capture_id], row, keys if key == "sample" else [key], capture)
        except IngestError as error:
            raise IngestError(f"{sheet.path}: {row.place}: {error}") from None
        if not reached:
            unmatched_rows.append((row.place, str(row.values.get(key, ""))))
    unmatched = [c for c in captures if c.capture_id not in said]
    for capture in captures:
        capture.values |= {name: value for name, (value, _) in said[capture.capture_id].items()}
        capture.sample_id = str(capture.values.pop("sample", capture.sample_id))
    return _mismatch_notices(sheet, unmatched_rows, unmatched, captures)


def _agrees(capture: Identity, row: SheetRow, columns: list[str]) -> bool:
    return all(
        loose_key(row.values[name]) == loose_key(capture.values.get(name, ""))
        for name in columns
        if name in row.values
    )


def _require_one_folder(row: SheetRow, key: str, reached: list[Identity]) -> None:
    if row.values.keys() & {"severity", "label"} and len({c.folder for c in reached}) > 1:
        raise IngestError(
            f"the score of {row.values[key]!r} would reach captures in several folders "
            f"({some_of([c.capture_id for c in reached])}), but each day has its own. Give these "
            "ids in a `capture` column, or add a `day` column and "
            "--sample-pattern '(?P<day>[^/]+)/(?P<sample>[^/]+)$'"
        )


def _merge(
    said: dict[str, tuple[Value, str]], row: SheetRow, keys: list[str], capture: Identity
) -> None:
    for name, value in row.values.items():
        if name not in keys:
            earlier, place = said.setdefault(name, (value, row.place))
            if loose_key(earlier) != loose_key(value):
                raise IngestError(
                    f"gives {capture.capture_id} the {name} {value!r}, which contradicts "
                    f"{earlier!r} in {place}; keep one"
                )


def _mismatch_notices(
    sheet: Sheet,
    rows: list[tuple[str, str]],
    unmatched: list[Identity],
    captures: Sequence[Identity],
) -> list[Notice]:
    by_capture = "capture" in sheet.columns
    names = [c.capture_id if by_capture else c.sample_id for c in unmatched or captures]
    written = [name for _, name in rows]

    def hint(index: int, name: str, candidates: list[str]) -> str:
        if looks_like_date(name):
            return " (did Excel turn an id into this date? Format the column as Text)"
        return did_you_mean(name, candidates) if index < _NEAREST_SPELLINGS else ""

    found: Mapping[tuple[str, str], list[str]] = {
        ("unmatched_rows", f"Rows of {sheet.path.name} that match no capture"): [
            f"{place}: {name or 'no id'}{hint(index, name, names)}"
            for index, (place, name) in enumerate(rows)
        ],
        ("unmatched_captures", f"Captures that match no row of {sheet.path.name}"): [
            capture.capture_id + hint(index, names[index], written)
            for index, capture in enumerate(unmatched)
        ],
        ("unread_severity", "Columns kept, but not read as severity: head one `severity`"): [
            name for name in sheet.own_columns if "sever" in name and not sheet.has_scores
        ],
    }
    return [Notice(kind=k, message=m, items=items) for (k, m), items in found.items() if items]


def _names_in_several_folders(captures: Sequence[Identity]) -> list[Notice]:
    folders = defaultdict(set)
    for capture in captures:
        folders[capture.sample_id].add(capture.folder)
    shared = [name for name, where in folders.items() if len(where) > 1]
    message = (
        "Names found in several folders count as one leaf, so that it cannot leak. "
        "If they are different leaves, add --sample-pattern '(?P<sample>.+)'"
    )
    return [Notice(kind="same_name", message=message, items=shared)] if shared else []
