"""Which palette a pseudo-colour picture was drawn in."""

from collections.abc import Mapping

import cv2
import numpy as np

from pm_ingest.errors import BadFile
from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.palettes import (
    drawn_part,
    misfits,
    read_colour_bar,
    render,
    tolerance_of,
    unrender,
)

_MOST_COLOURS = 5000
_MOST_MISFITS = 0.1  # of the leaf's pixels: lettering, and colours mixed by resizing
_AS_GOOD = 0.003  # a palette with no more misfits than this beyond the best is its equal
_SAME_VALUES = 0.005  # of the scale
# In RGB levels, on average. A bar may lose an end that has the backdrop's colour.
_FARTHEST_BAR = 30


def choose_palette(
    rgb: Array, on_leaf: Array, palettes: Mapping[str, Array], named: str | None, *, lossy: bool
) -> Array:
    """The stops that the colour bar shows, or else that the leaf fits. `named` must agree."""
    bar = read_colour_bar(rgb, lossy=lossy)
    if bar is not None:
        name = _name_of(bar, palettes)
        if named and named != name:
            shown = f"; its colour bar shows {name}" if name else "; its colour bar shows another"
            raise BadFile(
                f"its colours are not those of --palette {named}{shown}. Leave --palette out"
            )
        return palettes[name] if name else bar

    drawn = np.where(on_leaf, drawn_part(rgb, lossy=lossy), 0)
    inner = cv2.erode(drawn, np.ones((3, 3), np.uint8))  # the edge is mixed with the backdrop
    colours = rgb[(inner if inner.any() else drawn) > 0]
    if not len(colours):
        return palettes[named or next(iter(palettes))]
    colours = colours[:: 1 + len(colours) // _MOST_COLOURS]
    shares = misfits(colours, palettes, tolerance_of(lossy=lossy))
    limit = min(min(shares.values()) + _AS_GOOD, _MOST_MISFITS)
    fitting = [name for name in sorted(shares, key=shares.__getitem__) if shares[name] <= limit]
    if named in fitting:
        return palettes[named]
    if not fitting:
        which = f"--palette {named}, or of any other" if named else "any known palette"
        raise BadFile(
            f"its colours are not those of {which}; export it with its colour bar, or add the "
            "palette with --profile"
        )
    if named:
        raise BadFile(
            f"its colours are not those of --palette {named}; they fit {' or '.join(fitting)}"
        )
    first, *others = (unrender(colours, palettes[name])[0] for name in fitting)
    if any(np.abs(other - first).mean() > _SAME_VALUES for other in others):
        raise BadFile(
            f"its colours fit {' and '.join(fitting)}, which give different values; name the "
            "right one with --palette, or export it with its colour bar"
        )
    return palettes[fitting[0]]


def _name_of(bar: Array, palettes: Mapping[str, Array]) -> str | None:
    """The known palette that a bar shows, whichever way it runs."""
    positions = np.linspace(0, 1, len(bar))
    distances = {
        name: min(
            float(np.linalg.norm(render(positions, stops) - way, axis=1).mean())
            for way in (bar, bar[::-1])
        )
        for name, stops in palettes.items()
    }
    nearest = min(distances, key=distances.__getitem__)
    return nearest if distances[nearest] <= _FARTHEST_BAR else None
