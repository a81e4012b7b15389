"""Frames with a known answer, for `pm-ingest demo walz` and the contract test."""

from pathlib import Path

import cv2
import numpy as np
import tifffile


def simulate(folder: Path, count: int = 10, shape: tuple[int, int] = (480, 640)) -> None:
    """One oval leaf to a frame, with an Fv/Fm of 0.8."""
    folder.mkdir(parents=True, exist_ok=True)
    rows, cols = shape
    random = np.random.default_rng(0)
    for number in range(count):
        oval = (cols / 2, rows / 2), (cols * 0.7, rows * 0.2), random.uniform(-30, 30)
        leaf = cv2.ellipse(np.zeros(shape, np.uint8), oval, (1,), cv2.FILLED)
        for name, level in (("Fo", 40), ("Fm", 200)):
            counts = random.poisson(leaf * level + 0.2).clip(0, 255).astype(np.uint8)
            tifffile.imwrite(folder / f"plant{number:02}_{name}.tif", counts)
