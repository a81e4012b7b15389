"""How time and memory grow, and the cost of inputs unlike the usual ones: scale.py SCRATCH"""

import json
import sys
from functools import partial
from pathlib import Path

import numpy as np
import openpyxl
import tifffile
from inputs import SEED, made, made_leaves
from timing import PM_INGEST, cost_of, medians

from pm_ingest.instruments.fluorcam.simulator import write_fluorcam_trial
from pm_ingest.instruments.labelme.simulator import write_annotated_photos
from pm_ingest.instruments.polar.simulated_scene import simulate_polar_scene
from pm_ingest.instruments.polar.simulator import SENSOR_SHAPE, Sensor, imperfect_sensor

SCRATCH = Path(sys.argv[1])
OUT = SCRATCH / "out"
PYTHON_API = "import sys, pm_ingest; pm_ingest.ingest('fluorcam', sys.argv[1], out=sys.argv[2])"
OPEN = "import sys, pm_ingest; pm_ingest.open_dataset(sys.argv[1], split='train')[0]"


def ingest(title, instrument, source, *options):
    command = PM_INGEST, instrument, source, "--out", OUT, "--workers", 2, *options
    build, rerun = medians(3, lambda: cost_of(*command, fresh=OUT), lambda: cost_of(*command))
    shards = len(list(OUT.glob("shards/*/*")))
    print(f"{title}: {build}; unchanged rerun {rerun}; {shards} shards", flush=True)


def write_workbook(folder):
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.append(
        ["Plant ID", "Fo", "Fm", "QYmax", "Rfd", "Y(NO)", *(f"NPQ_L{n}" for n in range(14))]
    )
    for row in range(5000):
        sheet.append([f"plant{row}", *(row / (column + 7) for column in range(19))])
    book.save(folder / "results.xlsx")


def write_filled_annotations(folder, corners):
    write_annotated_photos(folder, 8, seed=SEED)
    for path in folder.glob("*.json"):
        shapes = [{"label": "leaf", "shape_type": "rectangle", "points": corners}] * bool(corners)
        path.write_text(json.dumps(json.loads(path.read_text()) | {"shapes": shapes}))


def write_packed_frames(folder):
    for number in range(40):
        scene = simulate_polar_scene((SEED, number), SENSOR_SHAPE, number / 40)
        counts = Sensor().expose(scene.stokes, 12, np.random.default_rng(number))
        first, second = counts.reshape(-1, 2).T
        packed = np.stack([first, first >> 8 | second << 4, second >> 4], axis=1)
        packed.astype(np.uint8).tofile(folder / f"leaf{number}.raw")


def write_sweep(folder, angles):
    sensor, noise = imperfect_sensor(SENSOR_SHAPE, SEED), np.random.default_rng(SEED)
    for degrees in range(0, 180, 180 // angles):
        twice = np.radians(2 * degrees)
        light = np.multiply.outer([1, np.cos(twice), np.sin(twice)], np.full(SENSOR_SHAPE, 0.75))
        tifffile.imwrite(folder / f"angle_{degrees}.tif", sensor.expose(light, 12, noise))


def calibrate(angles):
    camera = SCRATCH / "camera.npz"
    sweep = made(SCRATCH / f"sweep-{angles}", partial(write_sweep, angles=angles))
    cost = cost_of(PM_INGEST, "calibrate", "--sweep", sweep, "--out", camera)
    print(f"calibrate, {angles} angles: {cost}")
    return camera


def polar():
    packed = made(SCRATCH / "packed", write_packed_frames), "--pixel-format", "Mono12p"
    ingest("40 packed frames", "polar", *packed)
    ingest("  --augment geometric", "polar", *packed, "--augment", "geometric")
    ingest("  --median 7", "polar", *packed, "--median", 7)
    ingest("40 packed frames, calibrated", "polar", *packed, "--calibration", calibrate(18))


def least_and_tenfold():
    for count in (1, 940):
        source = made_leaves(SCRATCH, count)
        ingest(f"{count} full-size leaves", "fluorcam", source)
        print(f"  verify: {cost_of(PM_INGEST, 'verify', OUT)}")
        api = partial(cost_of, sys.executable, "-c", PYTHON_API, source, OUT, fresh=OUT)
        print(f"  from Python: {medians(3, api)[0]}")
        ingest("  --augment geometric", "fluorcam", source, "--augment", "geometric")
    for angles in (3, 180):
        calibrate(angles)


def fluorcam():
    for count in (300, 3000):
        ingest(f"{count} leaves of 512 x 680", "fluorcam", made_leaves(SCRATCH, count, (512, 680)))
    ingest(
        "50,000 leaves of 48 x 64",
        "fluorcam",
        made_leaves(SCRATCH, 50_000, (48, 64)),
        "--tile",
        32,
        "--min-foreground",
        0,
    )
    print(f"  open_dataset: {cost_of(sys.executable, '-c', OPEN, OUT)}")
    print(f"  verify: {cost_of(PM_INGEST, 'verify', OUT)}")
    trial = made(SCRATCH / "trial", lambda folder: write_fluorcam_trial(folder, seed=SEED))
    ingest("94 leaves with tables", "fluorcam", trial)
    print(f"  verify: {cost_of(PM_INGEST, 'verify', OUT)}")
    print(f"  from Python: {cost_of(sys.executable, '-c', PYTHON_API, trial, OUT, fresh=OUT)}")
    for options in ("--augment geometric --copies 4", "--leaf-mask none", "--compress"):
        ingest(f"  {options}", "fluorcam", trial, *options.split())
    ingest("workbook of 5,000 rows", "fluorcam", made(SCRATCH / "workbook", write_workbook))


def labelme():
    annotated = {
        "embedded": lambda folder: write_annotated_photos(folder, 8, seed=SEED, embed=True),
        "dense": lambda folder: write_filled_annotations(folder, [[0, 0], [4031, 3023]]),
        "empty": lambda folder: write_filled_annotations(folder, None),
    }
    for kind, write in annotated.items():
        ingest(f"8 annotated photos, {kind}", "labelme", made(SCRATCH / kind, write))
    for preset in ("segmentation", "grading"):
        ingest(
            f"  embedded, --augment {preset}", "labelme", SCRATCH / "embedded", "--augment", preset
        )


if __name__ == "__main__":
    least_and_tenfold()
    fluorcam()
    labelme()
    polar()
