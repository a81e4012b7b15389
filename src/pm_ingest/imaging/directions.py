"""What a flip or turn of the scene does to the channels that depend on direction."""

import math
from collections.abc import Sequence

import numpy as np

from pm_ingest.errors import UsageError
from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.channels import Channel


def check_turnable(channels: Sequence[Channel], *, any_angle: bool) -> None:
    """Refuse channels whose turned values would need a channel that is not stored."""
    stored = [channel.name for channel in channels]
    for channel in (channel for channel in channels if channel.turns_with):
        needed = channel.turns_with
        if not any_angle:  # a quarter turn only swaps crossed filters, and changes signs
            needed = needed[needed.index(channel.name) % 2 :: 2]
        if missing := [name for name in needed if name not in stored]:
            raise UsageError(
                f"turning a tile mixes {', '.join(needed)}; add {', '.join(missing)} to --channels"
            )


def turn_directions(
    image: Array, channels: Sequence[Channel], flipped: bool, degrees: float
) -> Array:
    """Correct an image that was flipped left-right, then turned counter-clockwise.

    Channels that do not depend on direction are left as they are.
    """
    old = {channel.name: image[..., index] for index, channel in enumerate(channels)}
    # Rounding makes quarter turns exact.
    cos, sin = (round(wave(math.radians(2 * degrees)), 15) for wave in (math.cos, math.sin))
    mirror = -1 if flipped else 1

    def turned(along_0: Array | float, along_45: Array | float) -> tuple[Array, Array]:
        return (
            np.asarray(cos * along_0 - sin * mirror * along_45),
            np.asarray(sin * along_0 + cos * mirror * along_45),
        )

    new: dict[str, Array] = {}
    for channel in (channel for channel in channels if channel.name not in new):
        whole_set = [old.get(name, 0.0) for name in channel.turns_with]
        if channel.kind == "axis_part":
            new.update(zip(channel.turns_with, turned(*whole_set), strict=True))
        elif channel.kind == "filtered":
            at_0, at_45, at_90, at_135 = whole_set
            along_0, along_45 = turned(at_0 - at_90, at_45 - at_135)
            upright, slanted = at_0 + at_90, at_45 + at_135
            doubled = upright + along_0, slanted + along_45, upright - along_0, slanted - along_45
            new.update(zip(channel.turns_with, (light / 2 for light in doubled), strict=True))
        elif channel.kind == "axis":
            angle = np.mod(mirror * old[channel.name] + math.radians(degrees % 180), np.pi)
            new[channel.name] = np.where(angle < np.float32(np.pi), angle, 0)
    if not new:
        return image
    return np.stack([new.get(name, plane) for name, plane in old.items()], -1, dtype=image.dtype)
