"""Simulated inputs for the benchmarks, made once in a scratch folder."""

import itertools
import json
import shutil

import cv2
import numpy as np
import tifffile

from pm_ingest.instruments.fluorcam.simulator import simulate_fluorescing_leaf, write_fluorcam_trial
from pm_ingest.instruments.labelme.simulator import write_annotated_photos
from pm_ingest.instruments.photos.leaf_isolation import isolate_leaf
from pm_ingest.instruments.photos.simulator import write_graded_photos
from pm_ingest.instruments.polar.simulator import write_polar_frames

SEED = 41  # not used in tests or tuning


def made(folder, write):
    """Return `folder`, which `write(folder)` fills unless an earlier run did."""
    done = folder.with_name(f"{folder.name}.done")
    if not done.exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        write(folder)
        done.touch()
    return folder


def write_many_leaves(folder, count, shape):
    """Leaves of four frames each. A dozen are reused, each time a little brighter in Fm.

    The change must reach the tiles, since equal shards would be stored and synced only once.
    """
    leaves = [simulate_fluorescing_leaf(SEED + n, 5 * n, shape) for n in range(12)]
    for index in range(count):
        day = folder / f"day{index // 500}"
        day.mkdir(exist_ok=True)
        reuse, which = divmod(index, len(leaves))
        leaf = leaves[which]
        brighter = leaf.frames["Fm"] + reuse * leaf.mask.astype(np.uint16)
        for name, frame in (leaf.frames | {"Fm": brighter}).items():
            tifffile.imwrite(day / f"leaf{index}_{name}.tif", frame)


def made_leaves(scratch, count, shape=(1024, 1360)):
    folder = scratch / f"leaves-{count}-{shape[0]}"
    return made(folder, lambda folder: write_many_leaves(folder, count, shape))


def _write_photos_with_100_polygons(folder):
    """The simulated lesions are fewer, so small copies of them make up the number."""
    write_annotated_photos(folder, 32, seed=SEED)
    for path in folder.glob("*.json"):
        annotation = json.loads(path.read_text())
        shapes = annotation["shapes"]
        for shape in itertools.islice(itertools.cycle(shapes[1:]), max(100 - len(shapes), 0)):
            points = np.array(shape["points"])
            shapes.append(shape | {"points": ((points + points[0]) / 2).tolist()})
        path.write_text(json.dumps(annotation, indent=2))


def _write_photos_with_rectangles(folder):
    write_graded_photos(folder, 24, seed=SEED)
    rectangles = {}
    for path in folder.rglob("*.jpg"):
        leaf = isolate_leaf(cv2.imread(str(path), cv2.IMREAD_COLOR_RGB))
        box = cv2.boundingRect(cv2.dilate(leaf, np.ones((61, 61), np.uint8)))
        rectangles[path.relative_to(folder).as_posix()] = box
    (folder.parent / "rectangles.json").write_text(json.dumps(rectangles))


WORKLOADS = {
    "fluorcam": lambda folder: write_fluorcam_trial(folder, 94, seed=SEED, tables=False),
    "polar": lambda folder: write_polar_frames(folder, 40, seed=SEED, annotated=False),
    "labelme": _write_photos_with_100_polygons,
    "photos": _write_photos_with_rectangles,
}
WRITERS = {
    "fluorcam": write_fluorcam_trial,
    "polar": write_polar_frames,
    "labelme": write_annotated_photos,
    "photos": write_graded_photos,
}
