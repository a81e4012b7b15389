"""Where the leaves of a frame are: by a search, a layout, or a person's numbered mask."""

import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from pm_ingest.errors import BadFile, IngestError
from pm_ingest.imaging.arrays import IGNORE, Array
from pm_ingest.imaging.trays.leaves import Leaves, Wanted, grid_place
from pm_ingest.instruments.source import read_file
from pm_ingest.instruments.tray import SEARCH_SIDE, resized_labels, step_for

if TYPE_CHECKING:
    from pm_ingest.formats.labelme_json import Shape

_LARGEST_STRETCH = 0.02  # between the proportions of a frame, and of what was drawn for it
_MOST_CLASSES = 2  # leaf and lesion


@dataclass(frozen=True)
class DrawnLayout:
    """The places of `--layout`."""

    shapes: "dict[str, Shape]"
    """By place."""
    frame_shape: tuple[int, int]

    def settings(self) -> list[Any]:
        drawn = [(s.label, s.shape_type, s.points, s.mask) for s in self.shapes.values()]
        return [self.frame_shape, drawn]

    def on(self, shape: tuple[int, ...]) -> Leaves:
        """Painted for a frame of this shape, which may be a larger or smaller copy."""
        _require_proportions(self.frame_shape, shape, "the layout")
        labels = paint_numbers(list(self.shapes.values()), self.frame_shape)
        return Leaves(resized_labels(labels, shape), list(self.shapes))


def read_layout(path: Path, encoding: str | None) -> DrawnLayout:
    from pm_ingest.formats.labelme_json import read_annotation
    from pm_ingest.formats.labelme_shapes import is_drawable

    if not path.is_file():
        raise IngestError(f"--layout {path}: no such file")
    shapes: dict[str, Shape] = {}
    try:
        annotation = read_annotation(read_file(path).data, encoding)
        for shape in filter(is_drawable, annotation.shapes):
            place = unicodedata.normalize("NFC", shape.label.strip())
            if not place.strip(".") or "/" in place or "\\" in place:
                raise BadFile(f"{place!r} cannot name a place; use a name such as A1")
            if place.casefold() in map(str.casefold, shapes):
                raise BadFile(f"two shapes are labelled {place!r}; give each place its own name")
            shapes[place] = shape
        if not shapes or not annotation.declared_shape:
            raise BadFile("has no shapes, or no image size; draw a shape on each leaf in Labelme")
    except BadFile as error:
        raise IngestError(f"--layout {path}: {error.reason}") from None
    return DrawnLayout(shapes, annotation.declared_shape)


def paint_numbers(leaves: "list[Shape]", shape: tuple[int, int]) -> Array:
    """uint16: k where the k-th shape lies."""
    from pm_ingest.config.limits import MAX_PIXELS
    from pm_ingest.formats.labelme_shapes import canvas_on, paint

    if len(leaves) >= IGNORE or shape[0] * shape[1] > MAX_PIXELS:
        raise BadFile(f"over {IGNORE - 1} leaves, or over {MAX_PIXELS:,} pixels, are drawn for it")
    labels = np.zeros(shape, np.uint8)
    canvas = canvas_on(labels)
    for number, drawn in enumerate(leaves, start=1):
        paint(canvas, labels, drawn, number)
    return labels.astype(np.uint16)


def read_numbers(data: bytes) -> Array | None:
    """A mask's leaf numbers as uint16, or None if it is an outline or holds classes."""
    from pm_ingest.formats.images import JPEG_START, decode_class_ids

    numbers = decode_class_ids(data).astype(np.uint16)
    numbers[numbers == IGNORE] = 0
    present = np.flatnonzero(np.bincount(numbers.ravel())[1:]) + 1
    # Leaves may have been removed, but the greys of a soft outline reach far higher.
    if data.startswith(JPEG_START) or len(present) < 2 or present[-1] >= IGNORE // 2:
        return None
    if present[-1] <= _MOST_CLASSES:  # lesions lie on their leaf, and two leaves lie apart
        around = cv2.dilate((numbers == present[-1]).view(np.uint8), np.ones((3, 3), np.uint8))
        if (numbers[around > 0] == present[0]).any():
            return None
    return numbers


@dataclass(frozen=True)
class LeafFinder:
    """Each method raises `BadFile` if the frame does not hold the leaves that are wanted."""

    wanted: Wanted = "auto"
    layout: DrawnLayout | None = None
    numbers: Array | None = None
    """From this frame's numbered mask, which overrides the search."""
    known: Leaves | None = None
    """Where the frame is read again, its leaves."""

    @property
    def naming(self) -> str:
        """Equal for settings that give the same leaves the same names."""
        if self.layout:
            return f"a layout of {', '.join(sorted(self.layout.shapes))}"
        if isinstance(self.wanted, tuple):
            return "a grid of {}x{}".format(*self.wanted)
        return "numbers"

    def in_tissue(self, tissue: Array) -> Leaves:
        """The leaves in a uint8 mask, which is nonzero on all of them."""
        from pm_ingest.imaging.trays.layouts import fit_layout
        from pm_ingest.imaging.trays.separating import separate_leaves

        if self.known:
            return Leaves(resized_labels(self.known.labels, tissue.shape), self.known.places)
        if self.numbers is not None:
            return self._as_numbered(self.numbers, tissue.shape)
        step = step_for(tissue.shape, SEARCH_SIDE + SEARCH_SIDE // 3)
        small = (tissue[::step, ::step] > 0).view(np.uint8)
        if self.layout:
            leaves = fit_layout(self.layout.on(small.shape), small)
        else:
            leaves = separate_leaves(small, self.wanted)
        return _required(_enlarged(leaves, tissue, step))

    def among(self, labels: Array) -> Leaves:
        """The same for leaves that are already told apart, each by its own number."""
        from pm_ingest.imaging.trays.separating import name_leaves

        if self.numbers is not None or self.layout:
            return self.in_tissue((labels > 0).view(np.uint8))
        step = step_for(labels.shape, SEARCH_SIDE)
        small = np.ascontiguousarray(labels[::step, ::step])
        named = _required(name_leaves(small, self.wanted))
        renumbered = np.zeros(int(labels.max()) + 1, np.uint16)
        renumbered[small] = named.labels
        return Leaves(renumbered[labels], named.places)

    def _as_numbered(self, numbers: Array, shape: tuple[int, ...]) -> Leaves:
        """Leaf k of the mask is at the k-th place of a grid or layout."""
        _require_proportions(numbers.shape, shape, "its numbered mask")
        numbers = resized_labels(numbers, shape)
        present = np.flatnonzero(np.bincount(numbers.ravel())[1:]) + 1
        names = [str(number) for number in range(1, IGNORE)]
        if self.layout:
            names = list(self.layout.shapes)
        elif isinstance(self.wanted, tuple):
            names = [grid_place(row, col) for row, col in np.ndindex(self.wanted)]
        if (highest := int(numbers.max())) > len(names):
            raise BadFile(f"its mask has a leaf {highest}, but there are {len(names)} places")
        renumbered = np.zeros(highest + 1, np.uint16)
        renumbered[present] = np.arange(1, len(present) + 1)
        return _required(Leaves(renumbered[numbers], [names[number - 1] for number in present]))


def _enlarged(leaves: Leaves, tissue: Array, step: int) -> Leaves:
    """Leaves that were found on every `step`th pixel, with the outlines that `tissue` gives."""
    if step == 1:
        return leaves
    grown = cv2.dilate(leaves.labels, np.ones((3, 3), np.uint8))
    grown = np.where(leaves.labels > 0, leaves.labels, grown)
    labels = grown.repeat(step, axis=0).repeat(step, axis=1)[: len(tissue), : tissue.shape[1]]
    return Leaves(cv2.copyTo(labels, tissue, np.zeros_like(labels)), leaves.places)


def _required(leaves: Leaves) -> Leaves:
    if not leaves.places:
        raise BadFile("no leaf was found in it; number its leaves in a mask, or --exclude it")
    return leaves


def _require_proportions(drawn: tuple[int, ...], frame: tuple[int, ...], what: str) -> None:
    if abs(drawn[0] * frame[1] / (drawn[1] * frame[0]) - 1) > _LARGEST_STRETCH:
        raise BadFile(
            f"{what} was drawn on {drawn[1]} x {drawn[0]} pixels, and the frame has other "
            "proportions; draw it on a frame as it stands upright"
        )
