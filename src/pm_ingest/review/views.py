"""The pictures of one capture: as it was taken, and each channel at full resolution."""

from functools import lru_cache
from typing import Any, NamedTuple

import cv2
import numpy as np

from pm_ingest.drawing.mosaic import NOT_STORED
from pm_ingest.drawing.region import Piece, Window, draw_region
from pm_ingest.errors import UsageError
from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.tiling import foreground_of
from pm_ingest.report.pictures import Box, Pictures, data_address, jpeg_of
from pm_ingest.store.overviews import Overview
from pm_ingest.store.records import CaptureRow
from pm_ingest.store.shards import read_shard

_AS_TAKEN, _TILES = "taken", "tiles"
_MOST_PIXELS, _LONGEST_SIDE = 16_000_000, 8192  # of one picture: more than a screen holds
_QUALITY = 95
_THUMBNAIL_PIXELS, _TRAY_SIDE = 80_000, 640


class _View(NamedTuple):
    title: str
    rows: int
    cols: int
    pieces: list[Piece]
    grid: list[Box]
    channel: int | None = None


class Views:
    def __init__(self, pictures: Pictures) -> None:
        self._pictures, self._contents = pictures, pictures.contents
        # Zooming asks for one capture again and again, and a deflated shard is slow to read.
        self._views_of = lru_cache(2)(self._read)
        self._tray_of = lru_cache(8)(self._draw_tray)

    def described(self, position: int) -> dict[str, Any]:
        views = self._views_of(position)
        return {
            "views": [
                {"name": name, "title": v.title, "rows": v.rows, "cols": v.cols}
                | {"hasGrid": bool(v.grid)}
                for name, v in views.items()
            ],
            "firstView": self._first_of(self._contents.captures[position], list(views)),
            "isCut": bool(self._contents.frame_of(position)),
        }

    def thumbnail(self, capture: CaptureRow) -> bytes | None:
        tiles = self._contents.originals_of([capture.capture_id]).get(capture.capture_id, [])
        return self._pictures.thumbnail(capture, tiles, _THUMBNAIL_PIXELS, np.inf)

    def picture(
        self, position: int, name: str, window: Window, *, outlines: bool, grid: bool
    ) -> bytes:
        view = self._views_of(position).get(name)
        if (
            not view
            or window.top + window.rows > view.rows
            or window.left + window.cols > view.cols
        ):
            raise UsageError("this capture has no such view, or no such part")
        sharpest = min(
            (_MOST_PIXELS / (window.rows * window.cols)) ** 0.5,
            _LONGEST_SIDE / max(window.rows, window.cols),
        )
        rgb = draw_region(
            view.pieces,
            window._replace(zoom=min(window.zoom, sharpest)),
            None if view.channel is None else self._pictures.scales[view.channel].colour,
            self._pictures.outlines if outlines else None,
            view.grid if grid else (),
        )
        return jpeg_of(rgb, quality=_QUALITY)

    def tray(self, position: int) -> dict[str, Any] | None:
        frame = self._contents.frame_of(position)
        return self._tray_of(frame) if frame else None

    def _first_of(self, capture: CaptureRow, names: list[str]) -> str | None:
        """A leaf's outline is judged on its surroundings, but a spore's needs the tiles' detail."""
        is_masked = any(c.is_zero_off_leaf for c in self._contents.manifest.channel_details)
        if capture.mask_origin in ("annotated", "predicted") and not is_masked:
            names = sorted(names, key=lambda name: name == _AS_TAKEN)
        return next(iter(names), None)

    def _read(self, position: int) -> dict[str, _View]:
        capture, views = self._contents.captures[position], {}
        tiles = self._contents.originals_of([capture.capture_id]).get(capture.capture_id, [])
        if overview := self._pictures.overview_of(capture):
            views[_AS_TAKEN] = _View(
                "as taken (small)",
                overview.mask.shape[0],
                overview.mask.shape[1],
                [Piece(0, 0, overview.picture, overview.mask)],
                self._pictures.grid_on(overview, capture, tiles),
            )
        if not tiles:
            return views
        stored = read_shard(self._contents.shard(tiles[0].shard))
        height, width = stored.mask.shape[1:]
        # What no tile holds is left out, so that a narrow leaf fills the screen.
        top, left = min(tile.row for tile in tiles), min(tile.col for tile in tiles)
        rows = max(tile.row for tile in tiles) + height - top
        cols = max(tile.col for tile in tiles) + width - left
        grid: list[Box] = [(tile.row - top, tile.col - left, height, width) for tile in tiles]

        def pieces(images: Array) -> list[Piece]:
            return [
                Piece(tile.row - top, tile.col - left, images[tile.index], stored.mask[tile.index])
                for tile in tiles
            ]

        if not self._pictures.scales:
            views[_TILES] = _View("tiles, in full", rows, cols, pieces(stored.image), grid)
        for index, scale in enumerate(self._pictures.scales):
            own = pieces(stored.image[..., index])
            views[str(index)] = _View(scale.channel, rows, cols, own, grid, index)
        return views

    def _draw_tray(self, frame: str) -> dict[str, Any] | None:
        """The frame is not stored, so its leaves' small pictures are laid where they lay."""
        columns, canvas, places = self._contents.columns, None, []
        for position, capture in enumerate(self._contents.captures):
            if columns["frame_id"][position] != frame:
                continue
            if not (overview := self._pictures.overview_of(capture)):
                continue
            zoom = _TRAY_SIDE / max(overview.frame_shape)
            if canvas is None:
                shape = [max(1, round(side * zoom)) for side in overview.frame_shape]
                canvas = np.full((*shape, 3), NOT_STORED, np.uint8)
            top, left, rows, cols = (max(0, int(side * zoom)) for side in overview.box)
            if (part := canvas[top : top + rows, left : left + cols]).size:
                part[:] = cv2.resize(
                    overview.picture, part.shape[1::-1], interpolation=cv2.INTER_AREA
                )
            box = np.divide(_leaf_box(overview), overview.frame_shape * 2).tolist()
            name = columns["place_id"][position]
            places.append({"id": capture.capture_id, "name": name, "box": box})
        if canvas is None:
            return None
        return {"picture": data_address(jpeg_of(canvas)), "places": places}


def _leaf_box(overview: Overview) -> Box:
    """In the frame. An overview's own box takes in the neighbours too."""
    left, top, cols, rows = cv2.boundingRect(foreground_of(overview.mask))
    if not rows:
        return overview.box
    step = overview.box[3] / overview.mask.shape[1]
    return overview.box[0] + top * step, overview.box[1] + left * step, rows * step, cols * step
