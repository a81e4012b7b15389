"""The channels that a polarization dataset can hold."""

import math

from pm_ingest.imaging.channels import Channel

_ANGLES = ("i0", "i45", "i90", "i135")
CHANNELS = {
    channel.name: channel
    for channel in (
        Channel("s0", "counts", "intensity", band=0),
        Channel("s1", "counts", "axis_part", turns_with=("s1", "s2")),
        Channel("s2", "counts", "axis_part", turns_with=("s1", "s2")),
        Channel("dop", "ratio", band=1),
        Channel("aop", "radians", "axis", (0, math.pi), band=2),
        *(Channel(name, "counts", "filtered", turns_with=_ANGLES) for name in _ANGLES),
        Channel("aop_sin", "ratio", "axis_part", (-1, 1), ("aop_cos", "aop_sin")),
        Channel("aop_cos", "ratio", "axis_part", (-1, 1), ("aop_cos", "aop_sin")),
    )
}
