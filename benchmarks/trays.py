"""What cutting costs: trays of eight against the same frames uncut, and a folder of plates.

    python benchmarks/trays.py [--plate plate.png --layout layout.json]

Without a real plate, 32 simulated segments stand in. Each plate is a copy with its own noise.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
import tifffile
from timing import cost_of, medians

from pm_ingest.simulate.leaf_photo import as_jpeg
from pm_ingest.simulate.tray import simulate_tray

FRAMES, PLATES = 12, 50
SHAPES = {"photos": (3000, 4000), "fluorcam": (1024, 1360), "polar": (2048, 2448)}


def write_trays(instrument, folder):
    tray, rng = simulate_tray(1, 8, day=7), np.random.default_rng(0)
    size = SHAPES[instrument][::-1]
    on_leaf = cv2.resize(tray.labels, size, interpolation=cv2.INTER_NEAREST) > 0
    for index in range(FRAMES):
        stem, noise = folder / f"day{index + 1}" / "tray1", rng.integers(0, 4, size[::-1], np.uint8)
        stem.parent.mkdir(parents=True)
        if instrument == "photos":
            rgb = cv2.add(cv2.resize(tray.rgb, size), cv2.merge([noise] * 3))
            stem.with_suffix(".jpg").write_bytes(as_jpeg(rgb))
            continue
        levels = {"_Fo": 600, "_Fm": 3000} if instrument == "fluorcam" else {"": 2000}
        for name, level in levels.items():
            frame = np.where(on_leaf, level, 20) + noise
            if instrument == "polar":
                frame[::2, ::2] += frame[::2, ::2] // 4
            tifffile.imwrite(f"{stem}{name}.tif", frame.astype(np.uint16))


def write_plates(folder, plate):
    rng = np.random.default_rng(0)
    bgr = (
        cv2.imread(plate)
        if plate
        else simulate_tray(1, 32, 7, (1100, 1650), columns=4).rgb[..., ::-1]
    )
    for index in range(PLATES):
        (folder / f"day{index + 1}").mkdir(parents=True)
        noisy = cv2.add(np.ascontiguousarray(bgr), rng.integers(0, 2, bgr.shape, np.uint8))
        cv2.imwrite(str(folder / f"day{index + 1}" / "plate1.png"), noisy)


def ingest(instrument, source, *options):
    out = source.with_name("dataset")
    command = sys.executable, "-m", "pm_ingest", instrument, source, "--out", out, *options
    return lambda: cost_of(*command, "--workers", 2, fresh=out)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plate", help="A photo of a real plate")
    parser.add_argument("--layout", help="Its layout. Default: --leaves auto")
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for instrument in SHAPES:
            source = Path(scratch, instrument)
            write_trays(instrument, source)
            whole, cut = medians(
                given.rounds, ingest(instrument, source), ingest(instrument, source, "--leaves", 8)
            )
            print(
                f"{instrument}: uncut {whole}; cut {cut}; {cut.seconds / whole.seconds:.1f} times"
            )
        source = Path(scratch, "plates")
        write_plates(source, given.plate)
        cutting = ("--layout", given.layout) if given.layout else ("--leaves", "auto")
        (cost,) = medians(given.rounds, ingest("photos", source, *cutting, "--estimate-severity"))
        print(f"{PLATES} plates: {cost}; {cost.seconds / PLATES:.2f} s a plate")


if __name__ == "__main__":
    main()
