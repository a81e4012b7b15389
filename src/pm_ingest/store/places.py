"""Where a copy of a dataset can lie: in a folder, or in a bucket. Both have the same layout."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Protocol

from pm_ingest.config.addresses import is_address, storage_place
from pm_ingest.errors import DatasetError
from pm_ingest.store.bucket import Bucket
from pm_ingest.store.versions import parse_dataset, split_pin, version_numbers
from pm_ingest.store.writing import (
    move_into_place,
    publish_draft,
    scratch_path,
    sync_file,
    writer_lock,
)


class Place(Protocol):
    """Files are named from the dataset's top, with forward slashes. `str` gives the place."""

    def version_numbers(self) -> list[int]:
        """Of the whole versions, in order."""

    def shard_sizes(self) -> dict[str, int]: ...

    def read(self, name: str) -> bytes:
        """Raises `DatasetError` if there is no such file."""

    def writing(self) -> AbstractContextManager[None]:
        """Within this, no other writer can overwrite what is added."""

    def add_shard(self, name: str, data: bytes) -> None: ...

    def add_version(self, folder: str, files: Mapping[str, bytes]) -> None:
        """The manifest is the last of `files`."""


def find_place(dataset: str | Path) -> tuple[Place, int | None]:
    """The place of `DATASET[@VERSION]`, and that version."""
    text = storage_place(dataset)
    if is_address(text):
        address, pinned = split_pin(text)
        return Bucket(address), pinned
    root, pinned = parse_dataset(text)
    return Folder(root), pinned


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root

    def __str__(self) -> str:
        return str(self.root)

    def version_numbers(self) -> list[int]:
        return version_numbers(self.root)

    def shard_sizes(self) -> dict[str, int]:
        paths = self.root.glob("shards/*/*.npz")
        return {f"shards/{path.parent.name}/{path.name}": path.stat().st_size for path in paths}

    def read(self, name: str) -> bytes:
        try:
            return (self.root / name).read_bytes()
        except FileNotFoundError:
            raise DatasetError(f"{self.root / name}: missing; see `pm-ingest verify`") from None

    @contextmanager
    def writing(self) -> Iterator[None]:
        with writer_lock(self.root):
            yield

    def add_shard(self, name: str, data: bytes) -> None:
        scratch = scratch_path(self.root)
        _write_synced(scratch, data)
        move_into_place(scratch, self.root / name)

    def add_version(self, folder: str, files: Mapping[str, bytes]) -> None:
        draft = scratch_path(self.root)
        draft.mkdir()
        for name, data in files.items():
            _write_synced(draft / name, data)
        publish_draft(self.root, draft, self.root / folder)


def _write_synced(path: Path, data: bytes) -> None:
    path.write_bytes(data)
    sync_file(path)
