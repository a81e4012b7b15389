"""Plate maps: grids of names, each shaped like its tray."""

import itertools
import re

from pm_ingest.errors import BadFile
from pm_ingest.formats.cells import Table, cell_at
from pm_ingest.formats.numbers import looks_numeric, mostly_numeric
from pm_ingest.imaging.trays.leaves import grid_place
from pm_ingest.samples.identity import Value
from pm_ingest.samples.sheet_headings import tidy
from pm_ingest.samples.sheet_rows import SheetRow

NAME = "name"
"""The column that a plate map's cells become."""

_DEFAULT_WORKSHEET = re.compile(r"(?i)(sheet|tabelle|feuil|hoja|工作表) ?\d*|.*(map|layout|plan)|")
_EMPTY_PLACE = {"", "-", "\N{EN DASH}", "empty", "blank"}


def is_called_a_map(table: Table) -> bool:
    return bool(re.search(r"(?i)\b(map|layout|plan)$", table.name))


def may_be_plate_map(table: Table) -> bool:
    """Not so a list, whose headings stand over a column of numbers."""
    rows = [row for row in table.rows if sum(cell is not None for cell in row) > 1]
    if len(rows) < 2 or any(map(looks_numeric, rows[0])):
        return True
    columns = ([cell_at(row, index) for row in rows[1:]] for index in range(len(rows[0])))
    return not any(map(mostly_numeric, columns))


def plate_map_rows(
    table: Table, grid: tuple[int, int] | None, *, by_number: bool
) -> list[SheetRow]:
    """A row for each name. Empty rows part the maps of several trays, each under its tray's name.

    With `by_number`, the names are those of places 1, 2, 3... in reading order.
    """
    lines = [(index, [tidy(cell) for cell in row]) for index, row in enumerate(table.rows)]
    blocks = [list(run) for filled, run in itertools.groupby(lines, lambda x: any(x[1])) if filled]
    worksheet = "" if table.delimiter or _DEFAULT_WORKSHEET.fullmatch(table.name) else table.name
    rows, title = [], ""
    for block in blocks:
        tray, cells = _grid([row for _, row in block], grid)
        if not cells:  # a title, with an empty row under it
            title = tray
            continue
        tray, title = tray or title or worksheet, ""
        shape = len(cells), len(cells[0])
        if grid and (shape[0] > grid[0] or shape[1] > grid[1]):
            raise BadFile(
                "has no `tray` and `place` columns, and as a plate map its {} rows of {} do not "
                "fit --leaves {}x{}".format(*shape, *grid)
            )
        names = [
            (row, col, name)
            for row, line in enumerate(cells)
            for col, name in enumerate(line)
            if name.casefold() not in _EMPTY_PLACE
        ]
        for number, (row, col, name) in enumerate(names, start=1):
            place = str(number) if by_number else grid_place(row, col)
            values: dict[str, Value] = {"place": place, NAME: name}
            if tray:
                values["tray"] = tray
            line = block[len(block) - len(cells) + row][0]
            rows.append(SheetRow(f"row {line + 1}", values, table.name))
            rows[-1].map_size = len(names) if by_number else None
    return rows


def _grid(rows: list[list[str]], grid: tuple[int, int] | None) -> tuple[str, list[list[str]]]:
    """The tray's name, if it has one, and the cells without row letters and column numbers."""
    tray = ""
    filled = [sum(map(bool, row)) for row in rows]
    has_spare_row = not grid or len(rows) > grid[0]
    is_title = filled[0] == 1 and (max(filled) > 1 or bool(grid)) and has_spare_row
    if len(rows) == filled[0] == 1 or (is_title and not _counts_up(rows[0])):
        tray, rows = next(filter(None, rows[0])), rows[1:]
    if not rows:
        return tray, []
    left = min(next(index for index, cell in enumerate(row) if cell) for row in rows)
    width = max(map(len, rows))
    cells = [[str(cell_at(list(row), i) or "") for i in range(left, width)] for row in rows]
    if len(cells) > 1 and _counts_up(cells[0][1:]) and _are_letters([row[0] for row in cells[1:]]):
        return cells[0][0] or tray, [row[1:] for row in cells[1:]]
    if len(cells) > 1 and _counts_up(cells[0]) and (not grid or len(cells) > grid[0]):
        return tray, cells[1:]
    if len(cells[0]) > 1 and _are_letters([row[0] for row in cells]):
        return tray, [row[1:] for row in cells]
    return tray, cells


def _counts_up(cells: list[str]) -> bool:
    numbers = [cell.lstrip("0") for cell in cells if cell]
    return bool(numbers) and numbers == [str(number + 1) for number in range(len(numbers))]


def _are_letters(cells: list[str]) -> bool:
    return [cell.upper() for cell in cells] == [grid_place(row, 0)[0] for row in range(len(cells))]
