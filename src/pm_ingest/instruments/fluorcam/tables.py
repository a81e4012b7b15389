"""Numeric and kinetics exports, recognised by their content."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import count, zip_longest

import numpy as np

from pm_ingest.errors import BadFile
from pm_ingest.formats.numbers import NumberReader, is_missing, looks_numeric
from pm_ingest.formats.tables import Cell, Table, cell_text, is_summary, read_tables
from pm_ingest.instruments.capture import Curve
from pm_ingest.instruments.fluorcam.names import Vocabulary, spelling_key

Line = tuple[int, list[Cell]]
"""A row's number, as the user sees it, and its cells."""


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


def read_areas(data: bytes, vocabulary: Vocabulary, file_name: str = "") -> list[Area]:
    """Return the areas of a table file: none, if it is some other kind of table."""
    if not data:
        raise BadFile("is empty; copy it again")
    sheets = [
        (t.name, [a for a in _Reader(t, vocabulary, file_name).areas() if not is_summary(a.name)])
        for t in read_tables(data)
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
        self.lines = [(number, row) for number, row in enumerate(table.rows, start=1) if row]
        self.numbers = NumberReader((c for _, row in self.lines for c in row[1:]), table.delimiter)
        self.time_units = {spelling_key(k): v for k, v in self.profile.time_columns.items()}
        # A sheet, or a file, may hold one parameter and be named for it.
        self.named_for = vocabulary.parameter(table.name) or vocabulary.split_name(file_name)[1]

    def areas(self) -> Iterator[Area]:
        self._drop_empty_columns()
        for index, (_, row) in enumerate(self.lines[:200]):
            headings, below = [cell_text(cell) for cell in row], self.lines[index + 1 :]
            if len(row) < 2:
                continue
            known = [self._is_parameter(heading) for heading in headings]
            if spelling_key(headings[0]) in self.time_units and "[" in headings[0]:
                return self._kinetics(headings, below)
            if self._is_parameter_line(row):
                is_headed = index > 0 and len(self.lines[index - 1][1]) > 1
                if not is_headed:
                    raise BadFile(f"row {self.lines[index][0]}: no row of area names is above it")
                return self._parameters_in_rows(self._top_of_block(index))
            if below and any(known[1:]) and any(map(looks_numeric, below[0][1] + below[-1][1])):
                return self._parameters_in_columns(headings, below)
        if self.named_for:
            return self._one_parameter(self.named_for)
        if any("export file" in cell_text(row[0]).lower() for _, row in self.lines[:3]):
            raise BadFile("has the title of an export but no values; export it again")
        return iter(())

    def _drop_empty_columns(self) -> None:
        used = {i for _, row in self.lines for i, cell in enumerate(row) if cell is not None}
        if used and len(used) <= max(used):
            self.lines = [(n, [c for i, c in enumerate(r) if i in used]) for n, r in self.lines]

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
        holder = {name: heading for heading, name in reversed([*zip(headings, names, strict=True)])}
        holder |= {heading: heading for heading in headings if heading in holder}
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
        (line, header), body = self.lines[top], self.lines[top + 1 :]
        body = [(n, row) for n, row in body if len(row) > 1 and row != header]
        width = max(len(row) for _, row in body)
        areas = [Area(name) for name in self._area_names(header[1:], line)]
        if width > len(header) or not all(area.name for area in areas):
            raise BadFile(f"row {line}: some columns of values have no area name above them")
        self._require_whole(body, len(header))
        names = self._canonical_names([cell_text(row[0]) for _, row in body])
        for name, (line, row) in zip(names, body, strict=True):
            if self._is_parameter(name) or (name and any(map(looks_numeric, row[1:]))):
                for area, cell in zip(areas, row[1:], strict=False):
                    self._store(area, name, cell, line)
        return (area for area in areas if area.values)

    def _require_whole(self, body: list[Line], width: int) -> None:
        line, cells = body[-1][0], self.table.unterminated_cells
        if line == len(self.table.rows) and 0 < cells < width:
            raise BadFile(f"is cut short: row {line} has {cells} of {width} cells; copy it again")

    def _parameters_in_columns(self, headings: list[str], body: list[Line]) -> Iterator[Area]:
        id_column = self.vocabulary.id_column(headings) or 0
        body = [(n, r) for n, r in body if len(r) > 1 and [*map(cell_text, r)] != headings]
        self._require_whole(body, len(headings))
        note_keys = {spelling_key(name) for name in self.profile.note_columns}
        notes = [i for i, heading in enumerate(headings) if spelling_key(heading) in note_keys]
        names = self._canonical_names(headings)
        columns = list(zip_longest(headings, *(row for _, row in body)))
        if len(columns) > len(headings):
            raise BadFile("some rows have more cells than the header; is a decimal comma unquoted?")
        measured = [
            i
            for i, (heading, *cells) in enumerate(columns)
            if heading and i != id_column and i not in notes
            if self._is_parameter(names[i]) or all(looks_numeric(c) or is_missing(c) for c in cells)
        ]
        areas = []
        for position, (line, _) in enumerate(body, start=1):
            area = Area(self._area_names([columns[id_column][position]], line)[0])
            area.names_a_leaf = self.vocabulary.names_leaves(headings[id_column])
            for i in measured:
                self._store(area, names[i], columns[i][position], line)
            if area.values and not area.name:
                raise BadFile(f"row {line}: has values but no {headings[id_column] or 'name'}")
            areas.append(area)
        self._tell_rounds_apart(areas, [columns[i][1:] for i in notes])
        return (area for area in areas if area.values)

    @staticmethod
    def _tell_rounds_apart(areas: list[Area], notes: list[tuple[Cell, ...]]) -> None:
        """Where a plant has several rows, name each by as few notes as tell them apart."""

        def are_distinct(parts: list[str]) -> bool:
            keys = [(part, a.name) for part, a in zip(parts, areas, strict=True) if a.values]
            return len(set(keys)) == len(keys)

        texts = [[cell_text(cell).replace("/", "-") for cell in column] for column in notes]
        joined = [" ".join(cells) for cells in zip(*texts, strict=True)]
        counters: dict[str, Iterator[int]] = defaultdict(lambda: count(1))
        numbered = [str(next(counters[area.name])) for area in areas]
        choices: list[list[str]] = [
            [""] * len(areas),
            *texts,
            *([joined] if joined else []),
            numbered,
        ]
        for area, part in zip(areas, next(c for c in choices if are_distinct(c)), strict=True):
            area.part = part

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

    def _kinetics(self, headings: list[str], body: list[Line]) -> Iterator[Area]:
        body = [(n, r) for n, r in body if len(r) > 1 and [*map(cell_text, r)] != headings]
        if not body or max(len(row) for _, row in body) > len(headings):
            raise BadFile("its kinetics have no values, or more columns than area names")
        self._require_whole(body, len(headings))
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
        temperatures = [curve("Temperature [°C]", i) for i, is_ in enumerate(is_temperature) if is_]
        for column, name in enumerate(self._area_names(list(headings), body[0][0] - 1)):
            if column and name and not is_temperature[column]:
                yield Area(name, curves=[curve("Ft", column), *temperatures[:1]])
