"""What a version in format 1 lacks. Its files are never rewritten."""

import math
from dataclasses import replace
from typing import Any

from pm_ingest.imaging.channels import RGB, Channel

LACKING_COLUMNS = {
    "captures": ("kept_share", "overview"),
    "splits": ("capture_id", "leaf_name", "group_value", "signature", "copy_of"),
}
"""There, a column of such a name is the user's own."""

_KINDS: dict[str, dict[str, Any]] = {
    "s0": {"band": 0},
    "dop": {"band": 1},
    "aop": {"kind": "axis", "range": (0, math.pi), "band": 2},
    **{channel.name: {"kind": channel.kind, "range": channel.range} for channel in RGB},
    **{
        name: {"kind": kind, "range": ends, "turns_with": names}
        for kind, ends, names in (
            ("axis_part", None, ("s1", "s2")),
            ("axis_part", (-1, 1), ("aop_cos", "aop_sin")),
            ("filtered", None, ("i0", "i45", "i90", "i135")),
        )
        for name in names
    },
}


def upgraded(manifest: dict[str, Any]) -> dict[str, Any]:
    """The keys of a manifest, as format 2 has them."""
    # There were no trays, so a `layout` was the polarization sensor's.
    recipe = {"angles" if key == "layout" else key: v for key, v in manifest["recipe"].items()}
    return manifest | {"recipe": recipe, "channel_details": _channel_details(manifest)}


def _channel_details(manifest: dict[str, Any]) -> list[Channel]:
    """Format 1 stored names and units alone, and knew only these four instruments."""
    is_masked = manifest["instrument"] == "fluorcam"
    return [
        replace(
            Channel(
                name, unit, "intensity" if unit == "counts" else "value", is_zero_off_leaf=is_masked
            ),
            **_KINDS.get(name, {}),
        )
        for name, unit in zip(manifest["channels"], manifest["channel_units"], strict=True)
    ]
