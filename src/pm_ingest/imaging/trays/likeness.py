"""The traits by which a leaf is known again, and how well paired leaves agree in them."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.trays.pieces import Piece, axes_at

_STRETCHES = 8
_SAMPLED_PIXELS = 20_000


class _Range(NamedTuple):
    noise: float
    """What a leaf differs from itself by, at least."""
    chance: float
    """What unrelated leaves differ by."""


_POSITION = _Range(0.015, 0.3)  # in spacings
_SIZE = _Range(0.03, 0.3)  # in logarithms
_TILT = _Range(0.005, 0.05)  # in radians
_WIDTHS, _BRIGHTNESS = _Range(0.025, 0.25), _Range(0.04, 0.25)  # in shares of the mean


def traits_of(leaf: Piece, picture: Array | None) -> dict[str, Any]:
    """Its place and size in pixels, and how its tissue and brightness are spread.

    The profiles run along a blade's axis, or clockwise around anything else, in shares of the mean.
    """
    points = leaf.points()
    points = points[:: max(1, len(points) // _SAMPLED_PIXELS)]
    angle = leaf.angle if leaf.is_long else 0
    along, across = ((points - leaf.centre) @ axes_at(angle)).T
    if leaf.is_long:
        position = along / leaf.length + 0.5
    else:
        position = np.arctan2(across, along) / (2 * np.pi) + 0.5
    stretch = np.clip(position * _STRETCHES, 0, _STRETCHES - 1).astype(int)
    counts = np.bincount(stretch, minlength=_STRETCHES)
    traits = {
        "centre": leaf.centre.round(1).tolist(),
        "is_long": leaf.is_long,
        "angle": round(angle, 4),
        "length": round(leaf.length, 1),
        "width": round(leaf.width, 2),
        "widths": (counts / counts.mean()).round(3).tolist(),
    }
    if picture is not None:
        cols, rows = points.astype(int).T
        values = np.abs(np.nan_to_num(picture[rows, cols].astype(float), posinf=0, neginf=0))
        means = np.bincount(stretch, values, _STRETCHES) / np.maximum(counts, 1)
        traits["brightness"] = (means / (means.mean() or 1)).round(3).tolist()
    return traits


@dataclass(frozen=True)
class Tray:
    """A frame's description as arrays, in shares of the frame's longer side."""

    centres: Array
    """Complex: x + iy from the frame's middle."""
    is_long: Array
    angles: Array
    lengths: Array
    log_sizes: Array
    """(n, 2): length and width."""
    widths: Array
    brightness: Array | None
    spacing: float

    @classmethod
    def of(cls, description: dict[str, Any]) -> "Tray":
        leaves = list(description["leaves"].values())
        rows, cols = description["shape"]
        side = max(rows, cols)

        def trait(name: str) -> Array:
            return np.array([leaf[name] for leaf in leaves])

        centres = (trait("centre") @ (1, 1j) - complex(cols, rows) / 2) / side
        sizes = np.column_stack([trait("length"), trait("width")]) / side
        # Blades of unequal length lie closer than their middles do.
        steps = (centres[:, None] - centres) * np.exp(-1j * trait("angle"))
        overlap = np.where(trait("is_long"), sizes[:, 0] / 2, 0)
        apart = np.hypot(np.maximum(np.abs(steps.real) - overlap, 0), steps.imag)
        nearest = np.sort(apart, axis=1)[:, 1] if len(leaves) > 1 else 2 * sizes[:, 1]
        return cls(
            centres=centres,
            is_long=trait("is_long"),
            angles=trait("angle"),
            lengths=sizes[:, 0],
            log_sizes=np.log(sizes),
            widths=trait("widths"),
            brightness=trait("brightness") if "brightness" in leaves[0] else None,
            spacing=float(max(np.median(nearest), np.median(sizes[:, 1]))),
        )


def agreement(old: Tray, theirs: Array, new: Tray, ours: Array, turn: float, steps: Array) -> float:
    """The evidence that our leaves, after `turn`, are theirs. `steps` part them, in spacings."""
    pairs = len(ours)
    slide = np.maximum(1, np.where(old.is_long, old.lengths, 0)[theirs] / (2 * old.spacing))
    # The tray's shift and turn were fitted to these pairs, so not all of them could disagree.
    total = sum(
        _evidence(step, _POSITION, pairs - 1.5) for step in (steps.imag, steps.real / slide)
    )
    for change in (new.log_sizes[ours] - old.log_sizes[theirs]).T:
        total += _evidence(change - np.median(change), _SIZE, pairs - 1)
    tilts = np.exp(1j * (new.angles[ours] + turn - old.angles[theirs]))
    if old.is_long[theirs].all():
        total += _evidence(np.angle(tilts**2) / 2, _TILT, pairs - 1)

    is_reversed = tilts.real[:, None] < 0
    profiles = (old.widths, new.widths, _WIDTHS), (old.brightness, new.brightness, _BRIGHTNESS)
    for was, now, expected in profiles:
        if was is not None and now is not None:
            turned = np.where(is_reversed, _half_turned(now, new.is_long)[ours], now[ours])
            total += _evidence(turned - was[theirs], expected, pairs)
    return total


def shape_costs(old: Tray, theirs: Array, new: Tray, ours: Array) -> Array:
    """How unlike each of our leaves is each of theirs, either way round, in squares of noise."""
    sizes, old_sizes = new.log_sizes[ours], old.log_sizes[theirs]
    changes = sizes[:, None] - old_sizes - (sizes - old_sizes).mean(axis=0)
    outlines = [
        np.square((widths[ours, None] - old.widths[theirs]) / _WIDTHS.noise).mean(axis=2)
        for widths in (new.widths, _half_turned(new.widths, new.is_long))
    ]
    costs: Array = np.square(changes / _SIZE.noise).sum(axis=2) + np.minimum(*outlines)
    return costs


def _half_turned(profiles: Array, is_long: Array) -> Array:
    halfway_round = np.roll(profiles, _STRETCHES // 2, axis=1)
    return np.where(is_long[:, None], profiles[:, ::-1], halfway_round)


def _evidence(differences: Array, expected: _Range, free_pairs: float) -> float:
    if free_pairs <= 0:
        return 0
    per_pair = np.square(differences).reshape(len(differences), -1).mean(axis=1)
    # No one leaf, such as one that has lost its tip, may outweigh all the others.
    spread = np.sqrt(np.minimum(per_pair, expected.chance**2).sum() / free_pairs)
    return free_pairs * float(np.log(expected.chance / np.hypot(spread, expected.noise)))
