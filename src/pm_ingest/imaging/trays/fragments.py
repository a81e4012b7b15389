"""Join the pieces of one leaf or plant, which dead or mildewed tissue has left apart."""

import cv2
import numpy as np

from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.trays.pieces import Piece, axes_at, typical, united

# In widths of a blade: how far out of line its pieces may be, and how much more for each width
# between them; how far they may overlap; and a gap too short to be left on purpose.
_OUT_OF_LINE, _BEND, _OVERLAP, _CRACK = 0.6, 0.1, 2.0, 0.4
# A piece shorter than this share of a usual one is no leaf, and joins from this many widths away.
_STUB, _STUB_REACH = 0.35, 3.0
# A joined blade is at most this many times as long as the longest piece.
_LONGEST_JOINED = 1.5
_NARROW_GAP = 0.15  # of the joined blade's length
# A leaf whose stalk is too thin to see lies within this share of its length of its rosette.
_STALK = 0.4


def join_blades(pieces: list[Piece], angle: float, *, eagerly: bool = False) -> list[Piece]:
    """Join pieces that lie in line at about `angle`, but not the segments of two columns.

    Columns have a gap that no leaf crosses. `eagerly` joins across a narrow one too, as is done
    where there is only one row.
    """
    width = typical([piece.width for piece in pieces], pieces)
    outlines = [piece.outline[:, 0] @ axes_at(angle) for piece in pieces]
    starts = np.array([_end(outline, width, -1) for outline in outlines])
    stops = np.array([_end(outline, width, 1) for outline in outlines])
    lengths = stops[:, 0] - starts[:, 0]
    is_stub = lengths < _STUB * typical(lengths.tolist(), pieces)

    # From the stop of the row's piece to the start of the column's.
    gaps, offsets = np.moveaxis(starts[None] - stops[:, None], 2, 0) / width
    in_line = (np.abs(offsets) < _OUT_OF_LINE + _BEND * np.abs(gaps)) & (gaps > -_OVERLAP)
    in_line &= stops[None, :, 0] > stops[:, None, 0]
    in_line &= starts[None, :, 0] > starts[:, None, 0]
    is_one_row = in_line.any(axis=1).sum() == len(pieces) - 1
    costs = np.abs(offsets) + _BEND * np.abs(gaps)
    owners = np.arange(len(pieces))
    for first, second in sorted(np.argwhere(in_line).tolist(), key=lambda at: costs[at[0], at[1]]):
        before, after = owners == owners[first], owners == owners[second]
        if stops[before, 0].max() > starts[after, 0].min() + _OVERLAP * width:
            continue  # they are joined already, or lie side by side
        both = before | after
        gap, length = gaps[first, second], stops[both, 0].max() - starts[both, 0].min()
        middle = (stops[first, 0] + starts[second, 0]) / 2
        is_crossed = ((starts[:, 0] < middle) & (middle < stops[:, 0]) & ~both & ~is_stub).any()
        adds_a_stub = len(set(owners[both & ~is_stub])) < 2
        if (
            gap < (_STUB_REACH if adds_a_stub else _CRACK)
            or (is_crossed and length < _LONGEST_JOINED * lengths.max())
            or ((eagerly or is_one_row) and gap * width < _NARROW_GAP * length)
        ):
            owners[both] = owners[first]
    return _grouped(pieces, owners)


def _end(outline: Array, width: float, side: int) -> tuple[float, float]:
    """The middle of a blade's first (-1) or last (1) end."""
    along = side * outline[:, 0]
    across = outline[along >= along.max() - width, 1]
    return side * along.max(), (across.min() + across.max()) / 2


def join_rosettes(pieces: list[Piece]) -> list[Piece]:
    """Give each rosette the loose leaves within its circle, or just beyond its leaves."""
    pieces = sorted(pieces, key=lambda piece: -piece.area)
    owners = np.arange(len(pieces))
    circles = {
        k: cv2.minEnclosingCircle(piece.outline)
        for k, piece in enumerate(pieces)
        if not piece.is_convex and not piece.is_long
    }
    for k, piece in enumerate(pieces):
        reaches = {}
        for plant, (centre, radius) in circles.items():
            if plant < k and owners[plant] == plant:
                beyond = 0 if k in circles else (0.5 + _STALK) * piece.length
                reaches[plant] = np.linalg.norm(piece.centre - centre) / (radius + beyond)
        if reaches and min(reaches.values()) < 1:
            owners[k] = min(reaches, key=lambda plant: reaches[plant])
    return _grouped(pieces, owners)


def _grouped(pieces: list[Piece], owners: Array) -> list[Piece]:
    groups = (np.flatnonzero(owners == owner) for owner in sorted(set(owners)))
    return [united([pieces[k] for k in group]) for group in groups]
