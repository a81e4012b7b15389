"""Finding and reading the published versions of a dataset."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from pm_ingest.config.addresses import NOT_A_FOLDER, is_address, without_addresses
from pm_ingest.errors import DatasetError, UsageError
from pm_ingest.store import format_1
from pm_ingest.store.records import FORMAT_VERSION, TABLES, Manifest

if TYPE_CHECKING:
    import pyarrow as pa
    import pyarrow.parquet as pq

OUTPUT_MARKER = ".pm-ingest-output"
"""An empty file of this name keeps a folder of ours from being ingested as a source."""
LOCK = ".lock"
MANIFEST = "manifest.json"
DATASET_ENTRIES = (OUTPUT_MARKER, LOCK, "cache", "corrections", "shards", "tmp", "versions")

Result = TypeVar("Result")
Row = TypeVar("Row", bound=tuple[Any, ...])


@dataclass(frozen=True)
class Version:
    """One published, immutable version."""

    root: Path
    number: int
    manifest: Manifest
    other_folds: Mapping[str, int | None] | None = field(default=None, kw_only=True)
    """By capture id: the folds of a view, which `table` gives in place of the stored ones."""

    @property
    def folder(self) -> Path:
        return version_folder(self.root, self.number)

    @property
    def location(self) -> str:
        """The dataset's folder or address."""
        return str(self.root)

    def all_numbers(self) -> list[int]:
        """Of all versions of its dataset."""
        return version_numbers(self.root)

    def use(self, name: str, opener: Callable[[Path], Result]) -> Result:
        """Call `opener` on a shard or table, which is named from the dataset's top."""
        return opener(self.root / name)

    def table(self, name: str, columns: Sequence[str] | None = None) -> "pa.Table":
        """One of captures, tiles, measurements, files, splits and shards."""
        with self._open(name) as file:
            table = file.read(columns, use_threads=False)
            if self.other_folds and name in ("captures", "tiles") and "fold" in table.column_names:
                ids = file.read(["capture_id"], use_threads=False)["capture_id"].to_pylist()
                at = table.column_names.index("fold")
                table = table.set_column(at, table.field(at), [[self.other_folds[i] for i in ids]])
        return table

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

        path = f"{folder_name(self.number)}/{name}.parquet"
        try:
            with self.use(path, pq.ParquetFile) as file:
                yield file
        except (FileNotFoundError, pa.ArrowInvalid) as error:
            raise DatasetError(
                f"{self.root / path}: missing or damaged ({error}); restore it"
            ) from None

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


def folder_name(number: int) -> str:
    return f"versions/v{number:04d}"


def version_folder(root: Path, number: int) -> Path:
    return root / folder_name(number)


def version_numbers(root: Path) -> list[int]:
    names = (re.fullmatch(r"v(\d{4,})", folder.name) for folder in root.glob("versions/v*"))
    return sorted(int(name[1]) for name in names if name)


def is_output_folder(folder: Path, names: Collection[str]) -> bool:
    """Whether a folder with these entries is a published dataset, an export or the like."""
    if "versions" in names and any(folder.glob("versions/v*/manifest.json")):
        return True
    return OUTPUT_MARKER in names and LOCK not in names


def split_pin(dataset: str) -> tuple[str, int | None]:
    """Take `DATASET@3` or `DATASET@v0003` apart."""
    pinned = re.fullmatch(r"(.+)@v?(\d+)", dataset)
    return (pinned[1], int(pinned[2])) if pinned else (dataset, None)


def parse_dataset(dataset: str | Path) -> tuple[Path, int | None]:
    """The folder and version of `DATASET[@VERSION]`, unless a folder has that very name."""
    if is_address(dataset):
        shown = without_addresses(str(dataset))
        raise UsageError(f"{shown} {NOT_A_FOLDER}. Fetch it with `pm-ingest pull`")
    name, pinned = split_pin(str(dataset))
    return (Path(dataset), None) if Path(dataset).is_dir() else (Path(name), pinned)


def choose_version(dataset: str, numbers: Sequence[int], wanted: int | None) -> int:
    """By default, the latest."""
    if not numbers:
        raise DatasetError(f"{dataset}: no dataset here. Give the folder that holds versions/")
    if wanted is not None and wanted not in numbers:
        known = ", ".join(map(str, numbers))
        raise DatasetError(f"{dataset}: has no version {wanted}, only {known}")
    return numbers[-1] if wanted is None else wanted


def open_version(dataset: str | Path, number: int | None = None) -> Version:
    """Open `DATASET[@VERSION]` in a folder; by default, the latest."""
    root, pinned = parse_dataset(dataset)
    number = choose_version(str(root), version_numbers(root), pinned if number is None else number)
    path = version_folder(root, number) / MANIFEST
    data = path.read_bytes() if path.exists() else b""
    return Version(root.absolute(), number, parse_manifest(data, str(path)))


def parse_manifest(data: bytes, path: str) -> Manifest:
    try:
        keys = json.loads(data)
        if keys["format_version"] > FORMAT_VERSION:
            raise DatasetError(
                f"{path}: format_version {keys['format_version']} is newer than this pm-ingest, "
                f"which reads up to {FORMAT_VERSION}. Upgrade pm-ingest"
            )
        if keys["format_version"] == 1:
            keys = format_1.upgraded(keys)
        return Manifest.model_validate(keys)
    except (ValueError, KeyError, TypeError):
        raise DatasetError(f"{path}: missing or damaged; restore it from a backup") from None


def latest_version(root: Path) -> Version | None:
    return open_version(root) if version_numbers(root) else None
