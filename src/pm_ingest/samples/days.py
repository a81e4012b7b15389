"""Dates, days and time points, as people write them in folder names and headings."""

import datetime
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from pm_ingest.samples.day_words import MONTHS, NUMBERS, UNITS, WEEKDAYS

_UNIT_OF = {word: unit for unit, words in UNITS.items() for word in words.split()}
_HOURS_IN = {"hour": 1, "day": 24, "week": 168}
_YEARS = range(1990, 2070)
_ANY_LEAP_YEAR = 2000
_EXCEL_DAY_ZERO = datetime.date(1899, 12, 30)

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
_BARE_DATES = (
    r"(?P<day>\d\d?) (?P<month>\d\d?)",
    r"(?P<month>\d\d?) (?P<day>\d\d?)",
    r"(?P<month>\d\d)(?P<day>\d\d)",
    r"(?P<day>\d\d)(?P<month>\d\d)",
)
_PADDED_DATE = re.compile(r"0[1-9][-_. /]?\d\d|\d\d[-_. /]0[1-9]|\d\d?\.\d\d?\.|\D*\d\d?/\d\d?")
_COUNT = rf"(?P<count>\d{{1,3}}½?|{'|'.join(NUMBERS)})(?: (?:st|nd|rd|th))?"
_LONG_UNIT = f"(?P<unit>{'|'.join(word for word in _UNIT_OF if word != 't')})"
_COUNTS = (f"(?P<unit>{'|'.join(_UNIT_OF)}) {_COUNT}", f"{_COUNT} {_LONG_UNIT}")
_WHOLE_MONTH = rf"{_MONTH}( \d{{4}})?|\d{{4}} {_MONTH.replace('?P<month>', '')}|\d\d? 月"
_WHOLE_YEAR = r"(199|20[0-6])\d( 年)?( (0?[1-9]|1[0-2])( 月)?)?"


class Moment(NamedTuple):
    """One way to read a name."""

    kind: str
    """`date`, `elapsed`, `point`, `weekday`, or `number` for a day's number with no unit."""
    year: int | None
    position: float
    """The day of a leap year, the hours elapsed, or the number of the point or weekday."""
    number: float | None = None
    """The number as it is written: 2 for `week 2`."""
    order: str = ""
    """Of a date's parts, where it is all digits: `dm`, `md` or `ym` for the first two."""

    def agrees_with(self, other: "Moment") -> bool:
        same_year = self.year == other.year or None in (self.year, other.year)
        return same_year and self.position == other.position


def is_day(name: str) -> bool:
    """Whether a folder name or heading is a date, day or time point, and so is no class."""
    return bool(moments(name) or re.fullmatch(f"{_WHOLE_MONTH}|{_WHOLE_YEAR}", words_of(name)))


def read_together(names: Iterable[str]) -> dict[str, tuple[Moment, ...]]:
    """The readings of names that are known to be days, so that `7` and `5-15` count too.

    One person writes dates one way: beside 25/3, 7/4 is in April.
    """
    readings = {name: moments(name) or _bare_moments(name) for name in names}
    orders = [{m.order for m in found if m.order} for found in readings.values()]
    shared = {"dm", "md", "ym"}.intersection(*(each for each in orders if each))
    if not shared:
        return readings
    return {
        name: tuple(m for m in found if not m.order or m.order in shared)
        for name, found in readings.items()
    }


def same_day(ones: Collection[Moment], others: Collection[Moment]) -> bool:
    """Whether two names' readings can be one day. All that both of them state must agree."""
    kinds = {m.kind for m in ones} & {m.kind for m in others}
    pairs = [(one, other) for one in ones for other in others]
    if kinds:
        return kinds == {a.kind for a, b in pairs if a.kind == b.kind and a.agrees_with(b)}
    return any("number" in (a.kind, b.kind) and a.number == b.number for a, b in pairs)


def in_time_order(names: Iterable[str]) -> list[str] | None:
    """The distinct names, earliest first. None if they are of no one kind, or read two ways."""
    readings = read_together(names)
    orders = set()
    for kind in ("date", "elapsed", "point", "weekday", "number"):
        for order in ("dm", "md", "ym"):
            times = {
                name: (m.year or 0, m.position, words_of(name))
                for name, found in readings.items()
                for m in found
                if m.kind == kind and m.order in ("", order)
            }
            has_year = {year > 0 for year, *_ in times.values()}
            if len(times) == len(readings) and len(has_year) < 2:
                orders.add(tuple(sorted(times, key=times.__getitem__)))
        if orders:
            break
    return list(orders.pop()) if len(orders) == 1 else None


@lru_cache(maxsize=4096)
def moments(name: str) -> tuple[Moment, ...]:
    """Every reading of the date or time point in a name. Other words may stand around it."""
    if "%" in name and not re.search(r"[^\W\d_]", name):
        return ()
    words = words_of(name)
    found = _dates(words)
    # The T of 2024-05-03T09 is no time point.
    found += [moment for moment in _counts(words) if not found or moment.kind != "point"]
    if not found and _PADDED_DATE.fullmatch(name.strip()):  # 05-03, but not the range 5-15
        found = _bare_dates(words)
    if not found:
        found = [Moment("weekday", None, WEEKDAYS[w]) for w in words.split() if w in WEEKDAYS]
    return tuple(dict.fromkeys(found))


def _bare_moments(name: str) -> tuple[Moment, ...]:
    found = _bare_dates(words_of(name)) if not re.fullmatch(r"\d{1,3}", name) else []
    if re.fullmatch(r"[345]\d{4}", name):  # a date whose cell has lost its format
        date = _EXCEL_DAY_ZERO + datetime.timedelta(int(name))
        return moments(date.isoformat())
    if re.fullmatch(r"\d{1,3}([.,]\d+)?", name):
        number = float(name.replace(",", "."))
        found.append(Moment("number", None, number, number))
    return tuple(found)


def words_of(name: str) -> str:
    """A name's words and numbers, without accents or punctuation."""
    letters = unicodedata.normalize("NFKD", name.casefold())
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    plain = plain.replace("time point", "timepoint")
    plain = re.sub(r"(?<![a-z])([dhw])\.([ap])\.([a-z])(?![a-z])", r"\1\2\3", plain)  # d.p.i.
    plain = re.sub(r"(?<=\d)[.,]5(?= ?[dhw])", "½", plain)
    return " ".join(re.findall(r"[0-9]+½?|[a-z]+|小时|(?:周|星期)[一二三四五六日天]|[^\W_]", plain))


def _within(pattern: str, words: str) -> Iterator[re.Match[str]]:
    return re.finditer(rf"(?<!\S){pattern}(?!\S)", words)


def _dates(words: str) -> list[Moment]:
    for rivals in _DATES:
        matches = (match for pattern in rivals for match in _within(pattern, words))
        if found := [date for match in matches if (date := _date(match))]:
            return found
    return []


def _bare_dates(words: str) -> list[Moment]:
    matches = (re.fullmatch(rf"\D*{pattern}\D*", words) for pattern in _BARE_DATES)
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
    parts = sorted(match.groupdict(), key=match.start)
    is_plain = match["month"] in MONTHS or "月" in match.string or len(match[parts[0]]) == 4
    order = "" if is_plain else parts[0][0] + parts[1][0]
    return Moment("date", year, date.timetuple().tm_yday, order=order)


def _counts(words: str) -> list[Moment]:
    for pattern in _COUNTS:
        for match in _within(pattern, words):
            if match["unit"] == "日" and "月" in words:  # the end of a date
                continue
            count = NUMBERS.get(match["count"]) or float(match["count"].replace("½", ".5"))
            unit = _UNIT_OF[match["unit"]]
            if unit == "point":
                return [Moment("point", None, count, count)]
            return [Moment("elapsed", None, count * _HOURS_IN[unit], count)]
    return []
