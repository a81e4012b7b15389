"""Captures from pseudo-colour pictures, and pseudo-colour tiles from numeric ones."""

import dataclasses
from collections.abc import Mapping

import cv2
import numpy as np

from pm_ingest.errors import BadFile
from pm_ingest.formats.images import JPEG_START, decode_frame
from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.palettes import find_coloured_leaves, render, unrender
from pm_ingest.imaging.tiling import Window
from pm_ingest.instruments.capture import Capture
from pm_ingest.instruments.fluorcam.frames import Frame
from pm_ingest.instruments.fluorcam.numeric import numeric_capture
from pm_ingest.instruments.source import SourceFile
from pm_ingest.store.checksums import checksum_of_arrays

_FARTHEST_FROM_PALETTE = 20  # RGB levels; JPEG stays under it, and another palette does not
_CLIPPED_SHARE = 0.01


def read_picture(file: SourceFile) -> Array:
    pixels = file.decode(decode_frame)
    if pixels.dtype != np.uint8:
        raise BadFile("is not an 8-bit picture; export it as one, or as float TIFF", file.path)
    return cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB) if pixels.ndim == 2 else pixels


def picture_capture(file: SourceFile, rgb: Array, mask: Array | None) -> Capture:
    """The picture's own colours. `mask` is uint8 0/1, or None to find the leaf."""
    count = 1
    if mask is None:
        mask, count = find_coloured_leaves(rgb, lossy=file.data.startswith(JPEG_START))
    size = cv2.countNonZero(mask)
    return Capture(
        mask,
        lambda window: rgb[window],
        checksum_of_arrays(rgb),
        measure=lambda: {"Size [pixels]": size},
        flags=["no_leaf"] * (not size) + ["several_leaves"] * (count > 1),
    )


def unrendered_capture(
    found: Capture,
    pictures: Mapping[str, tuple[SourceFile, Array]],
    stops: Array,
    ends: tuple[float, float],
) -> Capture:
    """Turn the colours of each parameter's picture back into values, over the leaf `found`."""
    on_leaf, frames, flags = found.mask.view(bool), {}, [*found.flags, "approximate"]
    for parameter, (file, rgb) in pictures.items():
        if rgb.shape[:2] != on_leaf.shape:
            raise BadFile("differs in size from its capture's other pictures", file.path)
        positions, distances = unrender(rgb[on_leaf], stops)
        if positions.size and np.median(distances) > _FARTHEST_FROM_PALETTE:
            raise BadFile("its colours are not those of --palette; name the right one", file.path)
        at_ends = np.count_nonzero((positions < 0.002) | (positions > 0.998))
        if at_ends > _CLIPPED_SHARE * positions.size:
            flags.append("scale_clipped")
        values = np.zeros(on_leaf.shape, np.float32)
        values[on_leaf] = ends[0] + positions * (ends[1] - ends[0])
        frames[parameter] = Frame(values, None)
    capture = numeric_capture(frames, None, found.mask, list(pictures))
    return dataclasses.replace(capture, content=found.content, flags=sorted(set(flags)))


def rendered_capture(capture: Capture, stops: Array, ends: tuple[float, float]) -> Capture:
    """Show a capture's one channel in pseudo-colour, on black."""

    def draw(window: Window) -> Array:
        positions = (capture.draw(window)[..., 0] - ends[0]) / (ends[1] - ends[0])
        rgb: Array = render(positions, stops) * capture.mask[window][..., None]
        return rgb

    return dataclasses.replace(capture, draw=draw)
