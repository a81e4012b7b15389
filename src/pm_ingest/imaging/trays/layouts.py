"""Lay places that were drawn once onto a tray that lies a little differently."""

import cv2
import numpy as np

from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.trays.leaves import Leaves
from pm_ingest.imaging.trays.pieces import (
    Piece,
    connected_pieces,
    labels_of,
    pieces_of,
    united,
)

_SEARCH_SIDE = 256
_FURTHEST_SHIFT = 0.2  # of the frame's longer side
_TURNS_DEG = range(-8, 9, 2)
# Moving must pay: this share of the fit for the furthest shift, and for each degree.
_SHIFT_COST, _TURN_COST = 0.08, 0.004
_LEAST_GAIN = 0.02
_EDGE_DEPTH = 0.5  # of a place's depth; tissue nearer its edge counts for less

# Outlines are tight if tissue fills this share of them.
_TIGHT = 0.75
# A piece of tissue with this share inside loose, or tight, outlines is theirs entirely.
_OWNED_IF_LOOSE, _OWNED_IF_TIGHT = 0.6, 0.92
# A place has no claim on a piece of which another has this many times more, or on its fringe.
_NEIGHBOURS_MULTIPLE, _FRINGE = 4, 0.2
# A place is empty with less than this share of the tissue that places usually have.
_EMPTY = 0.04
_SMALLEST_PX = 9


def fit_layout(layout: Leaves, tissue: Array) -> Leaves:
    """The tissue that belongs to each place of `layout`. Places with none are left out.

    A loose box takes its whole leaf. An outline around part of a leaf takes that part.
    """
    tissue = (tissue > 0).view(np.uint8)
    moved = _moved_onto(layout.labels, tissue)
    places = pieces_of(moved)
    fills = {k: cv2.mean(tissue[place.window], place.mask)[0] for k, place in places.items()}
    if not any(fills.values()):
        return Leaves(np.zeros(tissue.shape, np.uint16), [])
    is_tight = np.median([fill for fill in fills.values() if fill]) > _TIGHT

    held: dict[int, list[Piece]] = {}
    for piece in connected_pieces(tissue, _SMALLEST_PX):
        for number, part in _shared_out(piece, moved, places, is_tight=bool(is_tight)).items():
            held.setdefault(number, []).append(part)
    leaves = {number: united(held[number]) for number in sorted(held)}
    shares = {number: leaf.area / places[number].area for number, leaf in leaves.items()}
    least = _EMPTY * float(np.quantile(list(shares.values()) or [0], 0.75))
    kept = [number for number in leaves if shares[number] >= least]
    labels = labels_of([leaves[number] for number in kept], tissue.shape)
    return Leaves(labels, [layout.places[number - 1] for number in kept])


def _shared_out(
    piece: Piece, labels: Array, places: dict[int, Piece], *, is_tight: bool
) -> dict[int, Piece]:
    """The part of a piece of tissue that each place gets."""
    under = labels[piece.window]
    overlaps = np.bincount(under[piece.mask.view(bool)])
    claims = {
        int(number): overlaps[number]
        for number in np.flatnonzero(overlaps[1:]) + 1
        if overlaps[number] * _NEIGHBOURS_MULTIPLE > overlaps[1:].max()
        and overlaps[number] > _FRINGE * min(piece.area, places[int(number)].area)
    }
    if len(claims) == 1:
        [(number, overlap)] = claims.items()
        if overlap > (_OWNED_IF_TIGHT if is_tight else _OWNED_IF_LOOSE) * piece.area:
            return {number: piece}
    return {
        number: Piece(piece.mask & (under == number), piece.left, piece.top) for number in claims
    }


def _moved_onto(labels: Array, tissue: Array) -> Array:
    """The layout, turned and shifted as little as will put the tissue inside its places."""
    step = max(1, round(max(tissue.shape) / _SEARCH_SIDE))
    weights = _weights(np.ascontiguousarray(labels[step // 2 :: step, step // 2 :: step]))
    if not weights.any():
        return labels
    size = weights.shape[::-1]
    cover = cv2.resize(tissue * np.uint8(255), size, interpolation=cv2.INTER_AREA)
    reach = round(_FURTHEST_SHIFT * max(size))
    padded = np.pad(cover, reach).astype(np.float32)
    shifts = np.hypot(*np.ogrid[-reach : reach + 1, -reach : reach + 1]) / max(reach, 1)

    def best_at(turn_deg: float) -> tuple[float, float, Array]:
        turn = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), turn_deg, 1)
        fits = cv2.matchTemplate(padded, cv2.warpAffine(weights, turn, size), cv2.TM_CCORR)
        scores = fits * (1 - _SHIFT_COST * shifts - _TURN_COST * abs(turn_deg))
        _, score, _, corner = cv2.minMaxLoc(scores)
        return score, turn_deg, np.array(corner) - reach

    coarse = max((best_at(turn) for turn in _TURNS_DEG), key=lambda found: found[0])
    finer = (best_at(coarse[1] + change) for change in (-1, -0.5, 0.5, 1))
    score, turn_deg, shift = max(coarse, *finer, key=lambda found: found[0])
    if score <= (1 + _LEAST_GAIN) * float((weights * cover).sum()):
        return labels
    rows, cols = labels.shape
    move = cv2.getRotationMatrix2D((cols / 2, rows / 2), turn_deg, 1)
    move[:, 2] += step * shift
    return cv2.warpAffine(labels, move, (cols, rows), flags=cv2.INTER_NEAREST)


def _weights(labels: Array) -> Array:
    """How much tissue counts at each pixel: least at a place's edge, where boxes may meet."""
    weights = np.zeros(labels.shape, np.float32)
    for place in pieces_of(labels).values():
        depth = cv2.distanceTransform(np.pad(place.mask, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
        weights[place.window] += np.minimum(depth / (_EDGE_DEPTH * depth.max()), 1)
    return weights
