"""Labelme shapes as a class mask, equal to labelme's own to the pixel."""

import math
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pm_ingest.config.annotations import AnnotationSettings
from pm_ingest.errors import BadFile, did_you_mean
from pm_ingest.formats.labelme_json import Shape
from pm_ingest.formats.labelme_shapes import (
    canvas_on,
    covered_by,
    extent,
    is_drawable,
    is_nearly_closed,
    paint,
)
from pm_ingest.imaging.arrays import BACKGROUND, IGNORE, LEAF, Array

_LEAST_CORNERS_ON_LEAF = 0.4
_SLIP = 0.002  # a corner this near a leaf, as a share of the photo's side, is on it
# A class vanishes if a later and larger one hides this share of it.
_MOST_HIDDEN = 0.5
# Disease may cover a whole leaf, and be drawn generously: up to this many times its area.
_LARGEST_LESION = 2


@dataclass
class DrawnMask:
    mask: Array
    """uint8 (rows, cols)."""
    flags: list[str]
    class_pixels: list[int]
    """By class id, background first."""
    severity_pct: float | None
    """The share of all classes together that is not the leaf class."""
    lacks_leaf: bool = False
    """Whether lesions were drawn, but not the leaf under them."""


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
    drawable = [(ids[label_key(shape.label)], shape) for shape in shapes if is_drawable(shape)]
    flags = ["degenerate_shape"] if len(drawable) < len(shapes) else []
    if any(is_nearly_closed(shape) for _, shape in drawable):
        flags.append("nearly_closed_linestrip")

    mask = covered_by([shape for class_id, shape in drawable if class_id == LEAF], image_shape)
    lesions = [shape for class_id, shape in drawable if LEAF < class_id < IGNORE]
    if label_key(settings.classes[0]) == "leaf" and _has_lesion_off_leaf(lesions, mask):
        flags.append("spores_outside_leaf")
    if settings.draw_order == "class":  # the first class is painted already
        others = (drawn for drawn in drawable if drawn[0] != LEAF)
        to_paint = sorted(others, key=lambda drawn: drawn[0] or IGNORE - 0.5)
    else:
        to_paint = drawable
    canvas = canvas_on(mask)
    for class_id, shape in to_paint:
        paint(canvas, mask, shape, class_id)

    class_pixels = count_classes(mask, len(settings.classes))
    if settings.draw_order == "class":
        _require_visible_classes(drawable, mask, class_pixels, settings.classes)
    if not any(class_pixels[LEAF:]):
        return DrawnMask(mask, [*flags, "empty_annotation"], class_pixels, None)
    if _leaf_id(settings.classes) not in {None, *(class_id for class_id, _ in drawable)}:
        return DrawnMask(mask, flags, class_pixels, None, lacks_leaf=True)
    return DrawnMask(mask, flags, class_pixels, severity_of(class_pixels, settings.classes))


def severity_of(class_pixels: list[int], classes: Sequence[str]) -> float | None:
    leaf, drawn = _leaf_id(classes), sum(class_pixels[LEAF:])
    return 100 * (drawn - class_pixels[leaf]) / drawn if leaf and drawn else None


def _leaf_id(classes: Sequence[str]) -> int | None:
    """Among several classes, the leaf is the one of that name, or the first of exactly two."""
    names = [label_key(name) for name in classes]
    if len(names) > 1 and "leaf" in names:
        return names.index("leaf") + 1
    return LEAF if len(names) == 2 else None


def label_facts(shapes: Sequence[Shape]) -> dict[str, Any]:
    """How often each label is used, and by `label_key`, the extent of its largest shape."""
    sizes: dict[str, float] = {}
    for shape in shapes:
        key = label_key(shape.label)
        sizes[key] = max(sizes.get(key, 0), extent(shape))
    return {"labels": Counter(shape.label.strip() for shape in shapes), "sizes": sizes}


def _require_visible_classes(
    drawn: list[tuple[int, Shape]], mask: Array, class_pixels: list[int], classes: Sequence[str]
) -> None:
    """Refuse an order of classes that paints a leaf over its lesions."""
    for class_id, name in enumerate(classes, start=1):
        shapes = [shape for ink, shape in drawn if ink == class_id]
        if not shapes or class_pixels[class_id] >= max(class_pixels[class_id + 1 :], default=0):
            continue
        on_top = np.bincount(mask[covered_by(shapes, mask.shape) > 0], minlength=len(class_pixels))
        later = class_id + 1 + int(on_top[class_id + 1 : len(class_pixels)].argmax())
        area = on_top.sum()
        largest = _LARGEST_LESION * area if label_key(name) == "leaf" else area
        if on_top[later] > _MOST_HIDDEN * area and class_pixels[later] > largest:
            outer = classes[later - 1]
            order = [other for other in classes if other != outer]
            order.insert(class_id - 1, outer)
            raise BadFile(
                f"its {name!r} would vanish under {outer!r}, which is painted later; "
                f"give --classes {shlex.quote(','.join(order))}"
            )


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
        if not all(label.isascii() for label in unknown):
            reason += ". If they look garbled, name the encoding, as in --encoding gbk"
        raise BadFile(reason, details=label_facts(shapes))  # which the summary counts


def _has_lesion_off_leaf(lesions: list[Shape], leaves: Array) -> bool:
    """Whether most corners of some lesion lie outside every leaf. A slip at the margin is fine."""
    if not lesions:
        return False
    corners = np.array([point for shape in lesions for point in shape.points])
    slip = math.ceil(_SLIP * max(leaves.shape))
    near = corners[:, None] + slip * np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)])
    cols, rows = np.clip(near, 0, np.array(leaves.shape[::-1]) - 1).astype(int).T
    counts = np.array([len(shape.points) for shape in lesions])
    on_leaf = np.add.reduceat(
        leaves[rows, cols].max(axis=0).astype(int), np.cumsum(counts) - counts
    )
    return bool((on_leaf < _LEAST_CORNERS_ON_LEAF * counts).any())
