"""The page's pictures: thumbnails, channels side by side, and augmented examples."""

import base64
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import cv2

from pm_ingest import __version__
from pm_ingest.drawing.colours import Scale, outline_table, scale_of
from pm_ingest.drawing.mosaic import assemble, finish
from pm_ingest.drawing.region import Piece, Window, draw_region
from pm_ingest.formats.images import encode_jpeg
from pm_ingest.imaging.arrays import Array
from pm_ingest.report.contents import Contents
from pm_ingest.store.checksums import checksum_of_values
from pm_ingest.store.levels import channel_ranges
from pm_ingest.store.overviews import Overview, read_overview
from pm_ingest.store.records import CaptureRow, TileRow
from pm_ingest.store.selection import evenly
from pm_ingest.store.shards import read_shard

_EXAMPLE_PIXELS, _MOST_EXAMPLES, _CAPTURES_FOR_RANGES = 45_000, 4, 96

Box = tuple[float, float, float, float]


class Example(NamedTuple):
    capture: str
    label: str | None
    pictures: list[tuple[bytes, str]]
    """Each with its caption."""


class Pictures:
    """Every picture is a JPEG."""

    def __init__(self, contents: Contents) -> None:
        self.contents = contents
        self.outlines = outline_table(contents.manifest.mask_classes)

    @cached_property
    def scales(self) -> list[Scale]:
        """One for each channel, unless the tiles are ordinary pictures."""
        manifest = self.contents.manifest
        names = [capture.capture_id for capture in self.contents.captures if capture.tile_count]
        some = self.contents.originals_of(evenly(names, _CAPTURES_FOR_RANGES))
        tiles = [tile for own in some.values() for tile in own]
        if not tiles or manifest.is_rgb:
            return []
        for own in some.values():
            self.contents.shard(own[0].shard)  # refuses one outside the dataset
        root = self.contents.version.root
        ranges = channel_ranges(root, manifest.channel_details, tiles, tail=0.5)
        return [scale_of(channel, *ranges[channel.name]) for channel in manifest.channel_details]

    @cached_property
    def has_overviews(self) -> bool:
        return any(capture.overview for capture in self.contents.captures)

    def overview_of(self, capture: CaptureRow) -> Overview | None:
        shard = capture.overview
        return read_overview(self.contents.shard(shard)) if shard else None

    def thumbnail(
        self, capture: CaptureRow, tiles: Sequence[TileRow], pixels: int, most_bytes: float
    ) -> bytes | None:
        """On the unmasked picture, where an outline that misses the leaf can be seen to."""
        if overview := self.overview_of(capture):
            rows, cols = overview.mask.shape
            window = Window(0, 0, rows, cols, min(1, math.sqrt(pixels / (rows * cols))))
            pieces = [Piece(0, 0, overview.picture, overview.mask)]
            grid = self.grid_on(overview, capture, tiles)
            return jpeg_of(draw_region(pieces, window, None, self.outlines, grid), most_bytes)
        return jpeg_of(self._drawn(tiles, pixels), most_bytes) if tiles else None

    def grid_on(
        self, overview: Overview, capture: CaptureRow, tiles: Sequence[TileRow]
    ) -> list[Box]:
        """The tiles' places on an overview. Unknown where the leaf was cut out or turned."""
        if len(tiles) < 2 or overview.frame_shape != (capture.height_px, capture.width_px):
            return []
        top, left, rows, _ = overview.box
        zoom, (height, width) = len(overview.mask) / rows, self.contents.manifest.recipe["tile"]
        return [
            ((tile.row - top) * zoom, (tile.col - left) * zoom, height * zoom, width * zoom)
            for tile in tiles
        ]

    def key_of(self, capture: CaptureRow, tiles: Sequence[TileRow], *size: float) -> str:
        """Changes with all that a thumbnail depends on. Shards are named by their content."""
        shard = capture.overview
        scale = [] if shard or not tiles else [(s.low, s.high) for s in self.scales[:1]]
        places = [(tile.shard, tile.row, tile.col) for tile in tiles]
        return checksum_of_values(__version__, shard, places, scale, size)

    def channel_examples(self) -> Iterator[Example]:
        """Every channel of a few captures, of different labels if there are any."""
        by_label = defaultdict(list)
        for capture in self.contents.captures if self.scales else ():
            if capture.tile_count:
                by_label[capture.label].append(capture.capture_id)
        labels = (*self.contents.manifest.labels, None)
        groups = evenly([by_label[label] for label in labels if label in by_label], _MOST_EXAMPLES)
        names = [name for group in groups for name in evenly(group, _MOST_EXAMPLES // len(groups))]
        for tiles in self.contents.originals_of(names).values():
            stored = read_shard(self.contents.shard(tiles[0].shard))
            mosaic, pictures = assemble(stored, tiles, 4 * _EXAMPLE_PIXELS), []
            for index, scale in enumerate(self.scales):
                rgb = scale.colour(mosaic.image[..., index], mosaic.mask)
                pictures.append((jpeg_of(finish(rgb, mosaic, None)), scale.channel))
            yield Example(tiles[0].capture_id, tiles[0].label, pictures)

    def augmented_examples(self) -> list[Example]:
        """The leafiest tile of a few train captures, and its first copies."""
        every = self.contents.tiles
        copies = every.filter(every["augmentation"].is_valid())
        names = evenly(copies["capture_id"].unique().to_pylist(), _MOST_EXAMPLES)
        examples = []
        for name, tiles in self.contents.tiles_of(names).items():
            original = max((t for t in tiles if not t.augmentation), key=lambda t: t.foreground)
            place = original.row, original.col
            its_own = [
                tile for tile in tiles if tile.augmentation and (tile.row, tile.col) == place
            ]
            pictures = [
                (jpeg_of(self._drawn([tile], _EXAMPLE_PIXELS)), tile.augmentation or "original")
                for tile in (original, *its_own[:3])
            ]
            examples.append(Example(name, original.label, pictures))
        return examples

    def _drawn(self, tiles: Sequence[TileRow], pixels: int) -> Array:
        stored = read_shard(self.contents.shard(tiles[0].shard))
        mosaic = assemble(stored, tiles, 4 * pixels, channel=0 if self.scales else None)
        rgb = mosaic.image
        if self.scales:
            rgb = self.scales[0].colour(mosaic.image[..., 0], mosaic.mask)
        return finish(rgb, mosaic, self.outlines)


def jpeg_of(rgb: Array, most_bytes: float = math.inf, quality: int = 75) -> bytes:
    while len(jpeg := encode_jpeg(rgb, quality)) > most_bytes:
        shrink = 0.9 * math.sqrt(most_bytes / len(jpeg))
        size = [max(1, int(side * shrink)) for side in rgb.shape[1::-1]]
        rgb = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
    return jpeg


def data_address(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
