"""Pascal VOC's layout for segmentation: pictures, indexed masks, and lists of names."""

from typing import Any

import numpy as np
from PIL import Image

from pm_ingest.errors import printable
from pm_ingest.export.job import ExportJob, LoadedTile
from pm_ingest.export.pictures import PictureWriter


def write(job: ExportJob, originals_only: bool = False, **picture_options: Any) -> None:
    tiles = job.training_tiles(originals_only)
    pictures, palette = PictureWriter(job, tiles, ".jpg", **picture_options), _palette()
    for folder in ("JPEGImages", "SegmentationClass"):
        (job.folder / folder).mkdir()

    def write_mask(tile: LoadedTile) -> None:
        indexed = Image.fromarray(tile.mask)
        indexed.putpalette(palette)
        path = job.folder / "SegmentationClass" / f"{pictures.stem(tile.row)}.png"
        indexed.save(path, compress_level=1)

    pictures.write(lambda _: "JPEGImages", also=write_mask)
    lists = {split: [split] for split in ("train", "val", "test")} | {"trainval": ["train", "val"]}
    for name, splits in lists.items():
        stems = [pictures.stem(tile) for tile in tiles if tile.split in splits]
        job.write_lines(f"ImageSets/Segmentation/{name}.txt", stems)
    job.write_lines("class_names.txt", list(map(printable, job.version.manifest.mask_classes)))
    job.describe(**pictures.facts())


def _palette() -> bytes:
    """VOC's colours: an id's bits are dealt to red, green and blue in turn, highest first."""
    bits = np.arange(256)[:, None, None] >> np.arange(9).reshape(3, 3) & 1
    return bytes((bits * [[128], [64], [32]]).sum(axis=1).astype(np.uint8))
