"""One version as a dataset of its own. It keeps its number, and its split history."""

import shutil

from pm_ingest.errors import DatasetError
from pm_ingest.export.job import ExportJob
from pm_ingest.store.records import TABLES, ShardRow, TileRow
from pm_ingest.store.versions import version_folder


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
        shutil.copyfile(original, target)
    job.count(version.rows(TileRow))
