"""Settings of graded single-leaf photos."""

import re
from typing import Annotated, Literal, Self

from pydantic import field_validator, model_validator

from pm_ingest.config.annotations import AnnotationSettings
from pm_ingest.config.duplicates import DuplicateSettings
from pm_ingest.config.options import ASSIGNMENT, Names, TileShape, option
from pm_ingest.config.recipe import MaskedRecipe, with_default


class PhotosRecipe(DuplicateSettings, AnnotationSettings, MaskedRecipe):
    """Turn photos of one leaf each into images cropped to the leaf and laid horizontal."""

    instrument: Literal["photos"] = "photos"
    tile: TileShape = with_default("tile", "256x1024")
    classes: Names = option("leaf,lesion", "A,B,...", "Mask classes from id 1, in corrections")
    class_folders: Annotated[Literal["auto", "yes", "no"], ASSIGNMENT] = option(
        "auto", None, "Whether folder names are labels. `auto`: unless they look like days or plots"
    )
    remove_background: bool = option(False, None, "Blacken everything but the leaf")
    estimate_severity: bool = option(
        False, None, "Measure the share of leaf that is discoloured, and mark it as mask class 2"
    )
    healthy_colours: Names | None = option(
        None, "RRGGBB,...", "Colours of healthy tissue. Default: each leaf's own green"
    )
    lesion_threshold: float = option(
        1.0, "F", "Below 1 marks fainter lesions too; above 1, only strong ones", gt=0, le=100
    )

    @field_validator("healthy_colours")
    @classmethod
    def _check_colours(cls, colours: tuple[str, ...] | None) -> tuple[str, ...] | None:
        if not all(re.fullmatch(r"#?[0-9a-fA-F]{6}", colour) for colour in colours or ()):
            raise ValueError("give colours as six hexadecimal digits each, such as 4a7a30")
        return colours and tuple(colour.removeprefix("#").lower() for colour in colours)

    @model_validator(mode="after")
    def _check_estimate(self) -> Self:
        is_tuned = self.healthy_colours or self.lesion_threshold != 1
        if is_tuned and not self.estimate_severity:
            raise ValueError("healthy_colours and lesion_threshold need --estimate-severity")
        if self.estimate_severity and len(self.classes) < 2:
            raise ValueError("estimate_severity needs a class for lesions, as in leaf,lesion")
        return self

    @property
    def estimates_severity(self) -> bool:
        return self.estimate_severity or super().estimates_severity
