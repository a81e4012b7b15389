"""Finding the FluorCam tables among the files of a source."""

import posixpath
import threading
from dataclasses import dataclass

from pm_ingest.errors import BadFile
from pm_ingest.formats.tables import TABLE_SUFFIXES
from pm_ingest.instruments.fluorcam.names import Vocabulary
from pm_ingest.instruments.fluorcam.recipe import FluorcamRecipe
from pm_ingest.instruments.fluorcam.tables import Area, read_areas
from pm_ingest.instruments.source import SourceTree, stem_of
from pm_ingest.store.records import FileRow

_ONE_PARSER_AT_A_TIME = threading.Lock()  # workbooks set warning filters, which threads share


@dataclass
class TableFile:
    path: str
    checksum: str
    areas: list[Area]


def find_tables(
    source: SourceTree, vocabulary: Vocabulary, recipe: FluorcamRecipe
) -> tuple[list[TableFile], list[FileRow]]:
    """Return the tables, and the files that look like tables but are of no use."""

    def read(path: str) -> TableFile | FileRow:
        file = None
        try:
            file = source.read(path)
            name = posixpath.basename(stem_of(path))
            with _ONE_PARSER_AT_A_TIME:
                areas = read_areas(file.data, vocabulary, name, recipe.encoding)
        except BadFile as error:
            return FileRow(path, None, file.checksum if file else None, "rejected", error.reason)
        if areas:
            return TableFile(path, file.checksum, areas)
        reason = "no FluorCam parameter in it (if it is your sample sheet, use --sheet)"
        return FileRow(path, status="ignored", reason=reason)

    found = source.each(read, source.ending_in(TABLE_SUFFIXES))
    tables = [each for each in found if isinstance(each, TableFile)]
    return tables, [each for each in found if isinstance(each, FileRow)]
