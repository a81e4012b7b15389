"""decisions.csv: what people decided about single captures, in the browser or in a spreadsheet."""

import codecs
import csv
import os
import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from pm_ingest.errors import BadFile, IngestError
from pm_ingest.formats.cells import cell_text
from pm_ingest.formats.marks import NO_MARKS, YES_MARKS
from pm_ingest.formats.numbers import NumberReader, is_missing, looks_numeric
from pm_ingest.formats.tables import read_tables
from pm_ingest.store.versions import Version
from pm_ingest.store.writing import replacing, sync_file

DECISIONS = "decisions.csv"
_OTHER_HEADINGS = {
    "capture id": "capture",
    "excluded": "exclude",
    "severity pct": "severity",
    "accept": "accepted",
}
# A spreadsheet calculates such text, unless an apostrophe comes first.
_LIKE_A_FORMULA = re.compile(r"'*\s*[=+\-@]")


class Decision(NamedTuple):
    exclude: bool = False
    label: str | None = None
    severity: float | None = None
    """In percent of the leaf."""
    accepted: bool = False
    """A person has looked, and found nothing to change."""
    content: str | None = None
    """The capture's checksum, by which it is known after a rename."""

    @property
    def is_empty(self) -> bool:
        return self == Decision(content=self.content)


_COLUMNS = ("capture", *Decision._fields)


class _Sheet(NamedTuple):
    """The whole file as text, with the user's own rows and columns."""

    rows: list[list[str]]
    header: int
    columns: dict[str, int]
    delimiter: str

    def cell(self, row: list[str], column: str) -> str:
        index = self.columns.get(column, len(row))
        return unicodedata.normalize("NFC", row[index]) if index < len(row) else ""


def corrections_folder(version: Version) -> Path:
    """The one that it was made with. A copy of a dataset has brought those along into its own."""
    own = version.root.resolve() / "corrections"
    named = Path(os.path.normpath(own.parent / (version.manifest.recipe.get("corrections") or own)))
    return own if own.is_dir() and not named.is_dir() else named


def read_decisions(folder: Path, encoding: str | None = None) -> dict[str, Decision]:
    """By capture id; empty without the file. Raises `BadFile`, which names the row at fault."""
    return _load(folder / DECISIONS, encoding)[1]


def record_decision(
    folder: Path,
    capture_id: str,
    decision: Decision,
    *,
    renamed: Mapping[str, str] | None = None,
    encoding: str | None = None,
) -> None:
    """Replace one capture's decision, whole or not at all. An empty one takes it back.

    `renamed` holds the present ids of captures that the file lists under earlier ones.
    """
    path = folder / DECISIONS
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".decisions.lock"):
        sheet, _ = _load(path, encoding)
        for row in sheet.rows[sheet.header + 1 :]:
            if present := (renamed or {}).get(sheet.cell(row, "capture")):
                row[sheet.columns["capture"]] = present
        _put(sheet, capture_id, decision)
        _decisions(sheet)  # what could not be read back is not written
        try:
            _save(sheet, path)
        except PermissionError:
            raise IngestError(
                f"{path}: cannot be written, so the decision was not saved. "
                "Close the file if it is open in Excel, or check its permissions"
            ) from None


def _load(path: Path, encoding: str | None) -> tuple[_Sheet, dict[str, Decision]]:
    try:
        data = path.read_bytes()
    except FileNotFoundError:
        data = b""
    try:
        # What is written here is UTF-8 and says so, whatever the lab's other files are.
        sheet = _parse(data, "utf-8" if data.startswith(codecs.BOM_UTF8) else encoding)
        return sheet, _decisions(sheet)
    except BadFile as error:
        raise BadFile(error.reason, str(path)) from None


def _parse(data: bytes, encoding: str | None) -> _Sheet:
    tables = read_tables(data, encoding) if data else []
    if len(tables) > 1:
        raise BadFile("is a workbook of several sheets; save it as CSV")
    rows = [[_unguarded(cell_text(cell)) for cell in row] for t in tables for row in t.rows]
    if not any(rows):
        return _Sheet([[]], 0, {}, ",")
    for number, row in enumerate(rows):
        headings = [_heading(cell) for cell in row]
        if "capture" in headings:
            if twice := [name for name in _COLUMNS if headings.count(name) > 1]:
                raise BadFile(f"row {number + 1}: two columns are headed {twice[0]}; rename one")
            columns = {name: headings.index(name) for name in _COLUMNS if name in headings}
            return _Sheet(rows, number, columns, tables[0].delimiter or ",")
    raise BadFile("has no column headed capture; its header is capture,exclude,label,severity")


def _heading(cell: str) -> str:
    words = re.sub(r"[\W_]+", " ", cell.casefold()).strip()
    return _OTHER_HEADINGS.get(words, words)


def _decisions(sheet: _Sheet) -> dict[str, Decision]:
    body = sheet.rows[sheet.header + 1 :]
    numbers = NumberReader((sheet.cell(row, "severity") for row in body), sheet.delimiter)
    decisions: dict[str, Decision] = {}
    for number, row in enumerate(body, start=sheet.header + 2):
        place, capture = f"row {number}", sheet.cell(row, "capture")
        severity = numbers.read(sheet.cell(row, "severity"), f"{place}, severity")
        if severity is not None and not 0 <= severity <= 100:
            raise BadFile(f"{place}: severity {severity:g} is no percentage from 0 to 100")
        decision = Decision(
            _is_marked(sheet.cell(row, "exclude"), f"{place}, exclude"),
            sheet.cell(row, "label") or None,
            None if severity is None else float(severity),
            _is_marked(sheet.cell(row, "accepted"), f"{place}, accepted"),
            sheet.cell(row, "content") or None,
        )
        if decision.is_empty:
            continue
        if not capture:
            raise BadFile(f"{place}: names no capture; fill that in, or delete the row")
        if decisions.setdefault(capture, decision)._replace(content=decision.content) != decision:
            raise BadFile(f"{place}: {capture!r} has another decision above; keep one of the rows")
    return decisions


def _is_marked(cell: str, place: str) -> bool:
    mark = cell.casefold()
    if not (is_missing(mark) or mark in YES_MARKS or mark in NO_MARKS):
        raise BadFile(f"{place}: {cell!r} is neither yes nor no; write yes, or leave it empty")
    return mark in YES_MARKS


def _put(sheet: _Sheet, capture_id: str, decision: Decision) -> None:
    header, body = sheet.rows[sheet.header], sheet.rows[sheet.header + 1 :]
    header += [""] * (max(map(len, sheet.rows)) - len(header))
    for name in _COLUMNS:
        if name not in sheet.columns:
            sheet.columns[name] = len(header)
            header.append(name)
    its_rows = [row for row in body if sheet.cell(row, "capture") == capture_id]
    if not its_rows:
        its_rows.append([])
        sheet.rows.extend(its_rows)
    cells = {
        "capture": capture_id,
        "exclude": "yes" if decision.exclude else "",
        "label": decision.label or "",
        "severity": _severity_text(decision.severity, sheet.delimiter),
        "accepted": "yes" if decision.accepted else "",
        "content": decision.content or "",
    }
    for row in its_rows:
        row += [""] * (len(header) - len(row))
        has_notes = any(cell for i, cell in enumerate(row) if i not in sheet.columns.values())
        if decision.is_empty and not has_notes:
            sheet.rows.remove(row)
        for name, text in cells.items():
            row[sheet.columns[name]] = text


def _severity_text(severity: float | None, delimiter: str) -> str:
    text = "" if severity is None else f"{severity:.15g}"
    if re.search(r"\.\d{3}$", text):  # 1.125 might be read as a thousand and more
        text += "0"
    return text.replace(".", ",") if delimiter == ";" else text


def _save(sheet: _Sheet, path: Path) -> None:
    with replacing(path) as scratch:
        # Without the byte order mark, Excel reads the system's encoding.
        with scratch.open("w", encoding="utf-8-sig", newline="") as file:
            width = len(sheet.rows[sheet.header])
            csv.writer(file, delimiter=sheet.delimiter).writerows(
                [*map(_guarded, row), *[""] * (width - len(row))] for row in sheet.rows
            )
        sync_file(scratch)


def _guarded(text: str) -> str:
    return f"'{text}" if _LIKE_A_FORMULA.match(text) and not looks_numeric(text) else text


def _unguarded(text: str) -> str:
    return text.removeprefix("'") if _LIKE_A_FORMULA.match(text) else text
