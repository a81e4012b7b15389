"""Settings of Labelme annotations, and of the photos that they are drawn on."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, field_validator, model_validator

from pm_ingest.config.options import Names, Pairs, TileShape
from pm_ingest.config.recipe import ASSIGNMENT, Fraction, Recipe, option, with_default


class AnnotationSettings(BaseModel):
    """How drawn shapes become a mask."""

    model_config = Recipe.model_config

    classes: Names = option(
        "leaf,spore", "A,B,...", "Mask classes from id 1. A shape never paints over a later class"
    )
    label_map: Pairs = option({}, "LABEL=CLASS,...", "Read other labels as one of the classes")
    draw_order: Literal["class", "file"] = option(
        "class", None, "`file` paints shapes in the file's order, as labelme does"
    )

    @field_validator("classes")
    @classmethod
    def _check_count(cls, classes: tuple[str, ...]) -> tuple[str, ...]:
        if len(classes) > 254:
            raise ValueError("a mask holds at most 254 classes")
        return classes

    @model_validator(mode="after")
    def _check_label_map(self) -> Self:
        known = [name.casefold() for name in (*self.classes, "_background_", "__ignore__")]
        for label, target in self.label_map.items():
            if target.strip().casefold() not in known:
                raise ValueError(f"label_map {label}={target}: {target!r} is not among the classes")
        return self


class DuplicateSettings(BaseModel):
    """Which photos count as one leaf."""

    model_config = Recipe.model_config

    duplicates: Annotated[Literal["group", "off"], ASSIGNMENT] = option(
        "group", None, "Keep flipped, turned, shrunk or re-saved copies with their source"
    )
    group_within: Annotated[float | None, ASSIGNMENT] = option(
        None, "SECONDS", "Keep photos taken this close in time within one split", ge=0
    )


class LabelmeRecipe(DuplicateSettings, AnnotationSettings, Recipe):
    """Turn photos with Labelme JSON into RGB tiles with class masks."""

    instrument: Literal["labelme"] = "labelme"
    tile: TileShape = with_default("tile", 512)
    min_foreground: Fraction = with_default("min_foreground", 0)
    keep_background: Fraction = option(0, "F", "Share of the pure background tiles to keep")
    drawn_on: Literal["upright", "stored"] | None = option(
        None, None, "Whether annotators saw photos turned by EXIF, where a JSON leaves it open"
    )
