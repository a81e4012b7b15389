"""The picture that an annotation was drawn on, and which way up it was."""

import re
from typing import NamedTuple

import cv2
import numpy as np

from pm_ingest.errors import BadFile
from pm_ingest.formats.labelme_json import Annotation
from pm_ingest.formats.photos import Photo, orient, orient_window

_FIRST_UPRIGHT_VERSION = (3, 7)
_COMPARED_SIDE, _COMPARED_BANDS = 500, 48
# In levels, between means of blocks. JPEG of quality 30 stays under half of each.
_MOST_MEAN_GAP, _LARGE_GAP, _MOST_LARGE_GAPS = 8, 40, 0.001


class Canvas(NamedTuple):
    photo: Photo
    drawn_upright: bool
    """Whether the points are in the upright frame, and not in the stored one."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.photo.upright_shape if self.drawn_upright else self.photo.stored_shape


def embedded_canvas(embedded: Photo, annotation: Annotation) -> Canvas:
    """Labelme shows embedded pixels as they are stored."""
    return _fitting(embedded, annotation)[-1]


def photo_canvas(photo: Photo, annotation: Annotation, drawn_on: str | None) -> Canvas:
    """With no embedded picture, the declared size or else the program's version decides."""
    fitting = _fitting(photo, annotation)
    if len(fitting) == 1 or photo.orientation == 1:
        return fitting[0]
    if drawn_on:
        return Canvas(photo, drawn_on == "upright")
    version = tuple(map(int, re.findall(r"\d{1,9}", str(annotation.version or ""))[:2]))
    # labelme wrote no version before 3, so a lower one is X-AnyLabeling's.
    is_x_anylabeling = (0,) <= version < (3,) or any(
        s.difficult is not None for s in annotation.shapes
    )
    if is_x_anylabeling or photo.is_turned_by_xmp:
        return Canvas(photo, drawn_upright=False)
    is_old = version < _FIRST_UPRIGHT_VERSION if version else not annotation.declared_shape
    return Canvas(photo, not is_old)


def _fitting(photo: Photo, annotation: Annotation) -> list[Canvas]:
    """The frames, upright first, that have the declared size."""
    declared = annotation.declared_shape
    both = [Canvas(photo, True), Canvas(photo, False)]
    if fitting := [canvas for canvas in both if declared in (None, canvas.shape)]:
        return fitting
    raise BadFile(
        "was drawn on {1} x {0} pixels, but its picture is {3} x {2}. Restore the photo as it was "
        "before it was resized, or annotate it again".format(*declared or (), *photo.upright_shape)
    )


def original_of(seen: Canvas, photo: Photo) -> Canvas | None:
    """`photo`, turned as the annotator saw it, if it is the picture that `seen` is a copy of."""
    if photo.data == seen.photo.data:
        return seen
    frames = [Canvas(photo, True)]
    if photo.orientation != 1:
        frames.append(Canvas(photo, False))
    return next((c for c in frames if c.shape == seen.shape and _look_alike(c, seen)), None)


def _look_alike(original: Canvas, copy: Canvas) -> bool:
    """Compare the means of blocks, along bands spread over the picture."""
    # A turned copy's blocks would start at the wrong edge, so that rare case is decoded whole.
    turn = copy.photo.orientation if copy.drawn_upright else 1
    small = orient(copy.photo.stored(_COMPARED_SIDE if turn == 1 else 0), turn)
    shrunk = round(max(copy.shape) / max(small.shape[:2]))
    block = min(8, *copy.shape)
    rows, cols = (side // block for side in copy.shape)
    pixels = original.photo.stored()
    orientation = original.photo.orientation if original.drawn_upright else 1
    step, gaps = max(block // shrunk, 1), []
    for band in np.unique(np.linspace(0, rows - 1, _COMPARED_BANDS).astype(int)):
        window = np.s_[band * block : (band + 1) * block, 0 : cols * block]
        pair = (
            orient_window(pixels, orientation, window),
            small[band * step :][:step, : cols * step],
        )
        one, other = (cv2.resize(part, (cols, 1), interpolation=cv2.INTER_AREA) for part in pair)
        gaps.append(cv2.absdiff(one, other))
    gap = np.concatenate(gaps)
    return bool(gap.mean() < _MOST_MEAN_GAP and (gap > _LARGE_GAP).mean() < _MOST_LARGE_GAPS)
