"""The settings that all instruments share. Each is a command option and a recipe key."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from pm_ingest.config.masks import MaskSettings
from pm_ingest.config.options import (
    ASSIGNMENT,
    RUN,
    Affects,
    Repeated,
    Settings,
    option,
)
from pm_ingest.config.sharing import SharingSettings
from pm_ingest.config.sheets import SheetSettings
from pm_ingest.config.splits import SplitSettings
from pm_ingest.config.tiles import TileSettings
from pm_ingest.config.times import TimeSettings

RECIPE_ONLY_KEYS = ("instrument", "source", "every", "cron", "settle")


def with_default(name: str, default: Any) -> Any:
    """Redeclare a shared setting with one instrument's default."""
    shared = Recipe.model_fields[name]
    return option(default, shared.title, shared.description or "")


class Folders(Settings):
    """What is read, and where the dataset goes."""

    instrument: str
    source: Annotated[Path, RUN] = Field(description="One file, or a folder searched recursively")
    out: Annotated[Path, RUN] = option(..., "DIR", "The dataset. Default: datasets/<instrument>")


# Options are listed from the last of these to the first.
class Recipe(
    SharingSettings, MaskSettings, TileSettings, TimeSettings, SplitSettings, SheetSettings, Folders
):
    """All settings of one dataset."""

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

    @model_validator(mode="after")
    def _check_schedule(self) -> Self:
        if self.every and self.cron:
            raise ValueError("give either every or cron, not both")
        return self

    @model_validator(mode="after")
    def _check_estimate_exists(self) -> Self:
        if self.label_from_estimate and not self.estimates_severity:
            raise ValueError(
                "label_from_estimate needs --segmenter, or photos' --estimate-severity"
            )
        return self

    @property
    def estimates_severity(self) -> bool:
        return self.segmenter is not None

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
