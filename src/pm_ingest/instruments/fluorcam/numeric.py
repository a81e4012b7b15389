"""One capture from numeric frames."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from pm_ingest.errors import BadFile
from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.outlines import keep_leaves
from pm_ingest.imaging.tiling import Window
from pm_ingest.instruments.capture import Capture
from pm_ingest.instruments.fluorcam.frames import Frame
from pm_ingest.instruments.fluorcam.leaf_mask import FoundLeaves, find_fluorescing_leaves
from pm_ingest.instruments.fluorcam.parameters import (
    FORMULAS,
    compute,
    is_intensity,
    stand_ins,
)
from pm_ingest.store.checksums import checksum_of_arrays

_BRIGHTEST_FIRST = ("Fm", "Fp", "Fm_Lss", "Ft_Lss", "Fo")
_SENSOR_MAXIMA = (1023, 4095, 16383)  # of cameras that write fewer bits into 16-bit files


def numeric_capture(
    frames: Mapping[str, Frame], dark: Frame | None, mask: Array | None, parameters: Sequence[str]
) -> Capture:
    """Compute `parameters` over the leaf. `mask` is uint8 0/1, or None to find the leaf."""
    content = checksum_of_arrays(*(frames[name].pixels for name in sorted(frames)))
    frames = {name: frames[source] for name, source in stand_ins(frames).items()}
    darks = _dark_signals(frames, dark)
    leaves = FoundLeaves(mask, 1) if mask is not None else _find_leaves(frames, darks)
    # Only leaf pixels are computed: they are a small part of a frame.
    on_leaf = np.flatnonzero(leaves.mask.view(bool))
    values = {name: frame.pixels.take(on_leaf).astype(np.float32) for name, frame in frames.items()}
    flags = ["no_leaf"] * (not leaves.count or not on_leaf.size)
    flags += ["several_leaves"] * (leaves.count > 1)
    if any(
        _is_saturated(frames[name], values[name], on_leaf) for name in filter(is_intensity, frames)
    ):
        flags.append("saturated")
    if darks:
        dark_on_leaf = next(iter(darks.values())).take(on_leaf).astype(np.float32)
        for name in darks:
            values[name] -= dark_on_leaf
    floor = 3 * leaves.noise
    if {"Fo", "Fm"} <= values.keys():
        inverted = np.count_nonzero(values["Fo"] > 1.02 * values["Fm"] + 2 * floor)
        if inverted > 0.01 * on_leaf.size:
            flags.append("fo_above_fm")
    computed = {
        name: compute(name, values, floor)
        for name, formula in FORMULAS.items()
        if set(formula.frames) <= values.keys()
    }
    values = computed | values  # what the instrument exported is used as it is

    def measure() -> dict[str, float]:
        means = {name: cv2.mean(pixels)[0] for name, pixels in values.items() if on_leaf.size}
        return {"Size [pixels]": on_leaf.size} | means

    channels = [values[parameter] for parameter in parameters]
    rows, cols = np.divmod(on_leaf.astype(np.int32), np.int32(leaves.mask.shape[1]))

    def draw(window: Window) -> Array:
        top, left = window[0].start, window[1].start
        height, width = window[0].stop - top, window[1].stop - left
        first, last = np.searchsorted(rows, np.array([top, top + height], np.int32))
        inside = first + np.flatnonzero(
            (cols[first:last] >= left) & (cols[first:last] < left + width)
        )
        places = ((rows[inside] - top) * width + cols[inside] - left).astype(np.intp) * len(
            channels
        )
        image = np.zeros((height, width, len(channels)), np.float32)
        for index, channel in enumerate(channels):
            image.reshape(-1)[index:][places] = channel.take(inside)
        for index, name in enumerate(parameters):
            if is_intensity(name):  # counts, unlike ratios, mean something off the leaf too
                image[..., index] = frames[name].pixels[window]
                image[..., index] -= darks[name][window] if name in darks else 0
        return image

    return Capture(leaves.mask, draw, content, measure=measure, flags=flags)


def require_alike(frames: Mapping[str, Frame], paths: Mapping[str, str]) -> None:
    """Refuse frames that cannot come from one acquisition."""
    sizes = {name: "{1} x {0}".format(*frame.pixels.shape) for name, frame in frames.items()}
    depths = {
        name: f"{frame.bits}-bit" if frame.bits else "real numbers"
        for name, frame in frames.items()
        if is_intensity(name) or (name == "dark" and frame.bits and any(_counts(frames)))
    }
    for what, kinds in (("size", sizes), ("bit depth", depths)):
        if len(set(kinds.values())) > 1:
            listing = ", ".join(
                f"{paths.get(name, name)} is {kind}" for name, kind in kinds.items()
            )
            raise BadFile(f"frames of unequal {what}: {listing}; export them again, all alike")


def _counts(frames: Mapping[str, Frame]) -> list[bool]:
    return [frame.bits is not None for name, frame in frames.items() if is_intensity(name)]


def _dark_signals(frames: Mapping[str, Frame], dark: Frame | None) -> dict[str, Array]:
    """Images in physical units have had a dark frame of raw counts subtracted already."""
    return {
        name: dark.pixels
        for name, frame in frames.items()
        if dark and is_intensity(name) and (frame.bits or not dark.bits)
    }


def _find_leaves(frames: Mapping[str, Frame], darks: Mapping[str, Array]) -> FoundLeaves:
    for name in (*_BRIGHTEST_FIRST, *filter(is_intensity, frames)):
        if name in frames:
            return find_fluorescing_leaves(frames[name].pixels, darks.get(name))
    ratio = frames["QY_max" if "QY_max" in frames else min(frames)].pixels
    measured = ratio != 0
    if measured.mean() > 0.6:
        # The backdrop was not blanked. Its ratios are noise, or near 0, and a leaf's are neither.
        mean = cv2.blur(ratio, (5, 5))
        spread = cv2.blur(np.abs(ratio - cv2.medianBlur(ratio, 3)), (5, 5))
        measured = (mean > 0.1 * np.quantile(mean[::4, ::4], 0.99)) & (spread < 0.1 * mean + 0.02)
    return FoundLeaves(*keep_leaves(measured.view(np.uint8)))


def _is_saturated(frame: Frame, counts: Array, on_leaf: Array) -> bool:
    if not frame.bits or not on_leaf.size:
        return False
    counts = counts if frame.peak is None else frame.peak.take(on_leaf)
    highest = counts.max()
    # Twelve bits shifted into sixteen stop at 65520.
    ceiling = 2**frame.bits - (16 if frame.bits == 16 else 1)
    piled_up = highest in _SENSOR_MAXIMA and np.count_nonzero(counts == highest) > 5 + (
        5 * np.count_nonzero(counts == highest - 1)
    )
    return bool(highest >= ceiling or piled_up)
