"""Dates, days and time points, as people write them in folder names and headings."""

import datetime
import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from pm_ingest.samples.day_words import MONTHS, NUMBERS, UNITS, WEEKDAYS

_UNIT_OF = {word: unit for unit, words in UNITS.items() for word in words.split()}
_HOURS_IN = {"hour": 1, "day": 24, "week": 168}
_YEARS = range(1990, 2070)
_ANY_LEAP_YEAR = 2000

# Names are matched as words and numbers with one space between: `3-May_24` is `3 may 24`.
_MONTH = f"(?P<month>{'|'.join(MONTHS)})"
_DAY = r"(?P<day>\d\d?)(?: (?:st|nd|rd|th))?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_DATES = (
    (
        rf"(?P<year>\d{{4}}) (?:年 )?(?P<month>\d\d?) (?:月 )?{_DAY}",
        rf"(?P<year>\d{{4}}) {_MONTH} {_DAY}",
        r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)(?:\d{4}|\d{6})?",
    ),
    (
        rf"{_DAY} (?:of |de )?{_MONTH} (?:de )?{_YEAR}",
        rf"{_MONTH} {_DAY} {_YEAR}",
        rf"{_DAY} (?P<month>\d\d?) {_YEAR}",
        rf"(?P<month>\d\d?) {_DAY} {_YEAR}",
        r"(?P<year>\d\d) (?P<month>\d\d) (?P<day>\d\d)",
        rf"(?P<day>\d\d)(?P<month>\d\d){_YEAR}",
        rf"(?P<month>\d\d)(?P<day>\d\d){_YEAR}",
        r"(?P<year>\d\d)(?P<month>\d\d)(?P<day>\d\d)",
    ),
    (
        rf"{_DAY} (?:of |de )?{_MONTH}",
        rf"{_MONTH} {_DAY}",
        rf"(?P<month>\d\d?) 月 {_DAY}",
    ),
)
"""The fullest spellings come first. Those of one group are rivals: 03.05.24 has three readings."""
_BARE_DATES = (r"(?P<day>\d\d?) (?P<month>\d\d?)", r"(?P<month>\d\d?) (?P<day>\d\d?)")
_BARE_DATES += (r"(?P<month>\d\d)(?P<day>\d\d)", r"(?P<day>\d\d)(?P<month>\d\d)")
_PADDED_DATE = re.compile(r"0[1-9][-_. /]?\d\d|\d\d[-_. /]0[1-9]|\d\d?\.\d\d?\.|\d\d?/\d\d?")
_COUNT = rf"(?P<count>\d{{1,3}}|{'|'.join(NUMBERS)})(?: (?:st|nd|rd|th))?"
_LONG_UNIT = f"(?P<unit>{'|'.join(word for word in _UNIT_OF if word != 't')})"
_COUNTS = (f"(?P<unit>{'|'.join(_UNIT_OF)}) {_COUNT}", f"{_COUNT} {_LONG_UNIT}")
_WHOLE_MONTH = rf"{_MONTH}( \d{{4}})?|\d{{4}} {_MONTH.replace('?P<month>', '')}|\d\d? 月"
_WHOLE_YEAR = r"(199|20[0-6])\d( 年)?( (0?[1-9]|1[0-2])( 月)?)?"


class Moment(NamedTuple):
    """One way to read a name. Moments of one kind sort in the order of time."""

    kind: str
    """`date`, `elapsed`, `point` or `weekday`."""
    year: int | None
    position: float
    """The day of a leap year, the hours elapsed, or the number of the point or weekday."""


def is_day(name: str) -> bool:
    """Whether a folder name or heading is a date, day or time point, and so is no class."""
    words = _words(name)
    return bool(moments(name) or re.fullmatch(f"{_WHOLE_MONTH}|{_WHOLE_YEAR}", words))


@lru_cache(maxsize=4096)
def moments(name: str) -> tuple[Moment, ...]:
    """Every reading of the date or time point in a name. Other words may stand around it."""
    if "%" in name and not re.search(r"[^\W\d_]", name):
        return ()
    words = _words(name)
    found = [*_dates(words), *_counts(words)]
    if not found and _PADDED_DATE.fullmatch(name.strip()):  # 05-03, but not the range 5-15
        found = _bare_dates(words)
    if not found:
        found = [Moment("weekday", None, WEEKDAYS[w]) for w in words.split() if w in WEEKDAYS]
    return tuple(dict.fromkeys(found))


def _words(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name.casefold())
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    plain = plain.replace("time point", "timepoint")
    return " ".join(re.findall(r"[0-9]+|[a-z]+|小时|(?:周|星期)[一二三四五六日天]|[^\W_]", plain))


def _within(pattern: str, words: str) -> Iterator[re.Match[str]]:
    return re.finditer(rf"(?<!\S){pattern}(?!\S)", words)


def _dates(words: str) -> list[Moment]:
    for rivals in _DATES:
        matches = (match for pattern in rivals for match in _within(pattern, words))
        if found := [date for match in matches if (date := _date(match))]:
            return found
    return []


def _bare_dates(words: str) -> list[Moment]:
    matches = (re.fullmatch(pattern, words) for pattern in _BARE_DATES)
    return [date for match in matches if match and (date := _date(match))]


def _date(match: re.Match[str]) -> Moment | None:
    written_year = match.groupdict().get("year")
    year = None
    if written_year:
        year = int(written_year) if len(written_year) == 4 else 2000 + int(written_year)
        if year not in _YEARS:
            return None
    month = MONTHS.get(match["month"]) or int(match["month"])
    try:
        date = datetime.date(_ANY_LEAP_YEAR, month, int(match["day"]))
    except ValueError:
        return None
    return Moment("date", year, date.timetuple().tm_yday)


def _counts(words: str) -> list[Moment]:
    for pattern in _COUNTS:
        for match in _within(pattern, words):
            if match["unit"] == "日" and "月" in words:  # the end of a date
                continue
            count = NUMBERS.get(match["count"]) or int(match["count"])
            unit = _UNIT_OF[match["unit"]]
            if unit == "point":
                return [Moment("point", None, count)]
            return [Moment("elapsed", None, count * _HOURS_IN[unit])]
    return []
