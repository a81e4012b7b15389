"""Photos whose masks are known, and a stand-in for a taught model."""

import json

import cv2
import numpy as np

from pm_ingest.baselines.segmenter import Segmentation, Segmenter

BACKDROP, GREEN, WHITE = (30, 30, 120), (50, 140, 40), (235, 235, 225)


def leaf_mask(lesion_cols=20, tops=(40,), shape=(120, 240)):
    """Leaves of 30 x 200 pixels, so that each 2 columns of lesion are one percent."""
    mask = np.zeros(shape, np.uint8)
    for top in tops:
        mask[top : top + 30, 20:220] = 1
        mask[top : top + 30, 100 : 100 + lesion_cols] = 2
    return mask


def write_photo(path, mask, seed):
    random = np.random.default_rng(seed)
    blotches = cv2.resize(random.normal(0, 9, (8, 16, 1)), mask.shape[::-1])[..., None]
    rgb = np.array([BACKDROP, GREEN, WHITE])[mask] + blotches
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), rgb.clip(0, 255).astype(np.uint8)[..., ::-1])


def write_mask(path, mask):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), mask)


def write_drawing(path, shape, **boxes):
    """Each box is (top, left, rows, cols)."""
    shapes = [
        {"label": label, "shape_type": "rectangle", "points": [[x, y], [x + w - 1, y + h - 1]]}
        for label, (y, x, h, w) in boxes.items()
    ]
    keys = {"shapes": shapes, "imageHeight": shape[0], "imageWidth": shape[1], "version": "5.5.0"}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(keys | {"imagePath": path.stem + ".png"}))


def by_colour(image):
    return (image[..., 1] > 90).astype(np.uint8) + (image[..., 0] > 150)


def stand_in(
    monkeypatch, find=by_colour, channels=("red", "green", "blue"), taught_on=(), name="a"
):
    """Make every `--segmenter` this one. Returns the list of the frames that it is shown."""
    seen = []

    def segment(self, image):
        seen.append(image)
        mask = find(image)
        return Segmentation(mask, np.where(mask == 2, 255, 0).astype(np.uint8))

    def load(path):
        classes = "background", "leaf", "spore"
        return Segmenter(path, name, "labelme", channels, classes, tuple(taught_on))

    monkeypatch.setattr(Segmenter, "segment", segment)
    monkeypatch.setattr("pm_ingest.baselines.segmenter.load_segmenter", load)
    return seen
