"""One call for a Labelme file, for use outside a dataset."""

from pathlib import Path
from typing import Any

from pm_ingest.config.validation import checked
from pm_ingest.errors import IngestError
from pm_ingest.imaging.arrays import Array
from pm_ingest.instruments.labelme.adapter import LabelmeAdapter
from pm_ingest.instruments.labelme.recipe import LabelmeRecipe
from pm_ingest.instruments.source import scan_source


def read_labelme_mask(path: str | Path, **options: Any) -> Array:
    """Draw a Labelme JSON as a mask. Its photo must be embedded, or lie beside it.

    Returns uint8 (rows, cols), of the size of the upright photo: 0 is background, 255 is ignore,
    and the `classes` count from 1. They are `leaf,spore` unless you name others.

    `options` are those of `pm-ingest labelme`, such as `classes` and `label_map`.

        mask = pm_ingest.read_labelme_mask("IMG_0001.json", classes="leaf,mildew")
    """
    adapter = LabelmeAdapter(checked(LabelmeRecipe, {"source": path, **options}))
    source = scan_source(Path(path))
    plans = adapter.discover(source, {}).plans
    if len(plans) != 1:
        raise IngestError(f"{path}: holds {len(plans)} Labelme annotations; name one JSON file")
    if plans[0].rejection:
        raise plans[0].rejection
    files = {role: source.read(name) for role, name in plans[0].files.items()}
    return adapter.read(plans[0], files, {}).mask
