"""Tiles that follow a leaf: the whole of it, in few tiles, none of them a sliver."""

from collections.abc import Iterator

import cv2
import numpy as np

from pm_ingest.imaging.arrays import BACKGROUND, LEAF, Array
from pm_ingest.imaging.tiling import (
    Tile,
    Window,
    bounding_window,
    cover_repeats,
    grid_over,
    padded,
    starts_along,
    tile_at,
)

# Of a tile's side. A slanting leaf may fit one tile only over less than the tile's length.
_STRIP_WIDTHS = (1, 0.9, 0.8, 0.65, 0.5)
_SLIVER_SHARE = 0.5  # of the leaf in the fullest tile
_SPARE_SHARE = 0.015  # of a leaf: a tile for less would nearly repeat its neighbour


def follow_leaf(
    foreground: Array, tile_shape: tuple[int, int], *, may_spare_tip: bool = False
) -> list[Tile]:
    """Cover the nonzero pixels of uint8 `foreground`. Tiles stay inside it, and may overlap.

    With `may_spare_tip`, a lone leaf gets no tile for its last few pixels, unless they are lesion.
    """
    box = bounding_window(foreground)
    grid = [tile for tile in grid_over(box, foreground, tile_shape, 0) if tile.foreground]
    if len(grid) < 2:
        return grid
    strips = _lay_strips(foreground, box, tile_shape)
    shares = [tile.foreground for tile in grid]
    if len(grid) <= len(strips) and min(shares) >= _SLIVER_SHARE * max(shares):
        return grid
    spare = _spare_pixels(foreground[box]) if may_spare_tip else 0
    return sorted(_without_slivers(min(strips, grid, key=len), foreground, tile_shape, spare))


def _spare_pixels(leaf: Array) -> float:
    """None among several leaves, where a small share of all may be much of one."""
    outlines, _ = cv2.findContours(leaf, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return _SPARE_SHARE * cv2.countNonZero(leaf) if len(outlines) == 1 else 0


def _lay_strips(foreground: Array, box: Window, tile_shape: tuple[int, int]) -> list[Tile]:
    """Cut the leaf across its length into strips, and give each strip its own tiles."""
    rows, cols = box
    height, width = tile_shape
    if (rows.stop - rows.start) / height >= (cols.stop - cols.start) / width:
        corners = list(_strip_corners(foreground[rows, cols], (rows, cols), tile_shape))
    else:
        turned = cv2.transpose(foreground[rows, cols])
        corners = [(row, col) for col, row in _strip_corners(turned, (cols, rows), (width, height))]
    last_row, last_col = (max(spare, 0) for spare in np.subtract(foreground.shape, tile_shape))
    inside = {
        (int(min(max(row, 0), last_row)), int(min(max(col, 0), last_col))) for row, col in corners
    }
    return [tile_at(foreground, *corner, tile_shape) for corner in sorted(inside)]


def _strip_corners(
    leaf: Array, box: Window, tile_shape: tuple[int, int]
) -> Iterator[tuple[int, int]]:
    """From the top of `leaf`, which is cut out at `box`, take the strips that fill tiles best."""
    height, width = tile_shape
    used_rows = np.flatnonzero(leaf.max(axis=1))
    top = 0
    while top <= used_rows[-1]:
        top = int(used_rows[np.searchsorted(used_rows, top)])
        choices = []
        for share in _STRIP_WIDTHS:
            strip = leaf[top : top + max(1, round(share * height))]
            lefts = _cover(np.flatnonzero(strip.max(axis=0)), width)
            choices.append((cv2.countNonZero(strip) / len(lefts), len(strip), lefts))
            if len(lefts) == 1:
                break
        _, taken, lefts = max(choices)
        yield from (
            (box[0].start + top - (height - taken) // 2, box[1].start + left) for left in lefts
        )
        top += taken


def _cover(used: Array, side: int) -> list[int]:
    """The starts of tiles over the sorted places `used`, centred on each unbroken run of tiles."""
    starts: list[int] = []
    first = 0
    while first < len(used):
        reach, stop = used[first], first
        while stop < len(used) and used[stop] <= reach:
            reach += side
            stop = int(used.searchsorted(reach))
        starts += starts_along(slice(int(used[first]), int(used[stop - 1]) + 1), side, 0)
        first = stop
    return starts


def _without_slivers(
    tiles: list[Tile], foreground: Array, shape: tuple[int, int], spare: float
) -> list[Tile]:
    """Slide each nearly empty tile onto the leaf, as far as the pixels that it alone holds let."""
    least = _SLIVER_SHARE * max(tile.foreground for tile in tiles)
    kept = [tile for tile in tiles if tile.foreground >= least]
    slivers = sorted(set(tiles) - set(kept), key=lambda tile: (tile.foreground, tile))
    corners = np.array([tile[:2] for tile in (*slivers, *kept)])
    for index, tile in enumerate(slivers):
        held = padded(foreground[tile.window(shape, foreground.shape)], shape, 0)
        alone = cover_repeats(held, corners[index], np.delete(corners, index, axis=0), BACKGROUND)
        if (count := cv2.countNonZero(alone)) <= spare and alone.max() <= LEAF:
            spare -= count
            corners[index] = np.negative(shape)  # off the image, so that it holds nothing
            continue
        rows, cols = bounding_window(alone)
        own = np.s_[
            tile.row + rows.start : tile.row + rows.stop,
            tile.col + cols.start : tile.col + cols.stop,
        ]
        kept.append(_fullest_around(own, foreground, shape))
        corners[index] = kept[-1][:2]
    return kept


def _fullest_around(own: Window, foreground: Array, shape: tuple[int, int]) -> Tile:
    """Of the tiles that hold all of `own`, one with most leaf, and the leaf in its middle."""
    (top, bottom), (left, right) = (
        (max(span.stop - side, 0), span.start + side) for span, side in zip(own, shape, strict=True)
    )
    reach = foreground[top:bottom, left:right]
    height, width = map(min, shape, reach.shape)
    sums = cv2.integral((reach > 0).view(np.uint8))
    by_rows = sums[height:] - sums[:-height]
    held = by_rows[:, width:] - by_rows[:, :-width]
    fullest = np.flatnonzero(held == held.max())
    row, col = divmod(int(fullest[len(fullest) // 2]), held.shape[1])
    return tile_at(foreground, top + row, left + col, shape)
