"""Wheat leaves with mildew on black cloth, as polarized light before any sensor."""

from dataclasses import dataclass

import cv2
import numpy as np

from pm_ingest.config.annotations import AnnotationSettings
from pm_ingest.formats.labelme_json import Shape
from pm_ingest.formats.labelme_masks import draw_mask
from pm_ingest.imaging.arrays import Array

# By mask id (cloth, healthy tissue, mildew): S0 as a share of the full scale, and DoP. Waxy
# tissue polarizes what it reflects; powder scatters more light, and polarizes it less.
_S0, _DOP = np.array([[0.07, 0.6, 1.1], [0.04, 0.28, 0.09]], np.float32)
_MOST_PUSTULES = 60  # on one leaf


@dataclass(frozen=True)
class PolarScene:
    stokes: Array
    """float32 (3, rows, cols): S0, S1 and S2. An S0 of 2 fills an unpolarized pixel."""
    shapes: list[Shape]
    """The outlines, labelled `leaf` and `spore`."""
    mask: Array
    """uint8: 0 cloth, 1 healthy tissue, 2 mildew."""


def simulate_polar_scene(
    seed: int | tuple[int, ...], shape: tuple[int, int], infection: float = 0.5
) -> PolarScene:
    """Lay two or three leaves side by side. `infection` runs from 0, healthy, to 1."""
    random = np.random.default_rng(seed)
    leaves = int(random.integers(2, 4)) if shape[0] >= 256 else 1
    tilt = random.uniform(-0.12, 0.12)
    shapes = [
        outline
        for index in range(leaves)
        for outline in _leaf(random, shape, (index + 1) / (leaves + 1), tilt, infection)
    ]
    mask = draw_mask(shapes, shape, AnnotationSettings()).mask

    def waves(down: int, across: int) -> Array:
        bumps = random.uniform(-1, 1, (down, across)).astype(np.float32)
        return cv2.resize(bumps, shape[::-1], interpolation=cv2.INTER_CUBIC)

    veins = waves(shape[0] // 7 + 2, shape[1] // 90 + 2)
    s0 = _S0[mask] * (1 + 0.12 * waves(4, 5) + 0.07 * veins)
    polarized = s0 * _DOP[mask] * (1 + 0.25 * waves(24, 8))
    twice_aop = np.float32(random.uniform(0, 2 * np.pi)) + 0.7 * waves(12, 5)
    stokes = (s0, polarized * np.cos(twice_aop), polarized * np.sin(twice_aop))
    through_lens = np.stack([cv2.GaussianBlur(plane, (5, 5), 0.9) for plane in stokes])
    return PolarScene(through_lens, shapes, mask)


def _leaf(
    random: np.random.Generator, shape: tuple[int, int], level: float, tilt: float, infection: float
) -> list[Shape]:
    """One blade that runs from left to right at `level` of the height, then its pustules."""
    rows, cols = shape
    start, length = random.uniform(0.04, 0.12), random.uniform(0.72, 0.85)
    half_width = random.uniform(0.035, 0.05) * (1 if rows >= 1024 else 2 if rows >= 256 else 5)
    bend = random.uniform(-0.1, 0.1)

    def outline(label: str, along: Array, across: Array) -> Shape:
        """`along` is 0 at the base and 1 at the tip; `across` is -1 and 1 at the margins."""
        taper = np.minimum(0.75 + along, 1) * (1 - 0.95 * along**4)
        midrib = level + tilt * (along - 0.5) + bend * (along - 0.5) ** 2
        x, y = (start + length * along) * cols, (midrib + across * half_width * taper) * rows
        return Shape(label=label, points=np.c_[x, y].round(1).tolist(), shape_type="polygon")

    margin = np.linspace(0, 1, 24)
    shapes = [outline("leaf", np.r_[margin, margin[::-1]], np.repeat([-1, 1], len(margin)))]
    turn = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    for _ in range(int(np.ceil(_MOST_PUSTULES * infection**2))):
        radius = random.uniform(0.2, 0.5) * random.uniform(0.8, 1, len(turn))
        along = random.uniform(0.05, 0.85) + 0.06 * radius * np.cos(turn)
        shapes.append(outline("spore", along, random.uniform(-0.5, 0.5) + radius * np.sin(turn)))
    return shapes
