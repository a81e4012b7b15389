"""The small, unmasked picture that is stored with each capture."""

import numpy as np

from pm_ingest.imaging.pictures import as_8_bit, rescaled, shrunk_mask, shrunk_picture
from pm_ingest.instruments.capture import Capture
from pm_ingest.instruments.tray import picture_of
from pm_ingest.store.overviews import Overview

_MOST_PIXELS, _LONGEST_SIDE = 80_000, 640


def overview_of(capture: Capture) -> Overview:
    placed = capture.placed
    window = placed.surroundings()
    picture = capture.picture() if capture.picture else picture_of(capture)
    picture = picture[rescaled(window, placed.extent, picture.shape)]
    height, width = (span.stop - span.start for span in window)
    scale = min(1, (_MOST_PIXELS / (height * width)) ** 0.5, _LONGEST_SIDE / max(height, width))
    shape = max(1, round(scale * height)), max(1, round(scale * width))
    rows, cols = rescaled(window, placed.extent, placed.frame_shape)
    return Overview(
        as_8_bit(shrunk_picture(picture, shape)),
        shrunk_mask(np.ascontiguousarray(placed.mask_in(window)), shape),
        (rows.start, cols.start, rows.stop - rows.start, cols.stop - cols.start),
        placed.frame_shape,
    )
