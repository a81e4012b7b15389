"""What a table's columns are for: naming plants, telling rounds apart, or remarks."""

import re
from collections import defaultdict
from collections.abc import Sequence

from pm_ingest.errors import BadFile, some_of
from pm_ingest.formats.cells import Cell, cell_at, cell_text
from pm_ingest.formats.numbers import is_missing, looks_numeric, mostly_numeric
from pm_ingest.instruments.fluorcam.names import Vocabulary

Line = tuple[int, list[Cell]]
"""A row's number, as the user sees it, and its cells."""

SHIFTED_CELLS = "some rows have more cells than the header; is a decimal comma unquoted?"

_REMARKS = re.compile(r"(?i)(notes?|comments?|remarks?|bemerkung(en)?|notiz(en)?|备注|说明):?")
_SIZES = re.compile(r"(?i)area|size|perimeter|length|width|height|weight|pixel|面积")
_MOST_NUMBERED_AREAS = 100


def keep_columns(lines: list[Line], kept: Sequence[int]) -> list[Line]:
    cut = [(number, [row[i] for i in kept if i < len(row)]) for number, row in lines]
    for _, row in cut:
        while row and row[-1] is None:
            row.pop()
    return [(number, row) for number, row in cut if row]


def used_columns(lines: list[Line], delimiter: str | None) -> list[int]:
    """Those that are not empty, and not headed as remarks."""
    used = {i for _, row in lines for i, cell in enumerate(row) if cell is not None}
    for position, (_, header) in enumerate(lines[:200]):
        remarks = {i for i, cell in enumerate(header) if _REMARKS.fullmatch(cell_text(cell))}
        if remarks - {0} and not any(map(looks_numeric, header[max(remarks) :])):
            longer = (row for _, row in lines[position:] if len(row) > len(header))
            if delimiter == "," and any(looks_numeric(row[max(remarks)]) for row in longer):
                raise BadFile(SHIFTED_CELLS)
            return sorted(used - (remarks - {0}))
    return sorted(used)


def without_words(lines: list[Line], vocabulary: Vocabulary, *, keep_headed: bool) -> list[Line]:
    """A header and its rows, less the columns that hold words where numbers would stand."""
    (_, header), *body = lines

    def holds_words(index: int) -> bool:
        heading = cell_text(cell_at(header, index))
        if index == 0 or (heading and keep_headed) or vocabulary.is_default_area_name(heading):
            return False
        cells = (cell_at(row, index) for _, row in body if row != header)
        filled = [cell for cell in cells if not is_missing(cell)]
        if any(map(looks_numeric, filled)):
            return False
        # Under a name, `0.8x` is a slip in a value, and not a remark.
        return bool(filled) and not (heading and all(cell_text(c)[0].isdigit() for c in filled))

    width = max(len(row) for _, row in lines)
    kept = [index for index in range(width) if not holds_words(index)]
    return lines if len(kept) == width else keep_columns(lines, kept)


def id_column(headings: list[str], columns: list[list[Cell]], vocabulary: Vocabulary) -> int:
    """The column that names the rows: one headed so, else the first, else the likeliest text."""
    for index in [*vocabulary.id_columns(headings), 0]:
        if vocabulary.names_leaves(headings[index]):
            return index
        if _could_name(headings[index], columns[index], vocabulary):
            return index
    texts = [
        index
        for index, cells in enumerate(columns)
        if _could_name(headings[index], cells, vocabulary) and not mostly_numeric(cells)
        if not any(map(is_missing, cells))
    ]
    if not texts:
        found = some_of([repr(heading) for heading in headings], 8)
        raise BadFile(f"no column names the plants, among {found}; head one `Plant ID`")
    return max(texts, key=lambda index: len(set(columns[index])))


def _could_name(heading: str, cells: list[Cell], vocabulary: Vocabulary) -> bool:
    if vocabulary.parameter(heading) or vocabulary.is_note(heading):
        return False
    if not mostly_numeric(cells):
        return True
    texts = {cell_text(cell) for cell in cells if looks_numeric(cell)}
    if not all(re.fullmatch(r"[0-9]{1,30}([.,]0+)?", text) for text in texts):
        return False
    if not _SIZES.search(heading):
        return True
    # `Area` heads both the areas' numbers, which count up, and their sizes.
    numbers = sorted(int(re.split("[.,]", text)[0]) for text in texts)
    counts_up = numbers[0] <= 1 or numbers[-1] - numbers[0] < 2 * len(numbers)
    return counts_up and numbers[-1] <= max(_MOST_NUMBERED_AREAS, len(cells))


def rounds_of(names: list[str], notes: list[list[Cell]]) -> list[str]:
    """Where a plant has several rows, name each by as few notes as tell them apart."""
    texts = [[cell_text(cell).replace("/", "-") for cell in column] for column in notes]
    joined = [" ".join(cells) for cells in zip(*texts, strict=True)]
    for parts in ([""] * len(names), *texts, joined):
        if len(set(zip(parts, names, strict=False))) == len(names):
            return parts
    seen: dict[str, int] = defaultdict(int)
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(str(seen[name]))
    return numbered
