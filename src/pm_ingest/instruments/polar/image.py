"""A frame's channels, computed only within the windows that are asked for."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.tiling import Window
from pm_ingest.instruments.polar.frames import Frame
from pm_ingest.instruments.polar.optics.channels import NEED_IMBALANCE, Channels
from pm_ingest.instruments.polar.optics.correction import REPAIR_REACH, Correction
from pm_ingest.instruments.polar.optics.stokes import REACH, Stokes, demosaic, stokes_of_angles
from pm_ingest.instruments.polar.recipe import StokesSettings

_PIECE_SIDE = 320  # the dozen planes of such a piece stay in the processor's cache

Observer = Callable[[Window, Channels, Window], None]
"""Is shown each piece: its place in the image, its channels, and its place within those."""


class PolarImage:
    def __init__(
        self,
        frame: Frame,
        settings: StokesSettings,
        channels: Sequence[str],
        correction: Correction | None,
    ) -> None:
        self.frame, self.settings, self.channels = frame, settings, channels
        self.correction = correction
        self.shrink = 2 if frame.is_mosaic and settings.demosaic == "superpixel" else 1
        self.shape = frame.shape[0] // self.shrink, frame.shape[1] // self.shrink
        self.reach = REACH[settings.demosaic] if frame.is_mosaic else 0
        margin = self.reach + settings.median // 2
        # Pieces start on whole blocks, so that all of them have the frame's own layout.
        self._margin = margin + margin % 2 + (REPAIR_REACH if correction else 0)
        self._with_imbalance = settings.s0 == "pair" or not NEED_IMBALANCE.isdisjoint(channels)

    def draw(self, window: Window, observer: Observer | None = None) -> Array:
        """Return float32 (rows, cols, channels). A pixel's values do not depend on the window."""
        rows, cols = window
        shape = rows.stop - rows.start, cols.stop - cols.start
        image = np.empty((*shape, len(self.channels)), np.float32)
        for piece in ((down, across) for down in _pieces(rows) for across in _pieces(cols)):
            wider = self._widened(piece[0], self.shape[0]), self._widened(piece[1], self.shape[1])
            channels = Channels(
                self._stokes(wider), self.settings.median, s0_from_pair=self.settings.s0 == "pair"
            )
            inner = _relative(piece, wider)
            planes = [channels[name][inner] for name in self.channels]
            cv2.merge(planes, dst=image[_relative(piece, window)])
            if observer:
                observer(piece, channels, inner)
        return image

    def _widened(self, span: slice, size: int) -> slice:
        start, stop = span.start - span.start % 2, span.stop + span.stop % 2
        return slice(max(start - self._margin, 0), min(stop + self._margin, size))

    def _stokes(self, window: Window) -> Stokes:
        rows, cols = (slice(span.start * self.shrink, span.stop * self.shrink) for span in window)
        counts = self.frame.pixels[..., rows, cols]
        if not self.frame.is_mosaic:
            return stokes_of_angles(*counts)
        if self.correction:
            counts = self.correction.within((rows, cols)).apply(counts)
        method = self.settings.demosaic
        return demosaic(counts, self.frame.block, method, with_imbalance=self._with_imbalance)


def _pieces(span: slice) -> list[slice]:
    length = span.stop - span.start
    count = -(-length // _PIECE_SIDE)
    bounds = [span.start + length * index // count for index in range(count + 1)]
    return list(map(slice, bounds, bounds[1:]))


def _relative(window: Window, outer: Window) -> Window:
    rows, cols = (
        slice(span.start - origin.start, span.stop - origin.start)
        for span, origin in zip(window, outer, strict=True)
    )
    return rows, cols
