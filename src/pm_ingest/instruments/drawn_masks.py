"""A person's PNG mask or Labelme file, which means the same for every instrument."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from pm_ingest.config.annotations import AnnotationSettings
from pm_ingest.errors import BadFile
from pm_ingest.imaging.arrays import LEAF, Array
from pm_ingest.instruments.source import SourceFile

if TYPE_CHECKING:
    from pm_ingest.formats.photos import Photo

MASK, DRAWING = "mask", "drawing"
"""Their roles among a capture's files. For one leaf of a tray, `/` and its place follow."""
NUMBERED_MASK = "leaf numbers"
"""The role of `<frame>_mask.png`, where it numbers the leaves."""
MASK_ENDING = "_mask.png"
EMPTY = "empty_annotation"


class Drawn(NamedTuple):
    mask: Array
    """uint8 class ids, of the size of the picture that it was drawn on."""
    flags: list[str]
    has_lesions: bool
    lacks_leaf: bool
    """Whether at most lesions were marked, so that the leaf under them is still to be found."""
    is_outline: bool = False
    drawn_on: str | None = None
    corner: tuple[int, int] | None = None
    """Of a pre-label: the row and column of its picture in the frame."""


def is_correction(role: str) -> bool:
    return role.partition("/")[0] in (MASK, DRAWING, NUMBERED_MASK)


def roles_of_leaves(files: Mapping[str, object]) -> list[str]:
    return sorted(role for role in files if is_correction(role) and "/" in role)


def read_drawn(
    role: str,
    file: SourceFile,
    settings: AnnotationSettings,
    encoding: str | None,
    shape: tuple[int, int] | None = None,
    photo: "Photo | None" = None,
) -> Drawn | None:
    """None for a pre-label that nobody has touched. `shape` serves where a file states none."""
    if role.startswith(MASK):
        return file.decode(lambda data: _of_mask(data, settings))
    return file.decode(lambda data: _of_drawing(data, settings, encoding, shape, photo))


def require_shape(drawn: Drawn, shape: tuple[int, int], path: str) -> None:
    if drawn.mask.shape != shape:
        sizes = "is {1} x {0} pixels, but its frame is {3} x {2}".format(*drawn.mask.shape, *shape)
        remedy = "draw on the picture that `pm-ingest export --format labelme` writes, at its size"
        raise BadFile(f"{sizes}; {remedy}", path)


# These import Pillow, which a run without corrections may not need.
def _of_mask(data: bytes, settings: AnnotationSettings) -> Drawn:
    from pm_ingest.formats.mask_files import lacks_leaf, read_mask

    drawn = read_mask(data, settings)
    has_lesions = any(drawn.class_pixels[LEAF + 1 :])
    is_outline = drawn.severity_pct is None and not has_lesions
    return Drawn(drawn.mask, drawn.flags, has_lesions, lacks_leaf(drawn, settings), is_outline)


def _of_drawing(
    data: bytes,
    settings: AnnotationSettings,
    encoding: str | None,
    shape: tuple[int, int] | None,
    photo: "Photo | None",
) -> Drawn | None:
    from pm_ingest.config.limits import check_pixels
    from pm_ingest.formats.labelme_json import read_annotation
    from pm_ingest.formats.labelme_masks import class_ids, draw_mask, label_key
    from pm_ingest.formats.mask_files import expects_leaf
    from pm_ingest.formats.prelabels import is_untouched

    annotation = read_annotation(data, encoding)
    if is_untouched(annotation):
        return None
    if not (shape := annotation.declared_shape or shape):
        raise BadFile("states no image size; save it again in labelme")
    check_pixels(*shape)
    if photo and photo.orientation != 1 and not annotation.stamp:
        from pm_ingest.formats.labelme_canvas import photo_canvas
        from pm_ingest.formats.photos import orient

        canvas = photo_canvas(photo, annotation, None)
        drawn = draw_mask(annotation.shapes, canvas.shape, settings)
        drawn.mask = drawn.mask if canvas.drawn_upright else orient(drawn.mask, photo.orientation)
    else:
        drawn = draw_mask(annotation.shapes, shape, settings)
    ids = class_ids(settings)
    has_leaf = any(ids[label_key(outline.label)] == LEAF for outline in annotation.shapes)
    return Drawn(
        drawn.mask,
        drawn.flags,
        has_lesions=any(drawn.class_pixels[LEAF + 1 :]),
        lacks_leaf=expects_leaf(settings) and not has_leaf,
        drawn_on=None if annotation.stamp else annotation.image_path,
        corner=annotation.stamp.corner if annotation.stamp else None,
    )
