"""One NPZ file for each split, written tile by tile."""

import zipfile

import numpy as np

from pm_ingest.export.job import ExportJob
from pm_ingest.imaging.arrays import IGNORE
from pm_ingest.imaging.tiling import padded
from pm_ingest.store.shards import write_stack


def write(job: ExportJob, originals_only: bool = False) -> None:
    tiles = job.training_tiles(originals_only)
    shapes = job.shapes(tiles)
    rows, cols = np.max(list(shapes.values()), axis=0).tolist()
    if len(set(shapes.values())) > 1:
        job.result.notes.append(
            f"Images differ in size, so they are padded to {rows} x {cols} at bottom and right; "
            "`shape` holds their own sizes"
        )
    names = job.version.manifest.model_dump(include={"channels", "labels", "mask_classes"})
    for split in job.result.counts:
        chosen = [tile for tile in tiles if tile.split == split]
        stacks = {
            "image": (padded(tile.image, (rows, cols), 0) for tile in job.load(chosen)),
            "mask": (padded(tile.mask, (rows, cols), IGNORE) for tile in job.load(chosen)),
        }
        columns = job.columns(chosen) | names | {"shape": [shapes[tile.shard] for tile in chosen]}
        with zipfile.ZipFile(job.folder / f"{split}.npz", "w") as archive:
            for name, stack in stacks.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    write_stack(member, len(chosen), stack)
            for name, column in columns.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, np.array(column), allow_pickle=False)
    job.describe()
