"""Folders of simulated phone photos: annotated in Labelme, or filed by grade."""

import base64
import json
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import simplejpeg

from pm_ingest.imaging.arrays import Array
from pm_ingest.simulate.leaf_photo import simulate_leaf_photo

PHONE_SHAPE = (3024, 4032)
_SEVERITY_BY_GRADE = {"0": 0.0, "1": 3.0, "3": 10.0, "5": 20.0, "7": 38.0, "9": 62.0}
_SOIL = (96, 84, 70)


def write_annotated_photos(
    folder: Path,
    count: int,
    shape: tuple[int, int] = PHONE_SHAPE,
    seed: int = 0,
    *,
    embed: bool = False,
) -> None:
    """Write `IMG_0001.JPG` with `IMG_0001.json`, which outlines its leaf and spores, and so on."""
    folder.mkdir(parents=True, exist_ok=True)
    severities = list(_SEVERITY_BY_GRADE.values())[1:5]
    for index in range(count):
        photo = simulate_leaf_photo(
            seed * 100_000 + index,
            severities[index % len(severities)],
            shape,
            crosses_frame=True,
            backdrop_colour=_SOIL,
        )
        path, jpeg = folder / f"IMG_{index + 1:04d}.JPG", _jpeg(photo.rgb)
        path.write_bytes(jpeg)
        annotation: dict[str, Any] = {
            "version": "5.5.0",
            "flags": {},
            "shapes": _polygons("leaf", photo.leaf_mask) + _polygons("spore", photo.lesion_mask),
            "imagePath": path.name,
            "imageData": base64.b64encode(jpeg).decode() if embed else None,
            "imageHeight": shape[0],
            "imageWidth": shape[1],
        }
        path.with_suffix(".json").write_text(json.dumps(annotation, indent=2), encoding="utf-8")


def write_graded_photos(
    folder: Path, count: int, shape: tuple[int, int] = PHONE_SHAPE, seed: int = 0
) -> None:
    """Write leaves on white paper into a folder for each GB/T 17980 grade, in turn."""
    grades = list(_SEVERITY_BY_GRADE)
    for index in range(count):
        grade = grades[index % len(grades)]
        photo = simulate_leaf_photo(seed * 100_000 + index, _SEVERITY_BY_GRADE[grade], shape)
        (folder / grade).mkdir(parents=True, exist_ok=True)
        path = folder / grade / f"{index // len(grades) + 1}.jpg"
        path.write_bytes(_jpeg(photo.rgb))


def _polygons(label: str, mask: Array) -> list[dict[str, Any]]:
    outlines, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    tolerance = max(0.5, max(mask.shape) / 2000)
    corners = (cv2.approxPolyDP(outline, tolerance, closed=True)[:, 0] for outline in outlines)
    return [
        {"label": label, "points": points.astype(float).tolist(), "shape_type": "polygon"}
        for points in corners
        if len(points) >= 3
    ]


def _jpeg(rgb: Array) -> bytes:
    return bytes(simplejpeg.encode_jpeg(rgb, 90, colorsubsampling="420"))
