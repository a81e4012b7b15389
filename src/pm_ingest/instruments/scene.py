"""A frame that has been read but not yet masked, and the masks that it may be given."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.channels import Channel
from pm_ingest.instruments.capture import Capture
from pm_ingest.instruments.leaf_finder import LeafFinder
from pm_ingest.instruments.tray import Tray, picture_of, plain_measures, tissue_of

if TYPE_CHECKING:
    from pm_ingest.formats.photos import Photo


@dataclass(frozen=True)
class GivenMask:
    """A person's mask or a model's, in place of the automatic one."""

    mask: Array
    """uint8 class ids, of the scene's shape."""
    origin: str = "annotated"
    severity_pct: float | None = None
    is_outline: bool = False
    """Whether it says nothing of lesions."""
    flags: tuple[str, ...] = ()
    doubts: Array | None = None
    """Of a model's: for each pixel, its chance of being wrong, in 255ths."""
    drawn_on: str | None = None
    """The picture that a Labelme file names."""


@dataclass
class Scene:
    """Nothing is computed until it is asked for."""

    shape: tuple[int, int]
    """(rows, cols) of the upright frame, on which masks are drawn."""
    capture: Callable[[GivenMask | None], Capture]
    """The frame under that mask, or else under its own. The pipeline adds origin and severity."""
    image: Callable[[], Array]
    """What a model sees: all channels of the whole frame, with nothing set to 0 off the leaf."""
    picture: Callable[[], Array]
    """What a person draws on: uint8 RGB, or one plane of any type, that shows all tissue."""
    find_leaf: Callable[[], Array] | None = None
    """The automatic mask, 0/1, to lay under a drawing of lesions alone."""
    cut: Callable[[GivenMask | None, LeafFinder], Tray] | None = None
    """As `capture`, for a tray. By default, its leaves are sought in `capture`'s mask."""
    is_annotated: bool = False
    """Whether its own mask is a person's, which no model replaces."""
    photo: "Photo | None" = None
    """By its EXIF, it is known which way up an annotator saw it."""

    def tray(self, given: GivenMask | None, finder: LeafFinder) -> Tray:
        return self.cut(given, finder) if self.cut else tray_of(self.capture(given), finder)


def tray_of(frame: Capture, finder: LeafFinder) -> Tray:
    tissue = tissue_of(frame)
    return Tray(frame, finder.in_tissue(tissue), tissue)


def scene_of(own: Capture, channels: tuple[Channel, ...]) -> Scene:
    """For an adapter that knows only its own mask. Under another, the measures are plain ones."""
    rows, cols = own.mask.shape

    def capture(given: GivenMask | None) -> Capture:
        if given is None:
            return own
        measure = partial(plain_measures, given.mask, own.draw, channels)
        flags = [flag for flag in own.flags if flag != "no_leaf"]
        return replace(
            own, mask=given.mask, foreground=None, measure=measure, flags=flags, narrow=None
        )

    return Scene(
        (rows, cols),
        capture,
        partial(whole_image, own),
        own.picture or partial(picture_of, own),
        lambda: (tissue_of(own) > 0).astype(np.uint8),
        is_annotated=own.mask_origin == "annotated",
    )


def whole_image(capture: Capture) -> Array:
    rows, cols = capture.mask.shape
    return np.ascontiguousarray(capture.draw(np.s_[0:rows, 0:cols]))
