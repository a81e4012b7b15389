"""A frame's pixel labels, from a Labelme file or a mask picture."""

from dataclasses import dataclass

import cv2
import numpy as np

from pm_ingest.config.annotations import AnnotationSettings
from pm_ingest.errors import BadFile, some_of
from pm_ingest.formats.images import decode_class_ids
from pm_ingest.formats.labelme_json import read_annotation
from pm_ingest.formats.labelme_masks import (
    DrawnMask,
    class_ids,
    count_classes,
    draw_mask,
    label_key,
    severity_of,
)
from pm_ingest.imaging.arrays import IGNORE, LEAF, Array
from pm_ingest.instruments.polar.label_files import drawn_on


@dataclass
class Labels:
    drawn: DrawnMask
    lacks_leaf: bool
    """Whether only lesions were marked, so that the leaf under them is still to be found."""
    drawn_on: str | None = None


def labels_of_annotation(
    data: bytes, shape: tuple[int, int], settings: AnnotationSettings
) -> Labels:
    annotation = read_annotation(data)
    _require_shape(annotation.declared_shape or shape, shape)
    drawn = draw_mask(annotation.shapes, shape, settings)
    ids = class_ids(settings)
    has_leaf = any(ids[label_key(outline.label)] == LEAF for outline in annotation.shapes)
    return Labels(drawn, _expects_leaf(settings) and not has_leaf, drawn_on(annotation.image_path))


def labels_of_mask(data: bytes, shape: tuple[int, int], settings: AnnotationSettings) -> Labels:
    """Each value is a class id or 255, unless `--label-map` names it, as in 255=leaf."""
    values = decode_class_ids(data)
    _require_shape(values.shape, shape)
    classes, named = len(settings.classes), class_ids(settings)
    ids = {value: value for value in (*range(classes + 1), IGNORE)}
    ids |= {int(key): named[key] for key in map(label_key, settings.label_map) if key.isdecimal()}
    present = _values_in(values)
    if unknown := [str(value) for value in present if value not in ids]:
        known = ", ".join(f"{i} {name}" for i, name in enumerate(("background", *settings.classes)))
        raise BadFile(
            f"holds {some_of(unknown)}, but the classes are {known} and 255 ignore; "
            f"use --classes, or --label-map as in {unknown[0]}={settings.classes[-1]}"
        )
    found = {ids[value] for value in present}
    if found - {0} == {IGNORE}:
        raise BadFile(
            "is black and white; say what white is with --label-map 255=leaf or 255=spore"
        )
    table = np.zeros(max(256, present[-1] + 1), np.uint8)
    table[present] = [ids[value] for value in present]
    mask = cv2.LUT(values, table) if values.dtype == np.uint8 else table[values]
    drawn = _counted(mask, [] if any(found) else ["empty_annotation"], settings)
    return Labels(drawn, _expects_leaf(settings) and LEAF not in found)


def with_leaf(drawn: DrawnMask, leaf: Array, settings: AnnotationSettings) -> DrawnMask:
    """Lay a 0/1 leaf mask under what was drawn."""
    mask = cv2.max(drawn.mask, leaf)
    flags = [flag for flag in drawn.flags if flag != "spores_outside_leaf"]
    return _counted(mask, flags, settings)


def _counted(mask: Array, flags: list[str], settings: AnnotationSettings) -> DrawnMask:
    class_pixels = count_classes(mask, len(settings.classes))
    return DrawnMask(mask, flags, class_pixels, severity_of(class_pixels, settings.classes))


def _values_in(values: Array) -> list[int]:
    """Every value starts a run of equal pixels somewhere, and a mask has few runs."""
    flat = values.ravel()
    starts = flat[np.flatnonzero(flat[1:] != flat[:-1]) + 1]
    return sorted({int(flat[0]), *np.unique(starts).tolist()})


def _expects_leaf(settings: AnnotationSettings) -> bool:
    return label_key(settings.classes[0]) == "leaf"


def _require_shape(labelled: tuple[int, ...], shape: tuple[int, int]) -> None:
    if labelled != shape:
        raise BadFile(
            "labels a picture of {1} x {0} pixels, but its frame is {3} x {2}; ".format(
                *labelled, *shape
            )
            + "annotate the pictures that `pm-ingest preview` writes, at their own size"
        )
