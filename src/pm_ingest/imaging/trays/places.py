"""Put leaves in rows and columns, on a tray that may lie askew."""

from typing import NamedTuple

import numpy as np

from pm_ingest.errors import BadFile
from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.trays.leaves import grid_place
from pm_ingest.imaging.trays.pieces import Piece, axes_at, blade_direction

# How well, from 0 to 1, the ways to nearest neighbours must agree to show how a tray is turned.
_LEAST_AGREEMENT = 0.8
# Where outer rows are empty, the first rows are taken to be the filled ones, unless another
# choice brings the grid nearer the frame's middle by this share of a row.
_BETTER_CENTRED = 0.5


class _Axis(NamedTuple):
    """The leaves, as seen along the tray's rows or its columns."""

    centres: Array
    """From the frame's middle."""
    lines: Array
    """Each leaf's column or row, counting only those that hold a leaf."""
    room: float
    """The frame's side."""

    @property
    def line_count(self) -> int:
        return int(self.lines.max()) + 1


def reading_order(leaves: list[Piece]) -> list[Piece]:
    """Row by row from the top, and from left to right."""
    across, down = _axes(leaves, (0, 0))
    rows = down.lines
    heights = np.bincount(across.lines)
    if heights.min() > max(2, heights.max() / 2):
        # Segments in lanes seldom line up with those of the next lane.
        rows = _within_lanes(down.centres, across.lines, int(heights.max()))
    return [leaves[k] for k in np.lexsort((across.centres, rows))]


def grid_places(
    leaves: list[Piece], grid: tuple[int, int], shape: tuple[int, ...]
) -> dict[str, Piece]:
    """The leaves by row letter and column, in reading order."""
    across, down = _axes(leaves, shape)
    rows, cols = _in_grid(down, across, grid[0]), _in_grid(across, down, grid[1])
    if rows is None or cols is None or not _are_distinct(rows, cols):
        raise BadFile(
            f"found {len(leaves)} leaves in {down.line_count} x {across.line_count} rows and "
            f"columns, which do not fit a grid of {grid[0]} x {grid[1]}"
        )
    return {grid_place(rows[k], cols[k]): leaves[k] for k in np.lexsort((cols, rows))}


def _are_distinct(rows: Array, cols: Array) -> bool:
    return len(set(zip(rows, cols, strict=True))) == len(rows)


def _axes(leaves: list[Piece], shape: tuple[int, ...]) -> tuple[_Axis, _Axis]:
    turn = _turn_of(leaves)
    frame = np.array(shape[::-1])
    centres = (np.array([leaf.centre for leaf in leaves]) - frame / 2) @ axes_at(turn)
    across, down = (
        _Axis(at, _lines(at, np.array([leaf.size_along(angle) for leaf in leaves])), room)
        for at, angle, room in zip(centres.T, (turn, turn + np.pi / 2), frame, strict=True)
    )
    return across, down


def _turn_of(leaves: list[Piece]) -> float:
    """How far the tray is turned from the nearest upright position."""
    angle = blade_direction(leaves)
    if angle is not None:
        return float(np.angle(np.exp(4j * angle))) / 4
    if len(leaves) < 3:
        return 0
    centres = np.array([complex(*leaf.centre) for leaf in leaves])
    steps = centres[:, None] - centres
    nearest = steps[np.arange(len(leaves)), np.argsort(np.abs(steps), axis=1)[:, 1]]
    # Taken four times, the angles along rows and along columns are one.
    mean = np.exp(4j * np.angle(nearest)).mean()
    return float(np.angle(mean)) / 4 if abs(mean) > _LEAST_AGREEMENT else 0


def _lines(centres: Array, sizes: Array) -> Array:
    """Number the rows: a leaf starts a new one unless it, or the row, covers the other's middle."""
    lines = np.zeros(len(centres), int)
    first, *others = np.argsort(centres)
    members = [first]
    for k in others:
        is_new = centres[k] - centres[members].mean() > max(sizes[k], sizes[members].mean()) / 2
        lines[k] = lines[members[0]] + int(is_new)
        members = [k] if is_new else [*members, k]
    return lines


def _in_grid(axis: _Axis, other: _Axis, count: int) -> Array | None:
    """Each leaf's row among `count`, or its column. None if there is no such reading."""
    fullest = np.bincount(other.lines).max()
    are_in_line = axis.line_count == count and _are_distinct(axis.lines, other.lines)
    if fullest == count and not are_in_line:
        return _within_lanes(axis.centres, other.lines, count)
    if max(fullest, axis.line_count) > count:
        return None
    if axis.line_count in (1, count):
        return axis.lines

    middles = np.bincount(axis.lines, axis.centres) / np.bincount(axis.lines)
    gaps = np.diff(middles)
    spacing = max(np.sort(gaps)[(len(gaps) - 1) // 2], gaps.sum() / (count - 1))
    filled = np.cumsum([0, *np.maximum(1, np.round(gaps / spacing))]).astype(int)
    spacing = gaps.sum() / filled[-1]
    if filled[-1] >= count or (count - 1) * spacing > axis.room:
        return None
    skipped = np.arange(count - filled[-1])
    off_centre = np.abs(middles[0] / spacing - skipped + (count - 1) / 2)
    is_better = off_centre.min() < off_centre[0] - _BETTER_CENTRED
    rows: Array = filled[axis.lines] + (off_centre.argmin() if is_better else 0)
    return rows


def _within_lanes(centres: Array, lanes: Array, count: int) -> Array:
    """Each leaf's row, where some lanes have all `count` leaves and show where the rows lie."""
    by_lane = [np.flatnonzero(lanes == lane) for lane in range(lanes.max() + 1)]
    by_lane = [members[np.argsort(centres[members])] for members in by_lane]
    middles = np.mean([centres[members] for members in by_lane if len(members) == count], axis=0)
    rows = np.zeros(len(centres), int)
    for members in by_lane:
        rows[members] = _nearest_in_order(centres[members], middles)
    return rows


def _nearest_in_order(centres: Array, middles: Array) -> list[int]:
    """A different one of `middles` for each centre, in the same order and as near as can be."""
    costs = (centres[:, None] - middles) ** 2
    for k in range(1, len(centres)):
        costs[k] += [np.inf, *np.minimum.accumulate(costs[k - 1])[:-1]]
    chosen = [len(middles)]
    for of_leaf in costs[::-1]:
        chosen.append(int(of_leaf[: chosen[-1]].argmin()))
    return chosen[:0:-1]
