"""Which rows of the sample sheet speak of which captures."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

from pm_ingest.errors import IngestError, did_you_mean, some_of
from pm_ingest.samples.days import moments
from pm_ingest.samples.identity import Identity, Value, loose_key
from pm_ingest.samples.sheet import Sheet
from pm_ingest.samples.sheet_days import DayMatcher
from pm_ingest.samples.sheet_index import Finder, finder_of
from pm_ingest.samples.sheet_questions import encoding_hint, option_text
from pm_ingest.samples.sheet_roles import KEY_ROLES
from pm_ingest.samples.sheet_rows import SheetRow
from pm_ingest.store.records import Notice

_NEAREST_SPELLINGS = 25  # each takes a search through all names


def apply_sheet(
    captures: Sequence[Identity],
    sheet: Sheet,
    pattern_columns: list[str],
    left_out: Sequence[str],
    finder: Callable[[Sequence[Identity], str], Finder] = finder_of,
) -> list[Notice]:
    """Give each capture its rows' values. `left_out` holds the excluded paths and ids."""
    finders = {key: finder(captures, key) for key in sheet.columns if key in KEY_ROLES}
    days = DayMatcher(sheet, captures, pattern_columns)
    shared = [name for name in pattern_columns if name in sheet.own_columns]
    excluded = _names_within(left_out)
    said: dict[str, dict[str, tuple[Value, SheetRow]]] = defaultdict(dict)
    unmatched_rows = []
    places = _places_by_tray(captures, left_out)
    for row in sheet.rows:
        key = _key_of(row)
        keys = [key, *shared] if key == "sample" or row.headings else [key]
        try:
            named = finders[key](_name_in(row)) if key in row.values else []
            named = [c for c in named if _agrees(c, row, set(keys[1:]) - set(days.columns))]
            reached = days.on_its_day(row, named)
            _require_one_leaf(row, reached, places)
            _require_one_folder(sheet, row, reached, days)
            for capture in reached:
                _merge(said[capture.capture_id], row, keys, capture)
        except IngestError as error:
            raise IngestError(f"{sheet.path}: {row.place}: {error}") from None
        if named and not reached and (day := days.day_of(row)):
            named[0].other_days[day] = row.values
        is_worth_naming = not row.headings or (named and row.scores)
        if not reached and is_worth_naming and loose_key(_name_in(row)) not in excluded:
            unmatched_rows.append((row, bool(named)))
    if sheet.across and said and not days.pairs_any:
        raise IngestError(_no_day_in_common(sheet, days))
    unmatched = [c for c in captures if c.capture_id not in said]
    for capture in captures:
        capture.values |= {name: value for name, (value, _) in said[capture.capture_id].items()}
        capture.is_named |= "sample" in capture.values
        capture.sample_id = str(capture.values.pop("sample", capture.sample_id))
    return _mismatch_notices(sheet, unmatched_rows, unmatched, captures)


def _key_of(row: SheetRow) -> str:
    return "capture" if "capture" in row.values else "sample"


def _name_in(row: SheetRow) -> str:
    return str(row.values.get(_key_of(row), ""))


def _names_within(paths: Iterable[str]) -> set[str]:
    """Whatever a row might call these files: `day1/leaf02_Fm.tif` holds `leaf02`."""
    names = set()
    for path in paths:
        gaps = [gap.start() for gap in re.finditer(r"[/_\-. ]", path)]
        starts, ends = [0, *(gap + 1 for gap in gaps)], [*gaps, len(path)]
        names |= {loose_key(path[start:end]) for start in starts for end in ends if start < end}
    return names


def _agrees(capture: Identity, row: SheetRow, columns: Iterable[str]) -> bool:
    return all(
        loose_key(row.values[name]) == loose_key(capture.values.get(name, ""))
        for name in columns
        if name in row.values
    )


def _places_by_tray(captures: Sequence[Identity], left_out: Sequence[str]) -> dict[str, set[str]]:
    """The places that hold a leaf on any day, though it may be left out."""
    trays = {c.frame.capture_id: c.frame.sample_id for c in captures if c.frame}
    places = defaultdict(set)
    for name in (*(capture.capture_id for capture in captures), *left_out) if trays else ():
        frame, _, place = name.rpartition("/")
        if frame in trays:
            places[trays[frame]].add(place)
    return places


def _require_one_leaf(
    row: SheetRow, reached: list[Identity], places: Mapping[str, set[str]]
) -> None:
    trays = sorted({capture.frame.sample_id for capture in reached if capture.frame})
    is_score = not row.values.keys().isdisjoint(("severity", "label"))
    if is_score and len(trays) > 1 and "/" not in _name_in(row).lstrip("/"):
        raise IngestError(
            f"its score would reach a leaf in each of {some_of(trays)}; add a `tray` column"
        )
    for tray in trays:
        if row.map_size not in (None, len(places[tray])):
            raise IngestError(
                f"as a plate map it has {row.map_size} names, but {tray} has {len(places[tray])} "
                "leaves. Give the tray's grid, as in --leaves 4x5, or `tray` and `place` columns"
            )


def _require_one_folder(
    sheet: Sheet, row: SheetRow, reached: list[Identity], days: DayMatcher
) -> None:
    if row.values.keys().isdisjoint(("severity", "label")) or len({c.folder for c in reached}) < 2:
        return
    remedy = "Give these ids in a `capture` column, or add a `day` column that names the folders"
    if sheet.names_a_day and not sheet.across:
        remedy = "If the scores are of the day in their heading, add: --across day"
    elif days.columns:
        remedy = (
            f"Its {days.columns[0]} does not single one out: write it as the folder is named, "
            "or give these ids in a `capture` column"
        )
    raise IngestError(
        f"the score of {_name_in(row)!r} would reach captures in several folders "
        f"({some_of([c.capture_id for c in reached])}), but each day has its own. {remedy}"
    )


def _no_day_in_common(sheet: Sheet, days: DayMatcher) -> str:
    headings = dict.fromkeys(repr(row.headings[0]) for row in sheet.rows if row.headings)
    return (
        f"{sheet.path}: no capture is of the {sheet.across} of any severity column. The columns "
        f"are {some_of(list(headings))}, and the captures are in "
        f"{some_of(days.capture_days) or 'one folder'}. Name the folders as the columns are, or "
        f"to read the last column alone, give: {sheet.last_scores_option}"
    )


def _merge(
    said: dict[str, tuple[Value, SheetRow]], row: SheetRow, keys: list[str], capture: Identity
) -> None:
    for name, value in row.values.items():
        if name in keys:
            continue
        earlier, source = said.setdefault(name, (value, row))
        if loose_key(earlier) != loose_key(value):
            remedy = "keep one"
            if source.worksheet != row.worksheet:
                remedy = (
                    f"to read one worksheet, add: {option_text('--worksheet', source.worksheet)}"
                )
            raise IngestError(
                f"gives {capture.capture_id} the {name} {value!r}, which contradicts "
                f"{earlier!r} in {source.place}; {remedy}"
            )


def _mismatch_notices(
    sheet: Sheet,
    rows: list[tuple[SheetRow, bool]],
    unmatched: list[Identity],
    captures: Sequence[Identity],
) -> list[Notice]:
    """`rows` holds each unmatched row, and whether its leaf has captures on other days."""
    by_capture = "capture" in sheet.columns
    names = [c.capture_id if by_capture else c.sample_id for c in unmatched or captures]
    unknown = [row for row, is_known in rows if not is_known]
    written = [_name_in(row) for row in unknown]
    garbled = encoding_hint("".join(written), sheet.delimiter)

    def nearest(index: int, name: str, candidates: list[str]) -> str:
        return did_you_mean(name, candidates) if index < _NEAREST_SPELLINGS else ""

    def row_hint(index: int, name: str) -> str:
        if "_" not in name and any(m.kind == "date" for m in moments(name)):
            return " (did Excel turn an id into this date? Format the column as Text)"
        return nearest(index, name, names)

    found: Mapping[tuple[str, str], list[str]] = {
        ("unmatched_rows", f"Rows of {sheet.path.name} that match no capture{garbled}"): [
            f"{row.place}: {name.lstrip('/') or 'no id'}{row_hint(index, name)}"
            for index, (row, name) in enumerate(zip(unknown, written, strict=True))
        ],
        ("unmatched_days", f"Scores in {sheet.path.name} whose leaf has no capture that day"): [
            f"{row.place}: {_name_in(row)}" for row, is_known in rows if is_known
        ],
        ("unmatched_captures", f"Captures that match no row of {sheet.path.name}"): [
            capture.capture_id + nearest(index, names[index], written)
            for index, capture in enumerate(unmatched)
        ],
        ("unread_cells", f"Parts of {sheet.path.name} that were not read"): sheet.unread,
    }
    return [Notice(kind=k, message=m, items=items) for (k, m), items in found.items() if items]
