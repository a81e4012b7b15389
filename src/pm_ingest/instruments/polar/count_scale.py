"""How many bits a frame's counts have, and that a dataset has one answer."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from pm_ingest.errors import BadFile
from pm_ingest.imaging.arrays import Array
from pm_ingest.instruments.capture import CaptureReading
from pm_ingest.store.records import Notice


def saturation_level(bits: int, share: float) -> int:
    return math.ceil(share * ((1 << bits) - 1))


def possible_bits(pixels: Array, peak: int) -> tuple[int, ...]:
    """The depths that two-byte counts could have, the largest last. A dim frame fits several."""
    if peak >= 2**12:
        return (16,)
    if 2**10 - 4 <= peak < 2**10 and _is_clipped(pixels, peak):
        return (10,)
    shifted = () if np.bitwise_or.reduce(pixels[..., ::7, :], axis=None) & 15 else (16,)
    return (10, 12, *shifted) if peak < 2**10 else (12, *shifted)


def _is_clipped(pixels: Array, peak: int) -> bool:
    at_peak = np.count_nonzero(pixels == peak)
    just_below = np.count_nonzero(pixels > peak - 8) - at_peak
    return bool(at_peak > 8 + just_below)


def describe_bits(bits: Iterable[int]) -> str:
    return " or ".join(f"{depth}-bit" for depth in bits)


def keep_one_scale(readings: Sequence[CaptureReading], choices: dict[str, Any]) -> list[Notice]:
    """Reject captures on another scale than the last version's, or else than the commonest."""
    read = [found for found in readings if not found.rejection and "bits" in found.facts]
    votes = Counter(depth for found in read for depth in found.facts["bits"])
    if not votes:
        return []
    allowed = [depth for depth in choices.get("bits", ()) if depth in votes] or list(votes)
    chosen = max(allowed, key=lambda depth: (votes[depth], depth == 12, depth))
    unsure = []
    for found in read:
        bits = found.facts["bits"]
        if chosen not in bits:
            hint = ", or if it is only dim, give --pixel-format" if 8 < bits[0] < chosen else ""
            found.rejection = BadFile(
                f"holds {describe_bits(bits)} counts, but the dataset's are {chosen}-bit; "
                f"ingest it into another --out{hint}"
            )
            continue
        allowed = [depth for depth in allowed if depth in bits]
        if bits[0] < chosen:
            unsure.append(found)
    choices["bits"] = sorted(allowed)
    if not unsure or len(allowed) > 1:
        return []
    for found in unsure:
        found.flags.append("count_scale_assumed")
    message = f"Taken for dim {chosen}-bit frames, though they could have fewer bits"
    names = [found.plan.capture_id for found in unsure]
    return [Notice(kind="count_scale_assumed", message=message, items=names)]
