"""Score how far leaf colours depart from healthy tissue. Colours are float32 (n, 3) RGB."""

import numpy as np

from pm_ingest.imaging.arrays import Array

# How far tissue must depart from healthy to score 1.
_BROWNING = 0.16  # rise in log(red / green)
_WHITENING = 0.37  # share of the way to white

# Rust is brighter than the leaf around it. So is gloss, but only gloss is also bluer.
_BRIGHTNESS_WEIGHT = 0.1
_GLOSS_WEIGHT = 0.1
# On a leaf greener than this, browning counts from here: a paler green is still green.
_LOWEST_REDNESS = -0.35

_ORDINARY_GREEN = (80, 115, 50)


def departures(colours: Array, healthy: Array) -> tuple[Array, Array]:
    """How much browner or yellower, and how much whiter, than `healthy`; 1 is the threshold."""
    red, green, blue = colours.T
    log_red, log_green, log_blue = _log(colours).T
    usual_red, usual_green, usual_blue = _log(healthy)
    # Ratios, so that shade hardly changes them.
    browning = (
        (log_red - log_green - max(usual_red - usual_green, _LOWEST_REDNESS))
        + _BRIGHTNESS_WEIGHT * (log_green - usual_green)
        - _GLOSS_WEIGHT * np.maximum(log_blue - usual_blue, 0)
    ) / _BROWNING
    # Dead tissue can be too black to have a hue. Shaded living tissue keeps its green.
    blackening = np.float32(2) * (green < np.minimum(0.35 * healthy[1], red))
    # Blue is what green leaves absorb most, and what yellowing does not bring back.
    whitening = (blue - healthy[2]) / max(235 - healthy[2], 40) / _WHITENING
    return np.maximum(browning, blackening), whitening


def healthy_colour(tissue: Array) -> Array:
    """The typical colour of the tissue that resembles the greenest, however little is left."""
    tissue = tissue[:: max(1, len(tissue) // 20_000)]
    green_lead = tissue[:, 1] - np.maximum(tissue[:, 0], tissue[:, 2])
    greenest = np.median(tissue[green_lead >= np.quantile(green_lead, 0.95)], axis=0)
    if greenest[1] < 1.02 * max(greenest[0], greenest[2]):
        return np.array(_ORDINARY_GREEN, np.float32)  # nothing green is left
    departure = np.maximum(*departures(tissue, greenest))
    healthy: Array = np.median(tissue[departure <= max(1, departure.min())], axis=0)
    return healthy


def _log(colours: Array) -> Array:
    """The constant keeps the noise of nearly black pixels from counting as colour."""
    logarithm: Array = np.log(colours + 16)
    return logarithm
