"""Part leaves that touch: blades along their length, and discs or broad leaves at their necks."""

import cv2
import numpy as np

from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.rgb import disc
from pm_ingest.imaging.trays.pieces import Piece, axes_at, connected_pieces, labels_of, typical

# The cores of touching leaves lie deeper than this share of the deepest point.
_CORE_DEPTH = 0.7
_LONGEST_CORE = 4  # in that depth; a longer one is a blade's
# Each part must have this share of a lone leaf's area and, where few lie alone, be this round.
_SMALLEST_PART, _ROUNDNESS = 0.6, 0.85

# In widths of a blade: a run across two of them, the thinnest run that counts, and how much
# narrower than usual several may be together.
_TWO_BLADES, _THINNEST_RUN, _NARROWER = 1.75, 0.35, 0.6
# Blades lie side by side over at least this share of their common length.
_SIDE_BY_SIDE = 0.2
_BROAD = 0.85  # the quantile of the blades' widths
_ONE_BLADE = 0.75  # of an end's contact with the rest
_SHORT_STRETCH, _STRETCH_GAP = 0.25, 0.25  # of the longest stretch; of the piece
_CUTS = 120  # across each piece


def part_at_necks(pieces: list[Piece]) -> list[Piece]:
    """Part discs and broad leaves, but not the leaves of a rosette."""
    partings = {piece: _around_cores(piece) for piece in pieces}
    lone = [p for p in pieces if len(partings[p]) == 1 and p.is_convex and not p.is_long]
    area = typical([piece.area for piece in lone], lone) if lone else 0
    are_mostly_lone = sum(piece.area for piece in lone) > sum(piece.area for piece in pieces) / 3

    def is_leaf(part: Piece) -> bool:
        if part.area < _SMALLEST_PART * area or part.is_long or not part.is_convex:
            return False
        return are_mostly_lone or np.pi / 4 * part.widest**2 > _ROUNDNESS * part.area

    parted = []
    for piece, parts in partings.items():
        parted += parts if all(map(is_leaf, parts)) else [piece]
    return parted


def _around_cores(piece: Piece) -> list[Piece]:
    depth = cv2.distanceTransform(np.pad(piece.mask, 1), cv2.DIST_L2, 5)[1:-1, 1:-1]
    is_core = (depth > _CORE_DEPTH * depth.max()).view(np.uint8)
    cores = connected_pieces(is_core)
    if len(cores) < 2 or max(core.length for core in cores) > _LONGEST_CORE * depth.max():
        return [piece]
    _, nearest = cv2.distanceTransformWithLabels(1 - is_core, cv2.DIST_L2, 5)
    return piece.parts(nearest)


def part_blades(pieces: list[Piece], angle: float) -> list[Piece]:
    """Part blades that lie side by side at about `angle`."""
    runs = [_runs_across(piece, angle) for piece in pieces]
    widths = [float(np.quantile(stop - start, 0.6)) if len(start) else 0 for _, start, stop in runs]
    # Pieces of several blades must not count for more than single ones.
    long_enough = max(piece.length for piece in pieces) / 4
    of_blades = [w for w, piece in zip(widths, pieces, strict=True) if piece.length >= long_enough]
    usual = max(1, sorted(of_blades)[(len(of_blades) - 1) // 2])
    # Among shrivelled leaves, a sound one is twice the usual width, but like other sound ones.
    broad = max(1, float(np.quantile([w for w in of_blades if w < _TWO_BLADES * usual], _BROAD)))
    return [
        part
        for piece, its_runs in zip(pieces, runs, strict=True)
        for part in _part_lengthwise(piece, its_runs, angle, usual, broad)
    ]


def _runs_across(piece: Piece, angle: float) -> tuple[Array, Array, Array]:
    """Where evenly spaced cuts meet it: how far along each run is, and its two ends across."""
    axes = axes_at(angle)
    outline = (piece.outline[:, 0] - (piece.left, piece.top)) @ axes
    first, size = outline.min(axis=0) - 2, np.ptp(outline, axis=0) + 5
    step = size[0] / _CUTS
    from_cuts = np.column_stack([axes[:, 1], step * axes[:, 0], axes @ first])
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    cuts = cv2.warpAffine(piece.mask, from_cuts, (int(size[1]), _CUTS), flags=flags)
    cut, ends = np.nonzero(cuts[:, 1:] != cuts[:, :-1])
    ends = ends + first[1] + 0.5
    return first[0] + step * cut[::2], ends[::2], ends[1::2]


def _part_lengthwise(
    piece: Piece, runs: tuple[Array, Array, Array], angle: float, usual: float, broad: float
) -> list[Piece]:
    is_thick = runs[2] - runs[1] > _THINNEST_RUN * usual
    along, start, stop = (values[is_thick] for values in runs)
    if not len(along):
        return [piece]
    blades = np.maximum(1, (stop - start) / broad + 2 - _TWO_BLADES).astype(int)
    cuts, first_runs, cut_of = np.unique(along, return_index=True, return_inverse=True)
    counts = np.bincount(cut_of, blades).astype(int)
    spans = np.maximum.reduceat(stop, first_runs) - start[first_runs]
    counts[spans < (counts - _NARROWER) * usual] = 1  # the two sides of a hole in one blade
    count = int(np.sort(counts)[int((1 - _SIDE_BY_SIDE) * len(counts))])
    if count < 2:
        return [piece]

    # The borders are known on the cuts that meet every blade, and run straight between those.
    borders = []
    full_cuts = _in_long_stretches(np.flatnonzero(counts == count))
    for cut in full_cuts:
        its_runs = np.flatnonzero(cut_of == cut)
        edges = [np.linspace(start[run], stop[run], blades[run] + 1) for run in its_runs]
        starts = np.concatenate([of_run[:-1] for of_run in edges])
        stops = np.concatenate([of_run[1:] for of_run in edges])
        borders.append((stops[:-1] + starts[1:]) / 2)
    rows, cols = np.nonzero(piece.mask)
    x, y = (np.column_stack([cols, rows]) @ axes_at(angle)).T
    labels = np.zeros(piece.mask.shape, np.uint16)
    known = cuts[full_cuts]
    labels[rows, cols] = 1 + sum(y > np.interp(x, known, border) for border in np.array(borders).T)
    is_beyond = np.zeros_like(piece.mask)
    is_beyond[rows, cols] = (x < known[0]) | (x > known[-1])
    for end in connected_pieces(is_beyond):
        _give_to_its_blade(end, labels, is_beyond)
    return piece.parts(labels)


def _in_long_stretches(cuts: Array) -> Array:
    """Without the few cuts that meet one blade twice, where its tip is bent back."""
    stretches = np.split(cuts, np.flatnonzero(np.diff(cuts) > _STRETCH_GAP * _CUTS) + 1)
    least = _SHORT_STRETCH * max(map(len, stretches))
    return np.concatenate([stretch for stretch in stretches if len(stretch) >= least])


def _give_to_its_blade(end: Piece, labels: Array, is_beyond: Array) -> None:
    """Where one blade outreaches the others, its end is all its own, however it bends."""
    beside = cv2.dilate(labels_of([end], labels.shape), disc(1)) > is_beyond
    contacts = np.bincount(labels[beside], minlength=2)[1:]
    if contacts.max() > _ONE_BLADE * contacts.sum():
        labels[end.window][end.mask > 0] = contacts.argmax() + 1
