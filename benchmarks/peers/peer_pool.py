"""What the peer scripts share: tiling, a synced NPZ, and a pool of two processes."""

import os
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np


def save_synced(path, **arrays):
    with path.open("wb") as file:
        np.savez(file, **arrays)
        file.flush()
        os.fsync(file.fileno())


def save_tiles(path, image, mask, side, least_share):
    windows = [
        np.s_[row : row + side, col : col + side]
        for row in _starts(mask.shape[0], side)
        for col in _starts(mask.shape[1], side)
    ]
    kept = [window for window in windows if np.count_nonzero(mask[window]) > least_share * side**2]
    save_synced(path, image=[image[w] for w in kept], mask=[mask[w] for w in kept])


def _starts(length, side):
    return [min(start, length - side) for start in range(0, length, side)]


def main(work, pattern):
    """Call `work(path, out)` on each file like `pattern`: python <peer>.py SOURCE OUT"""
    source, out = map(Path, sys.argv[1:3])
    out.mkdir(parents=True)
    with ProcessPoolExecutor(2) as pool:
        list(pool.map(partial(work, out=out), sorted(source.rglob(pattern))))
