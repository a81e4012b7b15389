"""Captures from pseudo-colour pictures, and pseudo-colour tiles from numeric ones."""

import dataclasses
from collections.abc import Mapping

import cv2
import numpy as np

from pm_ingest.errors import BadFile
from pm_ingest.formats.images import JPEG_START, decode_frame
from pm_ingest.imaging.arrays import BACKGROUND, IGNORE, Array
from pm_ingest.imaging.palettes import find_coloured_leaves, render, tolerance_of, unrender
from pm_ingest.imaging.tiling import Window, foreground_of
from pm_ingest.instruments.capture import Capture
from pm_ingest.instruments.fluorcam.frames import Frame
from pm_ingest.instruments.fluorcam.numeric import numeric_capture
from pm_ingest.instruments.fluorcam.palette_choice import choose_palette
from pm_ingest.instruments.source import SourceFile
from pm_ingest.store.checksums import checksum_of_arrays

_CLIPPED_SHARE = 0.01  # of the leaf
_END_OF_SCALE = 0.002  # of its length
_FARTHEST_BLEND = 40  # RGB levels from the palette, where neighbouring colours were mixed


def read_picture(file: SourceFile) -> Array:
    pixels = file.decode(decode_frame)
    if pixels.dtype != np.uint8:
        raise BadFile("is not an 8-bit picture; export it as one, or as float TIFF", file.path)
    return cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB) if pixels.ndim == 2 else pixels


def leaves_in(file: SourceFile, rgb: Array) -> tuple[Array, int]:
    return find_coloured_leaves(rgb, lossy=_is_lossy(file))


def _is_lossy(file: SourceFile) -> bool:
    return file.data.startswith(JPEG_START)


def picture_capture(file: SourceFile, rgb: Array, mask: Array | None) -> Capture:
    """The picture's own colours. `mask` holds class ids, or is None to find the leaf."""
    mask, count = leaves_in(file, rgb) if mask is None else (mask, 1)
    size = cv2.countNonZero(foreground_of(mask))
    flags = {"no_leaf": not size, "several_leaves": count > 1}
    return Capture(
        mask,
        lambda window: rgb[window],
        checksum_of_arrays(rgb),
        measure=lambda: {"Size [pixels]": size},
        flags=[flag for flag, applies in flags.items() if applies],
        narrow=_measure_size,
    )


def _measure_size(leaf: Capture, window: Window) -> None:
    size = cv2.countNonZero(foreground_of(leaf.mask))
    leaf.measure = lambda: {"Size [pixels]": size}


def unrendered_capture(
    found: Capture,
    pictures: Mapping[str, tuple[SourceFile, Array]],
    palettes: Mapping[str, Array],
    named: str | None,
    ends: tuple[float, float],
) -> Capture:
    """Turn the colours of each parameter's picture back into values, over the leaf `found`."""
    on_leaf, frames, flags = foreground_of(found.mask) > 0, {}, [*found.flags, "approximate"]
    for parameter, (file, rgb) in pictures.items():
        if rgb.shape[:2] != on_leaf.shape:
            raise BadFile("differs in size from its capture's other pictures", file.path)
        lossy = _is_lossy(file)
        try:
            stops = choose_palette(rgb, on_leaf, palettes, named, lossy=lossy)
        except BadFile as error:
            raise BadFile(error.reason, file.path) from None
        positions, distances = unrender(rgb[on_leaf], stops)
        at_ends = np.count_nonzero((positions < _END_OF_SCALE) | (positions > 1 - _END_OF_SCALE))
        if at_ends > _CLIPPED_SHARE * positions.size:
            flags.append("scale_clipped")
        values, missing = np.zeros(on_leaf.shape, np.float32), np.zeros(on_leaf.shape, bool)
        values[on_leaf] = ends[0] + positions * (ends[1] - ends[0])
        # Lettering, or backdrop seen through a hole, stands for no value.
        missing[on_leaf] = distances > tolerance_of(lossy=lossy) + _FARTHEST_BLEND
        frames[parameter] = Frame(values, None, missing=missing)
    capture = numeric_capture(frames, None, found.mask, list(pictures))
    return dataclasses.replace(capture, content=found.content, flags=sorted(set(flags)))


def rendered_capture(capture: Capture, stops: Array, ends: tuple[float, float]) -> Capture:
    """Show a capture's one channel in pseudo-colour, on black."""

    def draw(window: Window) -> Array:
        positions = (capture.draw(window)[..., 0] - ends[0]) / (ends[1] - ends[0])
        rgb, mask = render(positions, stops), capture.mask[window]
        rgb[(mask == BACKGROUND) | (mask == IGNORE)] = 0
        return rgb

    return dataclasses.replace(capture, draw=draw)
