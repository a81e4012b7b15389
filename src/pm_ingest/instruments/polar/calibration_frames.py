"""The dark, flat and sweep frames, read one at a time and checked to be alike."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from pm_ingest.errors import BadFile, IngestError
from pm_ingest.imaging.arrays import Array
from pm_ingest.instruments.capture import CapturePlan
from pm_ingest.instruments.polar.calibration_file import Recorded
from pm_ingest.instruments.polar.frames import Frame, FrameReader
from pm_ingest.instruments.polar.planning import MOSAIC
from pm_ingest.instruments.polar.recipe import FrameSettings
from pm_ingest.instruments.source import SourceTree, scan_source

_MOST_SATURATED = 0.01  # of a frame; fewer are taken for stuck pixels


class Series(NamedTuple):
    """The frames of one folder."""

    source: SourceTree
    plans: list[CapturePlan]

    def path_of(self, plan: CapturePlan) -> str:
        return str(self.source.root / plan.files[MOSAIC])


class CalibrationFrames:
    def __init__(self, settings: FrameSettings) -> None:
        # In a sweep, angle_0, angle_45, angle_90 and angle_135 are four mosaics.
        self.reader = FrameReader(settings.model_copy(update={"mosaics": True}))
        self.saturated: Array = np.zeros(0, bool)
        """The pixels that were saturated in any frame so far."""
        self._first: tuple[str, str] | None = None
        self._brightest: Frame | None = None

    def series(self, folder: Path) -> Series:
        source = scan_source(folder)
        plans, _ = self.reader.plan(source)
        if not plans:
            raise IngestError(f"{folder}: holds no .raw, TIFF, PNG or BMP frame")
        return Series(source, sorted(plans, key=lambda plan: plan.capture_id))

    def each(self, series: Series) -> Iterator[Array]:
        for plan in series.plans:
            try:
                frame = self.reader.read_from(series.source, plan)
                self._admit(frame, series.path_of(plan))
            except BadFile as error:
                path = series.source.root / (error.path or plan.files[MOSAIC])
                raise BadFile(error.reason, str(path)) from None
            yield frame.pixels

    def mean(self, series: Series) -> Array:
        frames = self.each(series)
        total = next(frames).astype(np.float32)
        for pixels in frames:
            cv2.accumulate(pixels, total)
        return total / len(series.plans)

    def recorded(self, *, only_dark: bool) -> Recorded:
        frame = self._brightest
        assert frame
        is_open = only_dark and frame.pixels.itemsize == 2 and len(frame.bits) > 1
        bits = (10, 12, 16) if is_open else frame.bits  # darkness does not show the full scale
        offset = frame.offset or (0, 0)
        return Recorded(block=frame.block, mirror=frame.mirror, offset=offset, bits=bits)

    def _admit(self, frame: Frame, path: str) -> None:
        if not frame.is_mosaic:
            raise BadFile("holds four separate angles; calibrate with the raw mosaic")
        kind = (
            f"{frame.shape[1]} x {frame.shape[0]} {frame.pixels.dtype} at row and column "
            f"{frame.offset or (0, 0)} with layout {frame.block}"
        )
        if self._first is None:
            self._first, self.saturated = (path, kind), np.zeros(frame.shape, bool)
        elif kind != self._first[1]:
            raise BadFile("is {}, but {} is {}; record all alike".format(kind, *self._first))
        if self._brightest is None or frame.peak > self._brightest.peak:
            self._brightest = frame
        if frame.peak >= frame.saturation:
            saturated = frame.pixels >= frame.saturation
            if (share := np.count_nonzero(saturated) / saturated.size) > _MOST_SATURATED:
                raise BadFile(f"is {share:.0%} saturated; record it again with less light")
            self.saturated |= saturated
