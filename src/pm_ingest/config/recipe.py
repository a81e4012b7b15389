"""The settings that all instruments share. Each is a command option and a recipe key."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from pm_ingest.config.augmentation import Augmentation, augmentation_of
from pm_ingest.config.options import Affects, Pairs, Repeated, Shares, TileShape

ASSIGNMENT, RUN = Affects.ASSIGNMENT, Affects.RUN
ScaleName = Literal["three-level", "gbt-17980"]
RECIPE_ONLY_KEYS = ("instrument", "source", "every", "cron", "settle")


def option(default: Any, metavar: str | None, description: str, **limits: Any) -> Any:
    """Declare a setting. `metavar` stands for its value in `--help`."""
    return Field(default, title=metavar, description=description, **limits)


def with_default(name: str, default: Any) -> Any:
    """Redeclare a shared setting with one instrument's default."""
    shared = Recipe.model_fields[name]
    return option(default, shared.title, shared.description or "")


Fraction = Annotated[float, Field(ge=0, le=1)]


class Recipe(BaseModel):
    """All settings of one dataset."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        validate_default=True,
        populate_by_name=True,
        defer_build=True,
    )

    instrument: str
    source: Annotated[Path, RUN] = Field(description="One file, or a folder searched recursively")
    out: Annotated[Path, RUN] = option(..., "DIR", "The dataset. Default: datasets/<instrument>")
    sheet: Annotated[Path | None, RUN] = option(
        None, "FILE", "Sample sheet (xlsx or CSV) with a `sample` or `capture` column"
    )
    severity_unit: Annotated[Literal["percent", "fraction", "grade"] | None, ASSIGNMENT] = option(
        None, None, "Unit of the sheet's severity, where its values could be either"
    )
    sample_pattern: Annotated[str | None, ASSIGNMENT] = option(
        None, "REGEX", "Searched in the capture id. Group `sample` names the leaf; others, columns"
    )
    group_by: Annotated[str | None, ASSIGNMENT] = option(
        None, "COLUMN", "Also keep each value of this column (a plot, say) within one split"
    )
    split: Annotated[Shares, ASSIGNMENT] = option(
        "8:1:1", "A:B:C", "Shares of train, val and test. 9:1 has no test set"
    )
    folds: Annotated[int, ASSIGNMENT] = option(
        5, "N", "Cross-validation folds over train and val", ge=0, le=1000
    )
    seed: Annotated[int, ASSIGNMENT] = option(0, "N", "Seed of splits and augmentation")
    resplit: Annotated[bool, RUN] = option(False, None, "Forget earlier splits and start afresh")
    splits_from: Annotated[Path | None, RUN] = option(
        None, "DATASET", "Give shared samples the splits that they have in this dataset"
    )
    scale: Annotated[ScaleName, ASSIGNMENT] = option(
        "gbt-17980", None, "Turns severity into a label"
    )
    tile: TileShape = option(256, "N|ROWSxCOLS", "Tile size. 0 keeps the whole image")
    overlap: int = option(0, "N", "Pixels that neighbouring tiles share", ge=0)
    min_foreground: Fraction = option(0.1, "F", "Drop tiles with less than this share of leaf")
    augment: Annotated[Literal["geometric", "segmentation", "grading"] | None, ASSIGNMENT] = option(
        None, None, "Add altered copies of the train tiles"
    )
    copies: Annotated[int | None, ASSIGNMENT] = option(
        None, "N", "Augmented copies of each train tile. Default: 1", ge=0, le=1000
    )
    augment_range: Annotated[Pairs, ASSIGNMENT] = option(
        {}, "NAME=RANGE,...", "Change the preset's ranges, such as hue=180,scale=0.5:2"
    )
    exclude: Annotated[Repeated, ASSIGNMENT] = option((), "GLOB", "Leave these files alone")
    compress: bool = option(False, None, "Deflate shards: smaller, but slower to write and read")
    dry_run: Annotated[bool, RUN] = option(
        False, None, "Show how files map to captures, samples and labels; write nothing"
    )
    strict: Annotated[bool, RUN] = option(False, None, "Publish nothing if any file is rejected")
    drop_missing: Annotated[bool, RUN] = option(
        False, None, "Publish although captures or labels of the last version are gone"
    )
    repair: Annotated[bool, RUN] = option(
        False, None, "Checksum every stored shard, and rebuild those that are damaged"
    )
    workers: Annotated[int | None, RUN] = option(
        None, "N", "Captures processed at once. Default: what cores and memory allow", ge=1, le=512
    )
    as_json: Annotated[bool, RUN] = option(False, None, "Print the summary as JSON", alias="json")
    every: Annotated[float | None, RUN] = option(None, None, "For `serve`: seconds apart", gt=0)
    cron: Annotated[str | None, RUN] = option(None, None, "For `serve`: a cron schedule")
    settle: Annotated[float | None, RUN] = option(
        None, None, "Seconds that a file must be seen unchanged. Default: 60 for `serve`", ge=0
    )

    @model_validator(mode="before")
    @classmethod
    def _name_the_dataset(cls, keys: Any) -> Any:
        if isinstance(keys, dict) and keys.get("out") is None:
            return {**keys, "out": Path("datasets", cls.model_fields["instrument"].default)}
        return keys

    @field_validator("sample_pattern")
    @classmethod
    def _check_pattern(cls, pattern: str | None) -> str | None:
        try:
            if pattern is not None and not re.compile(pattern).groupindex:
                raise ValueError(r"needs a named group, as in '(?P<sample>leaf\d+)'")
        except (re.error, OverflowError, RecursionError) as error:
            raise ValueError(f"is not a regular expression: {error}") from None
        return pattern

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.overlap and self.overlap >= min(self.tile):
            raise ValueError(f"overlap ({self.overlap}) must be less than the tile's sides")
        if self.folds == 1:
            raise ValueError("folds must be 2 or more, or 0 for none")
        if self.every and self.cron:
            raise ValueError("give either every or cron, not both")
        if self.augment:
            augmentation_of(self.augment, self.augment_range)
        elif self.copies or self.augment_range:
            raise ValueError("copies and augment_range need a preset, such as --augment geometric")
        return self

    @property
    def augmentation(self) -> Augmentation | None:
        wanted = self.augment and self.copies != 0
        return augmentation_of(str(self.augment), self.augment_range) if wanted else None

    def settings(self, *, without: tuple[Affects, ...] = ()) -> dict[str, Any]:
        """The settings as JSON values, less those that affect only the named things."""
        left_out = {
            name
            for name, field in type(self).model_fields.items()
            if any(mark in field.metadata for mark in without)
        }
        return self.model_dump(mode="json", by_alias=True, exclude=left_out)

    def paths(self) -> dict[str, Path]:
        """The settings that name a file or folder."""
        return {name: value for name, value in self if isinstance(value, Path)}


class MaskedRecipe(Recipe):
    """Settings of the instruments whose leaves pm-ingest finds by itself."""

    leaf_mask: Literal["auto", "none"] = option("auto", None, "`none` treats every pixel as leaf")
