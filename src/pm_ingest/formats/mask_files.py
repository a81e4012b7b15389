"""A person's mask picture, which means the same for every instrument.

Its values are class ids, and 255 is ignore. A black and white one outlines the leaf.
"""

import cv2
import numpy as np

from pm_ingest.config.annotations import AnnotationSettings
from pm_ingest.errors import BadFile, some_of
from pm_ingest.formats.images import JPEG_START, decode_class_ids
from pm_ingest.formats.labelme_masks import (
    DrawnMask,
    class_ids,
    count_classes,
    label_key,
    severity_of,
)
from pm_ingest.imaging.arrays import BACKGROUND, IGNORE, LEAF, Array

_MID_GREY = 127
# A soft brush or a resize leaves many greys along an outline, and few pixels of each.
_FEWEST_SOFT_GREYS, _MOST_SOFT_SHARE = 8, 0.5


def read_mask(data: bytes, settings: AnnotationSettings) -> DrawnMask:
    """Return uint8 class ids, at the picture's own size. `label_map` may name values: 255=spore.

    An outline says nothing of lesions, so it has no severity.
    """
    values = decode_class_ids(data)
    classes, named = len(settings.classes), class_ids(settings)
    mapped = {int(key): named[key] for key in map(label_key, settings.label_map) if key.isdecimal()}
    present = _values_in(values)
    if data.startswith(JPEG_START) or _is_black_and_white(values, present, classes):
        white = mapped.get(present[-1], mapped.get(IGNORE))
        is_white = values > max(_MID_GREY, present[-1] // 2)
        drawn = counted(np.where(is_white, white or LEAF, BACKGROUND).astype(np.uint8), settings)
        if white is None:
            drawn.severity_pct = None
        return drawn
    ids = {value: value for value in (*range(classes + 1), IGNORE)} | mapped
    if unknown := [str(value) for value in present if value not in ids]:
        known = ", ".join(f"{i} {name}" for i, name in enumerate(("background", *settings.classes)))
        raise BadFile(
            f"holds {some_of(unknown)}, but the classes are {known} and 255 ignore; "
            f"use --classes, or --label-map as in {unknown[0]}={settings.classes[-1]}"
        )
    table = np.zeros(max(256, present[-1] + 1), np.uint8)
    table[present] = [ids[value] for value in present]
    return counted(cv2.LUT(values, table) if values.dtype == np.uint8 else table[values], settings)


def counted(mask: Array, settings: AnnotationSettings) -> DrawnMask:
    class_pixels = count_classes(mask, len(settings.classes))
    flags = [] if any(class_pixels[LEAF:]) else ["empty_annotation"]
    return DrawnMask(mask, flags, class_pixels, severity_of(class_pixels, settings.classes))


def expects_leaf(settings: AnnotationSettings) -> bool:
    return label_key(settings.classes[0]) == "leaf"


def lacks_leaf(drawn: DrawnMask, settings: AnnotationSettings) -> bool:
    """Whether at most lesions were marked, so that the leaf under them is still to be found."""
    return expects_leaf(settings) and not drawn.class_pixels[LEAF]


def _is_black_and_white(values: Array, present: list[int], classes: int) -> bool:
    """White is 255, or what 16 bits or one bright colour make of it."""
    white, greys = present[-1], [value for value in present[:-1] if value]
    if white <= max(_MID_GREY, classes):
        return False
    if len(greys) < max(_FEWEST_SOFT_GREYS, classes + 1):
        return not greys
    return bool(np.count_nonzero(values == white) > _MOST_SOFT_SHARE * np.count_nonzero(values))


def _values_in(values: Array) -> list[int]:
    """Every value starts a run of equal pixels somewhere, and a mask has few runs."""
    flat = values.ravel()
    starts = flat[np.flatnonzero(flat[1:] != flat[:-1]) + 1]
    return sorted({int(flat[0]), *np.unique(starts).tolist()})
