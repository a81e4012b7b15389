"""What `pm-ingest polar` does, written plainly with polanalyser: python polar_peer.py SOURCE OUT

For each frame: checksum, demosaic, Stokes, DoP and AoP, the median filter and its measures, the
mask (from Labelme polygons if there are any), and 256-pixel tiles of the leaves in a synced NPZ.
It reads full-size .raw files of one or two bytes a pixel, and TIFF, PNG and BMP. To be fair to
polanalyser, it too works only on the box around the leaves, and measures a sample of their pixels.
"""

import hashlib
import json
import math
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import polanalyser as pa

SENSOR_SHAPE = (2048, 2448)
SUFFIXES = (".raw", ".tif", ".tiff", ".png", ".bmp")
TILE, MIN_FOREGROUND, MEASURED_PIXELS = 256, 0.1, 20_000
CLASSES = {"leaf": 1, "spore": 2}


def decode(data, suffix):
    if suffix != ".raw":
        return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    dtype = np.uint8 if len(data) == math.prod(SENSOR_SHAPE) else np.uint16
    return np.frombuffer(data, dtype).reshape(SENSOR_SHAPE)


def mask_of(mosaic, annotation):
    if not annotation.exists():
        blurred = cv2.GaussianBlur(mosaic, (3, 3), 0)
        lit = cv2.threshold(blurred, 0, 1, cv2.THRESH_OTSU)[1].astype(np.uint8)
        return cv2.morphologyEx(lit, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    mask = np.zeros(mosaic.shape, np.uint8)
    shapes = json.loads(annotation.read_bytes())["shapes"]
    for shape in sorted(shapes, key=lambda shape: CLASSES[shape["label"]]):
        cv2.fillPoly(mask, [np.int32(shape["points"])], CLASSES[shape["label"]])
    return mask


def tile_starts(start, length, size):
    count = math.ceil(length / TILE)
    first = max(0, min(start - (count * TILE - length) // 2, size - count * TILE))
    return [max(0, min(first + index * TILE, size - TILE)) for index in range(count)]


def measures(before, after, diseased, peak):
    error = max(float(np.mean((after - before) ** 2)), 1e-12)
    found = {"psnr": 10 * math.log10(peak**2 / error)}
    for stage, values in (("before", before), ("after", after)):
        shares = np.histogram(values, 256, (0, peak))[0] / len(values)
        found[f"entropy_{stage}"] = float(-np.sum(shares * np.log2(shares + 1e-12)))
        if diseased.any() and not diseased.all():
            one, other = values[diseased], values[~diseased]
            noise = np.sqrt(one.var() + other.var())
            found[f"cnr_{stage}"] = float(abs(one.mean() - other.mean()) / noise)
    return found


def ingest(path, out):
    cv2.setNumThreads(1)
    data = path.read_bytes()
    record = {"file": path.name, "checksum": hashlib.sha256(data).hexdigest(), "tiles": 0}
    mosaic = decode(data, path.suffix.lower())
    mask = mask_of(mosaic, path.with_suffix(".json"))
    col, row, width, height = cv2.boundingRect(mask)
    corners = [
        (top, left)
        for top in tile_starts(row, height, mask.shape[0])
        for left in tile_starts(col, width, mask.shape[1])
        if np.count_nonzero(mask[top : top + TILE, left : left + TILE]) >= MIN_FOREGROUND * TILE**2
    ]
    if not corners:
        return record
    first, last = np.min(corners, axis=0) // 2 * 2, (np.max(corners, axis=0) + TILE + 1) // 2 * 2
    box = np.s_[first[0] : last[0], first[1] : last[1]]
    mosaic, mask = np.ascontiguousarray(mosaic[box]), mask[box]

    angles = pa.demosaicing(mosaic, pa.COLOR_PolarMono)
    stokes = pa.calcLinearStokes(angles, np.radians([0, 45, 90, 135])).astype(np.float32)
    with np.errstate(all="ignore"):
        dop = np.nan_to_num(pa.cvtStokesToDoLP(stokes)).clip(0, 1)
    filtered_dop = cv2.medianBlur(dop, 3)
    filtered_aop = pa.cvtStokesToAoLP(cv2.medianBlur(stokes, 3))

    on_leaf = np.flatnonzero(mask)
    sample = np.unravel_index(on_leaf[:: len(on_leaf) // MEASURED_PIXELS | 1], mask.shape)
    diseased = mask[sample] > 1
    record["dop"] = measures(dop[sample], filtered_dop[sample], diseased, 1)
    aop = pa.cvtStokesToAoLP(stokes[sample])
    record["aop"] = measures(aop, filtered_aop[sample], diseased, np.pi)
    mask[(mosaic >= (255 if mosaic.itemsize == 1 else 4094)) & (mask > 0)] = 255

    windows = [np.s_[top : top + TILE, left : left + TILE] for top, left in corners - first]
    images = np.stack([np.dstack([stokes[w], filtered_dop[w], filtered_aop[w]]) for w in windows])
    with (out / f"{record['checksum']}.npz").open("wb") as file:
        np.savez(file, image=images, mask=np.stack([mask[window] for window in windows]))
        file.flush()
        os.fsync(file.fileno())
    return record | {"tiles": len(windows)}


def main(source, out):
    out.mkdir(parents=True, exist_ok=True)
    frames = sorted(path for path in source.rglob("*") if path.suffix.lower() in SUFFIXES)
    with ProcessPoolExecutor(2) as pool:
        records = list(pool.map(partial(ingest, out=out), frames))
    with (out / "manifest.json").open("w") as file:
        json.dump(records, file)
        file.flush()
        os.fsync(file.fileno())
    print(f"{len(records)} frames, {sum(record['tiles'] for record in records)} tiles")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]))
