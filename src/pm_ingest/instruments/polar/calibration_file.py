"""camera.npz: a correction, and the frames that it is valid for."""

import dataclasses
import functools
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

from pm_ingest.config.limits import MAX_FILE_BYTES
from pm_ingest.errors import BadFile, IngestError, UsageError
from pm_ingest.formats.images import decoding
from pm_ingest.imaging.arrays import Array
from pm_ingest.instruments.polar.count_scale import describe_bits
from pm_ingest.instruments.polar.frames import Frame
from pm_ingest.instruments.polar.optics.correction import Correction
from pm_ingest.store.checksums import checksum_of_file
from pm_ingest.store.writing import replacing

_ARRAYS = [field.name for field in dataclasses.fields(Correction)]


class Recorded(BaseModel):
    """How the calibration frames were recorded."""

    model_config = ConfigDict(defer_build=True)

    format_version: Literal[1] = 1
    block: tuple[int, ...]
    mirror: str
    offset: tuple[int, int]
    bits: tuple[int, ...]


@dataclass(frozen=True)
class Calibration:
    correction: Correction
    recorded: Recorded

    def correction_for(self, frame: Frame) -> Correction:
        """The part of the correction that lies under `frame`, if it was recorded alike."""
        recorded, (rows, cols) = self.recorded, self.correction.defective.shape
        if not frame.is_mosaic:
            raise BadFile("holds four separate angles, but --calibration corrects only a mosaic")
        if set(frame.bits).isdisjoint(recorded.bits):
            raise BadFile(
                f"holds {describe_bits(frame.bits)} counts, but the calibration is for "
                f"{describe_bits(recorded.bits)}; calibrate in the same pixel format"
            )
        top, left = np.subtract(frame.offset or recorded.offset, recorded.offset).tolist()
        bottom, right = top + frame.shape[0], left + frame.shape[1]
        is_whole = (top, left, bottom, right) == (0, 0, rows, cols)
        is_inside = min(top, left) >= 0 and bottom <= rows and right <= cols
        if not is_whole and not (frame.offset and is_inside and frame.mirror == "none"):
            raise BadFile(
                f"is {frame.shape[1]} x {frame.shape[0]} pixels, and not known to lie within the "
                f"calibration's {cols} x {rows}; give --offset-x and --offset-y, or calibrate again"
            )
        if top % 2 or left % 2 or (frame.block, frame.mirror) != (recorded.block, recorded.mirror):
            raise BadFile(
                "is cropped or mirrored to another layout than the calibration frames; "
                "calibrate with the same camera settings and options"
            )
        return self.correction.within((slice(top, bottom), slice(left, right)))


def save_calibration(calibration: Calibration, path: Path) -> None:
    arrays: dict[str, Any] = {name: getattr(calibration.correction, name) for name in _ARRAYS}
    arrays["recorded"] = np.array(calibration.recorded.model_dump_json())
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez(file, **{name: array for name, array in arrays.items() if array is not None})


class CalibrationFile:
    """Stands for a calibration, whose arrays each process loads once, rather than being sent."""

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise UsageError(f"--calibration {path}: no such file; `pm-ingest calibrate` writes it")
        self.path, self.checksum = path.resolve(), checksum_of_file(path)
        self.load()

    def load(self) -> Calibration:
        return _load(self.path, self.checksum)


@functools.lru_cache(maxsize=1)
def _load(path: Path, checksum: str) -> Calibration:
    with path.open("rb") as file:
        try:
            with decoding("calibration"):
                with zipfile.ZipFile(file) as archive:
                    if sum(member.file_size for member in archive.filelist) > MAX_FILE_BYTES:
                        raise ValueError("too large")
                file.seek(0)
                with np.load(file) as stored:
                    arrays = {name: stored.get(name) for name in _ARRAYS}
                    recorded = Recorded.model_validate_json(str(stored["recorded"]))
                _check_arrays(arrays)
        except (BadFile, MemoryError):
            raise UsageError(
                f"--calibration {path}: is damaged, or not from this version of "
                "`pm-ingest calibrate`; calibrate again"
            ) from None
    if checksum_of_file(path) != checksum:
        raise IngestError(f"{path}: it changed during the run; run again")
    return Calibration(Correction(**arrays), recorded)


def _check_arrays(arrays: dict[str, Array]) -> None:
    rows, cols = arrays["defective"].shape
    for name, array in arrays.items():
        shape = (4, 4, rows // 2, cols // 2) if name == "mixing" else (rows, cols)
        dtype = np.dtype(bool if name == "defective" else np.float32)
        if array is not None and not (
            (array.shape, array.dtype) == (shape, dtype) and -1e6 < array.min() <= array.max() < 1e6
        ):
            raise ValueError(name)
