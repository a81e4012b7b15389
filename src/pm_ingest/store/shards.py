"""Shards: NPZ files named by their checksum, written tile by tile and read by mapping."""

import io
import math
import mmap
import struct
import threading
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import xxhash

from pm_ingest.errors import DatasetError
from pm_ingest.imaging.arrays import Array
from pm_ingest.store.checksums import checksum_of_file
from pm_ingest.store.records import ShardRow
from pm_ingest.store.writing import move_into_place, scratch_path

SHARD_DAMAGE = (FileNotFoundError, zipfile.BadZipFile, zlib.error, KeyError, ValueError)

# Copies of one photo give one shard. On Windows, a thread that renamed its own over another's
# would fail, or fail the thread that has the other open.
_ONE_RENAME_AT_A_TIME = threading.Lock()

_ALIGNMENT = 64
_LOCAL_HEADER = struct.Struct("<26xHH")  # ends with the lengths of name and extra field
_ZIP64_EXTRA_BYTES = 20
_PADDING_FIELD = struct.Struct("<HH")
_PADDING_FIELD_ID = 0xD935  # the ZIP specification's id for alignment padding


class _ChecksummingStream(io.RawIOBase):
    """Cannot seek, so zipfile never goes back to patch bytes that are already checksummed."""

    def __init__(self, file: IO[bytes] | None) -> None:
        self.file, self.digest, self.length = file, xxhash.xxh3_128(), 0

    def write(self, data: Any) -> int:
        self.digest.update(data)
        if self.file:
            self.file.write(data)
        self.length += len(data)
        return len(data)


def write_shard(
    root: Path | None,
    count: int,
    images: Iterable[Array],
    masks: Iterable[Array],
    compress: bool,
    others: Mapping[str, Array] | None = None,
) -> ShardRow:
    """Store `count` tiles without ever holding them all. With no `root`, only measure them.

    The masks are asked for after the last image. `others` are further members, by name. The
    shard is not yet synced.
    """
    scratch = scratch_path(root) if root else None
    with scratch.open("wb") if scratch else nullcontext() as file:
        stream = _ChecksummingStream(file)
        with zipfile.ZipFile(stream, "w") as archive:
            for name, tiles in (("image.npy", images), ("mask.npy", masks)) if count else ():
                entry = _entry(name, stream.length, compress)
                with archive.open(entry, "w", force_zip64=True) as member:
                    write_stack(member, count, tiles)
            for name, array in (others or {}).items():
                with archive.open(
                    _entry(f"{name}.npy", stream.length, False), "w", force_zip64=True
                ) as member:
                    np.lib.format.write_array(member, array)
    digest = stream.digest.hexdigest()
    shard = ShardRow(f"shards/{digest[:2]}/{digest}.npz", digest, stream.length)
    if root and scratch:
        with _ONE_RENAME_AT_A_TIME:
            if is_intact(root, shard):  # a reader may have it mapped, so it is left alone
                scratch.unlink()
            else:
                move_into_place(scratch, root / shard.shard)
    return shard


def is_intact(root: Path, shard: ShardRow) -> bool:
    path = root / shard.shard
    return path.is_file() and checksum_of_file(path) == shard.checksum


def _entry(name: str, offset: int, compress: bool) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name)
    entry.create_system = 3  # the same bytes on every system
    if compress:
        entry.compress_type = zipfile.ZIP_DEFLATED
        entry._compresslevel = 1  # type: ignore[attr-defined]
    used = offset + _LOCAL_HEADER.size + len(name) + _ZIP64_EXTRA_BYTES + _PADDING_FIELD.size + 2
    padding = struct.pack("<H", _ALIGNMENT) + bytes(-used % _ALIGNMENT)
    entry.extra = _PADDING_FIELD.pack(_PADDING_FIELD_ID, len(padding)) + padding
    return entry


def write_stack(member: IO[bytes], count: int, tiles: Iterable[Array]) -> None:
    for index, tile in enumerate(tiles):
        if index == 0:
            header = {"descr": tile.dtype.str, "fortran_order": False}
            np.lib.format.write_array_header_1_0(member, header | {"shape": (count, *tile.shape)})
        member.write(np.ascontiguousarray(tile).data.cast("B"))


class Tiles(NamedTuple):
    """A shard's arrays, read-only: (n, rows, cols, channels) and (n, rows, cols)."""

    image: Array
    mask: Array


@dataclass(frozen=True)
class StoredArray:
    offset: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]


def locate_arrays(path: Path) -> tuple[StoredArray, ...] | None:
    """Find where image and mask lie in a shard, or None if it is deflated."""
    with path.open("rb") as file, zipfile.ZipFile(file) as archive:
        entries = [archive.getinfo(f"{name}.npy") for name in Tiles._fields]
        if any(entry.compress_type != zipfile.ZIP_STORED for entry in entries):
            return None
        return tuple(_stored_arrays(file, entries))


def _stored_arrays(file: IO[bytes], entries: list[zipfile.ZipInfo]) -> Iterator[StoredArray]:
    for entry in entries:
        # The local header's extra field differs in length from the central directory's.
        file.seek(entry.header_offset)
        file.seek(sum(_LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))), io.SEEK_CUR)
        np.lib.format.read_magic(file)
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
        yield StoredArray(file.tell(), dtype, shape)


def load_tiles(path: Path | str, stored: tuple[StoredArray, ...] | None) -> Tiles:
    """Map a shard whose arrays have been located; inflate one whose have not."""
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (the reader's inner loop)
        if stored is None:
            with np.load(file) as arrays:
                return Tiles(arrays["image"], arrays["mask"])
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return Tiles(
        *(
            np.frombuffer(mapped, at.dtype, math.prod(at.shape), at.offset).reshape(at.shape)
            for at in stored
        )
    )


def read_shard(path: Path) -> Tiles:
    try:
        return load_tiles(path, locate_arrays(path))
    except SHARD_DAMAGE as error:
        raise damaged_shard(path, error) from None


def damaged_shard(path: Path, cause: Exception) -> DatasetError:
    return DatasetError(
        f"{path}: missing or damaged ({cause}). If its version was not pruned, "
        "`pm-ingest verify` says how to rebuild it"
    )
