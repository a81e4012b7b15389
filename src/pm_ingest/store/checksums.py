"""XXH3-128 checksums. They notice accidents; they are no defence against forgery."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from pm_ingest.imaging.arrays import Array


def checksum(data: bytes) -> str:
    return xxhash.xxh3_128_hexdigest(data)


def checksum_of_file(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, xxhash.xxh3_128).hexdigest()


def checksum_of_values(*values: Any) -> str:
    """The checksum of JSON values, whatever the order of their keys."""
    return checksum(json.dumps(values, sort_keys=True).encode())


def checksum_of_arrays(*arrays: Array) -> str:
    digest = xxhash.xxh3_128()
    for array in arrays:
        digest.update(f"{array.dtype.str}{array.shape}".encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
