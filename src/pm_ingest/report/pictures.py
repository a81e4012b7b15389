"""The page's pictures: thumbnails, channels side by side, and augmented examples."""

import base64
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import cv2
import numpy as np
import simplejpeg

from pm_ingest.drawing.colours import Scale, outline_colours, scale_of
from pm_ingest.drawing.mosaic import assemble, finish
from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.palettes import stops_of
from pm_ingest.store.levels import channel_ranges
from pm_ingest.store.records import CaptureRow, TileRow
from pm_ingest.store.selection import evenly, originals_by_capture
from pm_ingest.store.shards import read_shard
from pm_ingest.store.versions import Version

MOST_THUMBNAILS = 10_000
# All thumbnails share these, so that the page's size and the time to draw it stay bounded.
GALLERY_BYTES = 15_000_000
_GALLERY_PIXELS = 50_000_000
_THUMBNAIL_PIXELS, _EXAMPLE_PIXELS = 80_000, 45_000
_MOST_EXAMPLES = 4


class Example(NamedTuple):
    capture: str
    label: str | None
    pictures: list[tuple[str, str]]
    """Each with its caption."""


class Pictures:
    """Every picture is a JPEG in base64."""

    def __init__(
        self, version: Version, captures: Sequence[CaptureRow], tiles: Sequence[TileRow]
    ) -> None:
        manifest = version.manifest
        self._root, self._tiles = version.root, tiles
        self.tiles_of = originals_by_capture(tiles)
        colours = [colour for _, colour in outline_colours(manifest.mask_classes)]
        self._outlines = stops_of(" ".join(["000000", *colours])).astype(np.uint8)
        self._labels = manifest.labels
        self.scales: list[Scale] = []
        if tiles and not manifest.is_rgb:
            ranges = channel_ranges(version.root, manifest.channel_details, tiles, tail=0.5)
            self.scales = [scale_of(c, *ranges[c.name]) for c in manifest.channel_details]
        self.shown = _choose_shown(captures)
        self._captures = captures

    def thumbnails(self) -> Iterator[tuple[int, str | None]]:
        """The position of each shown capture, with its picture if it has tiles."""
        names = [self._captures[position].capture_id for position in self.shown]
        count = max(1, sum(name in self.tiles_of for name in names))
        pixels, size = min(_THUMBNAIL_PIXELS, _GALLERY_PIXELS // count), GALLERY_BYTES // count

        def draw(name: str) -> str | None:
            tiles = self.tiles_of.get(name)
            return _jpeg(self._drawn(tiles, pixels), size) if tiles else None

        pool = ThreadPoolExecutor(min(4, cv2.getNumberOfCPUs()))
        try:
            yield from zip(self.shown, pool.map(draw, names), strict=True)
        finally:
            pool.shutdown(cancel_futures=True)

    def channel_examples(self) -> Iterator[Example]:
        """Every channel of a few captures, of different labels if there are any."""
        by_label = defaultdict(list)
        for tiles in self.tiles_of.values():
            by_label[tiles[0].label].append(tiles)
        groups = [by_label[label] for label in (*self._labels, None) if label in by_label]
        groups = evenly(groups, _MOST_EXAMPLES)
        for group in groups:
            for tiles in evenly(group, _MOST_EXAMPLES // len(groups)):
                stored = read_shard(self._root / tiles[0].shard)
                mosaic, pictures = assemble(stored, tiles, 4 * _EXAMPLE_PIXELS), []
                for index, scale in enumerate(self.scales):
                    rgb = scale.colour(mosaic.image[..., index], mosaic.mask)
                    pictures.append((_jpeg(finish(rgb, mosaic, None)), scale.channel))
                yield Example(tiles[0].capture_id, tiles[0].label, pictures)

    def augmented_examples(self) -> list[Example]:
        """The leafiest tile of a few train captures, and its first copies."""
        copies = defaultdict(list)
        for tile in self._tiles:
            if tile.augmentation:
                copies[tile.capture_id].append(tile)
        examples = []
        for name in evenly(list(copies), _MOST_EXAMPLES):
            original = max(self.tiles_of[name], key=lambda tile: tile.foreground)
            its_own = [t for t in copies[name] if (t.row, t.col) == (original.row, original.col)]
            pictures = [
                (_jpeg(self._drawn([tile], _EXAMPLE_PIXELS)), tile.augmentation or "original")
                for tile in (original, *its_own[:3])
            ]
            examples.append(Example(name, original.label, pictures))
        return examples

    def _drawn(self, tiles: Sequence[TileRow], pixels: int) -> Array:
        stored = read_shard(self._root / tiles[0].shard)
        mosaic = assemble(stored, tiles, 4 * pixels, channel=0 if self.scales else None)
        rgb = mosaic.image
        if self.scales:
            rgb = self.scales[0].colour(mosaic.image[..., 0], mosaic.mask)
        return finish(rgb, mosaic, self._outlines)


def _choose_shown(captures: Sequence[CaptureRow]) -> list[int]:
    """Positions of all captures or, of too many, of the flagged ones first."""
    flagged = evenly([i for i, row in enumerate(captures) if row.flags], MOST_THUMBNAILS)
    others = [i for i, row in enumerate(captures) if not row.flags]
    chosen = flagged + evenly(others, MOST_THUMBNAILS - len(flagged))
    return sorted(chosen, key=lambda i: (not captures[i].tile_count, i))


def _jpeg(rgb: Array, most_bytes: float = math.inf) -> str:
    # Full colour resolution, or thin outlines would lose their colour.
    while len(jpeg := simplejpeg.encode_jpeg(rgb, 75, colorsubsampling="444")) > most_bytes:
        shrink = 0.9 * math.sqrt(most_bytes / len(jpeg))
        size = [max(1, int(side * shrink)) for side in rgb.shape[1::-1]]
        rgb = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
    return base64.b64encode(jpeg).decode()
