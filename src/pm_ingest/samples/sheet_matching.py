"""Which rows of the sample sheet speak of which captures."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from pm_ingest.errors import IngestError, did_you_mean, some_of
from pm_ingest.samples.identity import Identity, Value, loose_key
from pm_ingest.samples.sheet import Sheet, SheetRow, looks_like_date
from pm_ingest.store.records import Notice

_KEY_COLUMNS: tuple[str, ...] = ("capture", "sample")
_NEAREST_SPELLINGS = 25  # each takes a search through all names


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


def apply_sheet(
    captures: Sequence[Identity], sheet: Sheet, pattern_columns: list[str], left_out: Sequence[str]
) -> list[Notice]:
    """Give each capture its rows' values. `left_out` holds the excluded paths and ids."""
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
        capture.is_named |= "sample" in capture.values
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
