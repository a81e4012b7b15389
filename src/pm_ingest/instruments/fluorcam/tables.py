"""Numeric and kinetics exports, recognised by their content."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from pm_ingest.errors import BadFile
from pm_ingest.formats.cells import Cell, Table, cell_at, cell_text, is_summary
from pm_ingest.formats.numbers import NumberReader, is_missing, looks_numeric, mostly_numeric
from pm_ingest.formats.tables import read_tables
from pm_ingest.instruments.capture import Curve
from pm_ingest.instruments.fluorcam.names import Vocabulary, spelling_key
from pm_ingest.instruments.fluorcam.table_columns import (
    SHIFTED_CELLS,
    Line,
    id_column,
    keep_columns,
    rounds_of,
    used_columns,
    without_words,
)


@dataclass
class Area:
    """One region of interest, and every value exported for it."""

    name: str
    values: dict[str, float] = field(default_factory=dict)
    curves: list[Curve] = field(default_factory=list)
    part: str = ""
    """The worksheet or measuring round that tells it from others of its name in the file."""
    names_a_leaf: bool = False
    """Whether a column such as Plant ID named it, so that even `7` is one leaf in every file."""

    def clashes_with(self, other: "Area") -> bool:
        same_curve = {c.parameter for c in self.curves} & {c.parameter for c in other.curves}
        return bool(same_curve) or any(
            other.values.get(name, value) != value for name, value in self.values.items()
        )

    def absorb(self, other: "Area") -> None:
        self.values |= other.values
        self.curves += other.curves


def read_areas(
    data: bytes, vocabulary: Vocabulary, file_name: str = "", encoding: str | None = None
) -> list[Area]:
    """Return the areas of a table file: none, if it is some other kind of table."""
    if not data:
        raise BadFile("is empty; copy it again")
    sheets = [
        (t.name, [a for a in _Reader(t, vocabulary, file_name).areas() if not is_summary(a.name)])
        for t in read_tables(data, encoding)
    ]
    merged: dict[tuple[str, str], Area] = {}
    for area in (area for _, areas in sheets for area in areas):
        whole = merged.setdefault((area.part, area.name), replace(area, values={}, curves=[]))
        if whole.clashes_with(area):
            # Worksheets that repeat a parameter are separate measurements, such as days.
            return [
                replace(area, part=f"{sheet_name}/{area.part}".strip("/"))
                for sheet_name, areas in sheets
                for area in areas
            ]
        whole.absorb(area)
    return list(merged.values())


class _Reader:
    def __init__(self, table: Table, vocabulary: Vocabulary, file_name: str) -> None:
        self.table, self.vocabulary, self.profile = table, vocabulary, vocabulary.profile
        lines = list(enumerate(table.filled(across=False).rows, start=1))
        self.lines = keep_columns(lines, used_columns(lines, table.delimiter))
        self.numbers = NumberReader((c for _, row in self.lines for c in row[1:]), table.delimiter)
        self.time_units = {spelling_key(k): v for k, v in self.profile.time_columns.items()}
        # A sheet, or a file, may hold one parameter and be named for it.
        self.named_for = vocabulary.parameter(table.name) or vocabulary.split_name(file_name)[1]

    def areas(self) -> Iterator[Area]:
        for index, (_, row) in enumerate(self.lines[:200]):
            headings, below = [cell_text(cell) for cell in row], self.lines[index + 1 :]
            if len(row) < 2:
                continue
            known = [self._is_parameter(heading) for heading in headings]
            if spelling_key(headings[0]) in self.time_units and "[" in headings[0]:
                return self._kinetics(self.lines[index:])
            if self._is_parameter_line(row):
                is_headed = index > 0 and len(self.lines[index - 1][1]) > 1
                if not is_headed:
                    raise BadFile(f"row {self.lines[index][0]}: no row of area names is above it")
                return self._parameters_in_rows(self._top_of_block(index))
            if below and any(known[1:]) and any(map(looks_numeric, below[0][1] + below[-1][1])):
                return self._parameters_in_columns(self.lines[index:])
        if self.named_for:
            return self._one_parameter(self.named_for)
        if any("export file" in cell_text(row[0]).lower() for _, row in self.lines[:3]):
            raise BadFile("has the title of an export but no values; export it again")
        return iter(())

    def _is_parameter(self, heading: str) -> bool:
        return self.vocabulary.parameter(heading) not in (None, "dark", "mask")

    def _is_parameter_line(self, row: list[Cell]) -> bool:
        return self._is_parameter(cell_text(row[0])) and any(map(looks_numeric, row[1:]))

    def _top_of_block(self, index: int) -> int:
        """The row of area names: above the first known parameter, and any unknown ones."""
        while index > 1:
            index -= 1
            first, *rest = self.lines[index][1]
            is_values = first and all(looks_numeric(c) or is_missing(c) for c in rest)
            counts_up = [cell_text(c) for c in rest] == [str(n + 1) for n in range(len(rest))]
            is_headed = len(self.lines[index - 1][1]) >= len(self.lines[index][1])
            if not is_values or counts_up or not is_headed:
                return index
        return 0

    def _number(self, cell: Cell, line: int, what: str) -> float | None:
        sheet = f" of {self.table.name!r}" if self.table.name else ""
        return self.numbers.read(cell, f"row {line}{sheet}, {what}")

    def _canonical_names(self, headings: list[str]) -> list[str]:
        """Where a table has two spellings of one parameter, the other keeps its own."""
        names = [self.vocabulary.parameter(heading) or heading for heading in headings]
        holder = {heading: heading for heading in headings if heading in names}
        for heading, name in zip(headings, names, strict=True):
            holder.setdefault(name, heading)
        return [n if holder[n] == h else h for h, n in zip(headings, names, strict=True)]

    def _store(self, area: Area, name: str, cell: Cell, line: int) -> None:
        value = self._number(cell, line, f"{name} of {area.name}")
        if value is not None and area.values.setdefault(name, float(value)) != value:
            raise BadFile(f"row {line}: {area.name} has two values of {name}; keep one")

    def _area_names(self, cells: list[Cell], line: int) -> list[str]:
        names = [cell_text(cell) for cell in cells]
        for cell, name in zip(cells, names, strict=True):
            if not isinstance(cell, str | float | None):
                raise BadFile(f"row {line}: Excel has turned an area's name into a date ({name})")
        if twice := [name for name, uses in Counter(names).items() if name and uses > 1]:
            raise BadFile(f"row {line}: two areas are named {twice[0]!r}; rename one")
        return names

    def _parameters_in_rows(self, top: int) -> Iterator[Area]:
        (line, header), *body = without_words(self.lines[top:], self.vocabulary, keep_headed=False)
        body = [(n, row) for n, row in body if len(row) > 1 and row != header]
        width = max(len(row) for _, row in body)
        areas = [Area(name) for name in self._area_names(header[1:], line)]
        if width > len(header) or not all(area.name for area in areas):
            raise BadFile(f"row {line}: some columns of values have no area name above them")
        self._require_whole(body, len(header))
        names = self._canonical_names([cell_text(row[0]) for _, row in body])
        for name, (line, row) in zip(names, body, strict=True):
            if self._is_parameter(name) or (name and mostly_numeric(row[1:])):
                for area, cell in zip(areas, row[1:], strict=False):
                    self._store(area, name, cell, line)
        return (area for area in areas if area.values)

    def _require_whole(self, body: list[Line], width: int) -> None:
        line, cells = body[-1][0] if body else 0, self.table.unterminated_cells
        if line == len(self.table.rows) and 0 < cells < width:
            raise BadFile(f"is cut short: row {line} has {cells} of {width} cells; copy it again")

    def _parameters_in_columns(self, lines: list[Line]) -> Iterator[Area]:
        headings, body = self._headings_and_body(lines, keep_headed=True)
        if any(len(row) > len(headings) for _, row in body):
            raise BadFile(SHIFTED_CELLS)
        columns = [[cell_at(row, i) for _, row in body] for i in range(len(headings))]
        ids = id_column(headings, columns, self.vocabulary)
        notes = [i for i, heading in enumerate(headings) if self.vocabulary.is_note(heading)]
        names = self._canonical_names(headings)
        measured = [
            i
            for i, cells in enumerate(columns)
            if headings[i] and i != ids and i not in notes
            if self._is_parameter(names[i]) or all(looks_numeric(c) or is_missing(c) for c in cells)
        ]
        names_leaves = self.vocabulary.names_leaves(headings[ids])
        areas = {}
        for position, (line, _) in enumerate(body):
            name = self._area_names([columns[ids][position]], line)[0]
            area = Area(name, names_a_leaf=names_leaves)
            for i in measured:
                self._store(area, names[i], columns[i][position], line)
            if area.values and not name:
                raise BadFile(f"row {line}: has values but no {headings[ids] or 'name'}")
            if area.values:
                areas[position] = area
        noted = [[columns[i][position] for position in areas] for i in notes]
        rounds = rounds_of([area.name for area in areas.values()], noted)
        return (replace(a, part=part) for a, part in zip(areas.values(), rounds, strict=True))

    def _headings_and_body(
        self, lines: list[Line], *, keep_headed: bool
    ) -> tuple[list[str], list[Line]]:
        (_, header), *body = without_words(lines, self.vocabulary, keep_headed=keep_headed)
        body = [(number, row) for number, row in body if len(row) > 1 and row != header]
        self._require_whole(body, len(header))
        return [cell_text(cell) for cell in header], body

    def _one_parameter(self, parameter: str) -> Iterator[Area]:
        """Names and values, side by side or one row above the other."""
        lines = [(number, row) for number, row in self.lines if len(row) > 1]
        pairs = [(number, row[0], row[1]) for number, row in lines if len(row) == 2]
        if len(lines) > 1 and len(lines[-1][1]) > 2 and all(map(looks_numeric, lines[-1][1][1:])):
            (line, names), (_, values) = lines[-2:]
            pairs = [(line, *pair) for pair in zip(names, values, strict=False)]
        elif len(pairs) < len(lines) and any(looks_numeric(row[-1]) for _, row in lines):
            raise BadFile(f"cannot tell which column holds {parameter}; head it so")
        first = next((i for i, pair in enumerate(pairs) if looks_numeric(pair[2])), len(pairs))
        areas = [Area(name) for name in self._area_names([p[1] for p in pairs[first:]], 1)]
        for area, (line, _, cell) in zip(areas, pairs[first:], strict=True):
            self._store(area, parameter, cell, line)
        return (area for area in areas if area.name and area.values)

    def _kinetics(self, lines: list[Line]) -> Iterator[Area]:
        headings, body = self._headings_and_body(lines, keep_headed=False)
        if not body or max(len(row) for _, row in body) > len(headings):
            raise BadFile("its kinetics have no values, or more columns than area names")
        table = np.full((len(body), len(headings)), np.nan)
        for values, (line, row) in zip(table, body, strict=True):
            values[: len(row)] = [self._number(cell, line, "kinetics") for cell in row]
        times = table[:, 0] * self.time_units[spelling_key(headings[0])]
        if not (np.abs(times) < 2**62).all():
            raise BadFile("a row of its kinetics has no usable time; export it again")

        def curve(parameter: str, column: int) -> Curve:
            measured = ~np.isnan(table[:, column])
            return Curve(
                parameter, np.rint(times[measured]).astype(np.int64), table[measured, column]
            )

        is_temperature = [
            name in self.profile.temperature_columns or (name[:1], name[-2:].upper()) == ("[", "C]")
            for name in headings
        ]
        temperature = []
        if any(is_temperature):
            temperature = [curve("Temperature [°C]", is_temperature.index(True))]
        for column, name in enumerate(self._area_names(list(headings), body[0][0] - 1)):
            if column and name and not is_temperature[column]:
                yield Area(name, curves=[curve("Ft", column), *temperature])
