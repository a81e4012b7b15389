"""Polarized light and camera files, built from their definitions and not by pm-ingest."""

import json

import cv2
import numpy as np
import tifffile
from kit import assembled

import pm_ingest

BLOCK = (90, 45, 135, 0)
SHAPE = (64, 96)
LEAF = np.s_[16:48, 8:88]
WHOLE = {"tile": 0, "leaf_mask": "none", "median": 0}


def behind(angle, s0, dop, aop_deg):
    """Malus's law."""
    return s0 / 2 * (1 + dop * np.cos(2 * np.radians(aop_deg - angle)))


def mosaic_of(s0, dop, aop_deg, shape=SHAPE, block=BLOCK):
    angles = np.tile(np.reshape(block, (2, 2)), (shape[0] // 2, shape[1] // 2))
    return behind(angles, s0, dop, aop_deg)


def leaf_mosaic(seed=0, bits=8, block=BLOCK, shape=SHAPE):
    """A rectangle of DoP 0.4 at 30 degrees on cloth, with a little noise."""
    s0 = np.full(shape, 0.06)
    s0[LEAF] = 0.8
    light = mosaic_of(s0, 0.4, 30, shape, block) + np.random.default_rng(seed).normal(
        0, 0.003, shape
    )
    return np.rint(light * (2**bits - 1)).astype(np.uint8 if bits == 8 else np.uint16)


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".raw":
        pixels.tofile(path)
    elif path.suffix == ".tif":
        tifffile.imwrite(path, pixels)
    else:
        path.write_bytes(cv2.imencode(path.suffix, pixels)[1].tobytes())
    return path


def packed(pixels, pixel_format):
    """Pack with Python's integers, pixel by pixel."""
    values, data = pixels.ravel().tolist(), bytearray()
    if pixel_format.endswith("Packed"):
        low = int(pixel_format[4:6]) - 8
        for one, other in zip(values[::2], values[1::2], strict=True):
            data += bytes([one >> low, one % 2**low + 16 * (other % 2**low), other >> low])
    else:
        bits = {"Mono8": 8, "Mono10p": 10, "Mono12p": 12}.get(pixel_format, 16)
        for start in range(0, len(values), 4):
            group = sum(value << bits * n for n, value in enumerate(values[start : start + 4]))
            data += group.to_bytes(bits // 2, "little")
    return bytes(data)


def dump_text(**settings):
    lines = [
        "# GenApi persistence file (version 3.3.0)",
        "TriggerSelector\tFrameStart",
        "TriggerMode\tOff",
        "TriggerSelector\tExposureActive",
        "TriggerMode\tOn",
        *(f"{key}\t{value}" for key, value in settings.items()),
        "ChunkSelector\tWidth",
        "ChunkEnable\t0",
    ]
    return "\n".join(lines) + "\n"


def annotate(path, image_path=None, shape=SHAPE, **boxes):
    """Write a Labelme file with one rectangle, given as slices, for each label."""
    shapes = [
        {
            "label": label,
            "shape_type": "rectangle",
            "points": [[cols.start, rows.start], [cols.stop - 1, rows.stop - 1]],
        }
        for label, (rows, cols) in boxes.items()
    ]
    size = {"imageHeight": shape[0], "imageWidth": shape[1]}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"shapes": shapes, "imagePath": image_path, **size}))


def ingest(source, out, **options):
    return pm_ingest.ingest("polar", source, out=out, **{"tile": 0} | options)


def assert_is_the_leaf(out, capture_id, bits=8, inside=np.s_[20:44, 12:84]):
    """That the dataset holds what `leaf_mosaic` shows."""
    s0, _, _, dop, aop = assembled(out, capture_id)[0][inside].mean(axis=(0, 1))
    np.testing.assert_allclose([s0 / (2**bits - 1), dop], [0.8, 0.4], atol=0.005)
    np.testing.assert_allclose(np.degrees(aop), 30, atol=0.3)


def reference_angles(mosaic, block=BLOCK, guided=False):
    """Each angle interpolated by itself in float64, as the textbook has it."""
    from scipy.ndimage import convolve

    tent, mosaic = np.outer([1, 2, 1], [1, 2, 1]) / 4, mosaic.astype(float)
    guide = convolve(mosaic, tent / 4, mode="mirror") if guided else 0
    angles = np.tile(np.reshape(block, (2, 2)), np.array(mosaic.shape) // 2)
    return [
        guide + convolve((mosaic - guide) * (angles == angle), tent, mode="mirror")
        for angle in (0, 45, 90, 135)
    ]


def angle_between(one, other):
    """Radians, the shorter way round."""
    return np.abs((one - other + np.pi / 2) % np.pi - np.pi / 2)
