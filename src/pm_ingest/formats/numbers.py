"""Numbers as people and spreadsheets write them: 1234.5, 1.234,5, 1 234,5 or 12%."""

import re
from collections.abc import Iterable

from pm_ingest.errors import BadFile
from pm_ingest.formats.cells import Cell, Formula, Percent, cell_text, require_value

_MISSING = {"", "-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", "/", ".", "?", "na", "n/a", "n.a."}
_MISSING |= {"nd", "n.d.", "nan", "null", "none", "#n/a", "#div/0!", "#num!", "#value!"}
_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_GROUPED_BY = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+(\{decimal}\d*)?")
    for mark, decimal in (",.", ".,")
}
_SPACED = re.compile(r"(?<=\d)[\s'\N{RIGHT SINGLE QUOTATION MARK}](?=\d{3}(\D|$))")
# Chinese keyboards type digits and signs in full width.
_TO_ASCII = {0xFF00 + n: 0x20 + n for n in range(1, 95)} | {ord("\N{MINUS SIGN}"): ord("-")}


def is_missing(cell: Cell) -> bool:
    return cell is None or (isinstance(cell, str) and cell.casefold() in _MISSING)


def looks_numeric(cell: Cell) -> bool:
    if isinstance(cell, float | Formula):
        return True
    if not isinstance(cell, str):
        return False
    return _with_mark(cell, ".") is not None or _with_mark(cell, ",") is not None


def mostly_numeric(cells: Iterable[Cell]) -> bool:
    """Whether these are measurements, perhaps with a slip, and not names or notes."""
    kinds = [looks_numeric(cell) for cell in cells if not is_missing(cell)]
    return kinds.count(True) > kinds.count(False)


class NumberReader:
    """Reads one table's numbers, with the decimal mark that the table as a whole shows."""

    def __init__(self, cells: Iterable[Cell], delimiter: str | None) -> None:
        self._marks: set[str] = set()
        self._delimiter = delimiter
        for cell in cells:
            if isinstance(cell, str):
                for mark, other in (".,", ",."):
                    if mark in cell and mark not in self._marks and _needs(cell, mark, other):
                        self._marks.add(mark)

    def read(self, cell: Cell, place: str) -> float | None:
        """Return the number, or None for an empty cell. Errors begin with `place`."""
        if isinstance(cell, float):
            return cell
        if is_missing(cell):
            return None
        require_value(cell, place)
        text = cell_text(cell)
        if len(self._marks) == 1 and (value := _with_mark(text, *self._marks)) is not None:
            return value
        with_point, with_comma = _with_mark(text, "."), _with_mark(text, ",")
        if with_point is None and with_comma is None:
            cause = "a number" if isinstance(cell, str) else "a number: Excel has made it a date"
            raise BadFile(f"{place}: {text!r} is not {cause}; correct it or leave it empty")
        if with_point is None or with_comma is None or with_point == with_comma:
            return with_comma if with_point is None else with_point
        if "," not in text and not self._marks:
            return with_point
        if self._delimiter == ";" and not self._marks:
            return with_comma
        raise BadFile(
            f"{place}: {text!r} could be {with_point:g} or {with_comma:g}; "
            "write one kind of decimal mark, and no thousands separators"
        )


def _needs(text: str, mark: str, other: str) -> bool:
    return _with_mark(text, mark) is not None and _with_mark(text, other) is None


def _with_mark(text: str, decimal: str) -> float | None:
    if decimal == "." and _PLAIN.fullmatch(text):
        return float(text)
    number = text.translate(_TO_ASCII).rstrip("%").strip()
    number = _SPACED.sub("", number)
    thousands = "," if decimal == "." else "."
    if thousands in number and not _GROUPED_BY[thousands].fullmatch(number):
        return None
    number = number.replace(thousands, "").replace(",", ".")
    if not _PLAIN.fullmatch(number):
        return None
    return Percent(number) if text[-1].translate(_TO_ASCII) == "%" else float(number)
