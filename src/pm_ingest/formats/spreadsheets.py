"""Rows to xlsx and CSV, in which text never becomes a formula."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from pm_ingest.errors import IngestError, printable

Rows = Iterable[Sequence[Any]]

_MOST_COLUMNS = 16_384
_FORMULA_STARTS = ("=", "+", "-", "@")
_NOT_IN_XML = {0xFFFE: "\N{REPLACEMENT CHARACTER}", 0xFFFF: "\N{REPLACEMENT CHARACTER}"}


def write_xlsx(path: Path, title: str, header: Sequence[str], rows: Rows) -> None:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    if len(header) > _MOST_COLUMNS:
        raise IngestError(
            f"{path.name}: {len(header)} columns are more than Excel holds; "
            "read measurements.parquet instead"
        )
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet(title)
    sheet.freeze_panes = "B2"
    sheet.column_dimensions["A"].width = 28

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        legal = ILLEGAL_CHARACTERS_RE.sub(lambda found: printable(found[0]), value)
        text = WriteOnlyCell(sheet, legal.translate(_NOT_IN_XML))
        # openpyxl takes "=..." for a formula, and Excel would once the cell is edited.
        text.data_type, text.number_format = "s", "@"
        return text

    sheet.append([cell(name) for name in header])
    for row in rows:
        sheet.append([cell(value) for value in row])
    workbook.save(path)


def write_csv(path: Path, header: Sequence[str], rows: Rows) -> None:
    """CSV has no types, so text that a spreadsheet would calculate gets an apostrophe first."""

    def cell(value: Any) -> Any:
        is_risky = isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS)
        return f"'{value}" if is_risky else value

    # Without the byte order mark, Excel reads the system's encoding.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(cell, header))
        writer.writerows(map(cell, row) for row in rows)
