"""FluorCam trays whose every leaf can be told by its brightness."""

from pathlib import Path

import numpy as np
import tifffile
from kit import captures, table

from pm_ingest import ingest

SHAPE = (150, 200)
PLAIN = {"channels": "Fm", "tile": 64, "split": "2:1:1", "workers": 1}


def brightness(tray, leaf):
    return 9000 + 1000 * tray + 100 * leaf


def tray_labels(tray, count=6):
    """Level leaves of unlike lengths and widths, in two columns, numbered in reading order."""
    labels, rng = np.zeros(SHAPE, np.uint8), np.random.default_rng(tray)
    for index, length in enumerate(rng.permutation(np.linspace(40, 72, count).astype(int))):
        top, left = 24 + 42 * (index // 2), 18 + 88 * (index % 2)
        labels[top : top + rng.integers(10, 19), left : left + length] = index + 1
    return labels


def write_tray(stem, tray=1, day=0, *, labels=None, shift=(0, 0), turned=False, removed=()):
    labels = tray_labels(tray) if labels is None else labels
    labels = np.roll(np.where(np.isin(labels, removed), 0, labels), shift, (0, 1))
    labels = labels[::-1, ::-1] if turned else labels
    noise = np.random.default_rng([tray, day]).integers(0, 20, labels.shape)
    fm = np.where(labels, brightness(tray, labels.astype(int)), noise)
    stem.parent.mkdir(parents=True, exist_ok=True)
    for name, frame in (("Fm", fm), ("Fo", np.where(labels, 2000, noise))):
        tifffile.imwrite(f"{stem}_{name}.tif", frame.astype(np.uint16))
    return labels


def cut(source, out, **options):
    return ingest("fluorcam", source, out=out, **{"leaves": "auto"} | PLAIN | options)


def true_leaves(dataset):
    """By capture id, every (tray, leaf) of which its tiles hold a pixel."""
    found = {name: set() for name, row in captures(dataset).iterrows() if row.tile_count}
    for name, shard in table(dataset, "tiles")[["capture_id", "shard"]].drop_duplicates().values:
        with np.load(Path(dataset) / shard) as arrays:
            levels = np.unique(arrays["image"])
        found[name] |= {divmod(int(level - 9000) // 100, 10) for level in levels if level > 100}
    return found
