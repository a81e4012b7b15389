"""Settings and profile of micro-polarizer cameras."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    WithJsonSchema,
    field_validator,
    model_validator,
)

from pm_ingest.config.annotations import AnnotationSettings
from pm_ingest.config.limits import MAX_FRAME_PIXELS
from pm_ingest.config.options import RUN, Names, Repeated, option
from pm_ingest.config.profile import Profile
from pm_ingest.config.recipe import MaskedRecipe, Recipe
from pm_ingest.errors import did_you_mean
from pm_ingest.instruments.polar.channels import CHANNELS

FOUR_ANGLES = "PolarizedAngles_0d_45d_90d_135d_Mono8"
PIXEL_FORMATS = (
    *("Mono8", "Mono10", "Mono12", "Mono16", "Mono10p", "Mono10Packed", "Mono12p", "Mono12Packed"),
    FOUR_ANGLES,
)
WHAT_TO_EXPORT = "save the raw mosaic (PolarizeMono8 or PolarizeMono12) as .raw, TIFF or PNG"
LARGEST_MEDIAN = 99

Demosaic = Literal["guided", "bilinear", "superpixel"]
Mirror = Literal["none", "left-right", "up-down", "both"]


def pixel_format_named(name: str) -> str:
    """Return one of `PIXEL_FORMATS`, whatever the letter case and with or without `Polarize`."""
    key = name.strip().casefold()
    for known in PIXEL_FORMATS:
        if key in (known.casefold(), f"polarize{known}".casefold()):
            return known
    if re.search("bayer|rgb|bgr|yuv|ycbcr", key):
        raise ValueError(f"is a colour format; with a monochrome camera, {WHAT_TO_EXPORT}")
    if re.search("stokes|dolp|aolp", key):
        raise ValueError(f"is computed in the camera, in an unknown coding; {WHAT_TO_EXPORT}")
    nearest = did_you_mean(name[:80], PIXEL_FORMATS)
    raise ValueError(f"is not a known format{nearest}; choose from {', '.join(PIXEL_FORMATS)}")


def _layout(value: Any) -> str:
    angles = re.findall(r"[^\s,/\[\]()]+", str(value))
    if sorted(angles) != ["0", "135", "45", "90"]:
        raise ValueError("give 0, 45, 90 and 135 in the order of a 2 x 2 block: 90,45,135,0")
    if abs(int(angles[0]) - int(angles[3])) != 90:
        raise ValueError(
            "crossed polarizers must lie on the diagonals, as in the layout 90,45,135,0"
        )
    return ",".join(angles)


PixelFormat = Annotated[str, AfterValidator(pixel_format_named)]
BlockLayout = Annotated[
    str, BeforeValidator(_layout), WithJsonSchema({"type": ["string", "array"]})
]
Side = Annotated[int, Field(ge=2, le=MAX_FRAME_PIXELS)]
Offset = Annotated[int, Field(ge=0, le=MAX_FRAME_PIXELS)]


class FrameSettings(BaseModel):
    """How to read frames. What is not given comes from a settings dump, or else the profile."""

    model_config = Recipe.model_config

    pixel_format: PixelFormat | None = option(
        None, "NAME", "Mono8, Mono12, Mono16, Mono12p, ... Needed for packed .raw files"
    )
    width: Side | None = option(None, "N", "Columns of a cropped .raw frame")
    height: Side | None = option(None, "N", "Rows of a cropped .raw frame")
    offset_x: Offset | None = option(None, "N", "Sensor columns cropped away at the left")
    offset_y: Offset | None = option(None, "N", "Sensor rows cropped away at the top")
    mirror: Mirror | None = option(None, None, "How the frames were mirrored. `both`: a half turn")
    angles: BlockLayout | None = option(
        None, "A,B,C,D", "The layout of the top left 2 x 2 pixels, whatever offsets and mirror"
    )
    mosaics: bool = option(
        False, None, "Every file is a whole mosaic, whatever its name or its pixels suggest"
    )
    profile: Annotated[Path | None, RUN] = option(
        None, "FILE", "TOML file with another camera's size, layout or usual format"
    )

    @model_validator(mode="before")
    @classmethod
    def _tell_layouts_apart(cls, keys: Any) -> Any:
        """A `layout` of numbers is the sensor's. Any other is the file that draws a tray."""
        if isinstance(keys, dict) and re.fullmatch(r"[\d\s,/\[\]()]+", str(keys.get("layout"))):
            return {key: keys[key] for key in keys if key != "layout"} | {"angles": keys["layout"]}
        return keys

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if (self.width or 1) * (self.height or 1) > MAX_FRAME_PIXELS:
            raise ValueError(f"width x height is over the limit of {MAX_FRAME_PIXELS:,} pixels")
        return self


class StokesSettings(FrameSettings):
    """How a frame becomes polarization channels."""

    calibration: Annotated[Path | None, RUN] = option(
        None, "FILE", "The camera's calibration, from `pm-ingest calibrate`"
    )
    demosaic: Demosaic = option("guided", None, "`superpixel` halves the size")
    s0: Literal["all", "pair"] = option(
        "all", None, "S0 is half the sum of all four angles, or the pair I0 + I90"
    )
    median: int = option(
        3, "N", "Side of the median filter on DoP and AoP. 0 is off", ge=0, le=LARGEST_MEDIAN
    )

    @field_validator("median")
    @classmethod
    def _check_median(cls, side: int) -> int:
        if side and side % 2 == 0:
            raise ValueError("must be odd, or 0 for no filter")
        return side


class PolarRecipe(AnnotationSettings, StokesSettings, MaskedRecipe):
    """Turn micro-polarizer frames into tiles of Stokes parameters, DoP and AoP."""

    instrument: Literal["polar"] = "polar"
    channels: Names = option(
        "s0,s1,s2,dop,aop", "A,B,...", "Also possible: i0, i45, i90, i135, aop_sin, aop_cos"
    )

    @field_validator("channels")
    @classmethod
    def _check_channels(cls, spellings: tuple[str, ...]) -> tuple[str, ...]:
        names = tuple(spelling.casefold() for spelling in spellings)
        for name in names:
            if name not in CHANNELS:
                raise ValueError(
                    f"unknown channel {name!r}{did_you_mean(name, CHANNELS)}; "
                    f"choose from {', '.join(CHANNELS)}"
                )
        return names


class PreviewSettings(StokesSettings):
    """The options of `pm-ingest preview`."""

    source: Path
    out: Path | None = option(None, "DIR", "Where to write them. Default: beside the frames")
    dop_max: float = option(0.5, "F", "The DoP at the top of the colour scale", ge=0.001, le=1)
    exclude: Repeated = option((), "GLOB", "Leave these files alone")


class CalibrateSettings(FrameSettings):
    """The options of `pm-ingest calibrate`."""

    dark: Path | None = option(None, "DIR", "Frames with the lens capped, at the leaves' exposure")
    flat: Path | None = option(None, "DIR", "Frames of even, unpolarized light")
    sweep: Path | None = option(
        None, "DIR", "Frames through a turning polarizer, named by its angle: angle_10.png"
    )
    sweep_zero: float = option(
        0,
        "DEGREES",
        "Where the polarizer's 0 points, counter-clockwise from horizontal",
        ge=-360,
        le=360,
    )
    clockwise: bool = option(False, None, "The sweep's angles grow clockwise in the picture")
    out: Path = option(..., "FILE", "The calibration to write, such as camera.npz  [required]")
    as_json: bool = option(False, None, "Print the report as JSON", alias="json")

    @model_validator(mode="after")
    def _check_paths(self) -> Self:
        if not (self.dark or self.flat or self.sweep):
            raise ValueError("give one or more of --dark, --flat and --sweep")
        if self.out.suffix.lower() != ".npz":
            raise ValueError(f"--out {self.out}: name a file that ends in .npz, such as camera.npz")
        return self


class PolarProfile(Profile):
    """A micro-polarizer camera."""

    width: Side = Field(description="Columns of the whole sensor")
    height: Side = Field(description="Rows of the whole sensor")
    layout: BlockLayout = Field(description="Angles of the top left 2 x 2 pixels, row by row")
    saturation: float = Field(gt=0, le=1, description="Share of the full scale that is saturated")
    colour_models: list[str] = Field(description="Models whose sensor also has colour filters")
    pixel_format: PixelFormat | None = Field(None, description="The usual format of .raw files")
