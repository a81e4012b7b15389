"""Each capture's picture, with the outlines that a model gave it."""

from collections.abc import Sequence

from pm_ingest.drawing.colours import outline_table, scale_of
from pm_ingest.drawing.mosaic import assemble, finish
from pm_ingest.report.pictures import jpeg_of
from pm_ingest.store.levels import channel_ranges
from pm_ingest.store.records import TileRow
from pm_ingest.store.shards import Tiles
from pm_ingest.store.versions import Version

_PIXELS = 500_000


class Overlays:
    """Physical channels are shown by the first, on one colour scale for all captures."""

    def __init__(self, version: Version, tiles: Sequence[TileRow], classes: Sequence[str]) -> None:
        self._outlines = outline_table(classes)
        self._scale, channels = None, version.manifest.channel_details
        if tiles and not version.manifest.is_rgb:
            ranges = channel_ranges(version.root, channels, tiles, tail=0.5)
            self._scale = scale_of(channels[0], *ranges[channels[0].name])

    def jpeg(self, stored: Tiles, tiles: Sequence[TileRow]) -> bytes:
        mosaic = assemble(stored, tiles, 4 * _PIXELS, channel=0 if self._scale else None)
        rgb = self._scale.colour(mosaic.image[..., 0], mosaic.mask) if self._scale else mosaic.image
        return jpeg_of(finish(rgb, mosaic, self._outlines), quality=85)
