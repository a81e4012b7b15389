"""Making a real sensor's mosaic into what a perfect sensor would have recorded."""

from dataclasses import dataclass

import numpy as np

from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.tiling import Window
from pm_ingest.instruments.polar.optics.channels import median_filtered
from pm_ingest.instruments.polar.optics.stokes import block_planes

REPAIR_REACH = 2
"""A defective pixel is replaced from those of its own angle, this many pixels away."""


@dataclass(frozen=True)
class Correction:
    """Applied in the order of its fields. Each is (rows, cols) unless it says otherwise."""

    dark: Array | None
    gain: Array | None
    defective: Array
    mixing: Array | None
    """(4, 4, rows / 2, cols / 2): for each block, a matrix that multiplies its four pixels."""

    def within(self, window: Window) -> "Correction":
        """The part for a window whose bounds are all even."""
        rows, cols = (slice(span.start // 2, span.stop // 2) for span in window)
        return Correction(
            None if self.dark is None else self.dark[window],
            None if self.gain is None else self.gain[window],
            self.defective[window],
            None if self.mixing is None else self.mixing[:, :, rows, cols],
        )

    def apply(self, mosaic: Array) -> Array:
        """Return float32 counts. Those below the dark level stay negative, so means are right."""
        counts = mosaic.astype(np.float32)
        if self.dark is not None:
            counts -= self.dark
        if self.gain is not None:
            counts *= self.gain
        planes = block_planes(counts)
        if self.defective.any():
            for plane, is_bad in zip(planes, block_planes(self.defective), strict=True):
                if is_bad.any():
                    np.copyto(plane, median_filtered(plane, 3), where=is_bad)
        if self.mixing is not None:
            mixed = np.einsum("ijrc,jrc->irc", self.mixing, np.stack(planes))
            for plane, values in zip(planes, mixed, strict=True):
                plane[:] = values
        return counts
