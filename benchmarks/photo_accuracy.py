"""Print the accuracy and CPU time of leaf isolation, severity and copy detection.

Usage: python benchmarks/photo_accuracy.py SAMPLES
"""

import argparse
import csv
import os
import time
import tracemalloc
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

# Idle BLAS threads spin, which would count as CPU time. This must precede NumPy's import.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import cv2
import numpy as np
from PIL import Image

from pm_ingest.formats.labelme_json import read_annotation
from pm_ingest.formats.labelme_shapes import covered_by
from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.signature import photo_signature
from pm_ingest.instruments.photos.leaf_isolation import isolate_leaf
from pm_ingest.instruments.photos.leaf_pose import pose_leaf
from pm_ingest.instruments.photos.lesions import find_lesions
from pm_ingest.samples.duplicates import find_copies
from pm_ingest.simulate import leaf_photo
from pm_ingest.simulate.leaf_photo import Colour, LeafPhoto, simulate_leaf_photo

SEVERITIES_PCT = (0, 1, 3, 5, 10, 20, 35, 50, 65, 80)
CASTS = ((1, 1, 1), (1.2, 1, 0.75), (0.8, 1, 1.2), (0.8, 1, 0.7))
FIRST_SEED = 2000  # the methods were tuned on lower seeds
RANDOM = np.random.default_rng(0)
THIN_MILDEW: Colour = (185, 195, 180)


def read(path: Path, flags: int = cv2.IMREAD_COLOR) -> Array:
    return cv2.cvtColor(np.asarray(cv2.imread(str(path), flags)), cv2.COLOR_BGR2RGB)


def coffee_leaves(paths: list[Path], samples: Path) -> Iterator[LeafPhoto]:
    for path in paths:
        truth = read(samples / f"truth/coffee-leaves/{path.stem}_mask.png") > 127
        yield LeafPhoto(read(path), truth.max(axis=2).astype(np.uint8), truth[..., 0])


def wheat_leaves(lesion_colour: Colour) -> Iterator[LeafPhoto]:
    for index, severity in enumerate(3 * SEVERITIES_PCT):
        yield simulate_leaf_photo(
            FIRST_SEED + index, severity, crosses_frame=index % 3 == 0, lesion_colour=lesion_colour
        )


def concordance(x: Array, y: Array) -> float:
    """Lin's concordance correlation coefficient."""
    covariance = np.mean((x - x.mean()) * (y - y.mean()))
    return float(2 * covariance / (x.var() + y.var() + (x.mean() - y.mean()) ** 2))


def report_accuracy(name: str, photos: Iterable[LeafPhoto]) -> None:
    rows = []
    for photo in photos:
        leaf = isolate_leaf(photo.rgb)
        iou = (leaf & photo.leaf_mask).sum() / (leaf | photo.leaf_mask).sum()
        severity = 100 * find_lesions(photo.rgb, leaf).sum() / max(leaf.sum(), 1)
        rows.append((iou, severity, photo.severity_pct))
    ious, estimated, true = np.array(rows).T
    print(
        f"{name}: {len(rows)} leaves of {true.min():.0f} to {true.max():.0f}% severity; "
        f"IoU mean {ious.mean():.3f}, lowest {ious.min():.3f}; "
        f"concordance {concordance(estimated, true):.3f}, "
        f"mean error {np.abs(estimated - true).mean():.1f} points"
    )


def report_plate(samples: Path) -> None:
    plate = read(samples / "trays/mildew/plate.png")
    leaves = read_annotation((samples / "truth/mildew/layout.json").read_bytes()).shapes
    scores = dict(csv.reader((samples / "truth/mildew/severity.csv").read_text().splitlines()))
    true = np.array([float(scores[leaf.label]) for leaf in leaves])
    masks = [covered_by([leaf], plate.shape[:2]) > 0 for leaf in leaves]
    for cast in CASTS:
        tinted = (plate * np.float32(cast)).clip(0, 255).astype(np.uint8)
        lesions = find_lesions(tinted, covered_by(leaves, plate.shape[:2]))
        estimated = np.array([100 * lesions[mask].mean() for mask in masks])
        print(
            f"mildew plate, colours times {cast}: concordance {concordance(estimated, true):.3f}, "
            f"mean error {np.abs(estimated - true).mean():.1f} points"
        )


def cpu_ms(work: Callable[[], object], repeats: int = 5) -> float:
    start = time.process_time()
    for _ in range(repeats):
        work()
    return 1000 * (time.process_time() - start) / repeats


def report_times(path: Path) -> None:
    for scale, flags in (("full size", cv2.IMREAD_COLOR), ("1/4", cv2.IMREAD_REDUCED_COLOR_4)):
        rgb = read(path, flags)
        leaf = isolate_leaf(rgb)
        print(
            f"{path.name} at {scale}, CPU ms: isolate {cpu_ms(partial(isolate_leaf, rgb)):.0f}, "
            f"lesions {cpu_ms(partial(find_lesions, rgb, leaf)):.0f}, "
            f"pose {cpu_ms(partial(pose_leaf, rgb, leaf, (256, 1024))):.0f}, "
            f"signature {cpu_ms(partial(photo_signature, rgb)):.1f}"
        )


def resaved(rgb: Array, quality: int) -> Array:
    _, jpeg = cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))[..., ::-1]


def shrunk(rgb: Array, width: int) -> Array:
    size = width, round(width * rgb.shape[0] / rgb.shape[1])
    return cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)


def turned(rgb: Array, degrees: float, **options: Any) -> Array:
    return resaved(
        np.asarray(Image.fromarray(rgb).rotate(degrees, Image.Resampling.BILINEAR, **options)), 85
    )


def cropped(rgb: Array) -> Array:
    """Nine tenths of the width and height, from anywhere."""
    rows, cols = rgb.shape[:2]
    top, left = RANDOM.integers(rows // 10 + 1), RANDOM.integers(cols // 10 + 1)
    return resaved(rgb[top : top + rows * 9 // 10, left : left + cols * 9 // 10], 85)


def shifted(rgb: Array) -> Array:
    return turned(
        rgb, 0, translate=tuple((RANDOM.uniform(-0.1, 0.1, 2) * rgb.shape[1::-1]).round())
    )


EDITS: dict[str, Callable[[Array], Array]] = {
    "flipped": lambda rgb: cv2.flip(rgb, 1),
    "quarter turn": lambda rgb: cv2.rotate(rgb, cv2.ROTATE_90_CLOCKWISE),
    "shrunk to 256": lambda rgb: resaved(shrunk(rgb, 256), 85),
    "20% brighter": lambda rgb: cv2.convertScaleAbs(rgb, alpha=1.2),
    "40% brighter": lambda rgb: cv2.convertScaleAbs(rgb, alpha=1.4),
    "JPEG quality 50": lambda rgb: resaved(rgb, 50),
    "any angle, corners cut": lambda rgb: turned(rgb, RANDOM.uniform(0, 360)),
    "any angle, larger canvas": lambda rgb: turned(
        rgb, RANDOM.uniform(0, 360), expand=True, fillcolor="white"
    ),
    "shifted": shifted,
    "cropped": cropped,
    "combined": lambda rgb: resaved(
        cv2.convertScaleAbs(
            cropped(turned(shrunk(rgb, 512)[::-1], RANDOM.uniform(-20, 20))), alpha=1.15
        ),
        75,
    ),
}


def report_copies(name: str, photos: Iterable[Array]) -> None:
    sources = []
    copies: dict[str, list[bytes]] = {edit: [] for edit in EDITS}
    for rgb in photos:
        sources.append(photo_signature(rgb))
        for edit, apply in EDITS.items():
            copies[edit].append(photo_signature(apply(rgb)))
    count = len(sources)
    print(f"{name}: {len(find_copies(sources))} wrong joins among {count} different leaves")
    for edit, signatures in copies.items():
        pairs = find_copies(sources + signatures)
        right = sum(later == earlier + count for earlier, later in pairs)
        print(f"  {edit}: {right} of {count} copies found, {len(pairs) - right} wrong joins")


def mottled_leaf() -> Array:
    mottle = cv2.resize(RANDOM.uniform(0.6, 1.4, (12, 16)), (64, 48))
    return (mottle[..., None] * (70, 120, 45)).astype(np.uint8)


def report_comparison_time(name: str, signatures: list[bytes]) -> None:
    seconds = cpu_ms(partial(find_copies, signatures), repeats=1) / 1000
    tracemalloc.start()
    pairs = find_copies(signatures)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(f"{name}: {len(pairs)} pairs, {seconds:.1f} s of CPU, {peak / 1e6:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", type=Path, help="the folder of real photos, with truth/")
    samples = parser.parse_args().samples
    coffee = sorted(samples.glob("coffee-leaves/*.jpg"), key=lambda path: int(path.stem))
    if not coffee:
        parser.error(f"there are no photos in {samples / 'coffee-leaves'}")
    cv2.setNumThreads(1)

    report_accuracy("coffee, used in tuning", coffee_leaves(coffee[::2], samples))
    report_accuracy("coffee, held out", coffee_leaves(coffee[1::2], samples))
    report_plate(samples)
    report_accuracy("simulated white mildew", wheat_leaves(leaf_photo.WHITE_MILDEW))
    report_accuracy("simulated thin mildew", wheat_leaves(THIN_MILDEW))
    report_accuracy("simulated yellow rust", wheat_leaves(leaf_photo.YELLOW_RUST))
    report_accuracy("simulated brown blotch", wheat_leaves(leaf_photo.BROWN_BLOTCH))
    for name in ("wheat_leaf.jpg", "leaf_on_paper.jpg"):
        report_times(samples / "phone" / name)

    report_copies(
        "coffee, held out", (read(path, cv2.IMREAD_REDUCED_COLOR_4) for path in coffee[1::2])
    )
    wheat = [*sorted(samples.glob("wheat-leaves/*")), samples / "phone/wheat_leaf.jpg"]
    report_copies("wheat", (read(path, cv2.IMREAD_REDUCED_COLOR_4) for path in wheat))
    report_copies("close-ups", map(read, sorted(samples.glob("class-folders/*/*"))))
    look_alikes = (
        simulate_leaf_photo(
            FIRST_SEED + index, severity, (480, 640), scene_seed=FIRST_SEED + index // 50
        ).rgb
        for index, severity in enumerate(10 * SEVERITIES_PCT)
    )
    report_copies("simulated look-alikes", look_alikes)
    different = [photo_signature(mottled_leaf()) for _ in range(10_000)]
    report_comparison_time("10,000 different pictures", different)
    report_comparison_time("10 pictures, 1,000 times each", different[:10] * 1000)


if __name__ == "__main__":
    main()
