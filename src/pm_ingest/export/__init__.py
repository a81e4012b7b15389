"""Published versions in the formats that other programs read."""

import shutil
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple

from pm_ingest.config.addresses import local_path
from pm_ingest.errors import DatasetError, IngestError, UsageError, some_of
from pm_ingest.store.versions import OUTPUT_MARKER, open_version

if TYPE_CHECKING:
    from pm_ingest.export.job import Exported


class Format(NamedTuple):
    """The module of its name writes it, with `write(job, **options)`."""

    description: str
    options: tuple[str, ...] = ()
    reads_shards: bool = True
    writer: str | None = None
    """`module:function`, for one that needs the source, and so lives among the stages."""


_OF_TILES = ("originals_only", "folds_by")
_OF_PICTURES = (*_OF_TILES, "channels", "exact")
FORMATS = {
    "huggingface": Format("Parquet for datasets.load_dataset, with a card", _OF_TILES),
    "imagefolder": Format("Pictures in a folder for each split and label", _OF_PICTURES),
    "voc": Format("Pascal VOC: pictures, indexed masks and split lists", _OF_PICTURES),
    "npz": Format("One NumPy file for each split", _OF_TILES),
    "pixels": Format("A Parquet table of annotated pixels", ("per_class", "seed", "folds_by")),
    "table": Format(
        "Captures and their measurements, as xlsx and CSV", ("folds_by",), reads_shards=False
    ),
    "sheet": Format("Severities, as a sample sheet for --sheet", reads_shards=False),
    "progress": Format(
        "Each leaf's AUDPC and other summaries, as xlsx and CSV", ("time",), reads_shards=False
    ),
    "labelme": Format(
        "Each capture's picture and mask, to correct in Labelme",
        ("most_uncertain",),
        reads_shards=False,
        writer="pm_ingest.stages.prelabels:export_prelabels",
    ),
    "copy": Format("One version as a dataset of its own"),
}


def export_dataset(dataset: str | Path, format: str, out: str | Path, **options: Any) -> "Exported":
    """Write `DATASET[@VERSION]` to the new folder `out`, as `pm-ingest export` does."""
    from pm_ingest.export.job import Exported, ExportJob
    from pm_ingest.store.folds import refolded
    from pm_ingest.store.verify import damaged_tables, verify_version

    if format not in FORMATS:
        raise UsageError(f"--format {format}: choose from {', '.join(FORMATS)}")
    for name in options.keys() - FORMATS[format].options:
        takers = [taker for taker, known in FORMATS.items() if name in known.options]
        use = f"is only for --format {' and '.join(takers)}" if takers else "is no option of export"
        raise UsageError(f"--{name.replace('_', '-')} {use}")
    version, out = open_version(dataset), local_path(out)
    _require_unused(out)
    # Shards are mapped without a check, and damage must not travel on under a new name.
    if problems := (verify_version if FORMATS[format].reads_shards else damaged_tables)(version):
        raise DatasetError(f"{version.root}: nothing was exported: {some_of(problems, 3)}")
    if column := options.pop("folds_by", None):
        version = refolded(version, column)
    result = Exported(format, str(out), version.number, version.manifest.fingerprint)
    with _whole_or_absent(out) as folder:
        write = resolve_name(FORMATS[format].writer or f"pm_ingest.export.{format}:write")
        write(ExportJob(version, folder, result), **options)
    return result


def _require_unused(out: Path) -> None:
    if out.is_symlink() or (out.exists() and (not out.is_dir() or any(out.iterdir()))):
        raise IngestError(f"{out}: already exists, and is never overwritten; choose another --out")
    if out.resolve() == Path.cwd().resolve():
        raise UsageError(f"--out {out} is the current folder; name a new folder inside it")


@contextmanager
def _whole_or_absent(out: Path) -> Iterator[Path]:
    """A folder beside `out` to write in, which takes its name once all is on disk."""
    from pm_ingest.store.writing import sync_file, sync_folder

    draft = out.absolute().with_name(f"{out.name[:40]}.{uuid.uuid4().hex[:8]}.partial")
    draft.mkdir(parents=True)
    try:
        (draft / OUTPUT_MARKER).touch()
        yield draft
        written = [draft, *draft.rglob("*")]
        with ThreadPoolExecutor(16) as pool:  # a disk commits many waiting files at once
            list(
                pool.map(lambda path: (sync_file if path.is_file() else sync_folder)(path), written)
            )
        _require_unused(out)
        if out.exists():
            out.rmdir()
        draft.rename(out)
        sync_folder(draft.parent)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
