"""A micro-polarizer camera with known faults, and frames saved as it saves them."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tifffile

from pm_ingest.imaging.arrays import Array
from pm_ingest.instruments.polar.simulated_scene import PolarScene, simulate_polar_scene

SENSOR_SHAPE = (2048, 2448)
_ANGLES = np.radians(np.array([[90, 45], [135, 0]], np.float32))
_FULL_WELL, _READ_NOISE = 10_000, 3  # electrons


@dataclass(frozen=True)
class Sensor:
    """Each fault is one number, or one for each pixel. The defaults are a perfect sensor."""

    gain: Array | float = 1.0
    axis_error: Array | float = 0.0
    """Radians."""
    diattenuation: Array | float = 1.0
    dark: Array | float = 0.0
    """A share of the full scale."""

    def expose(
        self, stokes: Array, bits: int = 8, noise: np.random.Generator | None = None
    ) -> Array:
        """Sample (3, rows, cols) Stokes images by Malus's law, and count the light."""
        s0, s1, s2 = stokes
        axis = np.tile(_ANGLES, (s0.shape[0] // 2, s0.shape[1] // 2)) + self.axis_error
        passed = s0 + self.diattenuation * (s1 * np.cos(2 * axis) + s2 * np.sin(2 * axis))
        light = np.maximum(self.gain * passed / 2, 0)
        if noise is not None:
            spread = np.sqrt(light * _FULL_WELL + _READ_NOISE**2) / _FULL_WELL
            light = light + spread * noise.standard_normal(light.shape, dtype=np.float32)
        counts: Array = np.rint(np.clip(light + self.dark, 0, 1) * (2**bits - 1))
        return counts.astype(np.uint8 if bits == 8 else np.uint16)


def imperfect_sensor(shape: tuple[int, int], seed: int = 0) -> Sensor:
    """Gains 3% apart, axes 1 degree apart, and extinction ratios from 20 to 300."""
    random = np.random.default_rng(seed)
    extinction = random.uniform(20, 300, shape)
    return Sensor(
        gain=random.normal(1, 0.03, shape),
        axis_error=np.radians(random.normal(0, 1, shape)),
        diattenuation=(extinction - 1) / (extinction + 1),
        dark=random.normal(0.015, 0.002, shape),
    )


def simulate(folder: Path, count: int = 10, shape: tuple[int, int] = (512, 612)) -> None:
    write_polar_frames(folder, count, shape)


def write_polar_frames(
    folder: Path,
    count: int,
    shape: tuple[int, int] = SENSOR_SHAPE,
    seed: int = 0,
    *,
    annotated: bool = True,
) -> None:
    """Write `leaf001` and onward in Mono8: as .raw at the sensor's size, and else as TIFF.

    Each has a Labelme file beside it if `annotated`. A larger `count` only adds frames.
    """
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(1, count + 1):
        random = np.random.default_rng([seed, number, 1])
        infection = max(0, random.uniform(-0.15, 1))
        scene = simulate_polar_scene((seed, number), shape, infection)
        mosaic = Sensor().expose(scene.stokes, noise=random)
        path = folder / f"leaf{number:03}.{'raw' if shape == SENSOR_SHAPE else 'tif'}"
        if path.suffix == ".raw":
            mosaic.tofile(path)
        else:
            tifffile.imwrite(path, mosaic)
        if annotated:
            _write_annotation(path, scene)


def _write_annotation(frame: Path, scene: PolarScene) -> None:
    annotation = {
        "version": "5.5.0",
        "flags": {},
        "shapes": [shape.model_dump() for shape in scene.shapes],
        "imagePath": frame.name,
        "imageData": None,
        "imageHeight": scene.mask.shape[0],
        "imageWidth": scene.mask.shape[1],
    }
    frame.with_suffix(".json").write_text(json.dumps(annotation), encoding="utf-8")
