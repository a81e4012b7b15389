"""Recognise the leaves of a tray's first frame in a later one."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.trays.leaves import Leaves


@dataclass(frozen=True)
class Match:
    places: dict[str, str]
    """From each place now to the reference's. A leaf that matches none is absent."""
    is_doubtful: bool


def describe(leaves: Leaves, picture: Array | None = None) -> dict[str, Any]:
    """What `follow` needs to know of a frame, as JSON values."""
    centres = [np.argwhere(leaves.labels == k + 1).mean(axis=0) for k in range(len(leaves.places))]
    return {"places": leaves.places, "centres": [centre.round(1).tolist() for centre in centres]}


def follow(reference: dict[str, Any], now: dict[str, Any]) -> Match:
    """Match two descriptions of one tray."""
    if not reference["places"] or not now["places"]:
        return Match({}, is_doubtful=bool(now["places"]))
    apart = np.linalg.norm(np.array(now["centres"])[:, None] - reference["centres"], axis=2)
    places = {
        now["places"][k]: reference["places"][nearest]
        for k, nearest in enumerate(apart.argmin(axis=1))
        if apart[:, nearest].argmin() == k
    }
    return Match(places, is_doubtful=len(places) < len(now["places"]))
