"""Cells and tables, whichever kind of file they came from."""

import datetime
from collections.abc import Iterable
from typing import NamedTuple

from pm_ingest.config.limits import MAX_TABLE_BYTES, MAX_TABLE_CELLS
from pm_ingest.errors import BadFile

_SUMMARIES = {"total", "totals", "sum", "mean", "average", "合计", "总计", "平均", "平均值"}


class Percent(float):
    """A number shown with a percent sign: 12 for `12%`, though Excel stores 0.12."""


class Formula(str):
    """A formula whose value the workbook does not hold, as programs other than Excel save it."""


Cell = str | float | datetime.date | datetime.time | None


class Merge(NamedTuple):
    """A range of merged cells, counted from 0."""

    rows: range
    columns: range


class Table(NamedTuple):
    """One sheet. Row `i` is line `i + 1` as the user sees it; empty trailing cells are cut."""

    name: str
    rows: list[list[Cell]]
    delimiter: str | None = None
    unterminated_cells: int = 0
    """In text that lacks a final line end, the last line's cells: too few if it was cut short."""
    merges: tuple[Merge, ...] = ()
    """Only the first cell of each holds the value, until `filled` is asked."""

    def filled(self, *, across: bool) -> "Table":
        """With each merged range's value in all its rows, and if `across`, all its columns."""
        if not self.merges:
            return self
        rows = [list(row) for row in self.rows]
        width, cells = max(map(len, rows), default=0), 0
        for merge in self.merges:
            top, left = merge.rows.start, merge.columns.start
            if top >= len(rows) or (value := cell_at(rows[top], left)) is None:
                continue
            right = min(merge.columns.stop, width) if across else left + 1
            for row in rows[top : merge.rows.stop]:
                cells += right - min(left, len(row))
                check_cells(cells)
                row += [None] * (right - len(row))
                row[left:right] = [value] * (right - left)
        return self._replace(rows=rows)


def cell_at(row: list[Cell], index: int) -> Cell:
    return row[index] if index < len(row) else None


def cell_text(cell: Cell) -> str:
    """A cell as its user would type it: 7, not 7.0."""
    if isinstance(cell, Percent):
        return f"{cell:.15g}%"
    if isinstance(cell, float):
        return f"{cell:.15g}"
    if isinstance(cell, datetime.date | datetime.time):
        return cell.isoformat().removesuffix("T00:00:00")
    return cell or ""


def require_value(cell: Cell, place: str) -> None:
    if isinstance(cell, Formula):
        raise BadFile(
            f"{place}: the formula {cell:.60} has no stored value; "
            "open the workbook in Excel or LibreOffice, recalculate and save it"
        )


def is_summary(name: str) -> bool:
    """Whether a row or column of this name was added by someone to sum up the leaves."""
    return name.casefold().rstrip(":") in _SUMMARIES


def check_size(size: int) -> None:
    if size > MAX_TABLE_BYTES:
        raise BadFile(f"holds {size:,} bytes, over the limit of {MAX_TABLE_BYTES:,}; split it")


def check_cells(count: int) -> None:
    if count > MAX_TABLE_CELLS:
        raise BadFile(f"has over {MAX_TABLE_CELLS:,} cells in one sheet, the limit; split it")


def bounded(rows: Iterable[list[Cell]]) -> list[list[Cell]]:
    """The rows without their empty trailing cells, unless there are too many cells."""
    kept, cells = [], 0
    for row in rows:
        cells += len(row) + 1
        check_cells(cells)
        while row and row[-1] is None:
            row.pop()
        kept.append(row)
    return kept
