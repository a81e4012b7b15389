"""`<split>/<label>/<tile>.png`, as image classifiers read it."""

import itertools
from typing import Any

from pm_ingest.errors import IngestError, some_of
from pm_ingest.export.file_names import file_names
from pm_ingest.export.job import ExportJob
from pm_ingest.export.pictures import PictureWriter


def write(job: ExportJob, originals_only: bool = False, **picture_options: Any) -> None:
    every = job.training_tiles(originals_only)
    tiles = [tile for tile in every if tile.label is not None]
    if not tiles:
        raise IngestError(
            f"{job.version.root}: its tiles have no labels to name folders by. Ingest with "
            "--sheet, or choose --format voc"
        )
    if len(tiles) < len(every):
        job.result.notes.append(f"Tiles without a label left out: {len(every) - len(tiles)}")
    job.count(tiles)
    folders = file_names({str(tile.label) for tile in tiles})
    pictures = PictureWriter(job, tiles, ".png", **picture_options)
    # Readers number the folders that they find, so a split without one would shift the ids.
    places = [f"{s}/{f}" for s, f in itertools.product(job.result.counts, sorted(folders.values()))]
    for place in places:
        (job.folder / place).mkdir(parents=True)
    pictures.write(lambda tile: f"{tile.split}/{folders[str(tile.label)]}")
    if empty := [place for place in places if not any((job.folder / place).iterdir())]:
        job.result.notes.append(
            f"Empty, but kept so that every split numbers its classes alike: {some_of(empty)}. "
            "torchvision's ImageFolder then needs allow_empty=True"
        )
    by_folder = dict(sorted((folder, label) for label, folder in folders.items()))
    job.describe(class_folders=by_folder, **pictures.facts())
