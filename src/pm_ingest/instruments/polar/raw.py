"""Headerless .raw buffers, in each pixel format."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pm_ingest.errors import BadFile
from pm_ingest.imaging.arrays import Array
from pm_ingest.instruments.polar.recipe import FOUR_ANGLES, WHAT_TO_EXPORT


class Coding(NamedTuple):
    bits: int
    """Of a count."""
    stored_bits: int
    """Of a pixel in the file."""


CODINGS = {
    "Mono8": Coding(8, 8),
    "Mono10": Coding(10, 16),
    "Mono12": Coding(12, 16),
    "Mono16": Coding(16, 16),
    "Mono10p": Coding(10, 10),
    "Mono10Packed": Coding(10, 12),
    "Mono12p": Coding(12, 12),
    "Mono12Packed": Coding(12, 12),
    FOUR_ANGLES: Coding(8, 32),
}

_CHUNK_GROUPS = 2**15  # unpacked at a time, so that the steps stay in the processor's cache
_CHECKED_ROWS = 64


def decode_raw(data: bytes, shape: tuple[int, int], pixel_format: str | None) -> Array:
    """Return counts as (rows, cols), or as (4, rows, cols) for the four-angle format."""
    rows, cols = shape
    name = pixel_format or _format_by_size(len(data), shape)
    if name == FOUR_ANGLES and len(data) == rows * cols and rows % 2 == cols % 2 == 0:
        rows, cols = rows // 2, cols // 2
    if len(data) != _size(name, (rows, cols)):
        fitting = ", ".join(_formats_of_size(len(data), shape))
        remedy = f"that size fits {fitting}" if fitting else "it is cut short, or of another size"
        raise BadFile(
            f"is {len(data):,} bytes, but {cols} x {rows} pixels of {name} take "
            f"{_size(name, shape):,}: {remedy}. Check --pixel-format, --width and --height"
        )
    if name == FOUR_ANGLES:
        return np.moveaxis(np.frombuffer(data, np.uint8).reshape(rows, cols, 4), 2, 0).copy()
    if rows % 2 or cols % 2:
        raise BadFile(f"would be {cols} x {rows} pixels, but a mosaic's sides are even")
    if name not in _UNPACKERS:
        dtype = "<u2" if CODINGS[name].stored_bits == 16 else "u1"
        return np.frombuffer(data, dtype).reshape(shape)
    if CODINGS[name].stored_bits == 12:
        _check_packing(data, shape, name)
    return _unpacked(data, name).reshape(shape)


def _size(name: str, shape: tuple[int, int]) -> int:
    return -(-shape[0] * shape[1] * CODINGS[name].stored_bits // 8)


def _formats_of_size(size: int, shape: tuple[int, int]) -> list[str]:
    return [name for name in CODINGS if _size(name, shape) == size]


def _format_by_size(size: int, shape: tuple[int, int]) -> str:
    fitting = _formats_of_size(size, shape)
    described = f"is {size:,} bytes, which at {shape[1]} x {shape[0]} pixels"
    if not size:
        raise BadFile("is empty; copy it again")
    if not fitting:
        raise BadFile(
            f"{described} fits no pixel format. If it is cropped, give --width and --height, or "
            "put the camera's settings dump beside it; if it is cut short, copy it again"
        )
    if fitting == [FOUR_ANGLES]:
        raise BadFile(
            f"{described} fits {FOUR_ANGLES} and the camera's own Stokes format. For the first, "
            f"give --pixel-format; the second cannot be read, so {WHAT_TO_EXPORT}"
        )
    if len(fitting) > 1 and "Mono16" not in fitting:  # the two-byte formats are read alike
        raise BadFile(f"{described} fits {', '.join(fitting)}; say which with --pixel-format")
    return fitting[-1]


# Each takes a group's bytes, as uint16 columns, and gives its pixels.
_UNPACKERS: dict[str, Callable[..., tuple[Array, ...]]] = {
    "Mono12p": lambda a, b, c: (a | (b & 15) << 8, b >> 4 | c << 4),
    "Mono12Packed": lambda a, b, c: (a << 4 | b & 15, c << 4 | b >> 4),
    "Mono10Packed": lambda a, b, c: (a << 2 | b & 3, c << 2 | b >> 4 & 3),
    "Mono10p": lambda a, b, c, d, e: (
        a | (b & 3) << 8,
        b >> 2 | (c & 15) << 6,
        c >> 4 | (d & 63) << 4,
        d >> 6 | e << 2,
    ),
}


def _unpacked(data: bytes, name: str) -> Array:
    group_bytes, group_pixels = (5, 4) if name == "Mono10p" else (3, 2)
    groups = np.frombuffer(data, np.uint8).reshape(-1, group_bytes)
    pixels = np.empty((len(groups), group_pixels), np.uint16)
    for start in range(0, len(groups), _CHUNK_GROUPS):
        chunk = slice(start, start + _CHUNK_GROUPS)
        columns = groups[chunk].T.astype(np.uint16, order="C")
        for index, values in enumerate(_UNPACKERS[name](*columns)):
            pixels[chunk, index] = values
    return pixels


def _check_packing(data: bytes, shape: tuple[int, int], name: str) -> None:
    """Three formats take three bytes for two pixels. Refuse the wrong one, by some rows."""
    rows = np.frombuffer(data, np.uint8).reshape(shape[0], -1)[:: shape[0] // _CHECKED_ROWS | 1]
    middle_bytes = rows[:, 1::3]
    uses_twelve_bits = bool((middle_bytes & 0xCC).any())
    unevenness = {
        other: _unevenness(_unpacked(rows.tobytes(), other).reshape(len(rows), -1))
        for other in ("Mono12p", "Mono12Packed")
    }
    likely = min(unevenness, key=unevenness.__getitem__)
    if not uses_twelve_bits and np.count_nonzero(np.bincount(middle_bytes.ravel())) == 16:
        likely, is_wrong = "Mono10Packed", name != "Mono10Packed"
    elif name == "Mono10Packed":
        is_wrong = uses_twelve_bits
    else:
        is_wrong = unevenness[name] > 2.5 * unevenness[likely]
    if is_wrong:
        raise BadFile(f"does not look like {name}, but like {likely}; check --pixel-format")


def _unevenness(pixels: Array) -> float:
    """How many times rougher the even columns are than the odd ones, or the reverse."""
    steps = np.abs(pixels[:, 2:].astype(np.int16) - pixels[:, :-2].astype(np.int16))
    even, odd = (int(steps[:, first::2].sum()) + steps.size / 4 + 1 for first in (0, 1))
    return max(even / odd, odd / even)
