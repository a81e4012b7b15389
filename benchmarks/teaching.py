"""The figures of docs/teaching.md: python benchmarks/teaching.py SAMPLES FOLDER [PART...]

PART is coffee, mildew or colonies; by default all. FOLDER must be new.
"""

import base64
import csv
import json
import shutil
import sys
import time
from pathlib import Path

import cv2
import numpy as np

import pm_ingest
from pm_ingest.baselines.metrics import concordance
from pm_ingest.baselines.segmenter import load_segmenter
from pm_ingest.modelling.teach import teach
from pm_ingest.simulate.leaf_photo import PHONE_SHAPE, as_jpeg, simulate_leaf_photo

INNER_LANES = np.s_[:, 500:1235]
COLONY_WIDTHS = (3, 5, 9)


def read_rgb(path):
    return cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2RGB)


def annotate(photo, mask, leaves=None):
    """Write a mask of class ids as the Labelme file of `photo`."""
    rows, cols = mask.shape

    def shape(label, pixels):
        png = base64.b64encode(cv2.imencode(".png", pixels.astype(np.uint8))[1]).decode()
        corners = [[0, 0], [cols - 1, rows - 1]]
        return {"label": label, "shape_type": "mask", "points": corners, "mask": png}

    shapes = leaves or [shape("leaf", (mask == 1) | (mask == 2))]
    others = {"spore": mask == 2, "__ignore__": mask == 255}
    shapes += [shape(label, pixels) for label, pixels in others.items() if pixels.any()]
    keys = {"version": "5.5.0", "shapes": shapes, "imagePath": photo.name, "imageData": None}
    photo.with_suffix(".json").write_text(
        json.dumps(keys | {"imageHeight": rows, "imageWidth": cols})
    )


def taught(folder, folds=5, **options):
    pm_ingest.ingest("labelme", folder / "photos", out=folder / "dataset", split="1", **options)
    wall, cpu = time.perf_counter(), time.process_time()
    result = teach(folder / "dataset", folder / "model", folds=folds)
    print(f"  teach: {time.perf_counter() - wall:.0f} s, {time.process_time() - cpu:.0f} s of CPU")
    if folds:
        keys = "severity_concordance", "severity_error", "lesion_iou", "worst_leaf_iou"
        print("  its own score:", {key: round(result[key], 3) for key in keys})
    return load_segmenter(folder / "model")


def severity(mask):
    return 100 * np.count_nonzero(mask == 2) / np.count_nonzero(mask)


def coffee(samples, folder):
    """In the order of their numbers, every second leaf is held out from all tuning."""
    photos = sorted((samples / "coffee-leaves").glob("*.jpg"), key=lambda path: int(path.stem))

    def truth(photo):
        colours = read_rgb(samples / f"truth/coffee-leaves/{photo.stem}_mask.png")
        return np.where(colours[..., 0] > 0, 2, colours[..., 1] > 0).astype(np.uint8)

    for start, folds in ((0, 5), (2, 0)):
        (folder / f"{start}/photos").mkdir(parents=True)
        for photo in photos[start::4]:
            annotate(Path(shutil.copy(photo, folder / f"{start}/photos")), truth(photo))
        model, rows = taught(folder / str(start), folds), []
        for photo in photos[1::2]:
            true, found = truth(photo), model.segment(read_rgb(photo)).mask
            lesions, leaves = ((true == 2, found == 2), (true > 0, found > 0))
            overlaps = [
                how(*pair).sum()
                for pair in (lesions, leaves)
                for how in (np.logical_and, np.logical_or)
            ]
            rows.append([severity(true), severity(found), *overlaps])
        true, found, both, either, leaf_both, leaf_either = np.array(rows).T
        print(
            f"  {len(rows)} held-out leaves: concordance {concordance(true, found):.3f}, "
            f"mean error {np.abs(true - found).mean():.2f}, "
            f"lesion IoU {both.sum() / either.sum():.3f} "
            f"(mean of diseased leaves {(both[true > 0] / either[true > 0]).mean():.3f}), "
            f"worst leaf IoU {(leaf_both / leaf_either).min():.3f}"
        )
        for at in np.argsort(-np.abs(true - found))[:2]:
            print(f"    {photos[1::2][at].name}: {found[at]:.1f}% for {true[at]:.1f}%")


def mildew(samples, folder):
    truth = samples / "truth/mildew"
    places = json.loads((truth / "layout.json").read_bytes())["shapes"]
    mask = cv2.imread(str(truth / "plate_mask.png"), cv2.IMREAD_GRAYSCALE)
    mask[INNER_LANES] = 255
    (folder / "photos").mkdir(parents=True)
    photo = Path(shutil.copy(samples / "trays/mildew/plate.png", folder / "photos"))
    annotate(photo, mask, [at | {"label": "leaf"} for at in places if at["label"][1] in "14"])
    found = taught(folder, folds=0, leaves="auto").segment(read_rgb(photo)).mask
    with (truth / "severity.csv").open() as file:
        macrobot = {row["place"]: float(row["severity"]) for row in csv.DictReader(file)}
    errors = []
    for place in (at for at in places if at["label"][1] in "23"):
        inside = cv2.fillPoly(np.zeros_like(mask), [np.int32(place["points"])], 1) > 0
        errors.append(severity(found[inside]) - macrobot[place["label"]])
    print(f"  inner lanes: mean error {np.abs(errors).mean():.1f}, bias {np.mean(errors):+.1f}")


def speckled(seed):
    """A healthy 12 MP leaf with 60 pale colonies, as JPEG; its mask; and each colony's place."""
    photo, random = simulate_leaf_photo(seed, 0, PHONE_SHAPE), np.random.default_rng(seed)
    rgb, mask = photo.rgb.copy(), photo.leaf_mask.astype(np.uint8)
    inside = np.argwhere(cv2.erode(mask, np.ones((21, 21), np.uint8)))
    colonies = [
        (*at, width) for width in COLONY_WIDTHS for at in random.choice(inside, 20).tolist()
    ]
    for row, col, width in colonies:
        cv2.circle(rgb, (col, row), width // 2, (205, 210, 195), cv2.FILLED)
        cv2.circle(mask, (col, row), width // 2, 2, cv2.FILLED)
    return as_jpeg(rgb), mask, colonies


def colonies(samples, folder):
    (folder / "photos").mkdir(parents=True)
    for seed in range(4):
        jpeg, mask, _ = speckled(seed)
        (photo := folder / f"photos/leaf{seed}.jpg").write_bytes(jpeg)
        annotate(photo, mask)
    model, hits, ratios, seconds = taught(folder, folds=0), [], [], []
    for seed in range(10, 13):
        jpeg, mask, places = speckled(seed)
        rgb = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)
        wall, cpu = time.perf_counter(), time.process_time()
        found = model.segment(rgb).mask
        seconds.append((time.perf_counter() - wall, time.process_time() - cpu))
        hits += [(width, found[row, col] == 2) for row, col, width in places]
        ratios.append(severity(found) / severity(mask))
    for width in COLONY_WIDTHS:
        print(f"  {width} pixels wide: {np.mean([hit for w, hit in hits if w == width]):.0%} found")
    print(f"  area found, as a share of the true area: {np.mean(ratios):.2f}")
    print("  a 12 MP photo: {:.2f} s, {:.2f} s of CPU".format(*np.mean(seconds[1:], axis=0)))


if __name__ == "__main__":
    for part in (coffee, mildew, colonies):
        if part.__name__ in sys.argv[3:] or not sys.argv[3:]:
            print(part.__name__)
            part(Path(sys.argv[1]), Path(sys.argv[2], part.__name__))
