"""Which colours of a tray's photo are tissue, judged against the photo itself.

Colours are logarithms here, so that exposure and the colour of the light only add constants.
"""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.rgb import disc

# Levels are uint8, with this many for a factor of e. The noise is added first, so that nearly
# black pixels have no colour.
_STEP, _DARK_NOISE = 80, 12
_LEVELS = np.round(_STEP * np.log1p(np.arange(256) / _DARK_NOISE)).astype(np.uint8)
_BLACK, _CLIPPED = _LEVELS[25], _LEVELS[250]
_GREY = 128

_GREENEST_SHARE, _BACKDROP_SHARE = 0.005, 0.4
_LEAST_CONTRAST = 0.12 * _STEP
_PALEST_STRAW = 0.15 * _STEP  # greener than blue
# Green, and its faintest trace, lie this far on the way from the backdrop to the greenest tissue.
_GREEN_CUT, _FAINT_CUT = 0.45, 0.05
# What is this much brighter or darker than that tissue counts ever less as green.
_SHADE_RANGE = 0.6 * _STEP
# Yellow is this much redder than that tissue, and dead tissue at most this much.
_YELLOW, _REDDEST = 0.35 * _STEP, 1.3 * _STEP

# The backdrop's colours are counted in bins of brightness and of two tints.
_BINS, _SHADE_BIN, _TINT_BIN = 86, 6, 3
_SHADOW_BINS = 10
_LARGEST_ISLAND = 0.03  # of the frame
_LEAST_BIN_SHARE = 0.0002
_SMOOTH_MULTIPLE, _ALWAYS_SMOOTH = 2, 4  # of the median step between neighbours; in levels


class TissueColours(NamedTuple):
    """uint8 0/1 masks."""

    green: Array
    """Green or yellow."""
    lush: Array
    """Green, and not yellow."""
    foreign: Array
    """Unlike any backdrop, and of a colour that a leaf can take."""
    smooth: Array
    """As even as the backdrop."""


def judge_colours(rgb: Array) -> TissueColours | None:
    """None if nothing stands out from the rest as green or straw."""
    red, green, blue = cv2.split(cv2.LUT(rgb, _LEVELS))
    # Pictures of how much greener than blue and than red, around `_GREY`, and of brightness.
    tints = [cv2.addWeighted(green, 1, other, -1, _GREY) for other in (blue, red)]
    planes = [green, *tints]
    small = [_halved(plane) for plane in planes]

    is_exposed = (small[0] > _BLACK) & (_halved(cv2.max(cv2.max(red, blue), green)) < _CLIPPED)
    if not is_exposed.any():
        return None
    for leaf in _leaf_colours(small, is_exposed):
        likeness = _likeness(planes, leaf)
        coarse = _halved(likeness)
        low = _quantile(coarse, _BACKDROP_SHARE, np.ones_like(coarse))
        if _GREY - low >= _LEAST_CONTRAST:
            break
    else:
        return None
    cut = low + _GREEN_CUT * (_GREY - low)

    smooth = _smooth(small)
    is_green = (likeness > cut).view(np.uint8)
    backdrop: Array = cv2.erode(smooth & (1 - _halved(is_green)), disc(2))
    # Heavy mildew is smooth too, but lies in islands, which are a little like leaf.
    _, regions, stats, _ = cv2.connectedComponentsWithStats(backdrop)
    is_island = (stats[:, cv2.CC_STAT_AREA] < _LARGEST_ISLAND * backdrop.size).take(
        regions.astype(int)
    )
    backdrop[is_island & (coarse > low + _FAINT_CUT * (_GREY - low))] = 0
    is_foreign = _is_unlike(planes, [plane[backdrop > 0] for plane in small])
    is_foreign &= (tints[1] > leaf[2] - _REDDEST) & (tints[0] > _quantile(small[1], 0.5, backdrop))
    return TissueColours(
        green=is_green,
        lush=is_green & (tints[1] > leaf[2] - _YELLOW),
        foreign=is_foreign.view(np.uint8),
        smooth=cv2.resize(smooth, green.shape[::-1], interpolation=cv2.INTER_NEAREST),
    )


def _leaf_colours(planes: list[Array], is_exposed: Array) -> Iterator[list[int]]:
    """The photo's greenest colour and then, in case all leaves are dead, its most straw-like."""

    def colour_at_top(amount: Array) -> list[int]:
        amount = cv2.medianBlur(amount, 3)
        top = is_exposed & (amount >= _quantile(amount, 1 - _GREENEST_SHARE, is_exposed))
        return [_quantile(plane, 0.5, top) for plane in planes]

    _, over_blue, over_red = planes
    over_both = cv2.addWeighted(over_blue, 0.6, over_red, 0.4, 0)
    # A yellow label has less blue than any leaf, but is no greener than red.
    yield colour_at_top(np.minimum(over_both, cv2.convertScaleAbs(over_red, beta=_YELLOW)))
    straw = colour_at_top(over_blue)
    if straw[1] > _GREY + _PALEST_STRAW:
        yield straw


def _halved(plane: Array) -> Array:
    return np.ascontiguousarray(plane[::2, ::2])


def _quantile(plane: Array, share: float, where: Array) -> int:
    counts = np.cumsum(cv2.calcHist([plane], [0], where.view(np.uint8), [256], [0, 256]))
    return int(np.searchsorted(counts, share * counts[-1]))


def _likeness(planes: list[Array], leaf: list[int]) -> Array:
    """`_GREY` for the greenest tissue, and less for what is bluer, redder, or far off in shade."""
    levels = np.arange(256)
    losses = (
        np.maximum(np.abs(levels - leaf[0]) - _SHADE_RANGE, 0),
        0.7 * np.maximum(leaf[1] - levels, -0.2 * _STEP),
        0.4 * np.maximum(leaf[2] - levels, 0),
    )
    shade, bluer, redder = (
        cv2.LUT(plane, loss.round().astype(np.int16))
        for plane, loss in zip(planes, losses, strict=True)
    )
    likeness: Array = np.clip(_GREY - shade - bluer - redder, 0, 255).astype(np.uint8)
    return likeness


def _smooth(planes: list[Array]) -> Array:
    shade, bluer, redder = (cv2.morphologyEx(p, cv2.MORPH_GRADIENT, disc(1)) for p in planes)
    steps = cv2.max(shade, cv2.max(bluer, redder))
    usual = _quantile(steps, 0.5, np.ones_like(steps))
    smooth: Array = steps <= max(_SMOOTH_MULTIPLE * usual, _ALWAYS_SMOOTH)
    return smooth.view(np.uint8)


def _is_unlike(planes: list[Array], backdrop: list[Array]) -> Array:
    """Where the colour is neither one of the `backdrop` pixels', nor that in shadow."""
    shades = 256 // _SHADE_BIN + 1
    counts = np.bincount(_bin_of(backdrop), minlength=shades * _BINS**2)
    is_common = (counts > _LEAST_BIN_SHARE * len(backdrop[0])).reshape(shades, _BINS, _BINS)
    # OpenCV takes the last axis for channels, and so spreads each shade over the tints beside it.
    by_tint = cv2.dilate(is_common.transpose(1, 2, 0).astype(np.uint8, order="C"), disc(1))
    darker_too = np.ones((1, _SHADOW_BINS + 2), np.uint8)
    known = cv2.dilate(by_tint.reshape(-1, shades), darker_too, anchor=(1, 0))
    is_unlike: Array = (known.T == 0).ravel().take(_bin_of(planes))
    return is_unlike


def _bin_of(planes: list[Array]) -> Array:
    shade, bluer, redder = planes
    row = (shade // _SHADE_BIN).astype(np.int32) * _BINS + bluer // _TINT_BIN
    bins: Array = row * _BINS + redder // _TINT_BIN
    return bins
