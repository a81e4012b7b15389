"""The traits by which a leaf is known again, and how well paired leaves agree in them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.trays.pieces import Piece, axes_at

_STRETCHES = 8
_SAMPLED_PIXELS = 20_000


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

    SIZE_NOISE: ClassVar[float] = 0.03
    """How much a leaf's length or width seems to change from one frame to the next."""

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


class Misfit(NamedTuple):
    """How paired leaves differ in one trait."""

    differences: Array
    noise: float
    """What a leaf differs from itself by, at least."""
    chance: float
    """What unrelated leaves differ by."""
    free_pairs: float
    """How many of the pairs could have disagreed, after the tray's move was fitted to them."""

    def evidence(self) -> float:
        if self.free_pairs <= 0:
            return 0
        per_pair = np.square(self.differences).reshape(len(self.differences), -1).mean(axis=1)
        # No one leaf, such as one that has lost its tip, may outweigh all the others.
        spread = np.sqrt(np.minimum(per_pair, self.chance**2).sum() / self.free_pairs)
        return self.free_pairs * float(np.log(self.chance / np.hypot(spread, self.noise)))


def misfits(
    old: Tray, theirs: Array, new: Tray, ours: Array, turn: float, steps: Array
) -> Iterator[Misfit]:
    """Compare our leaves, turned by `turn`, with theirs. `steps` part them, in spacings."""
    pairs = len(ours)
    yield Misfit(steps.imag, 0.015, 0.3, pairs - 1.5)
    slide = np.maximum(1, np.where(old.is_long, old.lengths, 0)[theirs] / (2 * old.spacing))
    yield Misfit(steps.real / slide, 0.015, 0.3, pairs - 1.5)
    for change in (new.log_sizes[ours] - old.log_sizes[theirs]).T:
        yield Misfit(change - np.median(change), Tray.SIZE_NOISE, 0.3, pairs - 1)

    tilts = np.exp(1j * (new.angles[ours] + turn - old.angles[theirs]))
    if old.is_long[theirs].all():
        yield Misfit(np.angle(tilts**2) / 2, 0.005, 0.05, pairs - 1)
    is_reversed = tilts.real < 0
    for was, now, noise in (
        (old.widths, new.widths, 0.025),
        (old.brightness, new.brightness, 0.04),
    ):
        if was is not None and now is not None:
            profiles = now[ours]
            halfway_round = np.roll(profiles, _STRETCHES // 2, axis=1)
            reversed_ = np.where(new.is_long[ours, None], profiles[:, ::-1], halfway_round)
            profiles = np.where(is_reversed[:, None], reversed_, profiles)
            yield Misfit(profiles - was[theirs], noise, 0.25, pairs)
