"""Small photos, each unlike every other, for tests of who is who."""

import numpy as np
from PIL import Image

from pm_ingest import ingest


def save_photo(path, seed):
    path.parent.mkdir(parents=True, exist_ok=True)
    pixels = np.random.default_rng(seed).integers(0, 256, (8, 8, 3), np.uint8)
    Image.fromarray(pixels).save(path)


def save_photos(source, names):
    for name in names:
        save_photo(source / f"{name}.png", list(name.encode()))


def ingest_photos(source, out, **options):
    plain = {"tile": 0, "leaf_mask": "none", "duplicates": "off", "workers": 1}
    return ingest("photos", source, out=out, **plain | options)


def notice(summary, kind):
    return next((notice for notice in summary.notices if notice.kind == kind), None)
