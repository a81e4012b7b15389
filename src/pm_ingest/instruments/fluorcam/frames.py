"""Frames from .fimg, .dumm, .tar experiments, multi-page TIFF and ordinary images."""

import io
import re
import struct
import tarfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from pm_ingest.config.limits import MAX_ARCHIVE_MEMBERS, MAX_FRAME_PIXELS, check_pixels
from pm_ingest.errors import BadFile
from pm_ingest.formats.images import JPEG_START, decode_frame, decode_page, decoding, tiff_pages
from pm_ingest.imaging.arrays import Array

Windows = Mapping[str, range]
"""For each parameter, the positions of its frames in a sequence, from 0."""


@dataclass(frozen=True)
class Frame:
    """`pixels` is (rows, cols), and finite."""

    pixels: Array
    bits: int | None
    """How many bits its counts have; None for real numbers."""
    peak: Array | None = None
    """For a mean of several frames, their maximum, which shows saturation."""
    missing: Array | None = None
    """True where the file held no number, and `pixels` is 0. None if nowhere."""


def read_frame(data: bytes, suffix: str) -> Frame:
    if suffix == ".fimg":
        return _checked(_headed_pixels(data, 8, np.dtype("<f4")))
    if suffix == ".dumm":
        return read_dumm(data)
    if data.startswith(JPEG_START):
        raise BadFile("is a JPEG, which does not keep counts; export it as 16-bit TIFF")
    return _checked(decode_frame(data))


def read_dumm(data: bytes) -> Frame:
    _, _, bits, width = _header(data, 4)
    if width not in (1, 2, 4) or not 1 <= bits <= 8 * width:
        raise BadFile(f"its header gives {bits} bits in {width} bytes a pixel: not a .dumm frame")
    return _checked(_headed_pixels(data, 16, np.dtype(f"<u{width}")), bits)


def _header(data: bytes, integers: int) -> tuple[int, ...]:
    if len(data) < 4 * integers:
        raise BadFile(f"is truncated: {len(data)} bytes, less than a header; copy it again")
    return struct.unpack_from(f"<{integers}i", data)


def _headed_pixels(data: bytes, header_bytes: int, dtype: np.dtype[np.generic]) -> Array:
    cols, rows = _header(data, 2)
    check_pixels(rows, cols, MAX_FRAME_PIXELS)
    promised = header_bytes + rows * cols * dtype.itemsize
    # Some bytes may follow the pixels, but a whole further row means that the header is wrong.
    if not promised <= len(data) < promised + max(cols * dtype.itemsize, 64):
        raise BadFile(
            f"its header promises {cols} x {rows} pixels, or {promised:,} bytes, but it has "
            f"{len(data):,}: it is truncated or of another format; copy it again"
        )
    return np.frombuffer(data, dtype, rows * cols, header_bytes).reshape(rows, cols)


def _checked(pixels: Array, bits: int | None = None) -> Frame:
    if pixels.ndim != 2:
        raise BadFile("is a colour picture, not a frame of counts; export it as 16-bit TIFF")
    if pixels.dtype.kind == "f":
        # Exports mark what lies outside their areas with NaN.
        missing = ~(np.abs(pixels) < np.float32(1e30))
        numbers = np.where(missing, 0, pixels).astype(np.float32)
        return Frame(numbers, None, missing=missing if missing.any() else None)
    is_plain = pixels.dtype in (np.uint8, np.uint16)
    return Frame(pixels if is_plain else pixels.astype(np.float32), bits or 8 * pixels.itemsize)


def parse_window(text: str) -> range:
    """The text "1-4" gives the first four positions."""
    ends = re.fullmatch(r"(\d{1,9})(?:\s*[-:]\s*(\d{1,9}))?", text)
    if not ends or not 1 <= int(ends[1]) <= int(ends[2] or ends[1]):
        raise ValueError(f"{text!r} is not a frame such as 5, or a run such as 1-4, from 1")
    return range(int(ends[1]) - 1, int(ends[2] or ends[1]))


def read_sequence(data: bytes, suffix: str, windows: Windows) -> dict[str, Frame]:
    """Read a .tar experiment or multi-page TIFF, averaging the frames of each window."""
    if suffix != ".tar":
        with tiff_pages(data) as pages:
            return _windowed(len(pages), lambda i: _checked(decode_page(pages[i], data)), windows)
    from natsort import natsorted

    with decoding("archive"), tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
        members = []
        for index, member in enumerate(archive):
            if index >= MAX_ARCHIVE_MEMBERS:
                raise BadFile(f"has more members than the limit of {MAX_ARCHIVE_MEMBERS:,}")
            name = member.name.rpartition("/")[2].lower()
            is_plain = member.isreg() and not member.issparse()
            if is_plain and name.endswith(".dumm") and not name.startswith("."):
                members.append(member)
    members = natsorted(members, key=lambda member: member.name)
    pieces = [slice(member.offset_data, member.offset_data + member.size) for member in members]
    return _windowed(len(pieces), lambda index: read_dumm(data[pieces[index]]), windows)


def _windowed(count: int, read: Callable[[int], Frame], windows: Windows) -> dict[str, Frame]:
    if count < 2 and not windows:
        raise BadFile(
            "its name ends in no known parameter; name it like leaf07_Fm, or see --profile"
        )
    if not windows:
        raise BadFile(f"holds {count} frames; say which is which, as in --frames Fo=1-4,Fm=5")
    if (last := max(window.stop for window in windows.values())) > count:
        raise BadFile(f"holds {count} frames, but --frames asks for frame {last}")
    return {parameter: _mean(window, read) for parameter, window in windows.items()}


def _mean(window: range, read: Callable[[int], Frame]) -> Frame:
    first = read(window[0])
    if len(window) == 1:
        return first
    total, peak = first.pixels.astype(np.float32), first.pixels.copy()
    missing = first.missing
    for index in window[1:]:
        frame = read(index)
        if (frame.pixels.shape, frame.bits) != (total.shape, first.bits):
            raise BadFile(f"frame {index + 1} differs in size or bit depth from those before it")
        total += frame.pixels
        np.maximum(peak, frame.pixels, out=peak)
        if frame.missing is not None:
            missing = frame.missing if missing is None else missing | frame.missing
    return Frame(total / np.float32(len(window)), first.bits, peak, missing)
