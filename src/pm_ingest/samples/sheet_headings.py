"""Where a worksheet's table begins and ends, and what each of its columns is headed."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

from pm_ingest.formats.cells import Cell, Table, cell_at, cell_text
from pm_ingest.formats.numbers import is_missing, looks_numeric, mostly_numeric
from pm_ingest.samples.days import is_day

_MOST_TITLE_ROWS = 200
_MOST_ROWS_ABOVE = 2
_NUMBERING = re.compile(r"\d+|\b\w$")  # as in `Rep 2` and `Rater B`
_TELLING_ROWS = 200  # enough to see what a column holds


def tidy(cell: Cell) -> str:
    return " ".join(unicodedata.normalize("NFC", cell_text(cell)).split())


@lru_cache(maxsize=4096)
def heading_key(heading: str) -> str:
    """Letters and digits only, in lower case."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", heading).casefold())


@dataclass(eq=False)
class Column:
    index: int
    heading: str
    above: list[str]
    """The headings over it, nearest first."""
    below: str
    cells: list[Cell]
    """Its first few."""

    @property
    def parts(self) -> list[str]:
        """Its headings, lowest first."""
        return [part for part in dict.fromkeys([self.below, self.heading, *self.above]) if part]

    @property
    def full_heading(self) -> str:
        return " ".join(reversed(self.parts))

    @cached_property
    def is_numeric(self) -> bool:
        return mostly_numeric(self.cells)


@dataclass
class Block:
    """The table of one worksheet."""

    table: Table
    header: list[Cell]
    columns: list[Column]
    lines: range
    """The indexes of its rows of values."""

    @property
    def has_rest(self) -> bool:
        """Whether another table follows."""
        return self.lines.stop < len(self.table.rows)


def find_block(table: Table, rank: Callable[[list[str]], tuple[int, ...]]) -> Block | None:
    """The table under the row whose headings `rank` puts highest, unless it ranks none above 0."""
    rows = table.rows
    ranks = [rank([tidy(cell) for cell in row]) for row in rows[:_MOST_TITLE_ROWS]]
    if not ranks or not max(ranks)[0]:
        return None
    top = ranks.index(max(ranks))
    header = rows[top]
    below = rows[top + 1] if _is_second_heading(table, top, rank) else []
    start = top + 2 if below else top + 1
    above = list(_rows_above(rows, top))
    first_rows = rows[start : start + _TELLING_ROWS]
    columns = []
    for index in range(max(map(len, [header, below, *first_rows]))):
        cells = [cell_at(row, index) for row in first_rows]
        over = [tidy(cell_at(row, index)) for row in above]
        heading, under = tidy(cell_at(header, index)), tidy(cell_at(below, index))
        columns.append(Column(index, heading, over, "" if under == heading else under, cells))
    _spread_headings(columns)
    return Block(table, header, columns, range(start, _end(rows, start, header)))


def _is_second_heading(
    table: Table, top: int, rank: Callable[[list[str]], tuple[int, ...]]
) -> bool:
    """Whether the next row parts a wide heading into days or raters, or gives units."""
    if top + 2 >= len(table.rows):
        return False
    header, row = table.rows[top], table.rows[top + 1]
    keys = [i for i, cell in enumerate(header) if cell and rank([tidy(cell)])[0]]
    if not keys or any(cell_at(row, i) not in (None, header[i]) for i in keys):
        return False
    is_wide = len(row) > len(set(header) - {None})
    is_merged_down = cell_at(row, keys[0]) is not None
    return is_wide or is_merged_down or not any(map(looks_numeric, row))


def _rows_above(rows: list[list[Cell]], top: int) -> Iterator[list[Cell]]:
    for row in reversed(rows[max(top - _MOST_ROWS_ABOVE, 0) : top]):
        is_title = len(set(row)) == 1
        if not row or is_title:
            return
        yield row


def _spread_headings(columns: list[Column]) -> None:
    """A heading over several columns is often typed in the first, and not merged."""
    for left, column in pairwise(columns):
        if column.below and left.below and not column.heading:
            column.heading = left.heading
        if column.heading and any(left.above):
            both_days = is_day(left.heading) and is_day(column.heading)
            if both_days or _NUMBERING.sub("", left.heading) == _NUMBERING.sub("", column.heading):
                pairs = zip(column.above, left.above, strict=True)
                column.above = [own or ("" if could_be_day(wide) else wide) for own, wide in pairs]


def could_be_day(heading: str) -> bool:
    return is_day(heading) or heading.isdigit()


def _end(rows: list[list[Cell]], start: int, header: list[Cell]) -> int:
    """Where, after an empty row, other headings stand in columns that have held numbers."""
    numeric: set[int] = set()
    texts: set[int] = set()
    after_gap = False
    for index in range(start, len(rows)):
        filled = {i: cell for i, cell in enumerate(rows[index]) if not is_missing(cell)}
        if not filled or rows[index] == header:
            after_gap = True
            continue
        if not after_gap and index > start + _TELLING_ROWS:
            continue
        numbers = {i for i, cell in filled.items() if looks_numeric(cell)}
        if after_gap and not numbers:
            if len({cell for i, cell in filled.items() if i in numeric - texts}) > 1:
                return index
            continue
        after_gap = False
        numeric |= numbers
        texts |= filled.keys() - numbers
    return len(rows)
