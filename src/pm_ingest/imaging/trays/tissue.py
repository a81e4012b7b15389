"""Find all the leaf tissue in a photo of a tray."""

import cv2
import numpy as np

from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.rgb import disc, require_rgb, thumbnail
from pm_ingest.imaging.trays.pieces import Piece, connected_pieces, heading, mostly, typical
from pm_ingest.imaging.trays.tissue_colours import TissueColours, judge_colours

_WORKING_SIDE = 750
_SMALLEST_PX = 12
# A piece is a living leaf if this share of it is green.
_GREEN_SHARE = 0.15
# Anything else must have about the living leaves' width and length.
_DEAD_WIDTHS, _DEAD_LENGTHS = (0.4, 1.6), (0.3, 2.0)
# Labels and rulers fill this share of their box, and paper is smooth over this share of its inside.
_RECTANGLE_SHARE, _SMOOTH_SHARE = 0.88, 0.6
# A loose tip lies within this many widths of its blade, and bends from it by less than this sine.
_TIP_GAP, _TIP_BEND = 2, 0.6
# Bays in a blade's margin up to this many widths long are lesions.
_LONGEST_BAY = 1.5
# So are holes up to this share of the square of the leaves' width.
_LARGEST_HOLE = 0.15
# What fills this share of the circle around it is a punched disc. That has no bays, and no spurs
# of glare thinner than this share of its width.
_DISC_SHARE, _SPUR = 0.8, 0.4


def find_tissue(rgb: Array) -> Array:
    """Return a uint8 mask of uint8 `rgb`: 1 on leaves, lesions included, and 0 elsewhere."""
    require_rgb(rgb)
    rows, cols = rgb.shape[:2]
    scale = min(1, _WORKING_SIDE / max(rows, cols))
    small = thumbnail(rgb, (max(1, round(rows * scale)), max(1, round(cols * scale))), samples=2)
    tissue = np.zeros(small.shape[:2], np.uint8)
    colours = judge_colours(small)
    if colours is not None:
        leaves = _leaves_among(connected_pieces(_candidates(colours), _SMALLEST_PX), colours)
        width = typical([leaf.width for leaf in leaves], leaves) if leaves else 0
        for leaf in leaves:
            tissue[leaf.window] |= _with_lesions(leaf, width)
    smoothed = cv2.resize(tissue * np.uint8(255), (cols, rows))
    return cv2.threshold(smoothed, 127, 1, cv2.THRESH_BINARY, dst=smoothed)[1]


def _candidates(colours: TissueColours) -> Array:
    """What is green or foreign. The blur around a leaf is foreign too, and is taken off again."""
    either: Array = cv2.medianBlur(np.maximum(colours.green, colours.foreign), 3)
    thin_tips = either > cv2.morphologyEx(either, cv2.MORPH_OPEN, disc(2))
    trimmed = np.maximum(cv2.erode(either, disc(1)), thin_tips)
    return cv2.medianBlur(np.maximum(colours.green, trimmed), 3)


def _leaves_among(pieces: list[Piece], colours: TissueColours) -> list[Piece]:
    """The green pieces, and those others that are dead leaves and not labels, rulers or glare."""
    living = [piece for piece in pieces if _share(colours.lush, piece) > _GREEN_SHARE]
    if not living:
        return []
    width = typical([piece.width for piece in living], living)
    length = typical([piece.length for piece in living], living)
    are_blades = mostly(lambda piece: piece.is_long, living)
    are_segments = mostly(_is_rectangle, living)

    def is_ailing_leaf(piece: Piece) -> bool:
        is_yellow = _share(colours.green, piece) > _GREEN_SHARE
        is_shaped = (
            _DEAD_WIDTHS[0] < piece.width / width < _DEAD_WIDTHS[1]
            and _DEAD_LENGTHS[0] < piece.length / length < _DEAD_LENGTHS[1]
            and (piece.is_long if are_blades else piece.is_convex)
        )
        if not _is_rectangle(piece):
            return is_yellow or is_shaped
        inside = Piece(cv2.erode(piece.mask, disc(2), borderValue=(0,)), piece.left, piece.top)
        is_paper = _share(colours.smooth, inside) > _SMOOTH_SHARE
        return is_shaped and (is_yellow or (are_segments and not is_paper))

    alive = set(living)
    leaves = [piece for piece in pieces if piece in alive or is_ailing_leaf(piece)]
    kept = set(leaves)
    slivers = [p for p in pieces if p not in kept and p.is_long and p.width < width]
    return leaves + (_tips_among(slivers, leaves, width) if are_blades else [])


def _tips_among(slivers: list[Piece], leaves: list[Piece], width: float) -> list[Piece]:
    """The slivers that carry on from a blade's end: a dead tip may be too thin to see in places."""
    blades = [leaf for leaf in leaves if leaf.is_long]

    def carries_on(sliver: Piece, blade: Piece) -> bool:
        gap = np.linalg.norm(sliver.ends[:, None] - blade.ends, axis=2).min()
        return bool(gap < _TIP_GAP * width and abs(np.sin(sliver.angle - blade.angle)) < _TIP_BEND)

    return [sliver for sliver in slivers if any(carries_on(sliver, blade) for blade in blades)]


def _share(mask: Array, piece: Piece) -> float:
    return cv2.mean(mask[piece.window], piece.mask)[0]


def _is_rectangle(piece: Piece) -> bool:
    _, (length, width), _ = cv2.minAreaRect(piece.outline)
    return cv2.contourArea(piece.outline) > _RECTANGLE_SHARE * length * width


def _with_lesions(leaf: Piece, width: float) -> Array:
    """Its mask, with the bays and holes filled where lesions have the backdrop's colour."""
    if not leaf.is_long and leaf.is_convex and (punched := _as_disc(leaf)) is not None:
        return punched
    mask = _closed_lengthwise(leaf, min(width, leaf.width)) if leaf.is_long else leaf.mask
    outlines, nesting = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    holes = [
        outline
        for outline, parent in zip(outlines, nesting[0, :, 3], strict=True)
        if parent >= 0 and cv2.contourArea(outline) < _LARGEST_HOLE * width**2
    ]
    filled: Array = mask | cv2.drawContours(np.zeros_like(mask), holes, -1, (1,), cv2.FILLED)
    return filled


def _as_disc(leaf: Piece) -> Array | None:
    """Its mask as a punched disc, or None if it is not one."""
    solid: Array = np.zeros_like(leaf.mask)
    cv2.fillPoly(solid, [leaf.outline], (1,), offset=(-leaf.left, -leaf.top))
    radius = _SPUR * leaf.widest / 2
    core = cv2.distanceTransform(np.pad(solid, 1), cv2.DIST_L2, 5)[1:-1, 1:-1] > radius
    from_core = cv2.distanceTransform((~core).view(np.uint8), cv2.DIST_L2, 5)
    body: Array = np.where(from_core < radius + 1, solid, 0)
    if not body.any():
        return None
    hull = cv2.convexHull(cv2.findNonZero(body))
    if cv2.contourArea(hull) < _DISC_SHARE * np.pi * cv2.minEnclosingCircle(hull)[1] ** 2:
        return None
    filled: Array = cv2.fillConvexPoly(body, hull, (1,))
    return filled


def _closed_lengthwise(blade: Piece, width: float) -> Array:
    reach = max(1, round(_LONGEST_BAY * width / 2))
    dx, dy = np.round(reach * heading(blade.angle)).astype(int).tolist()
    x, y = abs(dx), abs(dy)
    line = np.zeros((2 * y + 1, 2 * x + 1), np.uint8)
    cv2.line(line, (x, y), (x + dx, y + dy), (1,))
    padded = cv2.copyMakeBorder(blade.mask, y, y, x, x, cv2.BORDER_CONSTANT)
    closed = cv2.morphologyEx(padded, cv2.MORPH_CLOSE, np.maximum(line, line[::-1, ::-1]))
    return closed[y : y + blade.mask.shape[0], x : x + blade.mask.shape[1]]
