"""What a flip or turn of the scene does to its polarization channels."""

import math
from collections.abc import Sequence

import numpy as np

from pm_ingest.errors import UsageError
from pm_ingest.imaging.arrays import Array
from pm_ingest.instruments.polar.optics.stokes import ANGLE_CHANNELS

# Each pair is a vector at twice the angle of polarization: (along 0 degrees, along 45).
_VECTORS = (("s1", "s2"), ("aop_cos", "aop_sin"))


def check_turnable(channels: Sequence[str], *, any_angle: bool) -> None:
    """Refuse channels whose turned values would need a channel that is not stored."""
    needs = [*_VECTORS, ANGLE_CHANNELS] if any_angle else [("i0", "i90"), ("i45", "i135")]
    for names in needs:
        missing = [name for name in names if name not in channels]
        if 0 < len(missing) < len(names):
            raise UsageError(
                f"turning a tile mixes {', '.join(names)}; add {', '.join(missing)} to --channels"
            )


def turn_polarization(
    image: Array, channels: Sequence[str], flipped: bool, degrees: float
) -> Array:
    """Correct an image that was flipped left-right, then turned counter-clockwise.

    Channels that do not depend on direction are left as they are.
    """
    old = {name: image[..., index] for index, name in enumerate(channels)}
    # Rounding makes quarter turns exact.
    cos, sin = (round(wave(math.radians(2 * degrees)), 15) for wave in (math.cos, math.sin))
    mirror = -1 if flipped else 1

    def turned(along_0: Array | float, along_45: Array | float) -> tuple[Array, Array]:
        return (
            np.asarray(cos * along_0 - sin * mirror * along_45),
            np.asarray(sin * along_0 + cos * mirror * along_45),
        )

    new: dict[str, Array] = {}
    for pair in _VECTORS:
        if old.keys() & pair:
            new.update(zip(pair, turned(*(old.get(name, 0.0) for name in pair)), strict=True))
    if old.keys() & ANGLE_CHANNELS:
        i0, i45, i90, i135 = (old.get(name, 0.0) for name in ANGLE_CHANNELS)
        s1, s2 = turned(i0 - i90, i45 - i135)
        new |= {"i0": (i0 + i90 + s1) / 2, "i90": (i0 + i90 - s1) / 2}
        new |= {"i45": (i45 + i135 + s2) / 2, "i135": (i45 + i135 - s2) / 2}
    if "aop" in old:
        angle = np.mod(mirror * old["aop"] + math.radians(degrees % 180), np.pi)
        new["aop"] = np.where(angle < np.float32(np.pi), angle, 0)
    if not new:
        return image
    return np.stack([new.get(name, old[name]) for name in channels], axis=-1, dtype=image.dtype)
