"""Excel workbooks as tables, with their percent signs, merged ranges and missing formula values."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

from pm_ingest.formats.cells import Cell, Formula, Merge, Percent, Table, bounded, check_size

# Strict Open XML holds its cells as ordinary xlsx does, under other namespaces.
_STRICT_NAMESPACE = re.compile(rb"http://purl\.oclc\.org/ooxml/(spreadsheetml|officeDocument)/")
_USUAL_NAMESPACE = rb"http://schemas.openxmlformats.org/\1/2006/"
_MERGED_RANGE = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
_FORMULA_TAG = re.compile(rb"[<:]f[ >]")
_AWAITS_CALCULATION = re.compile(rb"""fullCalcOnLoad=["'](1|true)""")


def read_xlsx(data: bytes) -> Iterator[Table]:
    import openpyxl

    archive = zipfile.ZipFile(io.BytesIO(data))
    parts = [part for part in archive.infolist() if "/media/" not in part.filename]
    check_size(sum(part.file_size for part in parts))
    index = b"".join(archive.read(p) for p in parts if p.filename.endswith("workbook.xml"))
    if _STRICT_NAMESPACE.search(index):
        data = _with_usual_namespaces(archive, parts)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styling, which is not read
        values = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        formulas = None
        for sheet in values.worksheets:
            # In the mode that streams cells, openpyxl offers neither merges nor formulas.
            xml = archive.read(sheet._worksheet_path)
            if _FORMULA_TAG.search(xml):
                formulas = formulas or openpyxl.load_workbook(io.BytesIO(data), read_only=True)
                is_stale = bool(_AWAITS_CALCULATION.search(index))
                rows = _rows_with_formulas(sheet, formulas[sheet.title], is_stale)
            else:
                rows = bounded([_cell(c.value, c.number_format) for c in r] for r in _rows(sheet))
            yield Table(sheet.title.strip(), rows, merges=tuple(_merges(xml)))


def _with_usual_namespaces(archive: zipfile.ZipFile, parts: list[zipfile.ZipInfo]) -> bytes:
    usual = io.BytesIO()
    with zipfile.ZipFile(usual, "w") as copy:
        for part in parts:
            xml = _STRICT_NAMESPACE.sub(_USUAL_NAMESPACE, archive.read(part))
            copy.writestr(part.filename, xml)
    return usual.getvalue()


def _rows(sheet: Any) -> Any:
    sheet.reset_dimensions()  # some programs declare a wrong size
    return sheet.iter_rows()


def _rows_with_formulas(values: Any, formulas: Any, awaits_calculation: bool) -> list[list[Cell]]:
    zeros: list[tuple[int, int, Formula]] = []
    was_calculated = not awaits_calculation

    def convert(stored: Any, written: Any) -> Cell:
        nonlocal was_calculated
        if written.data_type == "f":
            formula = Formula(getattr(written.value, "text", written.value))
            if stored.value is None and stored.data_type != "str":
                return formula
            if stored.value == 0:
                zeros.append((stored.row - 1, stored.column - 1, formula))
            else:
                was_calculated = True
        return _cell(stored.value, stored.number_format)

    pairs = zip(_rows(values), _rows(formulas), strict=True)
    rows = bounded(list(map(convert, stored, written)) for stored, written in pairs)
    if not was_calculated:  # XlsxWriter, and so pandas, stores 0 for every formula
        for row, column, formula in zeros:
            rows[row][column] = formula
    return rows


def _merges(xml: bytes) -> Iterator[Merge]:
    from openpyxl.utils import range_boundaries

    for cells in _MERGED_RANGE.findall(xml):
        left, top, right, bottom = range_boundaries(cells.decode())
        yield Merge(range(top - 1, bottom), range(left - 1, right))


def read_xls(data: bytes) -> Iterator[Table]:
    import xlrd

    book = xlrd.open_workbook(file_contents=data, formatting_info=True, logfile=io.StringIO())

    def convert(cell: Any) -> Cell:
        if cell.ctype == xlrd.XL_CELL_DATE:
            return _cell(xlrd.xldate_as_datetime(cell.value, book.datemode), None)
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return _cell(xlrd.error_text_from_code[cell.value], None)
        return _cell(cell.value, book.format_map[book.xf_list[cell.xf_index].format_key].format_str)

    for sheet in book.sheets():
        rows = bounded(list(map(convert, row)) for row in sheet.get_rows())
        merges = (Merge(range(*ends[:2]), range(*ends[2:])) for ends in sheet.merged_cells)
        yield Table(sheet.name.strip(), rows, merges=tuple(merges))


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
