"""Reading the sample sheet, as people keep it."""

import datetime
import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

from pm_ingest.config.limits import MAX_FILE_BYTES
from pm_ingest.config.sheets import SheetSettings
from pm_ingest.errors import BadFile, IngestError, some_of
from pm_ingest.formats.numbers import NumberReader, is_missing, looks_numeric
from pm_ingest.formats.tables import Cell, Percent, Table, cell_text, is_summary, read_tables
from pm_ingest.samples.identity import Value
from pm_ingest.samples.scales import GRADES
from pm_ingest.store.checksums import checksum

# Headings in lower case, letters and digits only. Earlier spellings win.
_HEADINGS = {
    "capture": ("capture", "captureid", "capturename", "filename", "file"),
    "sample": ("sample", "sampleid", "samplename"),
    "severity": ("severity", "severitypct", "severitypercent", "diseaseseverity"),
    "label": ("label",),
    "split": ("split",),
    "exclude": ("exclude", "excluded"),
}
_SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
_SPLITS |= dict.fromkeys(("val", "valid", "validation"), "val")
_NO = {"no", "n", "false", "f", "0", "keep", "否", "falsch", "nein"}
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_DATE_LIKE = re.compile(
    rf"(?i)\d\d?[-. ]+{_MONTH}|{_MONTH}[-. ]\d{{1,4}}|\d\d?月\d\d?日"
    r"|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}"
)


@dataclass
class SheetRow:
    place: str
    """Such as "row 7", as the user's spreadsheet counts."""
    values: dict[str, Value]
    """Filled cells by column: those of `_HEADINGS`, and the user's own in lower case."""


@dataclass
class Sheet:
    path: Path
    checksum: str
    columns: list[str] = field(default_factory=list)
    rows: list[SheetRow] = field(default_factory=list)
    is_graded: bool = False

    @property
    def has_scores(self) -> bool:
        return "severity" in self.columns or "label" in self.columns

    @property
    def own_columns(self) -> list[str]:
        return [name for name in self.columns if name not in _HEADINGS]


def looks_like_date(name: str) -> bool:
    return bool(_DATE_LIKE.fullmatch(name))


def read_sheet(path: Path, settings: SheetSettings) -> Sheet:
    """Read every worksheet that has a `sample` or `capture` column. Severity is in percent."""
    if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
        raise IngestError(f"{path}: no such sample sheet, or far too large for one")
    data = path.read_bytes()
    sheet = Sheet(path, checksum(data))
    try:
        tables = read_tables(data, settings.encoding)
        in_percent = [_add_table(sheet, table, named=len(tables) > 1) for table in tables]
        if not sheet.columns:
            top = next((row for table in tables for row in table.rows if len(row) > 1), [])
            found = some_of([repr(cell_text(cell)) for cell in top], 8) or "no table"
            raise BadFile(f"needs a column headed `sample` or `capture`; found {found}")
        _settle_severity(sheet, settings.severity_unit or ("percent" if any(in_percent) else None))
    except BadFile as error:
        raise IngestError(f"{path}: {error.reason}") from None
    return sheet


def _heading_key(cell: Cell) -> str:
    return re.sub(r"[\W_]", "", cell_text(cell).casefold())


def _find_header(table: Table) -> int | None:
    """The row with the most known headings, since a title line may also begin with "Sample"."""

    def known(index: int) -> tuple[bool, int, int]:
        keys = {_heading_key(cell) for cell in table.rows[index]}
        roles = [role for role, names in _HEADINGS.items() if keys.intersection(names)]
        return "sample" in roles or "capture" in roles, len(roles), len(keys)

    best = max(range(min(len(table.rows), 200)), key=known, default=None)
    return best if best is not None and known(best)[0] else None


def _column_names(header: list[Cell]) -> dict[int, str]:
    keys = [_heading_key(cell) for cell in header]
    names = {i: " ".join(cell_text(cell).lower().split()) for i, cell in enumerate(header) if cell}
    for role, spellings in _HEADINGS.items():
        if spelling := next((spelling for spelling in spellings if spelling in keys), None):
            names |= {index: role for index, key in enumerate(keys) if key == spelling}
    for name in names.values():
        if list(names.values()).count(name) > 1:
            raise BadFile(f"has two columns headed {name!r}; rename one")
    return names


def _add_table(sheet: Sheet, table: Table, *, named: bool) -> bool:
    """Add a worksheet's rows, and return whether its severity heading says percent."""
    top = _find_header(table)
    if top is None:
        return False
    header, body = table.rows[top], table.rows[top + 1 :]
    names = _column_names(header)
    sheet.columns += [name for name in names.values() if name not in sheet.columns]
    measured = [i for i, name in names.items() if name not in ("sample", "capture", "label")]
    cells = (row[i] for row in body for i in measured if i < len(row))
    numbers = NumberReader(cells, table.delimiter)
    for line, row in enumerate(body, start=top + 2):
        place = f"row {line}" + f" of {table.name!r}" * named
        first = cell_text(next((cell for cell in row if cell is not None), None))
        if row == header or first.startswith("# ") or is_summary(first):
            continue
        if table.delimiter == "," and len(row) > len(header) and looks_numeric(row[-1]):
            raise BadFile(f"{place} has more cells than the header; is a decimal comma unquoted?")
        filled = {name: row[i] for i, name in names.items() if i < len(row) and row[i] is not None}
        read = {name: _value(name, cell, numbers, place) for name, cell in filled.items()}
        if values := {name: value for name, value in read.items() if value is not None}:
            sheet.rows.append(SheetRow(place, values))
    severity = [cell_text(header[i]).lower() for i, name in names.items() if name == "severity"]
    return any(re.search("%|pct|percent", heading) for heading in severity)


def _value(column: str, cell: Cell, numbers: NumberReader, place: str) -> Value | None:
    text = unicodedata.normalize("NFC", cell_text(cell))
    if column in ("sample", "capture"):
        if isinstance(cell, datetime.date | datetime.time):
            raise BadFile(
                f"{place}: Excel has turned the {column} id into a date ({text}). "
                "Format the column as Text and type the id again"
            )
        return text
    if is_missing(cell) and text.casefold() != "none":
        return None
    if column == "severity":
        return numbers.read(cell, f"{place}, severity")
    if column == "split":
        if text.casefold() not in _SPLITS:
            raise BadFile(f"{place}: split is {text!r}; write train, val or test, or nothing")
        return _SPLITS[text.casefold()]
    if column == "exclude":
        return None if text.casefold() in _NO else "yes"
    if column == "label":
        return re.sub(r"^(\d+)[.,]0+$", r"\1", text)
    return text


def _settle_severity(sheet: Sheet, unit: str | None) -> None:
    scored = [row for row in sheet.rows if "severity" in row.values]
    plain = [float(v) for row in scored if not isinstance(v := row.values["severity"], Percent)]
    has_signs = len(plain) < len(scored)
    if unit is None and any(plain):
        is_whole = all(value.is_integer() for value in plain)
        could_be = ["fraction"] * (min(plain) >= 0 and max(plain) <= 1)
        could_be += ["grade"] * all(f"{value:g}" in GRADES for value in plain)
        if could_be and not (has_signs and is_whole):
            raise BadFile(
                f"severity could be in percent or a {' or '.join(could_be)}; say which with "
                f"--severity-unit {'|'.join(['percent', *could_be])}"
            )
    sheet.is_graded = unit == "grade"
    for row in scored:
        given = row.values.pop("severity")
        value = float(given)
        if unit == "grade" and not isinstance(given, Percent):
            grade = f"{value:g}"
            if grade not in GRADES:
                raise BadFile(f"{row.place}: {grade} is none of the grades {', '.join(GRADES)}")
            row.values.setdefault("label", grade)
            continue
        if unit == "fraction" and not isinstance(given, Percent):
            value = float(f"{value * 100:.15g}")  # 0.3 is 30, not 30.000000000000004
        if not 0 <= value <= 100:
            raise BadFile(f"{row.place}: severity {value:g}% is outside 0 to 100; correct it")
        row.values["severity"] = value
