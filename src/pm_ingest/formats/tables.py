"""Workbooks and delimited text as rows of cells. No header or type is assumed here."""

import csv
import io
import re
from collections import Counter

from pm_ingest.errors import BadFile
from pm_ingest.formats.cells import Table, bounded, check_size
from pm_ingest.formats.text import decode_text
from pm_ingest.formats.workbooks import read_xls, read_xlsx

TABLE_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".txt", ".csv", ".tsv")


def read_tables(data: bytes, encoding: str | None = None) -> list[Table]:
    """Read xlsx, xls or delimited text, told apart by content."""
    check_size(len(data))
    if not data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return [_read_text(decode_text(data, encoding))]
    try:
        return list(read_xlsx(data) if data.startswith(b"PK") else read_xls(data))
    except BadFile:
        raise
    except Exception as error:  # the libraries raise dozens of kinds for a damaged workbook
        raise BadFile(f"is a damaged or locked workbook ({error}); save it again") from None


def _read_text(text: str) -> Table:
    declared = re.match(r'"?sep=([^\r\n"])"?(?=[\r\n])', text)
    text = re.sub(r"\r*\n|\r", "\n", text[declared.end() if declared else 0 :]).rstrip("\x1a\0")
    try:
        delimiter = declared[1] if declared else _delimiter(text)
        lines = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        rows = bounded([cell.strip("\0").strip() or None for cell in line] for line in lines)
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
