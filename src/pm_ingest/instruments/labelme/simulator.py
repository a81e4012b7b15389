"""Simulated phone photos, annotated in Labelme."""

import base64
import json
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from pm_ingest.imaging.arrays import Array
from pm_ingest.simulate.leaf_photo import (
    PHONE_SHAPE,
    SEVERITY_BY_GRADE,
    as_jpeg,
    simulate_leaf_photo,
)

_SOIL = (96, 84, 70)


def simulate(folder: Path, count: int = 16, shape: tuple[int, int] = (768, 1024)) -> None:
    write_annotated_photos(folder, count, shape)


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
    severities = list(SEVERITY_BY_GRADE.values())[1:5]
    for index in range(count):
        photo = simulate_leaf_photo(
            seed * 100_000 + index,
            severities[index % len(severities)],
            shape,
            crosses_frame=True,
            backdrop_colour=_SOIL,
        )
        path, jpeg = folder / f"IMG_{index + 1:04d}.JPG", as_jpeg(photo.rgb)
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


def _polygons(label: str, mask: Array) -> list[dict[str, Any]]:
    outlines, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    tolerance = max(0.5, max(mask.shape) / 2000)
    corners = (cv2.approxPolyDP(outline, tolerance, closed=True)[:, 0] for outline in outlines)
    return [
        {"label": label, "points": points.astype(float).tolist(), "shape_type": "polygon"}
        for points in corners
        if len(points) >= 3
    ]
