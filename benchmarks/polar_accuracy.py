"""The accuracy figures of docs/polar.md: python benchmarks/polar_accuracy.py [TRUTH]

TRUTH is a folder of full-resolution scenes, four files each: `leaves_0.tif`, `leaves_45.tif` and
so on. They are made into mosaics and demosaiced again. Without it, only simulated scenes are used.
"""

import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

import pm_ingest
from pm_ingest.instruments.polar.calibrating import calibrate_camera
from pm_ingest.instruments.polar.recipe import CalibrateSettings
from pm_ingest.instruments.polar.simulated_scene import simulate_polar_scene
from pm_ingest.instruments.polar.simulator import imperfect_sensor, write_polar_frames

BORDER = 16
SENSOR_SHAPE = (256, 320)
WHOLE = {"tile": 0, "leaf_mask": "none", "median": 0}


def ingested(source, **options):
    with tempfile.TemporaryDirectory() as out:
        pm_ingest.ingest("polar", source, out=out, **options)
        shards = sorted(Path(out).glob("shards/*/*.npz"))
        with np.load(shards[0]) as shard:
            return shard["image"][0], shard["mask"][0]


def saved(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), pixels)
    return path


def scenes(truth):
    """Each scene's name, and its four angles on a scale of 0 to 1."""
    for first in sorted(truth.glob("*_0.*")) if truth else ():
        name = first.stem.removesuffix("_0")
        paths = [first.with_stem(f"{name}_{angle}") for angle in (0, 45, 90, 135)]
        images = np.array([cv2.imread(str(path), cv2.IMREAD_UNCHANGED) for path in paths])
        yield name, (images if images.ndim == 3 else images[..., 1]) / np.iinfo(images.dtype).max
    s0, s1, s2 = simulate_polar_scene(1, (1024, 1224)).stokes
    yield "simulated leaves", np.array([s0 + s1, s0 + s2, s0 - s1, s0 - s2]) / 2


def psnr(found, true):
    return -10 * np.log10(np.mean((found - true)[BORDER:-BORDER, BORDER:-BORDER] ** 2))


def demosaicing(folder, truth):
    print("PSNR in dB of S0 / 2 and of DoP")
    for name, (i0, i45, i90, i135) in scenes(truth):
        mosaic = i90.copy()
        for (row, col), image in {(0, 1): i45, (1, 0): i135, (1, 1): i0}.items():
            mosaic[row::2, col::2] = image[row::2, col::2]
        path = saved(folder / "scene.tif", np.rint(mosaic * 65535).astype(np.uint16))
        s0 = (i0 + i45 + i90 + i135) / 2
        dop = np.minimum(np.hypot(i0 - i90, i45 - i135) / s0, 1)
        for method in ("superpixel", "bilinear", "guided"):
            image, _ = ingested(path, **WHOLE, demosaic=method, channels="s0,dop")
            image = cv2.resize(image, s0.shape[::-1], interpolation=cv2.INTER_NEAREST)
            figures = psnr(image[..., 0] / 65535 / 2, s0 / 2), psnr(image[..., 1], dop)
            print(f"  {name:18}{method:12}{figures[0]:.1f} / {figures[1]:.1f}")


def calibration(folder):
    sensor, noise = imperfect_sensor(SENSOR_SHAPE), np.random.default_rng(0)

    def record(name, s0, dop=0, degrees=0, noise=noise):
        twice = np.radians(2 * degrees)
        stokes = s0 * np.array([1, dop * np.cos(twice), dop * np.sin(twice)])
        light = np.multiply.outer(stokes, np.ones(SENSOR_SHAPE))
        return saved(folder / f"{name}.tif", sensor.expose(light, 12, noise))

    for index in range(8):
        record(f"dark/{index}", 0)
        record(f"flat/{index}", 1.2)
    for degrees in range(0, 180, 10):
        record(f"sweep/angle_{degrees}", 0.75, 1, degrees)
    frame = record("even", 1, 0.3, 70, noise=None)
    print("Mean error in DoP and in degrees of AoP, on even light of DoP 0.3")
    for kinds in ((), ("dark",), ("dark", "flat"), ("dark", "flat", "sweep")):
        out = folder / "camera.npz" if kinds else None
        if out:
            calibrate_camera(CalibrateSettings(out=out, **{kind: folder / kind for kind in kinds}))
        image, _ = ingested(frame, **WHOLE, calibration=out, channels="dop,aop")
        errors = np.abs(image * [1, 180 / np.pi] - [0.3, 70]).mean(axis=(0, 1))
        print(f"  {', '.join(kinds) or 'none':20}{errors[0]:.4f} / {errors[1]:.2f}")


def leaf_masks(folder, count=10):
    write_polar_frames(folder / "drawn", count, seed=7)
    write_polar_frames(folder / "bare", count, seed=7, annotated=False)
    overlaps = []
    for frame in (folder / "bare").iterdir():
        true, found = (
            ingested(path, tile=0, channels="s0")[1] > 0
            for path in (folder / "drawn" / frame.name, frame)
        )
        overlaps.append((true & found).sum() / (true | found).sum())
    print(
        f"Leaf mask IoU on {count} frames: mean {np.mean(overlaps):.3f}, least {min(overlaps):.3f}"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        demosaicing(Path(scratch), Path(sys.argv[1]) if sys.argv[1:] else None)
        calibration(Path(scratch))
        leaf_masks(Path(scratch))
