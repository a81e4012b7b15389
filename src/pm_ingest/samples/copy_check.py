"""Decide whether two photos that look alike are one picture, from their signatures."""

import numpy as np

from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.signature import GRID

# Levels from which a pixel is clipped, and from which part of the area that it averages may be.
_WHITE = 250
_NEARLY_WHITE = 215
# The most that copies differ, in multiples of what `_differences` allows for.
_OVERVIEW_LIMIT = 2.0
_PATCH_LIMIT = 0.85


def orientations(pictures: Array) -> list[Array]:
    """The eight ways to flip and turn the last two axes, the unchanged one first."""
    return [
        turned[..., ::down, ::across]
        for turned in (pictures, pictures.swapaxes(-1, -2))
        for down in (1, -1)
        for across in (1, -1)
    ]


# For each orientation, where each cell goes.
_MOVED_CELL = np.argsort(
    [cells.ravel() for cells in orientations(np.arange(GRID * GRID).reshape(GRID, GRID))]
)


def is_copy(first: Array, second: Array, orientation: int) -> bool:
    """Whether `second`, in that one of its `orientations`, is `first` in other tones."""
    moved = _MOVED_CELL[orientation, second["cells"]]
    in_first, in_second = np.nonzero(first["cells"][:, None] == moved)
    # Where leaf and paper stand out about equally, a copy may keep other cells than its source.
    if len(in_first) > len(moved) / 2 and not _same_hue(first["colour"], second["colour"]):
        return False
    if len(in_first) >= 4:
        patches = orientations(second["patches"][in_second])[orientation]
        if np.mean(_differences(first["patches"][in_first], patches) ** 2) > _PATCH_LIMIT**2:
            return False
    overview = orientations(second["overview"])[orientation]
    # The fourth power lets one small object that differs outweigh a backdrop that does not.
    return bool(np.mean(_differences(first["overview"], overview) ** 4) < _OVERVIEW_LIMIT**4)


def _same_hue(first: Array, second: Array) -> bool:
    """Brightening changes how strong a colour is, but hardly which colour it is."""
    weak, strong = sorted((first - first.mean(), second - second.mean()), key=lambda c: c @ c)
    along_strong = max(weak @ strong, 0) / (strong @ strong + 1e-6) * strong
    return bool(np.linalg.norm(weak - along_strong) < 6 + 0.15 * np.linalg.norm(weak))


def _differences(first: Array, second: Array) -> Array:
    """What no change of tone or sharpness explains, over what noise and resampling allow."""
    # Clipping loses detail, so the lighter picture is predicted from the darker.
    dark, light = (first, second) if first.sum() <= second.sum() else (second, first)
    around = _neighbours(dark).astype(np.float64)
    x, y = dark.ravel().astype(np.float64), light.ravel()
    allowed = 1.5 + 0.1 * np.ptp(around, axis=0) + 4 * (y > _NEARLY_WHITE)

    terms = np.stack([np.ones_like(x), x, x * x / 255, around.mean(axis=0) - x])
    weighted = terms * (np.where(y < _WHITE, 1, 1e-4) / allowed**2)
    curve = np.linalg.solve(weighted @ terms.T + 1e-9 * np.eye(4), weighted @ y)
    differences: Array = (np.minimum(curve @ terms, _WHITE) - np.minimum(y, _WHITE)) / allowed
    return differences


def _neighbours(pictures: Array) -> Array:
    """Five flat rows: each pixel and the four beside it. Edges repeat."""
    around = np.stack([pictures] * 5)
    around[1, ..., 1:] = pictures[..., :-1]
    around[2, ..., :-1] = pictures[..., 1:]
    around[3, ..., 1:, :] = pictures[..., :-1, :]
    around[4, ..., :-1, :] = pictures[..., 1:, :]
    return around.reshape(5, -1)
