"""Score how far leaf colours depart from healthy tissue. Colours are float32 (n, 3) RGB."""

import numpy as np

from pm_ingest.imaging.arrays import Array

# How far tissue must depart from healthy to score 1.
_BROWNING = 0.31  # rise in log(red / green)
_YELLOWING = 0.2  # a smaller rise is enough together with...
_BRIGHTENING = 95  # ...this rise in the red level, which a faint halo does not reach
_WHITENING = 0.37  # share of the way to white

# Losing green is measured from here at most, or grey would count as brown on a very green leaf.
_LOWEST_REDNESS = -0.25
_ORDINARY_GREEN = (80, 115, 50)


def departures(colours: Array, healthy: Array) -> tuple[Array, Array]:
    """How much browner or yellower, and how much whiter, than `healthy`; 1 is the threshold."""
    red, green, blue = colours.T
    reddening = _redness(colours) - max(_redness(healthy), _LOWEST_REDNESS)
    yellowing = np.minimum(reddening / _YELLOWING, (red - healthy[0]) / _BRIGHTENING)
    yellowing *= blue < 0.6 * green
    # Dead tissue can be too black to have a hue. Shaded living tissue keeps its green.
    blackening = np.float32(1.5) * (green < np.minimum(0.35 * healthy[1], red))
    # Blue is what green leaves absorb most, and what yellowing does not bring back.
    whitening = (blue - healthy[2]) / max(235 - healthy[2], 40) / _WHITENING
    return np.max([reddening / _BROWNING, yellowing, blackening], axis=0), whitening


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


def _redness(colours: Array) -> Array:
    """A ratio, so that shade does not change it. Below 0 for green, above for yellow and brown."""
    redness: Array = np.log((colours[..., 0] + 8) / (colours[..., 1] + 8))
    return redness
