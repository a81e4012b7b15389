"""The cache of files from buckets and shares: named by checksum, bounded, and used by all."""

import math
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from filelock import FileLock
from platformdirs import user_cache_path

from pm_ingest.errors import UsageError
from pm_ingest.store.checksums import checksum as checksum_of_data
from pm_ingest.store.checksums import checksum_of_file
from pm_ingest.store.writing import replacing

Result = TypeVar("Result")

DEFAULT_GIGABYTES = 20
_KEPT_WHEN_FULL = 0.9  # so that not every download has to list the folder


def cache_folder() -> Path:
    chosen = os.environ.get("PM_INGEST_CACHE")
    return Path(chosen).expanduser().absolute() if chosen else user_cache_path("pm-ingest", False)


class Downloads:
    def __init__(self) -> None:
        self._folder = cache_folder() / "pm-ingest-downloads"
        self._most_bytes = _most_bytes()
        self._checked: set[str] = set()

    def use(
        self, checksum: str, download: Callable[[], bytes], opener: Callable[[Path], Result]
    ) -> Result:
        """Call `opener` on the file, which is downloaded first if it is missing or damaged."""
        path = self._folder / "files" / checksum
        with suppress(FileNotFoundError):  # another process may drop it at any moment
            if checksum in self._checked or checksum_of_file(path) == checksum:
                self._checked.add(checksum)
                with suppress(PermissionError):
                    os.utime(path)
                return opener(path)
        data = download()
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self._folder / "lock"):
            # Another process may have been quicker, and Windows cannot replace what it has open.
            if not path.exists() or checksum_of_file(path) != checksum:
                self._make_room(len(data))
                with replacing(path) as scratch:
                    scratch.write_bytes(data)
            self._checked.add(checksum)
            return opener(path)

    def recall(self, checksum: str) -> bytes | None:
        """For a file that can be fetched again, so a cache that fails costs only time."""
        path = self._folder / "files" / checksum
        with suppress(OSError):
            if checksum_of_data(data := path.read_bytes()) == checksum:
                os.utime(path)
                return data
        return None

    def keep(self, checksum: str, data: bytes) -> None:
        """For `recall`."""
        with suppress(OSError):
            self.use(checksum, lambda: data, lambda path: None)

    def _make_room(self, size: int) -> None:
        tally = self._folder / "bytes"
        try:
            used = int(tally.read_bytes())
        except (FileNotFoundError, ValueError):
            used = self._most_bytes
        if used + size > self._most_bytes:
            used = self._drop_oldest(int(self._most_bytes * _KEPT_WHEN_FULL) - size)
        tally.write_bytes(b"%d" % (used + size))

    def _drop_oldest(self, most_bytes: int) -> int:
        """Return the bytes that are left."""
        files = {path: path.stat() for path in (self._folder / "files").iterdir()}
        used = sum(status.st_size for status in files.values())
        for path in sorted(files, key=lambda path: files[path].st_mtime_ns):
            if used <= most_bytes:
                break
            with suppress(PermissionError):  # Windows keeps what is open
                path.unlink()
                used -= files[path].st_size
        return used


def _most_bytes() -> int:
    text = os.environ.get("PM_INGEST_CACHE_GB") or str(DEFAULT_GIGABYTES)
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return int(float(text) * 1e9)
    raise UsageError(f"PM_INGEST_CACHE_GB is {text!r}; give a number of gigabytes, such as 50")
