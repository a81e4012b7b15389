"""Settings of tiles and of their altered copies."""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from pm_ingest.config.augmentation import Augmentation, augmentation_of
from pm_ingest.config.options import ASSIGNMENT, Fraction, Pairs, Settings, TileShape, option


class TileSettings(Settings):
    """How a capture is cut, and what is added to train."""

    tile: TileShape = option(256, "N|ROWSxCOLS", "Tile size. 0 keeps the whole image")
    overlap: int | None = option(
        None, "N", "Lay a grid whose neighbours share N pixels. Default: follow the leaf", ge=0
    )
    min_foreground: Fraction | None = option(
        None, "F", "Drop tiles with less than this share of leaf. Default: keep the leaf whole"
    )
    augment: Annotated[Literal["geometric", "segmentation", "grading"] | None, ASSIGNMENT] = option(
        None, None, "Add altered copies of the train tiles"
    )
    copies: Annotated[int | None, ASSIGNMENT] = option(
        None, "N", "Augmented copies of each train tile. Default: 1", ge=0, le=1000
    )
    balance: Annotated[bool, ASSIGNMENT] = option(
        False, None, "Add more copies of the rarer labels, until all have as many train tiles"
    )
    augment_range: Annotated[Pairs, ASSIGNMENT] = option(
        {}, "NAME=RANGE,...", "Change the preset's ranges, such as hue=180,scale=0.5:2"
    )

    @model_validator(mode="after")
    def _check_tiles(self) -> Self:
        if self.overlap and self.overlap >= min(self.tile):
            raise ValueError(f"overlap ({self.overlap}) must be less than the tile's sides")
        if self.augment:
            augmentation_of(self.augment, self.augment_range)
        elif self.copies or self.balance or self.augment_range:
            raise ValueError(
                "copies, balance and augment_range need a preset, such as --augment geometric"
            )
        return self

    @property
    def augmentation(self) -> Augmentation | None:
        wanted = self.augment and (self.copies != 0 or self.balance)
        return augmentation_of(str(self.augment), self.augment_range) if wanted else None
