"""Score how far leaf colours depart from healthy tissue. Colours are float32 (n, 3) RGB.

Every score is a ratio to the healthy colour, so exposure and the colour of the light matter little.
"""

import cv2
import numpy as np

from pm_ingest.imaging.arrays import Array

# Yellow and brown: the rise in log(red / green) that scores 1.
_BROWNING = 0.2
# On a leaf greener than this, browning counts from here: a paler green is still green.
_LOWEST_REDNESS = -0.3
_MOST_ALLOWANCE = 0.15  # beyond this, it is the light that is green or blue
# White light reddens green too. This share of its rise in log(blue / green) is taken off.
_GLOSS_DISCOUNT, _MATT_DISCOUNT = 0.08, 0.7
# Dead tissue can be too black to have a hue: under this share of healthy green, and redder.
_BLACK, _BLACK_SCORE = 0.35, 2
# White: how far red and blue must gain on green, in logarithms, with a quarter of any
# brightening.
_WHITENING = 0.18
# With less gain than this, the tissue is merely better lit.
_LEAST_FADING = 0.08
# On a glossy leaf, only what is nearly as white as paper can be told from a reflection.
_WHITER_THAN_GLOSS = 185

_GREENEST_SHARE = 0.1
_CLEAN = 0.5  # tissue between colonies is dusted too; a standard must whiten less than this
_SAMPLED_PIXELS = 20_000
_DARK_NOISE = 16  # added before taking logarithms, so that nearly black pixels have no colour
_ORDINARY_GREEN = (80, 115, 50)
# Under a red cast, living leaves are still this much less red than what they lie on.
_GREENER_THAN_BACKDROP = 0.15
_REDDEST_GREEN, _MOST_BRIGHTENING = 0.85, 4


def lesion_scores(tissue: Array, standards: Array, *, is_glossy: bool) -> Array:
    """How far each colour is from the nearest of the healthy `standards`. Above 1, it is lesion."""
    scores = []
    for healthy in standards:
        browning, whitening = _departures(tissue, healthy, is_glossy)
        scores.append(np.maximum(browning, whitening / _colony_edge(whitening)))
    lowest: Array = np.min(scores, axis=0)
    return lowest


def _colony_edge(whitening: Array) -> float:
    """A dense colony fades out over a wide rim, and ends about half-way: at Otsu's cut."""
    # Undoing the logarithm makes the levels follow how much of the tissue is covered.
    steps = 25
    levels = np.clip(steps * np.exp(whitening / 2), 0, 255).astype(np.uint8)
    cut = cv2.threshold(levels[None], 0, 1, cv2.THRESH_OTSU)[0] + 1
    return max(1, 2 * float(np.log(cut / steps)))


def _departures(colours: Array, healthy: Array, is_glossy: bool) -> tuple[Array, Array]:
    """How much browner or blacker, and how much whiter, than `healthy`."""
    red, green, blue = colours.T
    more_red, more_green, more_blue = (_log(colours) - _log(healthy)).T
    too_green = np.clip(_LOWEST_REDNESS - _redness(healthy), 0, _MOST_ALLOWANCE)
    discount = _GLOSS_DISCOUNT if is_glossy else _MATT_DISCOUNT
    whiter_light = discount * np.maximum(more_blue - more_green, 0)
    browning = (more_red - more_green - too_green - whiter_light) / _BROWNING

    is_black = green < np.minimum(_BLACK * healthy[1], red)
    fading = (more_red + more_blue) / 2 - more_green
    is_pale = (more_green > 0) & (more_blue > more_green) & (fading > _LEAST_FADING)
    if is_glossy:
        is_pale &= blue > _WHITER_THAN_GLOSS
    whitening = np.where(is_pale, (fading + more_green / 4) / _WHITENING, 0)
    return np.where(is_black, _BLACK_SCORE, browning), whitening


def healthy_colour(tissue: Array, *, is_glossy: bool) -> Array:
    """The typical colour of the tissue that resembles the greenest, however little is left."""
    tissue = _sample(tissue)
    greenest = _greenest(tissue)
    if greenest[1] <= greenest[0]:
        return np.array(_ORDINARY_GREEN, np.float32)  # nothing green is left
    browning, whitening = _departures(tissue, greenest, is_glossy)
    scores = np.maximum(browning, whitening / _CLEAN)
    healthy: Array = np.median(tissue[scores <= max(1, scores.min())], axis=0)
    return healthy


def in_ordinary_light(tissue: Array, backdrop: Array) -> Array:
    """A plate's colours without the dimness or the red cast of an imaging box's lamps."""
    greenest = _greenest(_sample(tissue))
    red, green, _ = np.maximum(greenest, 1)
    around = np.median(_redness(_sample(backdrop))) if len(backdrop) else -np.inf
    if green <= red and _redness(greenest) > around - _GREENER_THAN_BACKDROP:
        return tissue  # it is the leaves that are brown, and not the light
    exposure = np.clip(_ORDINARY_GREEN[1] / green, 1, _MOST_BRIGHTENING)
    gains = exposure * np.array([min(1, _REDDEST_GREEN * green / red), 1, 1])
    balanced: Array = tissue * gains.astype(np.float32)
    return balanced


def _sample(colours: Array) -> Array:
    return colours[:: max(1, len(colours) // _SAMPLED_PIXELS)]


def _greenest(tissue: Array) -> Array:
    redness = _redness(tissue)
    greenest: Array = np.median(tissue[redness <= np.quantile(redness, _GREENEST_SHARE)], axis=0)
    return greenest


def _redness(colours: Array) -> Array:
    return _log(colours[..., 0]) - _log(colours[..., 1])


def _log(colours: Array) -> Array:
    logarithm: Array = np.log(colours + _DARK_NOISE)
    return logarithm
