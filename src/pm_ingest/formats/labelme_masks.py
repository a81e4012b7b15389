"""Labelme shapes as a class mask, equal to labelme's own to the pixel."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

from pm_ingest.config.annotations import AnnotationSettings
from pm_ingest.errors import BadFile, did_you_mean
from pm_ingest.formats.images import decode_class_ids
from pm_ingest.formats.labelme_json import Shape, decode_base64
from pm_ingest.imaging.arrays import BACKGROUND, IGNORE, LEAF, Array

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


@dataclass
class DrawnMask:
    mask: Array
    """uint8 (rows, cols)."""
    flags: list[str]
    class_pixels: list[int]
    """By class id, background first."""
    severity_pct: float | None
    """The share of all classes together that is not the leaf class."""


def label_key(label: str) -> str:
    return label.strip().casefold()


def class_ids(settings: AnnotationSettings) -> dict[str, int]:
    """From `label_key` to mask id."""
    ids = {"_background_": BACKGROUND, "__ignore__": IGNORE}
    ids |= {label_key(name): index for index, name in enumerate(settings.classes, start=1)}
    return ids | {label_key(old): ids[label_key(new)] for old, new in settings.label_map.items()}


def draw_mask(
    shapes: Sequence[Shape], image_shape: tuple[int, int], settings: AnnotationSettings
) -> DrawnMask:
    """Paint `shapes` on a canvas of (rows, cols)."""
    ids = class_ids(settings)
    _require_known_labels(shapes, ids)
    drawable = [(ids[label_key(shape.label)], shape) for shape in shapes if _is_drawable(shape)]
    flags = ["degenerate_shape"] if len(drawable) < len(shapes) else []
    if any(_is_nearly_closed(shape) for _, shape in drawable):
        flags.append("nearly_closed_linestrip")
    by_class = sorted(drawable, key=lambda drawn: drawn[0] or IGNORE - 0.5)

    mask = np.zeros(image_shape, np.uint8)
    canvas = _canvas_on(mask)
    for class_id, shape in by_class if settings.draw_order == "class" else drawable:
        _paint(canvas, mask, shape, class_id)

    class_pixels = count_classes(mask, len(settings.classes))
    if not any(class_pixels[LEAF:]):
        flags.append("empty_annotation")
    elif label_key(settings.classes[0]) == "leaf" and _has_lesion_off_leaf(by_class, image_shape):
        flags.append("spores_outside_leaf")
    return DrawnMask(mask, flags, class_pixels, severity_of(class_pixels, settings.classes))


def severity_of(class_pixels: list[int], classes: Sequence[str]) -> float | None:
    """The leaf is the class of that name, or the first of exactly two."""
    names, drawn = [label_key(name) for name in classes], class_pixels[LEAF:]
    if not sum(drawn) or len(names) < 2 or (len(names) > 2 and "leaf" not in names):
        return None
    healthy = drawn[names.index("leaf") if "leaf" in names else 0]
    return 100 * (sum(drawn) - healthy) / sum(drawn)


def _canvas_on(mask: Array) -> ImageDraw.ImageDraw:
    """Let Pillow draw straight into `mask`: copying 12 MP out costs more than drawing."""
    image = Image.frombuffer("L", mask.shape[::-1], mask, "raw", "L", 0, 1)
    image.readonly = 0
    return ImageDraw.Draw(image)


def count_classes(mask: Array, classes: int) -> list[int]:
    """Pixels by class id, background first."""
    drawn = mask.reshape(-1)
    if not mask.size % 8:  # most of a mask is background, which is skipped eight pixels at a time
        words = drawn.view(np.uint64)
        drawn = words[words != 0].view(np.uint8)
    at_least = [mask.size] + [int(np.count_nonzero(drawn > below)) for below in range(classes + 1)]
    return [at_least[class_id] - at_least[class_id + 1] for class_id in range(classes + 1)]


def _require_known_labels(shapes: Sequence[Shape], ids: dict[str, int]) -> None:
    labels = [shape.label.strip() for shape in shapes]
    if unknown := sorted({label for label in labels if label_key(label) not in ids}):
        named = ", ".join(f"{label!r}{did_you_mean(label, ids)}" for label in unknown[:10])
        reason = f"has labels that are not classes: {named}; use --classes or --label-map"
        raise BadFile(reason, details={"labels": labels})  # which the summary counts


def _is_drawable(shape: Shape) -> bool:
    kind, count = shape.shape_type or "polygon", len(shape.points)
    if kind not in _POINT_COUNTS:
        raise BadFile(f"shape {shape.label!r} is a {kind!r}, which has no mask; redraw it")
    fewest, most = _POINT_COUNTS[kind]
    is_incomplete = (kind == "rectangle" and count == 3) or (kind == "mask" and not shape.mask)
    return fewest <= count <= most and not is_incomplete


def _is_nearly_closed(shape: Shape) -> bool:
    """Someone who outlines a lesion with a linestrip gets its outline, not its area."""
    if shape.shape_type != "linestrip" or len(shape.points) < 4:
        return False
    length = sum(map(math.dist, shape.points, shape.points[1:]))
    return math.dist(shape.points[0], shape.points[-1]) < 0.2 * length


def _paint(canvas: ImageDraw.ImageDraw, mask: Array, shape: Shape, ink: int) -> None:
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


def _has_lesion_off_leaf(drawn: list[tuple[int, Shape]], image_shape: tuple[int, int]) -> bool:
    """Whether most corners of some lesion lie outside every leaf. A slip at the margin is fine."""
    lesions = [shape for class_id, shape in drawn if LEAF < class_id < IGNORE]
    if not lesions:
        return False
    leaves = np.zeros(image_shape, np.uint8)
    canvas = _canvas_on(leaves)
    for class_id, shape in drawn:
        if class_id == LEAF:
            _paint(canvas, leaves, shape, 1)
    corners = np.array([point for shape in lesions for point in shape.points])
    cols, rows = np.clip(corners, 0, np.array(image_shape[::-1]) - 1).astype(int).T
    counts = np.array([len(shape.points) for shape in lesions])
    on_leaf = np.add.reduceat(leaves[rows, cols].astype(int), np.cumsum(counts) - counts)
    return bool((on_leaf < 0.4 * counts).any())
