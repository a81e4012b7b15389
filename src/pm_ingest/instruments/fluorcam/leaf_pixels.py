"""Which pixels of a capture's frames are leaf, and which of those can be trusted."""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from pm_ingest.imaging.arrays import BACKGROUND, IGNORE, LEAF, Array
from pm_ingest.imaging.outlines import keep_leaves
from pm_ingest.imaging.tiling import bounding_window, foreground_of
from pm_ingest.instruments.fluorcam.frames import Frame
from pm_ingest.instruments.fluorcam.leaf_mask import (
    FoundLeaves,
    find_fluorescing_leaves,
    find_measured_leaves,
    noise_of,
)
from pm_ingest.instruments.fluorcam.parameters import LEAST_DENOMINATOR, is_intensity
from pm_ingest.instruments.fluorcam.plausibility import LeafSignals, is_notable

_BRIGHTEST_FIRST = ("Fm", "Fp", "Fm_Lss", "Ft_Lss", "Fo")
_BACKDROP_SAMPLES_ACROSS = 32
_DARKEST_SHARE = 0.05  # of a frame that is all leaf, which stands for its backdrop


@dataclass
class LeafPixels:
    mask: Array
    """uint8 class ids."""
    places: Array
    """The flat positions of the pixels that are neither background nor ignore."""
    values: dict[str, Array]
    """Each frame's float32 values there, less the dark signal."""
    noise: float
    flags: list[str]

    def leave_out(self, chosen: Array, mask_id: int) -> None:
        if chosen.any():
            self.mask.put(self.places[chosen], mask_id)
            self.places = self.places[~chosen]
            self.values = {name: pixels[~chosen] for name, pixels in self.values.items()}


def find_leaves(frames: Mapping[str, Frame], darks: Mapping[str, Array]) -> FoundLeaves:
    """In the brightest frame that shows any: one that does not is then refused as unlit."""
    names = frames_showing_leaf(frames)
    if not is_intensity(names[0]):
        return find_measured_leaves(frames[names[0]].pixels)
    for name in names:
        pixels = frames[name].pixels
        if (missing := frames[name].missing) is not None:  # the others still show the leaf there
            pixels = np.where(missing, np.max([frames[n].pixels for n in names], axis=0), pixels)
        resting = frames["Fo"].pixels if "Fo" in frames and name != "Fo" else None
        if (found := find_fluorescing_leaves(pixels, darks.get(name), resting)).count:
            break
    return found


def leaf_pixels(
    frames: Mapping[str, Frame], darks: Mapping[str, Array], given: Array | None
) -> LeafPixels:
    """`given` holds class ids, or is None to find the leaf. Impossible frames raise `BadFile`."""
    names = camera_frames(frames)
    if given is None:
        mask, count, noise = find_leaves(frames, darks)
    else:
        mask, count, noise = given.copy(), 1, 0.0
        if names:
            noise = noise_of(frames[names[-1]].pixels)
    # Only leaf pixels are computed: they are a small part of a frame.
    places = np.flatnonzero(mask.view(bool) if given is None else foreground_of(mask) > 0)
    values = {name: frame.pixels.take(places).astype(np.float32) for name, frame in frames.items()}
    if darks:
        dark = next(iter(darks.values())).take(places)
        for name in darks:
            values[name] -= dark
    leaf = LeafPixels(mask, places, values, noise, ["several_leaves"] if count > 1 else [])
    backdrops = {name: _backdrop(frames[name], darks.get(name), mask) for name in names}
    _ignore_missing(leaf, frames)
    if len(names) > 1 and leaf.places.size:
        _leave_out_impossible(leaf, backdrops, may_trim=given is None)
    if not leaf.places.size:
        leaf.flags.append("no_leaf")
    return leaf


def frames_showing_leaf(frames: Mapping[str, Frame]) -> list[str]:
    """Those of light, the best first, or for want of any, one parameter image."""
    of_light = camera_frames(frames) or list(filter(is_intensity, frames))
    return of_light or ["QY_max" if "QY_max" in frames else min(frames)]


def camera_frames(frames: Mapping[str, Frame]) -> list[str]:
    return [name for name in _BRIGHTEST_FIRST if name in frames]


def _backdrop(frame: Frame, dark: Array | None, mask: Array) -> float:
    step = max(1, min(mask.shape) // _BACKDROP_SAMPLES_ACROSS)
    sample = frame.pixels[::step, ::step].astype(np.float32)
    if dark is not None:
        sample -= dark[::step, ::step]
    off_leaf = np.sort(sample[mask[::step, ::step] == BACKGROUND])
    if off_leaf.size:
        return float(off_leaf[off_leaf.size // 2])
    return float(np.quantile(sample, _DARKEST_SHARE))


def _ignore_missing(leaf: LeafPixels, frames: Mapping[str, Frame]) -> None:
    gaps = [
        frame.missing.take(leaf.places) for frame in frames.values() if frame.missing is not None
    ]
    if np.any(gaps):
        leaf.leave_out(np.any(gaps, axis=0), IGNORE)
        leaf.flags.append("missing_pixels")


def _leave_out_impossible(
    leaf: LeafPixels, backdrops: Mapping[str, float], *, may_trim: bool
) -> None:
    def signals_now() -> LeafSignals:
        pixels = {name: leaf.values[name] - level for name, level in backdrops.items()}
        return LeafSignals(pixels, leaf.noise)

    signals = signals_now()
    signals.require_possible()
    if may_trim and (absent := signals.absent()).any():
        leaf.leave_out(_at_the_edge(absent, leaf), BACKGROUND)
        if not leaf.places.size:
            return
        signals = signals_now()
    impossible = signals.impossible()
    if {"Fo", "Fm"} <= backdrops.keys():  # even within the noise, no Fo at all gives QY_max 1
        has_ratio = leaf.values["Fm"] > LEAST_DENOMINATOR * leaf.noise
        impossible |= has_ratio & (leaf.values["Fo"] <= 0)
    leaf.flags += signals.flags()
    if is_notable(impossible):
        leaf.flags.append("impossible_pixels")
    leaf.leave_out(impossible, IGNORE)


def _at_the_edge(absent: Array, leaf: LeafPixels) -> Array:
    """Those of `absent` that are no hole in the leaf, and the specks that they cut off."""
    rest = cv2.min(leaf.mask, LEAF)
    rest.put(leaf.places[absent], BACKGROUND)
    box = bounding_window(leaf.mask, margin=1)
    rest[box] = keep_leaves(rest[box])[0]
    outside: Array = rest.take(leaf.places) == BACKGROUND
    return outside
