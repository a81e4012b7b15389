"""Find all the leaf tissue in a photo of a tray."""

import cv2
import numpy as np

from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.rgb import disc, require_rgb, thumbnail
from pm_ingest.imaging.trays.pieces import Piece, connected_pieces, heading, typical
from pm_ingest.imaging.trays.tissue_colours import TissueColours, judge_colours

_WORKING_SIDE = 750
_SMALLEST_PX = 12
# A piece is a living leaf if this share of it is green.
_GREEN_SHARE = 0.15
# Anything else must have about the living leaves' width, and some of their length.
_DEAD_WIDTHS, _DEAD_LENGTH = (0.4, 1.6), 0.3
# Paper and plastic are smooth over this share of their inside.
_SMOOTH_SHARE = 0.6
# Bays in a blade's margin up to this many widths long are lesions.
_LONGEST_BAY = 1.5
# So are holes up to this share of the square of the leaves' width.
_LARGEST_HOLE = 0.15
# What fills this share of the circle around it is a punched disc, which has no bays.
_DISC_SHARE = 0.8


def find_tissue(rgb: Array) -> Array:
    """Return a uint8 mask of uint8 `rgb`: 1 on leaves, lesions included, and 0 elsewhere."""
    require_rgb(rgb)
    rows, cols = rgb.shape[:2]
    scale = min(1, _WORKING_SIDE / max(rows, cols))
    small = thumbnail(rgb, (max(1, round(rows * scale)), max(1, round(cols * scale))), samples=2)
    tissue = np.zeros(small.shape[:2], np.uint8)
    colours = judge_colours(small)
    if colours is not None:
        # The blur around a leaf is unlike the backdrop too, and is taken off again.
        either = cv2.medianBlur(colours.green | colours.foreign, 3)
        candidates = cv2.medianBlur(colours.green | cv2.erode(either, disc(1)), 3)
        leaves = _leaves_among(connected_pieces(candidates, _SMALLEST_PX), colours)
        width = typical([leaf.width for leaf in leaves], leaves) if leaves else 0
        for leaf in leaves:
            tissue[leaf.window] |= _with_lesions(leaf, width)
    smoothed = cv2.resize(tissue * np.uint8(255), (cols, rows))
    return cv2.threshold(smoothed, 127, 1, cv2.THRESH_BINARY, dst=smoothed)[1]


def _leaves_among(pieces: list[Piece], colours: TissueColours) -> list[Piece]:
    """The green pieces, and those others that are dead leaves and not labels, rulers or glare."""
    living = [piece for piece in pieces if _share(colours.green, piece) > _GREEN_SHARE]
    if not living:
        return []
    width = typical([piece.width for piece in living], living)
    length = typical([piece.length for piece in living], living)
    smooth = cv2.resize(colours.smooth, colours.green.shape[::-1], interpolation=cv2.INTER_NEAREST)

    def is_dead_leaf(piece: Piece) -> bool:
        if not _DEAD_WIDTHS[0] < piece.width / width < _DEAD_WIDTHS[1]:
            return False
        inside = Piece(cv2.erode(piece.mask, disc(2), borderValue=(0,)), piece.left, piece.top)
        is_shaped = piece.is_long if length > 3 * width else piece.is_convex
        is_shaped &= piece.length > _DEAD_LENGTH * length
        return is_shaped and _share(smooth, inside) < _SMOOTH_SHARE

    alive = set(living)
    return [piece for piece in pieces if piece in alive or is_dead_leaf(piece)]


def _share(mask: Array, piece: Piece) -> float:
    return cv2.mean(mask[piece.window], piece.mask)[0]


def _with_lesions(leaf: Piece, width: float) -> Array:
    """Its mask, with the bays and holes filled where lesions have the backdrop's colour."""
    mask = leaf.mask
    if leaf.is_convex and not leaf.is_long:
        hull = cv2.convexHull(leaf.outline) - (leaf.left, leaf.top)
        _, radius = cv2.minEnclosingCircle(hull)
        if cv2.contourArea(hull) > _DISC_SHARE * np.pi * radius**2:
            return cv2.fillConvexPoly(mask.copy(), hull, (1,))
    if leaf.is_long:
        reach = max(1, round(_LONGEST_BAY * min(width, leaf.width) / 2))
        end = np.round(reach * heading(leaf.angle)).astype(int)
        x, y = np.abs(end).tolist()
        line = np.zeros((2 * y + 1, 2 * x + 1), np.uint8)
        cv2.line(line, ((x, y) - end).tolist(), ((x, y) + end).tolist(), (1,))
        line |= line[::-1, ::-1]
        padded = cv2.copyMakeBorder(mask, y, y, x, x, cv2.BORDER_CONSTANT)
        closed = cv2.morphologyEx(padded, cv2.MORPH_CLOSE, line)
        mask = closed[y : y + mask.shape[0], x : x + mask.shape[1]]
    outlines, nesting = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    holes = [
        outline
        for outline, parent in zip(outlines, nesting[0, :, 3], strict=True)
        if parent >= 0 and cv2.contourArea(outline) < _LARGEST_HOLE * width**2
    ]
    return mask | cv2.drawContours(np.zeros_like(mask), holes, -1, (1,), cv2.FILLED)
