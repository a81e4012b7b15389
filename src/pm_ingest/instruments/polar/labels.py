"""A frame's pixel labels, from a Labelme file or a mask picture."""

from dataclasses import dataclass

import cv2

from pm_ingest.config.annotations import AnnotationSettings
from pm_ingest.errors import BadFile
from pm_ingest.formats.labelme_json import read_annotation
from pm_ingest.formats.labelme_masks import DrawnMask, class_ids, draw_mask, label_key
from pm_ingest.formats.mask_files import counted, expects_leaf, lacks_leaf, read_mask
from pm_ingest.imaging.arrays import LEAF, Array
from pm_ingest.instruments.polar.label_files import drawn_on
from pm_ingest.instruments.polar.recipe import PolarRecipe


@dataclass
class Labels:
    drawn: DrawnMask
    lacks_leaf: bool
    """Whether only lesions were marked, so that the leaf under them is still to be found."""
    drawn_on: str | None = None


def labels_of_annotation(data: bytes, shape: tuple[int, int], settings: PolarRecipe) -> Labels:
    annotation = read_annotation(data, settings.encoding)
    _require_shape(annotation.declared_shape or shape, shape)
    drawn = draw_mask(annotation.shapes, shape, settings)
    ids = class_ids(settings)
    has_leaf = any(ids[label_key(outline.label)] == LEAF for outline in annotation.shapes)
    return Labels(drawn, expects_leaf(settings) and not has_leaf, drawn_on(annotation.image_path))


def labels_of_mask(data: bytes, shape: tuple[int, int], settings: AnnotationSettings) -> Labels:
    drawn = read_mask(data, settings)
    _require_shape(drawn.mask.shape, shape)
    return Labels(drawn, lacks_leaf(drawn, settings))


def with_leaf(drawn: DrawnMask, leaf: Array, settings: AnnotationSettings) -> DrawnMask:
    """Lay a 0/1 leaf mask under what was drawn."""
    whole = counted(cv2.max(drawn.mask, leaf), settings)
    whole.flags = [flag for flag in drawn.flags if flag != "spores_outside_leaf"]
    return whole


def _require_shape(labelled: tuple[int, ...], shape: tuple[int, int]) -> None:
    if labelled != shape:
        raise BadFile(
            "labels a picture of {1} x {0} pixels, but its frame is {3} x {2}; ".format(
                *labelled, *shape
            )
            + "annotate the pictures that `pm-ingest preview` writes, at their own size"
        )
