"""Workbooks and delimited text as rows of cells. No header or type is assumed here."""

import csv
import datetime
import io
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from pm_ingest.config.limits import MAX_TABLE_BYTES, MAX_TABLE_CELLS
from pm_ingest.errors import BadFile
from pm_ingest.formats.text import decode_text

TABLE_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".txt", ".csv", ".tsv")
_SUMMARIES = {"total", "totals", "sum", "mean", "average", "合计", "总计", "平均", "平均值"}


class Percent(float):
    """A number shown with a percent sign: 12 for `12%`, though Excel stores 0.12."""


Cell = str | float | datetime.date | datetime.time | None


class Table(NamedTuple):
    """One sheet. Row `i` is line `i + 1` as the user sees it; empty trailing cells are cut."""

    name: str
    rows: list[list[Cell]]
    delimiter: str | None = None
    unterminated_cells: int = 0
    """In text that lacks a final line end, the last line's cells: too few if it was cut short."""


def read_tables(data: bytes, encoding: str | None = None) -> list[Table]:
    """Read xlsx, xls or delimited text, told apart by content."""
    _check_size(len(data))
    if not data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return [_read_text(decode_text(data, encoding))]
    try:
        return list(_read_xlsx(data) if data.startswith(b"PK") else _read_xls(data))
    except BadFile:
        raise
    except Exception as error:  # the libraries raise dozens of kinds for a damaged workbook
        raise BadFile(f"is a damaged or locked workbook ({error}); save it again") from None


def cell_text(cell: Cell) -> str:
    """A cell as its user would type it: 7, not 7.0."""
    if isinstance(cell, float):
        return f"{cell:.15g}" + "%" * isinstance(cell, Percent)
    if isinstance(cell, datetime.date | datetime.time):
        return cell.isoformat().removesuffix("T00:00:00")
    return cell or ""


def is_summary(name: str) -> bool:
    """Whether a row or column of this name was added by someone to sum up the leaves."""
    return name.casefold().rstrip(":") in _SUMMARIES


def _check_size(size: int) -> None:
    if size > MAX_TABLE_BYTES:
        raise BadFile(f"holds {size:,} bytes, over the limit of {MAX_TABLE_BYTES:,}; split it")


def _bounded(rows: Iterable[list[Cell]]) -> list[list[Cell]]:
    kept, cells = [], 0
    for row in rows:
        cells += len(row) + 1
        if cells > MAX_TABLE_CELLS:
            raise BadFile(f"has over {MAX_TABLE_CELLS:,} cells in one sheet, the limit; split it")
        while row and row[-1] is None:
            row.pop()
        kept.append(row)
    return kept


def _read_text(text: str) -> Table:
    declared = re.match(r'"?sep=([^\r\n"])"?(?=[\r\n])', text)
    text = re.sub(r"\r*\n|\r", "\n", text[declared.end() if declared else 0 :]).rstrip("\x1a\0")
    try:
        delimiter = declared[1] if declared else _delimiter(text)
        lines = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        rows = _bounded([cell.strip("\0").strip() or None for cell in line] for line in lines)
    except (csv.Error, ValueError) as error:
        raise BadFile(f"is not a readable table ({error}); check its quotation marks") from None
    last_line = text.rpartition("\n")[2]
    return Table("", rows, delimiter, last_line.count(delimiter) + 1 if last_line else 0)


def _delimiter(text: str) -> str:
    """The separator that gives the most lines one number of cells.

    Title lines and decimal commas mislead `csv.Sniffer`. The comma comes last, and so loses ties.
    """
    lines = text[:500_000].split("\n")[:200]

    def regular_lines(delimiter: str) -> int:
        widths = Counter(len(row) for row in csv.reader(lines, delimiter=delimiter) if len(row) > 1)
        return max(widths.values(), default=0)

    return max("\t;|,", key=regular_lines)


def _read_xlsx(data: bytes) -> Iterator[Table]:
    import openpyxl

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        _check_size(sum(m.file_size for m in archive.infolist() if "/media/" not in m.filename))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styling, which is not read
        workbook = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        for sheet in workbook.worksheets:
            sheet.reset_dimensions()  # some programs declare a wrong size
            cells = ([_cell(c.value, c.number_format) for c in row] for row in sheet.iter_rows())
            yield Table(sheet.title.strip(), _bounded(cells))


def _read_xls(data: bytes) -> Iterator[Table]:
    import xlrd

    book = xlrd.open_workbook(file_contents=data, formatting_info=True, logfile=io.StringIO())

    def convert(cell: Any) -> Cell:
        if cell.ctype == xlrd.XL_CELL_DATE:
            return _cell(xlrd.xldate_as_datetime(cell.value, book.datemode), None)
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return _cell(xlrd.error_text_from_code[cell.value], None)
        return _cell(cell.value, book.format_map[book.xf_list[cell.xf_index].format_key].format_str)

    for sheet in book.sheets():
        yield Table(sheet.name.strip(), _bounded(list(map(convert, r)) for r in sheet.get_rows()))


def _cell(value: Any, number_format: str | None) -> Cell:
    if value is None or isinstance(value, datetime.date | datetime.time):
        return value
    if type(value) not in (int, float):
        return str(value).strip() or None
    if number_format and "%" in number_format:
        # A quoted or escaped sign is decoration: Excel shows the number unscaled.
        scaled = "%" in re.sub(r'"[^"]*"|\\.', "", number_format)
        return Percent(f"{value * 100:.15g}" if scaled else value)
    return float(value)
