"""Labelme files that pm-ingest writes for people to correct, and whether someone has."""

import json
from collections.abc import Iterable, Sequence

import xxhash

from pm_ingest.formats.labelme_json import Annotation, Shape, Stamp

CHECKED = "checked"
"""The Labelme flag by which a person accepts a mask as it is."""
_LABELME_VERSION = "5.5.0"  # of the layout; any from 3.7 says that the picture was seen upright
_DECIMALS = 1  # labelme passes points through floats of its own


def checksum_of_shapes(shapes: Iterable[Shape]) -> str:
    """Equal after labelme has merely saved them again, in whatever order."""
    drawn = [
        (
            shape.label,
            shape.shape_type or "polygon",
            [[round(value, _DECIMALS) + 0.0 for value in point] for point in shape.points],
        )
        for shape in shapes
    ]
    return xxhash.xxh3_128_hexdigest(json.dumps(sorted(drawn)).encode())


def is_untouched(annotation: Annotation) -> bool:
    """Whether it is a pre-label that nobody has changed, or ticked as checked."""
    if not annotation.stamp:
        return False
    is_checked = isinstance(annotation.flags, dict) and annotation.flags.get(CHECKED)
    return not is_checked and checksum_of_shapes(annotation.shapes) == annotation.stamp.shapes


def prelabel_json(
    shapes: Sequence[Shape], picture: str, shape: Sequence[int], stamp: Stamp
) -> bytes:
    """In ASCII, which every labelme reads on every system."""
    written = [
        {"label": each.label, "points": each.points, "group_id": None, "description": ""}
        | {"shape_type": "polygon", "flags": {}}
        for each in shapes
    ]
    keys = {
        "version": _LABELME_VERSION,
        "flags": {CHECKED: False},
        "shapes": written,
        "imagePath": picture,
        "imageData": None,
        "imageHeight": shape[0],
        "imageWidth": shape[1],
        "pmIngest": stamp.model_dump() | {"shapes": checksum_of_shapes(shapes)},
    }
    return json.dumps(keys).encode()
