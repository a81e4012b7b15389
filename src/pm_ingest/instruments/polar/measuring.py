"""The median filter's measures, from leaf pixels picked out while the tiles are drawn."""

from collections import defaultdict
from collections.abc import Sequence

import cv2
import numpy as np

from pm_ingest.imaging.arrays import IGNORE, LEAF, Array
from pm_ingest.imaging.tiling import Window
from pm_ingest.instruments.polar.optics.channels import Channels, angle_of_polarization
from pm_ingest.instruments.polar.optics.measures import filter_measures

ENOUGH_PIXELS = 20_000


class FilterMeasurer:
    """Takes every leaf pixel of a small leaf, and an even lattice of those of a large one."""

    def __init__(self, mask: Array, channels: Sequence[str]) -> None:
        spare = cv2.countNonZero(mask) / ENOUGH_PIXELS
        # Odd steps visit the four pixels of the block equally.
        across = _odd_at_most(spare**0.5)
        self.steps = _odd_at_most(spare / across), across
        lattice = mask[:: self.steps[0], :: self.steps[1]]
        self.unseen = np.where(lattice == IGNORE, 0, lattice)
        self.wanted = ["unfiltered_dop", "dop"] if "dop" in channels else []
        if any(name.startswith("aop") for name in channels):
            self.wanted += ["s1", "s2", "aop"]
        self.taken: dict[str, list[Array]] = defaultdict(list)

    def observe(self, piece: Window, channels: Channels, inner: Window) -> None:
        points, pixels = [], []
        for span, within, step in zip(piece, inner, self.steps, strict=True):
            points.append(slice(-(-span.start // step), -(-span.stop // step)))
            pixels.append(slice(within.start + -span.start % step, within.stop, step))
        classes = self.unseen[tuple(points)]
        on_leaf = classes > 0
        self.taken["classes"].append(classes[on_leaf])
        for name in self.wanted:
            self.taken[name].append(channels[name][tuple(pixels)][on_leaf])
        classes[:] = 0  # tiles may overlap

    def measures(self) -> dict[str, float]:
        taken = {name: np.concatenate(parts) for name, parts in self.taken.items()}
        if not len(taken.get("classes", ())):
            return {}
        is_diseased, by_channel = taken["classes"] > LEAF, {}
        if "dop" in taken:
            before, after = taken["unfiltered_dop"], taken["dop"]
            by_channel["dop"] = filter_measures(before, after, is_diseased, is_angle=False)
            by_channel["dop"]["mean"] = float(after.mean())
        if "aop" in taken:
            before = angle_of_polarization(taken["s1"][None], taken["s2"][None])[0]
            by_channel["aop"] = filter_measures(before, taken["aop"], is_diseased, is_angle=True)
        return {
            f"{channel}_{name}": value
            for channel, measures in by_channel.items()
            for name, value in measures.items()
        }


def _odd_at_most(number: float) -> int:
    return max(1, (int(number) - 1) | 1)
