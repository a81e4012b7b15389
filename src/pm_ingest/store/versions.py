"""Finding and reading the published versions of a dataset."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from pm_ingest.errors import DatasetError
from pm_ingest.store import format_1
from pm_ingest.store.records import FORMAT_VERSION, TABLES, Manifest

if TYPE_CHECKING:
    import pyarrow as pa
    import pyarrow.parquet as pq

OUTPUT_MARKER = ".pm-ingest-output"
"""An empty file of this name keeps a folder of ours from being ingested as a source."""
LOCK = ".lock"
DATASET_ENTRIES = (OUTPUT_MARKER, LOCK, "cache", "corrections", "shards", "tmp", "versions")

Row = TypeVar("Row", bound=tuple[Any, ...])


@dataclass(frozen=True)
class Version:
    """One published, immutable version."""

    root: Path
    number: int
    manifest: Manifest

    @property
    def folder(self) -> Path:
        return version_folder(self.root, self.number)

    def table(self, name: str, columns: Sequence[str] | None = None) -> "pa.Table":
        """One of captures, tiles, measurements, files, splits and shards."""
        with self._open(name) as file:
            return file.read(columns, use_threads=False)

    def batches(
        self, name: str, columns: Sequence[str] | None = None
    ) -> Iterator["pa.RecordBatch"]:
        """A table in pieces, for one that may have millions of rows."""
        with self._open(name) as file:
            yield from file.iter_batches(65_536, columns=columns, use_threads=False)

    @contextmanager
    def _open(self, name: str) -> Iterator["pq.ParquetFile"]:
        import pyarrow as pa
        import pyarrow.parquet as pq

        path = self.folder / f"{name}.parquet"
        try:
            with pq.ParquetFile(path) as file:
                yield file
        except (FileNotFoundError, pa.ArrowInvalid) as error:
            raise DatasetError(f"{path}: missing or damaged ({error}); restore it") from None

    def own_columns(self, name: str) -> list[str]:
        """The columns of a table that pm-ingest wrote, as against the user's own."""
        lacking = (
            format_1.LACKING_COLUMNS.get(name, ()) if self.manifest.format_version == 1 else ()
        )
        return [column for column in TABLES[name].__annotations__ if column not in lacking]

    def rows(self, row_type: type[Row]) -> list[Row]:
        """A table as rows of its type in `records`."""
        name = next(name for name, kind in TABLES.items() if kind is row_type)
        table = self.table(name, self.own_columns(name))
        return list(map(row_type, *(column.to_pylist() for column in table.columns)))


def version_folder(root: Path, number: int) -> Path:
    return root / "versions" / f"v{number:04d}"


def version_numbers(root: Path) -> list[int]:
    names = (re.fullmatch(r"v(\d{4,})", folder.name) for folder in root.glob("versions/v*"))
    return sorted(int(name[1]) for name in names if name)


def is_output_folder(folder: Path, names: Collection[str]) -> bool:
    """Whether a folder with these entries is a published dataset, an export or the like."""
    if "versions" in names and any(folder.glob("versions/v*/manifest.json")):
        return True
    return OUTPUT_MARKER in names and LOCK not in names


def parse_dataset(dataset: str | Path) -> tuple[Path, int | None]:
    """Take `DATASET@3` or `DATASET@v0003` apart, unless a folder has that very name."""
    pinned = re.fullmatch(r"(.+)@v?(\d+)", str(dataset))
    if pinned and not Path(dataset).is_dir():
        return Path(pinned[1]), int(pinned[2])
    return Path(dataset), None


def open_version(dataset: str | Path, number: int | None = None) -> Version:
    """Open `DATASET[@VERSION]`; by default, the latest."""
    root, pinned = parse_dataset(dataset)
    numbers = version_numbers(root)
    if not numbers:
        raise DatasetError(f"{root}: no dataset here. Give the folder that holds versions/")
    number = next(choice for choice in (number, pinned, numbers[-1]) if choice is not None)
    if number not in numbers:
        raise DatasetError(f"{root}: has no version {number}, only {', '.join(map(str, numbers))}")
    path = version_folder(root, number) / "manifest.json"
    try:
        keys = json.loads(path.read_bytes())
        if keys["format_version"] > FORMAT_VERSION:
            raise DatasetError(
                f"{path}: format_version {keys['format_version']} is newer than this pm-ingest, "
                f"which reads up to {FORMAT_VERSION}. Upgrade pm-ingest"
            )
        if keys["format_version"] == 1:
            keys["channel_details"] = format_1.channel_details(keys)
        return Version(root.absolute(), number, Manifest.model_validate(keys))
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        raise DatasetError(f"{path}: missing or damaged; restore it from a backup") from None


def latest_version(root: Path) -> Version | None:
    return open_version(root) if version_numbers(root) else None
