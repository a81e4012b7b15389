"""Reading the sample sheet, as people keep it."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from pm_ingest.config.limits import MAX_FILE_BYTES
from pm_ingest.config.sheets import SheetSettings
from pm_ingest.errors import BadFile, IngestError, some_of
from pm_ingest.formats.cells import Formula, Table
from pm_ingest.formats.tables import read_tables
from pm_ingest.samples import sheet_questions as questions
from pm_ingest.samples.days import is_day
from pm_ingest.samples.plate_maps import NAME, is_called_a_map, may_be_plate_map, plate_map_rows
from pm_ingest.samples.sheet_roles import (
    KEY_ROLES,
    NO_COLUMN,
    ROLES,
    Layout,
    columns_headed,
    find_layout,
    matches,
    with_place_roles,
)
from pm_ingest.samples.sheet_rows import RowReader, SheetRow
from pm_ingest.samples.sheet_scores import read_scores, unit_shown_by
from pm_ingest.store.checksums import checksum


@dataclass
class Sheet:
    path: Path
    checksum: str
    columns: list[str] = field(default_factory=list)
    rows: list[SheetRow] = field(default_factory=list)
    unit: str = "percent"
    """Of the scores as written. In `rows`, severity is in percent, and other scores are labels."""
    across: str | None = None
    """The column of which each severity column is one value."""
    last_scores_option: str = ""
    """The option that reads only the last severity column."""
    names_a_day: bool = False
    """Whether the one severity column is headed with a day."""
    delimiter: str | None = None
    unread: list[str] = field(default_factory=list)
    """The parts that were passed over, and why."""

    @property
    def has_scores(self) -> bool:
        return "severity" in self.columns or "label" in self.columns

    @property
    def own_columns(self) -> list[str]:
        return [name for name in self.columns if name not in ROLES]


def read_sheet(path: Path, settings: SheetSettings) -> Sheet:
    """Read `--worksheet`, or else every worksheet that has a `sample` or `capture` column."""
    if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
        raise IngestError(f"{path}: no such sample sheet, or far too large for one")
    data = path.read_bytes()
    sheet = Sheet(path, checksum(data))
    try:
        tables = read_tables(data, settings.encoding)
        chosen = [table.filled(across=True) for table in _chosen(tables, settings.worksheet)]
        given = settings.sheet_columns
        if settings.cuts_frames:
            given = with_place_roles(given, chosen)
            maps = [table for table in chosen if not _is_list(table, given)]
            # Beside a list, any other worksheet is more often notes than a map.
            if settings.sheet_columns or len(maps) < len(chosen):
                maps = [table for table in maps if is_called_a_map(table)]
            _add_plate_maps(sheet, maps, settings)
            chosen = [table for table in chosen if table not in maps]
        layouts = _layouts(chosen, given, settings) if chosen or not sheet.rows else []
        for layout in layouts:
            _add(sheet, layout, settings, name_worksheet=len(tables) > 1)
        _read_scores(sheet, settings.severity_unit or _unit_in_headings(layouts))
    except BadFile as error:
        raise IngestError(f"{path}: {error.reason}") from None
    return sheet


def _is_list(table: Table, given: dict[str, str]) -> bool:
    """The word `Tray` or `Plate` may stand over a plate map too."""
    layout = find_layout(table, given, has_places=True)
    if layout and layout.named.keys().isdisjoint((*KEY_ROLES, "place")):
        return not all(name == "tray" or name.isdecimal() for name in layout.names)
    return layout is not None or not may_be_plate_map(table)


def _add_plate_maps(sheet: Sheet, tables: list[Table], settings: SheetSettings) -> None:
    grid = settings.leaves if isinstance(settings.leaves, tuple) else None
    for table in tables:
        sheet.rows += plate_map_rows(table, grid, by_number=not grid and not settings.layout)
        sheet.columns += [] if NAME in sheet.columns else [NAME]


def _chosen(tables: list[Table], worksheet: str | None) -> list[Table]:
    if worksheet is None or not tables or tables[0].delimiter:
        return tables
    chosen = [table for table in tables if table.name.casefold() == worksheet.strip().casefold()]
    chosen = chosen or [table for table in tables if matches(worksheet, table.name)]
    if not chosen:
        options = [questions.option_text("--worksheet", table.name) for table in tables]
        raise BadFile(f"has no worksheet {worksheet!r}; give one of: {some_of(options, 20)}")
    return chosen


def _layouts(tables: list[Table], given: dict[str, str], settings: SheetSettings) -> list[Layout]:
    found = (find_layout(table, given, has_places=settings.cuts_frames) for table in tables)
    layouts, across = list(filter(None, found)), settings.across
    if not layouts:
        raise questions.ask_for_key(tables, given)
    for role, patterns in given.items():
        for pattern in patterns.split("|"):
            is_found = any(columns_headed(pattern, layout.block.columns) for layout in layouts)
            if not is_found and pattern.casefold() != NO_COLUMN:
                raise questions.ask_for_heading(role, pattern, layouts[0], given)
    has_scores = any(layout.scores or "label" in layout.named for layout in layouts)
    for layout in layouts:
        could_have_scores = any(name not in (*ROLES, *layout.place_keys) for name in layout.named)
        if could_have_scores and not has_scores and given.keys().isdisjoint(("severity", "label")):
            if across and (evident := questions.evident_scores(layout)):
                return _layouts(tables, given | {"severity": evident}, settings)
            raise questions.ask_for_scores(layout, settings.sheet_columns)
        if len(layout.scores) > 1 and not across:
            raise questions.ask_across(layout, given)
    return layouts


def _add(sheet: Sheet, layout: Layout, settings: SheetSettings, *, name_worksheet: bool) -> None:
    block, names = layout.block, layout.names
    across = settings.across if layout.scores and settings.across != "raters" else None
    if across in names:
        if len(layout.scores) > 1:
            raise BadFile(
                f"has a column {across!r} already. To average its severity columns, "
                "give: --across raters"
            )
        across = None
    sheet.names_a_day |= len(layout.scores) == 1 and is_day(layout.scores[0].full_heading)
    if across:
        sheet.across = across
        names.append(across)
        last = questions.pattern_for(layout.scores[-1:], block.columns)
        roles = {**settings.sheet_columns, "severity": last}
        sheet.last_scores_option = f"{questions.columns_option(roles)} --across raters"
    sheet.columns += [name for name in names if name not in sheet.columns]
    sheet.rows += RowReader(layout, settings).rows(across, name_worksheet=name_worksheet)
    sheet.delimiter = block.table.delimiter
    if block.has_rest:
        where = f" of {block.table.name!r}" if name_worksheet else ""
        sheet.unread.append(f"row {block.lines.stop + 1}{where} and below: another table")
    sheet.unread += [
        f"column {name!r}: its formulas have no stored values"
        for name, column in layout.named.items()
        if any(isinstance(cell, Formula) for cell in column.cells)
    ]


def _unit_in_headings(layouts: list[Layout]) -> str | None:
    columns = (column for layout in layouts for column in layout.scores)
    says_percent = any(re.search("(?i)[%\uff05]|pct|percent|百分", c.full_heading) for c in columns)
    return "percent" if says_percent else None


def _read_scores(sheet: Sheet, unit: str | None) -> None:
    sheet.unit = unit or unit_shown_by([score for row in sheet.rows for score in row.scores])
    for row in sheet.rows:
        if row.scores:
            row.values = read_scores(row.scores, sheet.unit, row.place) | row.values
