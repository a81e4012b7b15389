"""Each capture's picture, with the outlines that a model gave it."""

from collections.abc import Sequence

import numpy as np
import simplejpeg

from pm_ingest.drawing.colours import outline_colours, scale_of
from pm_ingest.drawing.mosaic import assemble, finish
from pm_ingest.imaging.palettes import stops_of
from pm_ingest.store.levels import channel_ranges
from pm_ingest.store.records import TileRow
from pm_ingest.store.shards import Tiles
from pm_ingest.store.versions import Version

_PIXELS = 500_000


class Overlays:
    """Physical channels are shown by the first, on one colour scale for all captures."""

    def __init__(self, version: Version, tiles: Sequence[TileRow], classes: Sequence[str]) -> None:
        colours = [colour for _, colour in outline_colours(classes)]
        self._outlines = stops_of(" ".join(["000000", *colours])).astype(np.uint8)
        self._scale, channels = None, version.manifest.channel_details
        if tiles and not version.manifest.is_rgb:
            ranges = channel_ranges(version.root, channels, tiles, tail=0.5)
            self._scale = scale_of(channels[0], *ranges[channels[0].name])

    def jpeg(self, stored: Tiles, tiles: Sequence[TileRow]) -> bytes:
        mosaic = assemble(stored, tiles, 4 * _PIXELS, channel=0 if self._scale else None)
        rgb = self._scale.colour(mosaic.image[..., 0], mosaic.mask) if self._scale else mosaic.image
        picture = finish(rgb, mosaic, self._outlines)
        jpeg: bytes = simplejpeg.encode_jpeg(picture, 85, colorsubsampling="444")
        return jpeg
