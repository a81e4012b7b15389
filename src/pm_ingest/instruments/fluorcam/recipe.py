"""Settings and profile of PSI FluorCam."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, field_validator

from pm_ingest.config.annotations import AnnotationSettings
from pm_ingest.config.options import ASSIGNMENT, RUN, Interval, Names, Pairs, TileShape, option
from pm_ingest.config.profile import Profile
from pm_ingest.config.recipe import MaskedRecipe, with_default
from pm_ingest.config.sheets import ScaleName


class FluorcamRecipe(AnnotationSettings, MaskedRecipe):
    """Turn FluorCam frames and tables into tiles of QY_max, Rfd and Y(NO)."""

    instrument: Literal["fluorcam"] = "fluorcam"
    scale: Annotated[ScaleName, ASSIGNMENT] = with_default("scale", "three-level")
    tile: TileShape = with_default("tile", 180)
    channels: Names | None = option(
        None, "A,B,...", "Default: those of qy_max,rfd,y_no that most captures can give"
    )
    frames: Pairs = option(
        {}, "NAME=FRAMES,...", "Frames of a .tar or multi-page TIFF, from 1: Fo=1-4,Fm=5,Fp=6,Ft=7"
    )
    palette: str | None = option(
        None, "NAME", "Palette of pictures without a colour bar, or to draw numeric frames in"
    )
    range: Interval | None = option(None, "LOW:HIGH", "The values at the palette's two ends")
    profile: Annotated[Path | None, RUN] = option(
        None, "FILE", "TOML file with your lab's spellings and palettes"
    )

    @field_validator("range")
    @classmethod
    def _check_range(cls, ends: tuple[float, float] | None) -> tuple[float, float] | None:
        if ends and not -1e30 < ends[0] < ends[1] < 1e30:
            raise ValueError("the low end must be below the high end")
        return ends


Stops = Annotated[str, Field(pattern=r"^[0-9a-fA-F]{6}( +[0-9a-fA-F]{6})+$")]


class FluorcamProfile(Profile):
    """How FluorCam software and labs name things."""

    parameters: dict[str, list[str]] = Field(description="Canonical name: its other spellings")
    id_columns: list[str] = Field(description="Headings of the column that names leaves")
    area_columns: list[str] = Field(description="Headings of the column that names areas")
    note_columns: list[str] = Field(description="Headings that are neither id nor parameter")
    time_columns: dict[str, float] = Field(description="Kinetics heading: microseconds a unit")
    temperature_columns: list[str]
    default_area_names: list[re.Pattern[str]] = Field(description="Names that name no leaf")
    name_fillers: list[str] = Field(description="Words between capture and parameter in a name")
    palettes: dict[str, Stops] = Field(description="Evenly spaced RGB stops, low to high")
