"""When each capture was taken, as a number by which a leaf's captures can be ordered."""

import datetime
import posixpath
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import pairwise
from typing import Any

from pm_ingest.errors import IngestError, did_you_mean, some_of
from pm_ingest.samples.days import Moment, moments, read_together
from pm_ingest.store.own_columns import STAGE_COLUMNS, find_column, own_columns_of
from pm_ingest.store.versions import Version

_NUMBER = re.compile(r"-?(0|[1-9]\d{0,3})([.,]\d+)?")  # 20260503 and 0503 are dates
_DAYS_IN_A_YEAR = 365
_LONGEST_USUAL_TRIAL = 60  # days. 3.5.26 and 10.5.26 are a week apart, and not seven months


def written_time(value: Any, capture_id: str) -> str | None:
    """A capture's value in the time column, or else the day that its folder or name gives."""
    if value is not None:
        return f"{value:g}" if isinstance(value, float) else str(value)
    folder, name = posixpath.split(capture_id)
    return next(filter(moments, [*reversed(folder.split("/")), name]), None)


def written_times(version: Version, column: str | None = None) -> list[str | None]:
    """For each capture. By default from the column of `--time`, or one named like `day`."""
    columns = own_columns_of(version)
    if column and column.strip().lower() not in columns:
        raise IngestError(
            f"--time {column}: there is no such column{did_you_mean(column, columns)}"
        )
    time_words = [word for word in STAGE_COLUMNS if word not in ("stage", "period")]
    column = column or version.manifest.recipe.get("time") or find_column(columns, time_words)
    ids = version.table("captures", ["capture_id"])["capture_id"].to_pylist()
    values = columns.get((column or "").strip().lower(), [None] * len(ids))
    return list(map(written_time, values, ids))


def days_of(times: Iterable[str]) -> tuple[dict[str, float], bool]:
    """Each written time in days, and whether they are dates. A bare number stays as it is."""
    names = sorted(set(times))
    with suppress(ValueError):
        if all("-" in name for name in names):
            stamps = {name: datetime.datetime.fromisoformat(name) for name in names}
            midnight = datetime.datetime.min
            day = datetime.timedelta(days=1)
            return {
                n: (t.replace(tzinfo=None) - midnight) / day + 1 for n, t in stamps.items()
            }, True
    if all(_NUMBER.fullmatch(name) for name in names):
        return {name: float(name.replace(",", ".")) for name in names}, False
    readings = read_together(names)
    if timelines := _timelines_of_dates(readings):
        usual = [days for days in timelines if _span(days.values()) <= _LONGEST_USUAL_TRIAL]
        if len(timelines) == 1 or len(usual) == 1:
            return (usual or timelines)[0], True
        raise IngestError(
            f"the dates {some_of(names)} can be read two ways; write them as 2026-05-03"
        )
    for kinds in (("elapsed", "number"), ("point", "number"), ("weekday",)):
        days = {
            name: moment.position / 24 if moment.kind == "elapsed" else moment.position
            for name, found in readings.items()
            for moment in found
            if moment.kind in kinds
        }
        if len(days) == len(names):
            return days, False
    unread = [name for name, found in readings.items() if not found] or names
    raise IngestError(f"times must be all numbers or all dates, but there are {some_of(unread)}")


def _timelines_of_dates(readings: dict[str, tuple[Moment, ...]]) -> list[dict[str, float]]:
    timelines = []
    for order in ("dm", "md", "ym"):
        dates = {
            name: moment
            for name, found in readings.items()
            for moment in found
            if moment.kind == "date" and moment.order in ("", order)
        }
        if len(dates) == len(readings) and (days := _calendar_days(dates)) not in timelines:
            timelines.append(days)
    return timelines


def _calendar_days(dates: dict[str, Moment]) -> dict[str, float]:
    years = [moment.year for moment in dates.values() if moment.year]
    days = {name: _ordinal(moment, min(years, default=2001)) for name, moment in dates.items()}
    if years:
        return days
    # Without years, 28 December comes before 4 January: the trial starts after the longest gap.
    ordered = sorted(days.values())
    gaps = [(later - earlier, later) for earlier, later in pairwise(ordered)]
    _, start = max([(ordered[0] + _DAYS_IN_A_YEAR - ordered[-1], ordered[0]), *gaps])
    return {name: day if day >= start else day + _DAYS_IN_A_YEAR for name, day in days.items()}


def _ordinal(moment: Moment, usual_year: int) -> float:
    in_leap_year = datetime.date(2000, 1, 1) + datetime.timedelta(moment.position - 1)
    first_of_month = datetime.date(moment.year or usual_year, in_leap_year.month, 1)
    return first_of_month.toordinal() + in_leap_year.day - 1


def _span(days: Collection[float]) -> float:
    return max(days) - min(days)
