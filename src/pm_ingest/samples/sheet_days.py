"""Which captures were taken on the day that a row of the sheet speaks of."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from pm_ingest.samples.days import is_day, moments, read_together, same_day, words_of
from pm_ingest.samples.identity import Identity, Value, loose_key
from pm_ingest.samples.sheet import Sheet
from pm_ingest.samples.sheet_rows import SheetRow

_DAY_HEADING = re.compile(
    r"((scor(e|ing)|assessment|rating|imaging|observation) )?(days?|date|weeks?|time( ?point)?)"
    r"( (scored|assessed|rated|no|[dhw][pa]i|(after|post|since) .+))?"
    r"|[dhw][pa][ipts]|tag|datum|termin|jour|fecha|(调查|拍摄|测定)?(日期|时间)|(接种后)?天数"
)


class DayMatcher:
    """Pairs the sheet's spellings of days with those of the pattern, or else of the folders."""

    def __init__(
        self, sheet: Sheet, captures: Sequence[Identity], pattern_columns: list[str]
    ) -> None:
        self.columns = [sheet.across] if sheet.across else _day_columns(sheet)
        self._is_across = bool(sheet.across)
        in_pattern = [name for name in self.columns if name in pattern_columns]
        if in_pattern:
            self.columns = in_pattern[:1]
        worksheets = {row.worksheet for row in sheet.rows}
        self._by_worksheet = len(worksheets) > 1 and all(map(is_day, worksheets))
        written = {name for row in sheet.rows for name in self._spellings(row)}
        self._days_of = {
            capture.capture_id: _days_of(capture, in_pattern[:1]) if written else []
            for capture in captures
        }
        self.capture_days = sorted({day for days in self._days_of.values() for day in days})
        self._meant = _pair(written, self.capture_days)
        self.pairs_any = any(self._meant.values())
        # A `date` that is no folder's is only a note of when the leaves were scored.
        leaves = {row.values.get("sample") for row in sheet.rows}
        is_by_day = sheet.has_scores or len(leaves) < len(sheet.rows)
        self._applies = self._is_across or bool(in_pattern) or (self.pairs_any and is_by_day)

    def on_its_day(self, row: SheetRow, captures: list[Identity]) -> list[Identity]:
        spellings = self._spellings(row)
        is_one_capture = "capture" in row.values and len(captures) == 1 and not self._is_across
        if not spellings or not self._applies or is_one_capture:
            return captures
        meant = {day for spelling in spellings for day in self._meant[spelling]}
        return [c for c in captures if meant.intersection(self._days_of[c.capture_id])]

    def day_of(self, row: SheetRow) -> str | None:
        return next(iter(self._spellings(row)), None)

    def _spellings(self, row: SheetRow) -> Sequence[str]:
        if self._is_across:
            return row.headings
        found = [str(row.values[name]) for name in self.columns if name in row.values]
        return found or ([row.worksheet] if self._by_worksheet else [])


def _day_columns(sheet: Sheet) -> list[str]:
    """Those headed as days, or else those whose days tell one leaf's rows apart."""
    if headed := list(filter(is_day_heading, sheet.own_columns)):
        return headed
    seen: dict[tuple[str, Value], set[Value]] = defaultdict(set)
    for row in sheet.rows:
        for name in sheet.own_columns:
            if name in row.values and "sample" in row.values and "capture" not in row.values:
                seen[name, row.values["sample"]].add(row.values[name])
    varying = {name: values for (name, _), values in seen.items() if len(values) > 1}
    return [name for name, values in varying.items() if all(is_day(str(v)) for v in values)]


def is_day_heading(heading: str) -> bool:
    return bool(_DAY_HEADING.fullmatch(re.sub(r"[\W_]+", " ", heading.replace(".", "")).strip()))


def _days_of(capture: Identity, in_pattern: list[str]) -> list[str]:
    """The names that may say when a capture was taken. A leaf called D3 is not day 3."""
    capture = capture.frame or capture
    if in_pattern:
        return [str(capture.values[name]) for name in in_pattern if name in capture.values]
    *folders, name = capture.capture_id.split("/")
    own_name = posixpath.basename(capture.sample_id)
    names = [folder for folder in folders if folder != own_name]
    if name != own_name and not any(map(moments, names)):
        names.append(name.replace(own_name, "", 1).strip("_- "))
    # T1 may be a treatment, so it counts only where nothing else names a day.
    plain = [part for part in names if any(m.kind != "point" for m in moments(part))]
    return plain or names


def _pair(written: Iterable[str], days: list[str]) -> dict[str, set[str]]:
    """For each of the sheet's spellings, the days spelt like it, or else those that mean it."""
    by_spelling = defaultdict(set)
    for day in days:
        by_spelling[_spelling(day)].add(day)
    readings = {day: found for day, found in read_together(days).items() if found}
    return {
        name: by_spelling.get(_spelling(name))
        or {day for day, other in readings.items() if same_day(found, other)}
        for name, found in read_together(written).items()
    }


def _spelling(name: str) -> str:
    return words_of(loose_key(name))
