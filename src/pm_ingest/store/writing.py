"""Changing a dataset safely: one writer at a time, and a version whole or absent."""

import logging
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from pm_ingest.store.checksums import checksum_of_file
from pm_ingest.store.records import TABLES, Manifest
from pm_ingest.store.versions import OUTPUT_MARKER, version_folder


@contextmanager
def writer_lock(root: Path) -> Iterator[None]:
    """Hold the dataset's one lock, which the system frees if this process dies."""
    root.mkdir(parents=True, exist_ok=True)
    lock = FileLock(root / ".lock")
    try:
        lock.acquire(timeout=1)
    except Timeout:
        logging.getLogger("pm_ingest").warning("Waiting for another run to finish with %s", root)
        lock.acquire()
    scratch = root / "tmp"
    try:
        (root / OUTPUT_MARKER).touch()
        scratch.mkdir(exist_ok=True)
        yield
    finally:
        # Only what a run of ours began, in case the folder was the user's before.
        for leftover in scratch.glob("*.partial"):
            shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink(missing_ok=True)
        lock.release()


def scratch_path(root: Path) -> Path:
    """A new name on the dataset's own disk, to write to and then rename. Needs the lock."""
    return root / "tmp" / f"{uuid.uuid4().hex}.partial"


def move_into_place(scratch: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch.replace(target)


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A file to write beside `target`, which then takes its place. Needs no dataset or lock."""
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield scratch
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def sync_file(path: Path) -> None:
    with path.open("r+b") as stream:  # Windows syncs only what is open for writing
        os.fsync(stream.fileno())


def sync_folder(folder: Path) -> None:
    """Make renames within `folder` survive a power cut. Windows has no such call."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def write_version(
    root: Path,
    manifest: Manifest,
    tables: Mapping[str, Iterable[Sequence[Any]]],
    user_columns: Mapping[str, type],
) -> None:
    """Publish a version whose shards are already synced, by one rename. Needs the lock."""
    from pm_ingest.store.parquet import schema_of, write_rows

    draft = scratch_path(root)
    draft.mkdir()
    for name, row_type in TABLES.items():
        path = draft / f"{name}.parquet"
        schema = schema_of(row_type, user_columns if name == "captures" else None)
        write_rows(path, schema, tables[name])
        manifest.table_checksums[name] = checksum_of_file(path)
    (draft / "manifest.json").write_text(manifest.model_dump_json(indent=2), encoding="utf-8")
    for path in draft.iterdir():
        sync_file(path)
    for folder in (*root.glob("shards/*/"), *root.glob("shards/"), draft):
        sync_folder(folder)
    target = version_folder(root, manifest.version)
    move_into_place(draft, target)
    sync_folder(target.parent)
    sync_folder(root)
