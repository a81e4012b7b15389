"""Recognise the leaves of a tray's first frame in a later one.

Each way in which the tray may have moved is a reading, which pairs the leaves. Its evidence is how
much better the pairs agree than leaves taken at random would, as a logarithm of the odds.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, product, repeat
from typing import Any, NamedTuple

import numpy as np

from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.trays.leaves import Leaves
from pm_ingest.imaging.trays.likeness import Tray, agreement, shape_costs, traits_of
from pm_ingest.imaging.trays.pieces import pieces_of

_TURNS_DEG = (0, -4, 4, -8, 8)
_MOST_TURN_DEG, _MOST_ZOOM = 15, 1.15
# The search brings each of a few central leaves onto its nearest old ones, and judges by a sample.
_ANCHORS, _SHIFTS, _PROBES = 3, 24, 12
_READINGS, _FITTING_ROUNDS = 12, 3
# Leaves pair within this share of their spacing. A blade's middle moves along it as its tip dies.
_PAIRED, _SLIDE = 0.45, 0.3

# Evidence: against a leaf with no partner, a half turn, and each spacing of a shift, to a limit.
_UNPAIRED, _HALF_TURN, _SHIFT, _FURTHEST_SHIFT = 3.0, 1.0, 1.0, 3.0
# The best reading must lead any that contradicts it by this much, and more for each leaf.
_LEAD, _LEAD_PER_LEAF = 3.0, 0.25
_LEAST_EVIDENCE_PER_LEAF = 1.5
# Leaves may have changed places if that fits this many times better, and by more than noise.
_SHUFFLED_MULTIPLE, _SHUFFLED_GAIN = 4, 6


@dataclass(frozen=True)
class Match:
    places: dict[str, str]
    """From each place now to the reference's. A leaf that matches none is absent."""
    is_doubtful: bool


class _Reading(NamedTuple):
    evidence: float
    pairs: dict[int, int]
    """From the leaves now to the reference's."""


def describe(leaves: Leaves, picture: Array | None = None) -> dict[str, Any]:
    """What `follow` needs to know of a frame, as JSON values. `picture` is a grey image of it."""
    pieces = pieces_of(leaves.labels)
    return {
        "shape": list(leaves.labels.shape),
        "leaves": {leaves.places[k - 1]: traits_of(piece, picture) for k, piece in pieces.items()},
    }


def follow(reference: dict[str, Any], now: dict[str, Any]) -> Match:
    """Match two of `describe`'s descriptions of one tray."""
    old_places, new_places = list(reference["leaves"]), list(now["leaves"])
    if not old_places or not new_places:
        return Match({}, is_doubtful=bool(new_places))
    if len(old_places) == len(new_places) == 1:
        return Match({new_places[0]: old_places[0]}, is_doubtful=False)
    old, new = Tray.of(reference), Tray.of(now)
    readings = [_refined(old, new, turn, shift) for turn, shift in _likely_moves(old, new)]
    best = max(readings, key=lambda reading: reading.evidence)

    lead = _LEAD + _LEAD_PER_LEAF * len(best.pairs)
    has_rival = any(
        other.evidence > best.evidence - lead and not other.pairs.items() <= best.pairs.items()
        for other in readings
    )
    # With a place left empty, a leaf without one may have moved from there.
    has_stray = len(best.pairs) < min(len(old_places), len(new_places))
    is_poor = best.evidence < _LEAST_EVIDENCE_PER_LEAF * len(new_places)
    places = {new_places[k]: old_places[partner] for k, partner in best.pairs.items()}
    return Match(places, has_rival or has_stray or is_poor or _is_shuffled(old, new, best))


def _likely_moves(old: Tray, new: Tray) -> Iterator[tuple[float, complex]]:
    """Turns and shifts that bring one leaf onto another, and the most others near one."""
    central = new.centres[np.argsort(np.abs(new.centres - new.centres.mean()))]
    probes = central[:: -(-len(central) // _PROBES)]
    for half_turn in (0, np.pi):
        moves: list[tuple[float, float, complex, Array]] = []
        for turn, anchor in product(half_turn + np.radians(_TURNS_DEG), central[:_ANCHORS]):
            spin = np.exp(1j * turn)
            shifts = old.centres - spin * anchor
            shifts = shifts[np.argsort(np.abs(shifts))[:_SHIFTS]]
            apart = _apart(old, spin * probes + shifts[:, None])
            nearness = np.maximum(1 - apart.min(axis=2), 0).sum(axis=1)
            moves += zip(nearness, repeat(turn), shifts, apart.argmin(axis=2))
        # Many moves are nearly one. Only the best of those is kept, to leave room for rivals.
        distinct: dict[bytes, tuple[float, complex]] = {}
        for _, turn, shift, partners in sorted(moves, key=lambda move: -move[0]):
            distinct.setdefault(partners.tobytes(), (turn, shift))
        yield from islice(distinct.values(), _READINGS)


def _apart(old: Tray, centres: Array) -> Array:
    """From each of `centres` to each old leaf, in spacings."""
    steps = (centres[..., None] - old.centres) * np.exp(-1j * old.angles)
    along = np.maximum(old.spacing, _SLIDE / _PAIRED * old.lengths)
    apart: Array = np.sqrt((steps.real / along) ** 2 + (steps.imag / old.spacing) ** 2)
    return apart


def _refined(old: Tray, new: Tray, turn: float, shift: complex) -> _Reading:
    """Pair the leaves and fit the move to the pairs, in turn."""
    spin = np.exp(1j * turn)
    is_half_turn = spin.real < 0
    for _ in range(_FITTING_ROUNDS):
        apart = _apart(old, new.centres * spin + shift)
        nearest = apart.argmin(axis=1)
        is_mutual = apart.argmin(axis=0)[nearest] == np.arange(len(nearest))
        ours = np.flatnonzero(is_mutual & (apart.min(axis=1) < _PAIRED))
        if not len(ours):
            return _Reading(-np.inf, {})
        theirs = nearest[ours]
        spin = _spin_between(old, theirs, new, ours, is_half_turn=is_half_turn)
        shift = (old.centres[theirs] - spin * new.centres[ours]).mean()

    turn = float(np.angle(spin))
    steps = (new.centres[ours] * spin + shift - old.centres[theirs]) / old.spacing
    steps *= np.exp(-1j * old.angles[theirs])
    evidence = agreement(old, theirs, new, ours, turn, steps)
    moved = abs(old.centres[theirs].mean() - np.sign(spin.real) * new.centres[ours].mean())
    evidence -= _SHIFT * min(moved / old.spacing, _FURTHEST_SHIFT)
    evidence -= _UNPAIRED * (len(new.centres) - len(ours)) + (_HALF_TURN if is_half_turn else 0)
    return _Reading(evidence, dict(zip(ours.tolist(), theirs.tolist(), strict=True)))


def _spin_between(old: Tray, theirs: Array, new: Tray, ours: Array, *, is_half_turn: bool) -> Any:
    """The turn and zoom from our leaves to theirs, as a complex factor."""
    upright = -1 if is_half_turn else 1
    to, start = old.centres[theirs], upright * new.centres[ours]
    to, start = to - to.mean(), start - start.mean()
    fitted = np.vdot(start, to) / np.vdot(start, start) if len(ours) > 2 else 1
    turn = np.angle(fitted)
    are_blades = old.is_long[theirs] & new.is_long[ours]
    if are_blades.any():  # their directions say more than their middles
        doubled = np.exp(2j * (old.angles[theirs] - new.angles[ours])[are_blades])
        turn = np.median(np.angle(doubled)) / 2
    most = np.radians(_MOST_TURN_DEG)
    zoom = np.clip(abs(fitted), 1 / _MOST_ZOOM, _MOST_ZOOM)
    return upright * zoom * np.exp(1j * np.clip(turn, -most, most))


def _is_shuffled(old: Tray, new: Tray, reading: _Reading) -> bool:
    """Whether, by their shapes alone, some leaves would far rather have each other's partners."""
    ours, theirs = np.array(list(reading.pairs.items())).T
    costs = shape_costs(old, theirs, new, ours)
    partners = np.full(len(ours), -1)
    for leaf, partner in zip(*np.unravel_index(np.argsort(costs, None), costs.shape), strict=True):
        if partners[leaf] < 0 and partner not in partners:
            partners[leaf] = partner
    moved = np.flatnonzero(partners != np.arange(len(ours)))
    if_shuffled = _SHUFFLED_MULTIPLE * costs[moved, partners[moved]] + _SHUFFLED_GAIN
    return bool(if_shuffled.sum() < costs[moved, moved].sum())
