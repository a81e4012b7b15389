"""Changing a dataset safely: one writer at a time, and a version whole or absent."""

import datetime
import errno
import logging
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from pm_ingest.store.checksums import checksum_of_file
from pm_ingest.store.records import TABLES, Manifest
from pm_ingest.store.versions import OUTPUT_MARKER, version_folder

_OUR_SCRATCH = re.compile(r"[0-9a-f]{32}\.partial")
_HELD_OPEN_ON_WINDOWS = (5, 32)  # access denied, sharing violation
_RENAME_PATIENCE_SECONDS = 5
_DISK_FAULTS = (errno.EIO, errno.ENOSPC, errno.EDQUOT)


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
    try:
        (root / "tmp").mkdir(exist_ok=True)
        yield
    finally:
        try:
            _clear_scratch(root)
        finally:
            lock.release()


def _clear_scratch(root: Path) -> None:
    """Delete only what `scratch_path` named, since the folder may have been the user's before."""
    for leftover in root.glob("tmp/*.partial"):
        if not _OUR_SCRATCH.fullmatch(leftover.name):
            continue
        with suppress(FileNotFoundError, PermissionError):  # if it is open, a later run gets it
            if leftover.is_dir():
                shutil.rmtree(leftover)
            else:
                leftover.unlink()


def scratch_path(root: Path) -> Path:
    """A new name on the dataset's own disk, to write to and then rename. Needs the lock."""
    return root / "tmp" / f"{uuid.uuid4().hex}.partial"


def move_into_place(scratch: Path, target: Path) -> None:
    """Rename. Windows refuses for as long as another worker or a virus scanner reads either."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        scratch.replace(target)
    except PermissionError as error:
        if getattr(error, "winerror", None) not in _HELD_OPEN_ON_WINDOWS:
            raise
        import tenacity  # late, since it would slow the start of every command

        patiently = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(PermissionError),
            wait=tenacity.wait_exponential(0.005, max=0.5),
            stop=tenacity.stop_after_delay(_RENAME_PATIENCE_SECONDS),
            reraise=True,
        )
        patiently(scratch.replace, target)


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A file to write beside `target`, which then takes its place. Needs no dataset or lock."""
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield scratch
        move_into_place(scratch, target)
    finally:
        scratch.unlink(missing_ok=True)


def sync_file(path: Path) -> None:
    with path.open("r+b") as stream:  # Windows syncs only what is open for writing
        os.fsync(stream.fileno())


def sync_folder(folder: Path) -> None:
    """Make renames within `folder` survive a power cut, where the system offers that.

    Windows does not, nor do many network and cloud mounts, which each refuse in their own way.
    """
    try:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        if error.errno in _DISK_FAULTS:
            raise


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
    publish_draft(root, draft, version_folder(root, manifest.version))


def publish_draft(root: Path, draft: Path, target: Path) -> None:
    """Make a folder of synced files a version, by one rename that survives a power cut."""
    for folder in (*root.glob("shards/*/"), *root.glob("shards/"), draft):
        sync_folder(folder)
    move_into_place(draft, target)
    (root / OUTPUT_MARKER).touch()  # not before: a failed run must leave the folder in sight
    sync_folder(target.parent)
    sync_folder(root)


def time_now() -> str:
    return datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
