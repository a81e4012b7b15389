"""Signs in the pixels that a frame is not the monochrome mosaic that it was taken for."""

import numpy as np

from pm_ingest.errors import BadFile
from pm_ingest.imaging.arrays import Array
from pm_ingest.instruments.polar.recipe import FOUR_ANGLES

COLOUR_SENSOR = (
    "is from a colour polarization sensor, whose colour filters would pass for polarization; "
    "use a monochrome camera, or export one colour's four angles as _0, _45, _90 and _135 files"
)

_BANDS, _BAND_ROWS = 12, 8
_LEAST_PATTERN = 0.03  # of the brightness
_LEAST_SIGNIFICANCE = 8  # standard errors


def check_mosaic(mosaic: Array, *, size_is_assumed: bool, format_is_assumed: bool) -> None:
    """Look at a few bands of rows. The assumptions are those made of a headerless file."""
    if min(mosaic.shape) < 2 * _BAND_ROWS:
        return
    bands = _bands(mosaic)
    if size_is_assumed and _roughness(bands) > 3 * _roughness(_bands(_reshaped(mosaic))) + 1:
        rows, cols = mosaic.shape
        raise BadFile(f"looks {rows} pixels wide, not {cols}; check --width and --height")
    pairs = bands[..., ::2] + bands[..., 1::2]
    if format_is_assumed and _holds_four_angles(pairs):
        raise BadFile(
            f"looks like half-size {FOUR_ANGLES}, which has as many bytes as Mono8; "
            "say which it is with --pixel-format"
        )
    if _has_colour_filters(pairs[:, ::2] + pairs[:, 1::2]):
        raise BadFile(COLOUR_SENSOR)


def _reshaped(mosaic: Array) -> Array:
    return mosaic.reshape(mosaic.shape[::-1])


def _bands(mosaic: Array) -> Array:
    rows, cols = mosaic.shape
    whole = mosaic[: rows - rows % _BAND_ROWS].reshape(-1, _BAND_ROWS, cols)
    return whole[:: max(1, len(whole) // _BANDS), :, : cols - cols % 4].astype(np.float32)


def _roughness(bands: Array) -> float:
    return float(np.abs(bands[:, 2:] - bands[:, :-2]).mean())


def _alternation(image: Array, axis: int) -> Array:
    """How far the even positions stand above the odd ones. A gradient adds nothing."""
    along = np.moveaxis(image, axis, -1)
    excess: Array = along[..., 2:-1:2] - (along[..., 1:-2:2] + along[..., 3::2]) / 2
    return excess


def _pattern(alternation: Array, level: float) -> float:
    """The mean of `alternation` as a share of `level`, or 0 if the scene could explain it."""
    mean = float(alternation.mean())
    is_certain = abs(mean) * alternation.size**0.5 > _LEAST_SIGNIFICANCE * alternation.std()
    return mean / level if is_certain else 0.0


def _has_colour_filters(blocks: Array) -> bool:
    """Blocks under red, green, green and blue filters: unequal, but for one diagonal."""
    level = float(blocks.mean())
    top, bottom = (_pattern(_alternation(blocks[:, row::2], 2), level) for row in (0, 1))
    left, right = (_pattern(_alternation(blocks[..., col::2], 1), level) for col in (0, 1))
    strongest = max(map(abs, (top, bottom, left, right)))
    diagonals = (top + right + left + bottom) / 2, (left - top + right - bottom) / 2
    return strongest > _LEAST_PATTERN and min(map(abs, diagonals)) < 0.3 * strongest


def _holds_four_angles(pairs: Array) -> bool:
    """Read as Mono8, these repeat every four columns, and rows alternate between two halves."""
    fours = pairs[..., ::2] + pairs[..., 1::2]
    rows_differ = np.abs(np.diff(fours, axis=1)).mean() > 3 * _roughness(fours)
    return bool(rows_differ and abs(_pattern(_alternation(pairs, 2), float(pairs.mean()))) > 0.005)
