"""Settings of Labelme annotations, and of the photos that they are drawn on."""

from typing import Literal

from pm_ingest.config.annotations import AnnotationSettings
from pm_ingest.config.duplicates import DuplicateSettings
from pm_ingest.config.options import Fraction, TileShape, option
from pm_ingest.config.recipe import Recipe, with_default


class LabelmeRecipe(DuplicateSettings, AnnotationSettings, Recipe):
    """Turn photos with Labelme JSON into RGB tiles with class masks."""

    instrument: Literal["labelme"] = "labelme"
    tile: TileShape = with_default("tile", 512)
    min_foreground: Fraction = with_default("min_foreground", 0)
    keep_background: Fraction = option(0, "F", "Share of the pure background tiles to keep")
    drawn_on: Literal["upright", "stored"] | None = option(
        None, None, "Whether annotators saw photos turned by EXIF, where a JSON leaves it open"
    )
