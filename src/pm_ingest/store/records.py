"""What a version holds: its manifest, and one row type for each Parquet table."""

from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, computed_field

from pm_ingest.imaging.channels import Channel, are_rgb
from pm_ingest.store.checksums import checksum_of_values

FORMAT_VERSION = 2
SPLITS = ("train", "val", "test")
UNASSIGNED = "unassigned"
SEVERITY_ESTIMATED, UNCERTAINTY = "severity_estimated", "mask_uncertainty"
"""The measurements that come with an estimated or predicted mask."""


class CaptureRow(NamedTuple):
    """The user's own columns follow these."""

    capture_id: str
    sample_id: str
    group_id: str
    split: str
    fold: int | None
    label: str | None
    label_origin: str | None
    severity_pct: float | None
    mask_origin: str | None
    height_px: int | None
    width_px: int | None
    flags: list[str]
    tile_count: int
    content: str
    cache_key: str | None
    kept_share: float | None = None
    overview: str | None = None
    """The shard that holds its small, unmasked picture."""


class TileRow(NamedTuple):
    capture_id: str
    sample_id: str
    split: str
    fold: int | None
    label: str | None
    shard: str
    index: int  # type: ignore[assignment]
    row: int
    col: int
    foreground: float
    augmentation: str | None


class MeasurementRow(NamedTuple):
    capture_id: str
    sample_id: str
    parameter: str
    value: float
    origin: str
    time_us: int | None


class FileRow(NamedTuple):
    path: str
    capture_id: str | None = None
    checksum: str | None = None
    status: str = "used"
    reason: str | None = None


REJECTED_ALONG = "its capture is rejected"
"""How the reason starts for a file that is not itself at fault."""


class SplitRow(NamedTuple):
    sample_id: str
    content: str
    split: str
    fold: int | None
    capture_id: str | None = None
    leaf_name: str | None = None
    """Equal for captures whose names may mean one leaf."""
    group_value: str | None = None
    """Its `--group-by` column and value, as in `plot=3`."""
    signature: str | None = None
    """Of a photo, in base64. By this, its altered copies are known even after it has gone."""
    copy_of: str | None = None
    """The `content` that stands for a photo and all its altered copies."""


class ShardRow(NamedTuple):
    shard: str
    checksum: str
    bytes: int


TABLES: dict[str, type[tuple[Any, ...]]] = {
    "captures": CaptureRow,
    "tiles": TileRow,
    "measurements": MeasurementRow,
    "files": FileRow,
    "splits": SplitRow,
    "shards": ShardRow,
}


class Notice(BaseModel):
    """Something that deserves a look, though it did not stop the run."""

    model_config = ConfigDict(defer_build=True)

    kind: str
    message: str
    items: list[str] = []


class Manifest(BaseModel):
    """manifest.json of one version."""

    model_config = ConfigDict(defer_build=True, validate_by_name=True, serialize_by_alias=True)

    format_version: int = FORMAT_VERSION
    version: int
    fingerprint: str
    created: str = Field(description="UTC, in ISO 8601")
    tool_version: str
    instrument: str
    channels: list[str]
    channel_units: list[str]
    channel_details: list[Channel]
    channel_mean: list[float] | None = Field(description="Over the foreground of train tiles")
    channel_std: list[float] | None
    photographic: bool = Field(description="Whether the values are ordinary colours")
    labels: list[str] = Field(description="Names by id")
    mask_classes: list[str] = Field(description="Names by id; 255 is always ignore")
    recipe: dict[str, Any] = Field(description="Its paths start at the dataset's folder")
    pixel_settings: str = Field(description="Checksum of all that tiles depend on but the files")
    choices: dict[str, Any] = Field(
        alias="settled", description="Choices made from the data, kept in later runs"
    )
    notices: list[Notice]
    table_checksums: dict[str, str] = {}
    fold_names: list[str] = Field([], description="By number, where --folds-by named them")
    pixels: str | None = Field(None, description="Checksum of all tiles and masks")
    libraries: dict[str, str] = Field({}, description="The versions that computed the tiles")

    @computed_field(description="Of all other keys")  # type: ignore[prop-decorator]
    @property
    def checksum(self) -> str:
        return checksum_of_values(self.model_dump(mode="json", exclude={"checksum"}))

    @property
    def is_rgb(self) -> bool:
        return are_rgb(self.channel_details)

    def folds(self) -> list[str]:
        """Their names by number: "0", "1" and so on, unless `--folds-by` named them."""
        return self.fold_names or [str(number) for number in range(self.recipe["folds"])]

    def label_ids(self) -> dict[str | None, int]:
        """By name. No label is -1."""
        return {None: -1} | {name: index for index, name in enumerate(self.labels)}
