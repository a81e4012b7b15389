"""The rows of one worksheet, with each cell read as its column's role requires."""

import datetime
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field

from pm_ingest.config.sheets import SheetSettings
from pm_ingest.errors import BadFile
from pm_ingest.formats.cells import Cell, Formula, cell_at, cell_text, is_summary, require_value
from pm_ingest.formats.marks import NO_MARKS, YES_MARKS
from pm_ingest.formats.numbers import NumberReader, is_missing, looks_numeric
from pm_ingest.samples.identity import Value
from pm_ingest.samples.sheet_headings import Column
from pm_ingest.samples.sheet_questions import columns_option
from pm_ingest.samples.sheet_roles import KEY_ROLES, NO_COLUMN, ROLES, Layout, without_score_words

_SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
_SPLITS |= dict.fromkeys(("val", "valid", "validation"), "val")
_SPLITS |= {"训练集": "train", "验证集": "val", "测试集": "test"}


@dataclass
class SheetRow:
    place: str
    """Such as "row 7", as the user's spreadsheet counts."""
    values: dict[str, Value]
    """Filled cells by column: those of `ROLES`, and the user's own in lower case."""
    worksheet: str = ""
    scores: list[Value] = field(default_factory=list)
    """As written, one for each rater. Their unit makes them a `severity` or `label` value."""
    headings: tuple[str, ...] = ()
    """With `--across COLUMN`, a row stands for one score, and these are that score's headings."""
    map_size: int | None = None
    """How many names its plate map has, where they are matched to leaves by counting."""


class RowReader:
    def __init__(self, layout: Layout, settings: SheetSettings) -> None:
        self.layout, self.settings, self.table = layout, settings, layout.block.table
        self.keys = [
            column
            for name, column in layout.named.items()
            if name in (*KEY_ROLES, *layout.place_keys)
        ]
        names = (*KEY_ROLES, *layout.place_keys, "label")
        measured = layout.scores + [c for name, c in layout.named.items() if name not in names]
        body = (self.table.rows[line] for line in layout.block.lines)
        cells = (cell_at(row, column.index) for row in body for column in measured)
        self.numbers = NumberReader(cells, self.table.delimiter)
        self.width = max(column.index for column in layout.block.columns if column.parts) + 1
        self.banners = {
            line
            for merge in self.table.merges
            if len(merge.columns) > 1 and all(key.index in merge.columns for key in self.keys)
            if any(column.index in merge.columns for column in measured)
            for line in merge.rows[: len(self.table.rows)]
        }

    def rows(self, across: str | None, *, name_worksheet: bool) -> Iterator[SheetRow]:
        headings = self._score_headings() if across else {}
        for line in self.layout.block.lines:
            cells = self.table.rows[line]
            if not cells or line in self.banners or self._is_no_leaf(cells):
                continue
            place = f"row {line + 1}"
            if name_worksheet:
                place += f" of {self.table.name!r}"
            row = self._row(cells, place)
            scores = {column: self._score(cells, column, place) for column in self.layout.scores}
            if not across:
                row.scores = [score for score in scores.values() if score is not None]
            if row.values or row.scores:
                yield row
            # The row above speaks of the leaf on all days, and each of these of one day.
            for column, parts in headings.items():
                if across and not row.values.keys().isdisjoint(
                    (*KEY_ROLES, *self.layout.place_keys)
                ):
                    score = scores[column]
                    given = [] if score is None else [score]
                    values = row.values | {across: parts[0]}
                    yield SheetRow(f"{place}, {parts[0]}", values, row.worksheet, given, parts)

    def _score_headings(self) -> dict[Column, tuple[str, ...]]:
        """Those headings of each score column that tell it from the others."""
        scores = self.layout.scores
        shared = set.intersection(*(set(c.parts) for c in scores)) if len(scores) > 1 else set()
        headings = {}
        for column in scores:
            parts = [without_score_words(part) for part in column.parts if part not in shared]
            headings[column] = tuple(part for part in parts if part)
            if not headings[column]:
                raise BadFile(
                    f"no heading says which {self.settings.across} each severity column is. "
                    "Head them so, or to average them, give: --across raters"
                )
        return headings

    def _is_no_leaf(self, cells: list[Cell]) -> bool:
        """A repeated header, a comment, or a total."""
        first = cell_text(next((cell for cell in cells if cell is not None), None))
        ids = [text for key in self.keys if (text := cell_text(cell_at(cells, key.index)))]
        is_total = is_summary(ids[0] if ids else first)
        return cells == self.layout.block.header or first.startswith("# ") or is_total

    def _row(self, cells: list[Cell], place: str) -> SheetRow:
        if self.table.delimiter == "," and len(cells) > self.width and looks_numeric(cells[-1]):
            raise BadFile(f"{place} has more cells than the header; is a decimal comma unquoted?")
        row = SheetRow(place, {}, self.table.name)
        for name, column in self.layout.named.items():
            cell = cell_at(cells, column.index)
            if cell is not None and (value := self._value(name, cell, place)) is not None:
                row.values[name] = value
        return row

    def _score(self, cells: list[Cell], column: Column, place: str) -> Value | None:
        cell = cell_at(cells, column.index)
        is_text = isinstance(cell, str) and not looks_numeric(cell) and not is_missing(cell)
        if is_text and self.settings.severity_unit == "rating" and not column.is_numeric:
            return cell_text(cell)
        try:
            return self.numbers.read(cell, f"{place}, {column.full_heading.lower()}")
        except BadFile as error:
            if is_text and not column.is_numeric:
                hint = "If the scores are classes, add: --severity-unit rating"
                raise BadFile(f"{error.reason}. {hint}") from None
            raise

    def _value(self, name: str, cell: Cell, place: str) -> Value | None:
        if name in ROLES:
            require_value(cell, f"{place}, {name}")
        text = unicodedata.normalize("NFC", cell_text(cell))
        if name in KEY_ROLES:
            if isinstance(cell, datetime.date | datetime.time):
                raise BadFile(
                    f"{place}: Excel has turned the {name} id into a date ({text}). "
                    "Format the column as Text and type the id again"
                )
            return text
        if isinstance(cell, Formula) or (is_missing(cell) and text.casefold() != "none"):
            return None
        if name == "label":
            return _without_zero_decimals(text)
        mark = _without_zero_decimals(unicodedata.normalize("NFKC", text).casefold())
        if name == "split":
            if mark not in _SPLITS:
                raise self._unclear(name, text, place, "train, val or test")
            return _SPLITS[mark]
        if name == "exclude":
            if mark not in YES_MARKS and mark not in NO_MARKS:
                raise self._unclear(name, text, place, "yes or no")
            return "yes" if mark in YES_MARKS else None
        return text

    def _unclear(self, role: str, text: str, place: str, marks: str) -> BadFile:
        option = columns_option({**self.settings.sheet_columns, role: NO_COLUMN})
        return BadFile(
            f"{place}: {role} is {text!r}; write {marks}, or nothing. "
            f"If the column is only a note, add: {option}"
        )


def _without_zero_decimals(text: str) -> str:
    return re.sub(r"^(\d+)[.,]0+$", r"\1", text)
