"""Settings of the sample sheet, and of other text files."""

from pathlib import Path
from typing import Annotated, Literal

from pm_ingest.config.options import (
    ASSIGNMENT,
    RUN,
    Settings,
    option,
)

ScaleName = Literal["three-level", "gbt-17980"]


class SheetSettings(Settings):
    """How scores are read, and turned into labels."""

    sheet: Annotated[Path | None, RUN] = option(
        None, "FILE", "Sample sheet (xlsx or CSV) with a `sample` or `capture` column"
    )
    severity_unit: Annotated[Literal["percent", "fraction", "grade"] | None, ASSIGNMENT] = option(
        None, None, "Unit of the sheet's severity, where its values could be either"
    )
    scale: Annotated[ScaleName, ASSIGNMENT] = option(
        "gbt-17980", None, "Turns severity into a label"
    )
    encoding: Annotated[str | None, ASSIGNMENT] = option(
        None, "NAME", "Of text files, such as gbk, where detection fails"
    )
