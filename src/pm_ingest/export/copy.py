"""One version as a dataset of its own. It keeps its number, and its split history."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pm_ingest.errors import DatasetError
from pm_ingest.export.job import ExportJob
from pm_ingest.formats.correction_names import is_drawing, subject_of
from pm_ingest.store.decisions import DECISIONS, corrections_folder
from pm_ingest.store.records import TABLES, ShardRow, TileRow
from pm_ingest.store.versions import Version, version_folder

_FILES_AT_ONCE = 4


def write(job: ExportJob) -> None:
    version = job.version
    folder = version_folder(job.folder, version.number)
    names = ["manifest.json", *(f"{table}.parquet" for table in TABLES)]
    targets = {version.folder / name: folder / name for name in names}
    targets |= {version.root / row.shard: job.folder / row.shard for row in version.rows(ShardRow)}
    for original, target in targets.items():
        if not target.resolve().is_relative_to(job.folder.resolve()):
            raise DatasetError(f"{version.folder}: lists a shard outside the dataset: {original}")
        target.parent.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(_FILES_AT_ONCE) as pool:
        list(pool.map(shutil.copyfile, targets, targets.values()))
    copy_corrections(version, job.folder / "corrections")
    job.count(version.rows(TileRow))


def copy_corrections(version: Version, target: Path) -> None:
    """People's masks and decisions as they are now, with the pictures that they were drawn on."""
    folder = corrections_folder(version)
    files = [path for path in folder.rglob("*") if path.is_file()]
    drawn_on = {path.with_suffix("") for path in files if is_drawing(path.name)}
    for path in files:
        if subject_of(path.name) or path.name == DECISIONS or path.with_suffix("") in drawn_on:
            copy = target / path.relative_to(folder)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
