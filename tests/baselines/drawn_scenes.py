"""Rectangular leaves and lesions in plain colours, with their Labelme files."""

import json

import cv2
import numpy as np

COLOURS = np.array([(40, 50, 150), (60, 140, 50), (215, 215, 200)])  # backdrop, leaf, lesion


def scene(seed, tops=(20,), shape=(64, 120)):
    """Leaves of 20 x 100 pixels, each with a lesion of 10 x 20 or more: so 10% or more."""
    mask, shapes = np.zeros(shape, np.uint8), []
    for number, top in enumerate(tops):
        left, width = 15 + 3 * seed, 20 + 4 * (seed % 5 + number)
        boxes = {
            "leaf": (10, top, 109, top + 19),
            "spore": (left, top + 5, left + width - 1, top + 14),
        }
        for value, (label, (x, y, right, bottom)) in enumerate(boxes.items(), 1):
            mask[y : bottom + 1, x : right + 1] = value
            points = [[x, y], [right, bottom]]
            shapes.append({"label": label, "shape_type": "rectangle", "points": points})
    return painted(mask, seed), mask, shapes


def painted(mask, seed=0):
    noise = np.random.default_rng(seed).integers(-8, 9, (*mask.shape, 3))
    return (COLOURS[mask] + noise).astype(np.uint8)


def write_scenes(folder, count, **layout):
    folder.mkdir(exist_ok=True)
    for seed in range(count):
        rgb, _, shapes = scene(seed, **layout)
        cv2.imwrite(str(folder / f"leaf{seed}.png"), rgb[..., ::-1])
        keys = {"version": "5.5.0", "shapes": shapes, "imagePath": f"leaf{seed}.png"}
        (folder / f"leaf{seed}.json").write_text(json.dumps(keys))
