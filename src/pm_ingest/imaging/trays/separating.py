"""Part a mask of tissue into leaves, and name their places."""

import numpy as np

from pm_ingest.errors import BadFile
from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.trays.fragments import join_blades, join_rosettes
from pm_ingest.imaging.trays.leaves import Leaves, Wanted
from pm_ingest.imaging.trays.pieces import (
    Piece,
    blade_direction,
    connected_pieces,
    labels_of,
    mostly,
    pieces_of,
    typical,
)
from pm_ingest.imaging.trays.places import grid_places, reading_order
from pm_ingest.imaging.trays.touching import part_at_necks, part_blades

_MOST_PIECES = 2000

# Shares of a usual leaf's area: dust, and the smallest leaf. Plants differ more than leaves do.
_DUST, _SMALLEST_LEAF, _SMALLEST_PLANT = 0.004, 0.12, 0.03
_SMALLEST_PX = 9
# At the frame's edge, a disc or plant with less than this share of the others' area is cut off.
_WHOLE_DISC, _WHOLE_PLANT = 0.75, 0.4
# So is a blade with less than this share of their length, or with this share of its side there.
_WHOLE_BLADE, _SIDE_ON_EDGE = 0.45, 0.5


def separate_leaves(tissue: Array, wanted: Wanted) -> Leaves:
    """The leaves in a 0/1 mask. Raises `BadFile` if they are not as many as `wanted`."""
    leaves = _find_leaves(tissue)
    if not isinstance(wanted, str) and len(leaves) > np.prod(wanted):
        joined = _find_leaves(tissue, are_fewer=True)
        leaves = joined if len(joined) == np.prod(wanted) else leaves
    return _named(leaves, wanted, tissue.shape)


def name_leaves(labels: Array, wanted: Wanted) -> Leaves:
    """Give places to leaves that are already told apart, each by its own number above 0."""
    return _named(list(pieces_of(labels).values()), wanted, labels.shape)


def _named(leaves: list[Piece], wanted: Wanted, shape: tuple[int, ...]) -> Leaves:
    if isinstance(wanted, int) and len(leaves) != wanted:
        found = "1 leaf" if len(leaves) == 1 else f"{len(leaves)} leaves"
        raise BadFile(f"found {found}, not {wanted}")
    if not leaves:
        return Leaves(np.zeros(shape, np.uint16), [])
    if isinstance(wanted, str | int):
        places = {str(number): leaf for number, leaf in enumerate(reading_order(leaves), 1)}
    else:
        places = grid_places(leaves, wanted, shape)
    return Leaves(labels_of(list(places.values()), shape), list(places))


def _find_leaves(tissue: Array, *, are_fewer: bool = False) -> list[Piece]:
    """With `are_fewer`, what may be one broad or broken blade is taken for one."""
    pieces = connected_pieces((tissue > 0).view(np.uint8), _SMALLEST_PX)
    if not pieces:
        return []
    pieces = _without_small(pieces, _DUST)
    if len(pieces) > _MOST_PIECES:
        raise BadFile(f"found {len(pieces)} pieces of tissue; a tray may have {_MOST_PIECES}")
    pieces = part_at_necks(pieces)
    angle = blade_direction(pieces)
    if angle is not None:
        pieces = pieces if are_fewer else part_blades(pieces, angle)
        pieces = join_blades(pieces, angle, eagerly=are_fewer)
    if mostly(lambda piece: piece.is_long, pieces):
        return _without_cut_blades(_without_small(pieces, _SMALLEST_LEAF), tissue.shape)
    if not mostly(lambda piece: piece.is_convex, pieces):
        pieces = _without_small(join_rosettes(pieces), _SMALLEST_PLANT)
        return _without_cut_off(pieces, tissue.shape, _WHOLE_PLANT)
    return _without_cut_off(_without_small(pieces, _SMALLEST_LEAF), tissue.shape, _WHOLE_DISC)


def _without_small(pieces: list[Piece], share: float) -> list[Piece]:
    least = share * typical([piece.area for piece in pieces], pieces)
    return [piece for piece in pieces if piece.area >= least]


def _on_edge(piece: Piece, shape: tuple[int, ...]) -> int:
    """How many of its pixels lie along one edge of the frame, at most."""
    rows, cols = piece.window
    sides = (
        (rows.start == 0, piece.mask[0]),
        (rows.stop == shape[0], piece.mask[-1]),
        (cols.start == 0, piece.mask[:, 0]),
        (cols.stop == shape[1], piece.mask[:, -1]),
    )
    return max((int(side.sum()) for is_at_edge, side in sides if is_at_edge), default=0)


def _without_cut_off(pieces: list[Piece], shape: tuple[int, ...], whole: float) -> list[Piece]:
    inside = [piece for piece in pieces if not _on_edge(piece, shape)] or pieces
    least = whole * float(np.median([piece.area for piece in inside]))
    return [piece for piece in pieces if piece.area >= least or not _on_edge(piece, shape)]


def _without_cut_blades(blades: list[Piece], shape: tuple[int, ...]) -> list[Piece]:
    usual = typical([blade.length for blade in blades], blades)

    def is_cut_off(blade: Piece) -> bool:
        on_edge = _on_edge(blade, shape)
        is_short = blade.length < _WHOLE_BLADE * usual
        return on_edge > 0 and (is_short or on_edge > _SIDE_ON_EDGE * blade.length)

    return [blade for blade in blades if not is_cut_off(blade)] or blades
