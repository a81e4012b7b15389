"""A capture put together again from its tiles, small, and drawn with its outlines."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from pm_ingest.imaging.arrays import IGNORE, Array
from pm_ingest.imaging.tiling import foreground_of
from pm_ingest.store.records import TileRow
from pm_ingest.store.shards import Tiles

NOT_STORED = (38, 41, 46)
GRID = (235, 235, 235)


class Mosaic(NamedTuple):
    image: Array
    mask: Array
    """255 also where no tile lies."""
    boxes: list[tuple[int, int, int, int]]
    """Each tile's left, top, width and height."""


def assemble(
    stored: Tiles, tiles: Sequence[TileRow], most_pixels: int, channel: int | None = None
) -> Mosaic:
    """Lay `tiles` of one shard out as they lay in the capture, with one channel or with all.

    Pixels are picked, not averaged, so that angles and class ids stay true, and so that the
    work does not grow with the capture.
    """
    corners = np.array([(tile.col, tile.row) for tile in tiles])
    corners -= corners.min(axis=0)
    far_corners = corners + stored.mask.shape[:0:-1]
    extent = far_corners.max(axis=0)
    scale = min(
        math.sqrt(most_pixels / extent.prod()), 4 * math.sqrt(most_pixels) / extent.max(), 2
    )
    starts = (corners * scale).astype(int)
    sizes = np.maximum((far_corners * scale).astype(int) - starts, 1)
    shape = tuple((starts + sizes).max(axis=0)[::-1])
    depth = stored.image.shape[3] if channel is None else 1
    mosaic = Mosaic(
        np.zeros((*shape, depth), stored.image.dtype),
        np.full(shape, IGNORE, np.uint8),
        list(map(tuple, np.hstack([starts, sizes]).tolist())),
    )
    images = stored.image if channel is None else stored.image[..., channel]
    # OpenCV copies what is not contiguous, so it gets only the part that it may pick from.
    step = 1 if channel is None else max(1, int(1 / scale))
    for tile, (left, top, width, height) in zip(tiles, mosaic.boxes, strict=True):
        for whole, stack in ((mosaic.image, images), (mosaic.mask, stored.mask)):
            place, picked = (
                whole[top : top + height, left : left + width],
                stack[tile.index, ::step, ::step],
            )
            resized = cv2.resize(picked, (width, height), interpolation=cv2.INTER_NEAREST)
            place[:] = resized.reshape(place.shape)
    return mosaic


def finish(rgb: Array, mosaic: Mosaic, outlines: Array | None) -> Array:
    """Draw on the mosaic's colours, then halve them, which smooths pixels and lines alike.

    `outlines` holds the RGB of each mask id. With None, neither outlines nor grid are drawn.
    """
    covered = np.zeros_like(mosaic.mask)
    for box in mosaic.boxes:
        cv2.rectangle(covered, box, (1,), cv2.FILLED)
    blank = cv2.rectangle(np.empty_like(rgb), (0, 0, *rgb.shape[1::-1]), NOT_STORED, cv2.FILLED)
    rgb = cv2.copyTo(rgb, covered, blank)
    if outlines is not None:
        for box in mosaic.boxes if len(mosaic.boxes) > 1 else ():
            cv2.rectangle(rgb, box, GRID, 1 + (mosaic.mask.size > 150_000))
        draw_outlines(rgb, mosaic.mask, outlines, max(2, round(math.sqrt(mosaic.mask.size) / 160)))
    rows, cols = (max(1, side // 2) for side in mosaic.mask.shape)
    return cv2.resize(rgb[: 2 * rows, : 2 * cols], (cols, rows), interpolation=cv2.INTER_AREA)


def draw_outlines(rgb: Array, mask: Array, colours: Array, width: int) -> None:
    """Just outside each region, so that the line does not hide a small lesion."""
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (2 * width + 1, 2 * width + 1))
    grown: Array = cv2.dilate(foreground_of(mask), cross)
    edge = np.flatnonzero(grown > mask)
    rgb.reshape(-1, 3)[edge] = colours[grown.take(edge)]
