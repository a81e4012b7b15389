"""The records that adapters hand to the pipeline."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from pm_ingest.errors import BadFile
from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.channels import RGB, Channel
from pm_ingest.imaging.pictures import surroundings
from pm_ingest.imaging.tiling import Window, bounding_window, foreground_of
from pm_ingest.store.records import FileRow, Notice


@dataclass(frozen=True)
class Layout:
    """What every tile of the dataset holds."""

    channels: tuple[Channel, ...]
    mask_classes: tuple[str, ...] = ("background", "leaf")
    photographic: bool = False
    """Whether the values are ordinary colours, which augmentation may change."""


def photo_layout(mask_classes: tuple[str, ...], *, photographic: bool = True) -> Layout:
    return Layout(RGB, mask_classes, photographic)


@dataclass(frozen=True, slots=True)
class Curve:
    """One parameter over time."""

    parameter: str
    times_us: Array
    values: Array


@dataclass(slots=True)
class CapturePlan:
    """A capture that has been found but not read. Paths are below SOURCE."""

    capture_id: str
    sample_id: str
    files: dict[str, str] = field(default_factory=dict)
    """From role to path: the files that `Adapter.read` gets. None if it has no pixels."""
    settings: dict[str, Any] = field(default_factory=dict)
    """JSON values, other than the files' bytes and the recipe, that the pixels depend on."""
    consulted: dict[str, str] = field(default_factory=dict)
    """From path to checksum: files read during discovery, such as tables."""
    exported: dict[str, float] = field(default_factory=dict)
    curves: tuple[Curve, ...] = ()
    label: str | None = None
    """The label that its folder gives."""
    flags: tuple[str, ...] = ()
    place: tuple[str, str] | None = None
    """Where it has no name of its own: the table or frame that it is in, and its place there."""
    shares_leaf_with: tuple[str, ...] = ()
    """Captures that may show its leaf, though their names do not say so."""
    occasion: str | None = None
    """Equal for captures of one day, where the folder in their ids would not be."""
    rejection: BadFile | None = None
    """Why it cannot be used, where that is known without reading it."""

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys([*self.files.values(), *self.consulted]))


@dataclass
class Discovery:
    """What an adapter makes of a folder. Files that it does not mention are `ignored`."""

    layout: Layout
    plans: list[CapturePlan]
    other_files: list[FileRow] = field(default_factory=list)
    """Files of no capture: rejected, or ignored for a reason worth giving."""
    notices: list[Notice] = field(default_factory=list)
    choices: dict[str, Any] = field(default_factory=dict)
    """JSON values chosen from the data, such as default channels. The next run gets them back."""
    bare: list[CapturePlan] = field(default_factory=list)
    """Captures only if a correction or a model masks them. Their files are among the others."""


class Placed(NamedTuple):
    """A capture's mask as it lies in its frame, before any posing."""

    mask: Array
    corner: tuple[int, int]
    extent: tuple[int, ...]
    """(rows, cols) of the whole frame, at the mask's resolution."""
    frame_shape: tuple[int, int]
    """The same at full resolution."""

    @classmethod
    def whole(cls, mask: Array, frame_shape: tuple[int, int] | None = None) -> "Placed":
        return cls(mask, (0, 0), mask.shape, frame_shape or (mask.shape[0], mask.shape[1]))

    def surroundings(self) -> Window:
        rows, cols = (
            slice(span.start + start, span.stop + start)
            for span, start in zip(
                bounding_window(foreground_of(self.mask)), self.corner, strict=True
            )
        )
        return surroundings((rows, cols), self.extent)

    def mask_in(self, window: Window) -> Array:
        if self.mask.shape == self.extent:
            return self.mask[window]
        whole, (top, left) = np.zeros(self.extent, np.uint8), self.corner
        whole[top : top + self.mask.shape[0], left : left + self.mask.shape[1]] = self.mask
        return whole[window]


@dataclass
class Capture:
    """One capture, read and upright."""

    mask: Array
    """uint8 (rows, cols): 0 background, 1 leaf, further classes upward, 255 ignore."""
    draw: Callable[[Window], Array]
    """The image within a window of the mask, as (rows, cols, channels). Only tiles are drawn."""
    content: str
    """Checksum of the capture's own pixels: equal for a renamed or losslessly re-saved copy."""
    mask_origin: str = "automatic"
    foreground: Array | None = None
    """uint8, nonzero where tiles are wanted. By default, where the mask is neither 0 nor 255."""
    background_share: float = 0
    """The share to keep of the tiles that show no foreground."""
    is_one_tile: bool = False
    """Whether the image has been fitted to the tile, and is kept however little leaf it has."""
    source_shape: tuple[int, int] | None = None
    """(rows, cols) of the upright picture, where the mask has another size."""
    measure: Callable[[], dict[str, float]] = dict
    """Computed measurements. Called once, after the tiles have been drawn."""
    flags: list[str] = field(default_factory=list)
    severity_pct: float | None = None
    """Severity that the capture itself shows. It gives the label unless the sheet does."""
    signature: bytes | None = None
    """For finding altered copies of a photo."""
    taken_at: float | None = None
    """Seconds, by the camera's clock."""
    facts: dict[str, Any] = field(default_factory=dict)
    """Small JSON values for `Adapter.review`."""
    narrow: "Callable[[Capture, Window], None] | None" = None
    """Where frames are cut: given one leaf's capture and its window in this one, give it its own
    `measure`. Without this, a leaf's size and the means of its channels are measured."""
    estimated_pct: float | None = None
    """Severity by colour rules or by a model."""
    doubts: Array | None = None
    """Of a model's mask: for each pixel of the frame, its chance of being wrong, in 255ths."""
    uncertainty: float | None = None
    """Their mean over the leaf, from 0 to 1."""
    picture: Callable[[], Array] | None = None
    """The whole frame, unmasked, at any size: uint8 RGB, or one plane of any type. By default,
    its colours or its first channel."""
    in_frame: Placed | None = None
    """Where `mask` is not simply that of the whole frame."""

    @property
    def placed(self) -> Placed:
        return self.in_frame or Placed.whole(self.mask, self.source_shape)


@dataclass
class CaptureReading:
    """What is known of a capture once it is read, for `Adapter.review` to compare and amend."""

    plan: CapturePlan
    computed: dict[str, float]
    facts: dict[str, Any]
    flags: list[str]
    rejection: BadFile | None = None
    unused: list[FileRow] = field(default_factory=list)
    """Files of its plan that it turned out to do without."""
