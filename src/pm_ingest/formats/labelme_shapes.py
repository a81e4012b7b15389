"""Painting one Labelme shape, as labelme does."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from pm_ingest.errors import BadFile
from pm_ingest.formats.images import decode_class_ids
from pm_ingest.formats.labelme_json import Shape, decode_base64
from pm_ingest.imaging.arrays import Array

_STROKE_WIDTH, _POINT_RADIUS = 10, 5
_POLYGONS = ("polygon", "oriented_rectangle", "rotation", "quadrilateral")
# The fewest and most points of each shape type.
_POINT_COUNTS = dict.fromkeys(_POLYGONS, (3, math.inf)) | {
    "rectangle": (2, 4),
    "circle": (2, 2),
    "line": (2, 2),
    "linestrip": (2, math.inf),
    "point": (1, 1),
    "mask": (2, 4),
}
# A linestrip is nearly closed if the gap between its ends is under this share of its length.
_NEARLY_CLOSED = 0.2


def is_drawable(shape: Shape) -> bool:
    kind, count = shape.shape_type or "polygon", len(shape.points)
    if kind not in _POINT_COUNTS:
        raise BadFile(f"shape {shape.label!r} is a {kind!r}, which has no mask; redraw it")
    fewest, most = _POINT_COUNTS[kind]
    is_incomplete = (kind == "rectangle" and count == 3) or (kind == "mask" and not shape.mask)
    return fewest <= count <= most and not is_incomplete


def is_nearly_closed(shape: Shape) -> bool:
    """Someone who outlines a lesion with a linestrip gets its outline, not its area."""
    if shape.shape_type != "linestrip" or len(shape.points) < 4:
        return False
    length = sum(map(math.dist, shape.points, shape.points[1:]))
    return math.dist(shape.points[0], shape.points[-1]) < _NEARLY_CLOSED * length


def paint(canvas: ImageDraw.ImageDraw, mask: Array, shape: Shape, ink: int) -> None:
    kind, points = shape.shape_type or "polygon", shape.points
    x, y = points[0]
    if kind in _POLYGONS or (kind == "rectangle" and len(points) == 4):
        canvas.polygon(points, fill=ink, outline=ink)
    elif kind == "rectangle":
        xs, ys = (sorted(axis) for axis in zip(*points, strict=True))
        canvas.rectangle((xs[0], ys[0], xs[1], ys[1]), fill=ink, outline=ink)
    elif kind in ("circle", "point"):
        radius = math.dist(*points) if kind == "circle" else _POINT_RADIUS
        canvas.ellipse((x - radius, y - radius, x + radius, y + radius), fill=ink, outline=ink)
    elif kind == "mask":
        patch = decode_class_ids(decode_base64(shape.mask or "", "mask")) > 0
        row, col = round(y), round(x)
        if all(value.is_integer() for point in points for value in point):  # such a box also crops
            right, bottom = map(int, points[-1])
            patch = patch[: max(bottom - row + 1, 0), : max(right - col + 1, 0)]
        patch = patch[max(-row, 0) :, max(-col, 0) :]
        under = mask[max(row, 0) :, max(col, 0) :][: patch.shape[0], : patch.shape[1]]
        under[patch[: under.shape[0], : under.shape[1]]] = ink
    else:
        canvas.line(points, fill=ink, width=_STROKE_WIDTH, joint="curve")


def covered_by(shapes: Sequence[Shape], image_shape: tuple[int, ...]) -> Array:
    covered = np.zeros(image_shape, np.uint8)
    canvas = canvas_on(covered)
    for shape in shapes:
        paint(canvas, covered, shape, 1)
    return covered


def canvas_on(mask: Array) -> ImageDraw.ImageDraw:
    """Let Pillow draw straight into `mask`: copying 12 MP out costs more than drawing."""
    image = Image.frombuffer("L", mask.shape[::-1], mask, "raw", "L", 0, 1)
    image.readonly = 0
    return ImageDraw.Draw(image)


def extent(shape: Shape) -> float:
    """The width plus the height of its box."""
    if shape.shape_type == "circle" and len(shape.points) == 2:
        return 4 * math.dist(*shape.points)
    return sum(max(axis) - min(axis) for axis in zip(*shape.points, strict=True))
