"""One capture from numeric frames."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from pm_ingest.errors import BadFile
from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.tiling import Window, foreground_of
from pm_ingest.instruments.capture import Capture
from pm_ingest.instruments.fluorcam.frames import Frame
from pm_ingest.instruments.fluorcam.leaf_pixels import (
    find_leaves,
    frames_showing_leaf,
    leaf_pixels,
)
from pm_ingest.instruments.fluorcam.parameters import (
    FORMULAS,
    LEAST_DENOMINATOR,
    compute,
    is_intensity,
    stand_ins,
)
from pm_ingest.store.checksums import checksum_of_arrays

_SENSOR_MAXIMA = (1023, 4095, 16383)  # of cameras that write fewer bits into 16-bit files
_PILED_UP = 5  # times as many pixels at such a maximum as one count below it


def numeric_capture(
    frames: Mapping[str, Frame], dark: Frame | None, mask: Array | None, parameters: Sequence[str]
) -> Capture:
    """Compute `parameters` over the leaf. `mask` holds class ids, or is None to find the leaf."""
    content = checksum_of_arrays(*(frames[name].pixels for name in sorted(frames)))
    frames = _with_stand_ins(frames)
    darks = _dark_signals(frames, dark)
    leaf = leaf_pixels(frames, darks, mask)
    on_leaf, flags = leaf.places, leaf.flags

    def is_saturated(chosen: Array | slice) -> bool:
        for name in filter(is_intensity, frames):
            frame, counts = frames[name], leaf.values[name][chosen]
            if frame.peak is not None or name in darks:  # its values are no longer raw counts
                counts = (frame.pixels if frame.peak is None else frame.peak).take(on_leaf[chosen])
            if _is_saturated(counts, frame.bits):
                return True
        return False

    if is_saturated(np.s_[:]):
        flags.append("saturated")
    computed = {
        name: compute(name, leaf.values, LEAST_DENOMINATOR * leaf.noise)
        for name, formula in FORMULAS.items()
        if set(formula.frames) <= leaf.values.keys()
    }
    values = computed | leaf.values  # what the instrument exported is used as it is

    def measure(chosen: Array | slice = np.s_[:]) -> dict[str, float]:
        size = on_leaf[chosen].size
        means = {name: cv2.mean(pixels[chosen])[0] for name, pixels in values.items() if size}
        return {"Size [pixels]": size} | means

    def narrow(one: Capture, window: Window) -> None:
        chosen, places = _within(window, on_leaf, leaf.mask.shape[1])
        chosen = chosen[foreground_of(one.mask).take(places) > 0]
        one.measure = lambda: measure(chosen)
        if "saturated" in one.flags and not is_saturated(chosen):
            one.flags.remove("saturated")

    def draw(window: Window) -> Array:
        height, width = (span.stop - span.start for span in window)
        image = np.zeros((height, width, len(parameters)), np.float32)
        chosen, places = _within(window, on_leaf, leaf.mask.shape[1])
        for index, name in enumerate(parameters):
            image.reshape(-1, len(parameters))[:, index][places] = values[name].take(chosen)
            if is_intensity(name):  # counts, unlike ratios, mean something off the leaf too
                image[..., index] = frames[name].pixels[window]
                image[..., index] -= darks[name][window] if name in darks else 0
        return image

    return Capture(leaf.mask, draw, content, measure=measure, flags=flags, narrow=narrow)


def _within(window: Window, places: Array, frame_width: int) -> tuple[Array, Array]:
    """Which of a frame's sorted flat `places` lie in `window`, and their flat places there."""
    rows, cols = window
    first, last = places.searchsorted([rows.start * frame_width, rows.stop * frame_width])
    from_corner = places[first:last] - (rows.start * frame_width + cols.start)
    down = from_corner // frame_width
    across, width = from_corner - down * frame_width, cols.stop - cols.start
    inside = np.flatnonzero(across < width)
    return first + inside, (down * width + across).take(inside)


def automatic_mask(frames: Mapping[str, Frame], dark: Frame | None) -> Array:
    """uint8, 1 on leaves."""
    frames = _with_stand_ins(frames)
    return find_leaves(frames, _dark_signals(frames, dark)).mask


def brightest(frames: Mapping[str, Frame]) -> Array:
    """The frame that best shows all tissue: Fm, if it is there."""
    frames = _with_stand_ins(frames)
    return frames[frames_showing_leaf(frames)[0]].pixels


def _with_stand_ins(frames: Mapping[str, Frame]) -> dict[str, Frame]:
    return {name: frames[source] for name, source in stand_ins(frames).items()}


def require_alike(frames: Mapping[str, Frame], paths: Mapping[str, str]) -> None:
    """Refuse frames that cannot come from one acquisition."""
    sizes = {name: "{1} x {0}".format(*frame.pixels.shape) for name, frame in frames.items()}
    depths = {
        name: f"{frame.bits}-bit" if frame.bits else "real numbers"
        for name, frame in frames.items()
        if is_intensity(name) or (name == "dark" and frame.bits and _has_counts(frames))
        if frame.missing is None  # counts must be saved as real numbers to hold a NaN
    }
    for what, kinds in (("size", sizes), ("bit depth", depths)):
        if len(set(kinds.values())) > 1:
            listing = ", ".join(
                f"{paths.get(name, name)} is {kind}" for name, kind in kinds.items()
            )
            raise BadFile(f"frames of unequal {what}: {listing}; export them again, all alike")


def _has_counts(frames: Mapping[str, Frame]) -> bool:
    return any(frame.bits for name, frame in frames.items() if is_intensity(name))


def _dark_signals(frames: Mapping[str, Frame], dark: Frame | None) -> dict[str, Array]:
    """Images in physical units have had a dark frame of raw counts subtracted already."""
    if dark is None or (dark.bits and not _has_counts(frames)):
        return {}
    return dict.fromkeys(filter(is_intensity, frames), dark.pixels)


def _is_saturated(counts: Array, bits: int | None) -> bool:
    if not bits or not counts.size:
        return False
    highest = counts.max()
    if highest in _SENSOR_MAXIMA:
        at_it, just_below = (np.count_nonzero(counts == highest - less) for less in (0, 1))
        if at_it > _PILED_UP * (just_below + 1):
            return True
    # Twelve bits shifted into sixteen stop at 65520.
    return bool(highest >= 2**bits - (16 if bits == 16 else 1))
