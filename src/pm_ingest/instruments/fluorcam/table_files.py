"""Finding the FluorCam tables among the files of a source."""

import posixpath
from dataclasses import dataclass

from pm_ingest.errors import BadFile
from pm_ingest.formats.tables import TABLE_SUFFIXES
from pm_ingest.instruments.fluorcam.names import Vocabulary
from pm_ingest.instruments.fluorcam.recipe import FluorcamRecipe
from pm_ingest.instruments.fluorcam.tables import Area, read_areas
from pm_ingest.instruments.source import SourceTree, stem_of, suffix_of
from pm_ingest.store.records import FileRow


@dataclass
class TableFile:
    path: str
    checksum: str
    areas: list[Area]


def find_tables(
    source: SourceTree, vocabulary: Vocabulary, recipe: FluorcamRecipe
) -> tuple[list[TableFile], list[FileRow]]:
    """Return the tables, and the files that look like tables but are of no use."""
    tables, others = [], []
    for path in (path for path in source.files if suffix_of(path) in TABLE_SUFFIXES):
        file = None
        try:
            file = source.read(path)
            name = posixpath.basename(stem_of(path))
            areas = read_areas(file.data, vocabulary, name, recipe.encoding)
        except BadFile as error:
            digest = file.checksum if file else None
            others.append(FileRow(path, None, digest, "rejected", error.reason))
            continue
        if areas:
            tables.append(TableFile(path, file.checksum, areas))
        else:
            reason = "no FluorCam parameter in it (if it is your sample sheet, use --sheet)"
            others.append(FileRow(path, status="ignored", reason=reason))
    return tables, others
