"""Pieces of tissue, and the measures of their shape. Points are (x, y); angles turn clockwise."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.outlines import is_convex, widest_of

# A blade, or a segment of one, is this many times longer than wide.
_BLADE_ELONGATION = 2.5
_PIXEL_SPREAD = 1 / 12  # the variance within one pixel


@dataclass(eq=False)
class Piece:
    mask: Array
    """uint8 0/1, cropped to the piece."""
    left: int
    top: int

    @property
    def window(self) -> tuple[slice, slice]:
        rows, cols = self.mask.shape
        return slice(self.top, self.top + rows), slice(self.left, self.left + cols)

    @cached_property
    def _moments(self) -> dict[str, float]:
        return cv2.moments(self.mask, binaryImage=True)

    @property
    def area(self) -> float:
        return self._moments["m00"]

    @cached_property
    def centre(self) -> Array:
        x, y = self._moments["m10"] / self.area, self._moments["m01"] / self.area
        return np.array([self.left + x, self.top + y])

    @cached_property
    def _spread(self) -> Array:
        xx, xy, yy = (self._moments[name] / self.area for name in ("mu20", "mu11", "mu02"))
        return np.array([[xx + _PIXEL_SPREAD, xy], [xy, yy + _PIXEL_SPREAD]])

    @cached_property
    def angle(self) -> float:
        """Of the long axis, in radians."""
        (xx, xy), (_, yy) = self._spread
        return float(np.arctan2(2 * xy, xx - yy)) / 2

    def size_along(self, angle: float) -> float:
        """The side of the rectangle with the same spread. A thin, bent tip adds little to it."""
        return float(np.sqrt(12 * heading(angle) @ self._spread @ heading(angle)))

    @cached_property
    def length(self) -> float:
        return self.size_along(self.angle)

    @property
    def width(self) -> float:
        """The mean width, which bending does not change."""
        return self.area / self.length

    @cached_property
    def outline(self) -> Array:
        """The points of all its outer outlines, as OpenCV lists them."""
        offset = self.left, self.top
        mode, method = cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
        return np.concatenate(cv2.findContours(self.mask, mode, method, offset=offset)[0])

    @cached_property
    def ends(self) -> Array:
        """The first and the last point along its long axis."""
        along = self.outline[:, 0] @ heading(self.angle)
        ends: Array = self.outline[[along.argmin(), along.argmax()], 0]
        return ends

    @cached_property
    def widest(self) -> float:
        return widest_of(self.outline)

    @cached_property
    def is_convex(self) -> bool:
        return is_convex(self.outline)

    @property
    def is_long(self) -> bool:
        return self.length > _BLADE_ELONGATION * self.size_along(self.angle + np.pi / 2)

    def points(self) -> Array:
        """Every pixel, as float32 (n, 2)."""
        points: Array = cv2.findNonZero(self.mask).reshape(-1, 2).astype(np.float32)
        return points + np.array([self.left, self.top], np.float32)

    def parts(self, labels: Array) -> list["Piece"]:
        """Itself, parted by `labels` of its mask's shape."""
        parts = pieces_of(labels * self.mask).values()
        return [Piece(part.mask, self.left + part.left, self.top + part.top) for part in parts]


def heading(angle: float) -> Array:
    return np.array([np.cos(angle), np.sin(angle)])


def axes_at(angle: float) -> Array:
    """The 2x2 matrix for which `points @ matrix` is how far along and across `angle` they lie."""
    return np.column_stack([heading(angle), heading(angle + np.pi / 2)])


def connected_pieces(mask: Array, least_area: float = 0) -> list[Piece]:
    """The separate pieces of a uint8 0/1 mask, without those in a box under `least_area`."""
    outlines, nesting = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    pieces = []
    for index, outline in enumerate(outlines):
        left, top, cols, rows = cv2.boundingRect(outline)
        if nesting[0, index, 3] < 0 and rows * cols >= least_area:
            crop = mask[top : top + rows, left : left + cols].copy()
            cv2.floodFill(crop, None, (outline[0, 0] - (left, top)).tolist(), (2,), flags=8)
            pieces.append(Piece((crop == 2).view(np.uint8), left, top))
    return pieces


def pieces_of(labels: Array) -> dict[int, Piece]:
    """The piece under each number above 0."""
    # Only the ends of each row's runs can be a piece's outermost pixels.
    is_end = np.ones(labels.shape, bool)
    is_end[:, 1:-1] = (labels[:, 1:-1] != labels[:, :-2]) | (labels[:, 1:-1] != labels[:, 2:])
    rows, cols = np.divmod(np.flatnonzero(is_end), labels.shape[1])
    numbers = labels[rows, cols]
    pieces = {}
    for number in np.flatnonzero(np.bincount(numbers)[1:]) + 1:
        y, x = rows[numbers == number], cols[numbers == number]
        mask = labels[y.min() : y.max() + 1, x.min() : x.max() + 1] == int(number)
        pieces[int(number)] = Piece(mask.view(np.uint8), int(x.min()), int(y.min()))
    return pieces


def united(pieces: Sequence[Piece]) -> Piece:
    if len(pieces) == 1:
        return pieces[0]
    left, top = min(piece.left for piece in pieces), min(piece.top for piece in pieces)
    moved = [Piece(piece.mask, piece.left - left, piece.top - top) for piece in pieces]
    rows, cols = (max(piece.window[axis].stop for piece in moved) for axis in (0, 1))
    return Piece((labels_of(moved, (rows, cols)) > 0).view(np.uint8), left, top)


def labels_of(pieces: Sequence[Piece], shape: tuple[int, ...]) -> Array:
    """A uint16 image, with the pieces numbered from 1."""
    labels = np.zeros(shape, np.uint16)
    for number, piece in enumerate(pieces, 1):
        np.copyto(labels[piece.window], number, where=piece.mask.view(bool))
    return labels


def typical(values: Sequence[float], pieces: Sequence[Piece]) -> float:
    """The median of a value of each piece, weighted so that specks count for little."""
    order = np.argsort(values)
    weights = np.cumsum([pieces[k].area ** 0.75 for k in order])
    return float(values[order[np.searchsorted(weights, weights[-1] / 2)]])


def mostly(holds_for: Callable[[Piece], bool], pieces: Sequence[Piece]) -> bool:
    return bool(typical([holds_for(piece) for piece in pieces], pieces))


def blade_direction(pieces: Sequence[Piece]) -> float | None:
    """The angle at which the leaves lie, if they are mostly blades that lie side by side."""
    # Doubled, the angles of a blade's two ends are one.
    total = sum(piece.area * np.exp(2j * piece.angle) for piece in pieces if piece.is_long)
    are_aligned = abs(total) > sum(piece.area for piece in pieces) / 2
    return float(np.angle(total)) / 2 if are_aligned else None
