"""A dataset in an S3 bucket. A version exists there once its manifest does."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from pm_ingest.errors import DatasetError, IngestError, UsageError
from pm_ingest.store.versions import OUTPUT_MARKER

MOST_CONNECTIONS = 16
_CLIENT = {
    "max_pool_connections": MOST_CONNECTIONS,
    "retries": {"mode": "standard", "total_max_attempts": 3},  # s3fs repeats these five times
    "read_timeout": 30,
    # The signature covers the bytes, and many compatible stores refuse the extra checksums.
    "request_checksum_calculation": "when_required",
    "response_checksum_validation": "when_required",
}
_TAKEN = ("PreconditionFailed", "ConditionalRequestConflict")


class Unreachable(IngestError):
    """The store gave no answer, as against a refusal."""


class Bucket:
    """A `Place`. It may be used from threads, and from forked or spawned processes."""

    def __init__(self, address: str) -> None:
        self.address, self._top = address, address.removeprefix("s3://")
        self._by_process: dict[int, Any] = {}

    def __str__(self) -> str:
        return self.address

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return Bucket, (self.address,)

    def version_numbers(self) -> list[int]:
        found = (
            re.fullmatch(r"versions/v(\d{4,})/manifest\.json", name)
            for name in self._sizes("versions")
        )
        return sorted(int(name[1]) for name in found if name)

    def shard_sizes(self) -> dict[str, int]:
        return self._sizes("shards")

    def read(self, name: str) -> bytes:
        with self._store() as store:
            try:
                # At s3fs's default concurrency, each read would first ask for the size.
                return bytes(store.cat_file(f"{self._top}/{name}", max_concurrency=1))
            except FileNotFoundError:
                raise DatasetError(f"{self}/{name}: missing; push the dataset again") from None

    @contextmanager
    def writing(self) -> Iterator[None]:
        """A bucket has no lock. Instead, it must refuse to create a file that exists."""
        if self._create(OUTPUT_MARKER, b"") and self._create(OUTPUT_MARKER, b""):
            raise IngestError(
                f"{self}: this store ignores conditional writes, so two pushes could overwrite "
                "one another. Upgrade it, or push to a folder"
            )
        yield

    def add_shard(self, name: str, data: bytes) -> None:
        with self._store() as store:
            store.pipe_file(f"{self._top}/{name}", data)

    def add_version(self, folder: str, files: Mapping[str, bytes]) -> None:
        """Pushers create files in one order, so the first that differs stops all but one."""
        for name, data in files.items():
            path = f"{folder}/{name}"
            if not self._create(path, data) and self.read(path) != data:
                raise IngestError(
                    f"{self}/{folder}: another push has begun this version, and nothing of it was "
                    "overwritten. Push again when that has ended. If it was given up, and left "
                    "no manifest.json there, delete that folder first"
                )

    def _create(self, name: str, data: bytes) -> bool:
        """False if the file exists."""
        with self._store() as store:
            try:
                store.pipe_file(f"{self._top}/{name}", data, mode="create")
            except OSError as error:
                if isinstance(error, FileExistsError) or _cause_of(error) in _TAKEN:
                    return False
                raise
        return True

    def _sizes(self, folder: str) -> dict[str, int]:
        with self._store() as store, suppress(FileNotFoundError):
            files = store.find(f"{self._top}/{folder}", detail=True)
            return {path.removeprefix(f"{self._top}/"): files[path]["size"] for path in files}
        return {}

    @contextmanager
    def _store(self) -> Iterator[Any]:
        try:
            import aiohttp
            from botocore import exceptions as boto
            from s3fs import S3FileSystem
        except ImportError:
            raise UsageError(f"{self}: needs the extra s3: pip install 'pm-ingest[s3]'") from None
        try:
            if os.getpid() not in self._by_process:
                self._by_process[os.getpid()] = S3FileSystem(
                    config_kwargs=_CLIENT, use_listings_cache=False, skip_instance_cache=True
                )
            yield self._by_process[os.getpid()]
        except (
            boto.ConnectionError,
            boto.HTTPClientError,
            boto.IncompleteReadError,
            aiohttp.ClientError,
            TimeoutError,
        ) as error:
            raise Unreachable(
                f"{self}: no answer from the store ({_cause_of(error)}). Check the network and "
                "AWS_ENDPOINT_URL, and try again; what has arrived is kept"
            ) from None
        except (boto.BotoCoreError, boto.ClientError, OSError, ValueError) as error:
            raise IngestError(
                f"{self}: cannot be used ({_cause_of(error)}). Check that the bucket exists, and "
                "AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL, or AWS_PROFILE"
            ) from None


def _cause_of(error: Exception) -> str:
    """The error's name, such as NoSuchBucket. Its text may hold a key or a password."""
    answer = getattr(error.__cause__ or error, "response", None)
    code = answer.get("Error", {}).get("Code") if isinstance(answer, dict) else None
    return str(code or type(error).__name__)
