"""Small inputs with answers that can be checked by eye, and a plain way to read results."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile

FIXTURES = Path(__file__).parent / "fixtures"
SAMPLES = Path(__file__).parents[2] / "shared/samples"
needs_samples = pytest.mark.skipif(not SAMPLES.is_dir(), reason="no real files beside the checkout")
COMMAND = [sys.executable, "-m", "pm_ingest"]

LEAF_BOX = np.s_[20:44, 8:88]
LEAF_COUNTS = {"Fo": 2000, "Fm": 10000, "Fp": 9000, "Ft_Lss": 3000}
"""So QY_max is 0.8, Rfd 2 and Y(NO) 0.3."""


def leaf_frames(seed=0, shape=(64, 96), **counts):
    """A rectangular leaf on a backdrop whose noise makes each seed's pixels unique."""
    frames = {}
    for index, (name, level) in enumerate((LEAF_COUNTS | counts).items()):
        frames[name] = np.random.default_rng([seed, index]).integers(0, 20, shape, np.uint16)
        frames[name][LEAF_BOX] = level
    return frames


def write_leaf(stem, seed=0, only=None, **counts):
    stem.parent.mkdir(parents=True, exist_ok=True)
    for name, frame in leaf_frames(seed, **counts).items():
        if only is None or name in only:
            tifffile.imwrite(f"{stem}_{name}.tif", frame)


def write_leaves(folder, numbers):
    for number in numbers:
        write_leaf(folder / f"leaf{number:02d}", number)
    return folder


def write_scores(path, severities):
    rows = (f"leaf{number:02d},{severity}\n" for number, severity in severities.items())
    path.write_text("sample,severity\n" + "".join(rows))
    return path


def latest(dataset):
    return max(Path(dataset).glob("versions/v*"))


def table(dataset, name):
    """Read a table of the latest version without pm-ingest."""
    return pd.read_parquet(latest(dataset) / f"{name}.parquet")


def manifest(dataset):
    return json.loads((latest(dataset) / "manifest.json").read_text(encoding="utf-8"))


def captures(dataset):
    return table(dataset, "captures").set_index("capture_id")


def statuses(dataset):
    return dict(table(dataset, "files")[["path", "status"]].values)


def measured(dataset, capture_id, origin):
    rows = table(dataset, "measurements")
    rows = rows[(rows.capture_id == capture_id) & (rows.origin == origin) & rows.time_us.isna()]
    return dict(zip(rows.parameter, rows.value, strict=True))


def places(dataset):
    rows = captures(dataset).fillna({"fold": -1})
    return {name: (row.split, row.fold) for name, row in rows.iterrows()}


def assembled(dataset, capture_id):
    """A capture's image and mask, put together from its tiles with plain NumPy."""
    size = captures(dataset).loc[capture_id]
    shape = int(size.height_px), int(size.width_px)
    tiles = table(dataset, "tiles")
    tiles = tiles[(tiles.capture_id == capture_id) & tiles.augmentation.isna()]
    with np.load(Path(dataset) / tiles.shard.iloc[0]) as shard:
        images, masks = shard["image"], shard["mask"]
    image, mask = np.zeros(shape + images.shape[3:], images.dtype), np.zeros(shape, np.uint8)
    for index, row, col in tiles[["index", "row", "col"]].values:
        for whole, tile in ((image, images[index]), (mask, masks[index])):
            part = whole[row : row + tile.shape[0], col : col + tile.shape[1]]
            part[:] = tile[: part.shape[0], : part.shape[1]]
    return image, mask


def run(*arguments, **options):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)


def reasons(summary):
    return " | ".join(f"{row['path']}: {row['reason']}" for row in summary.rejected)
