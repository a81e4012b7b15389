"""Tiles as picture files, for training code that reads folders."""

import io
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
from imagecodecs import PNG, png_encode

from pm_ingest.errors import UsageError, did_you_mean
from pm_ingest.export.file_names import file_names
from pm_ingest.export.job import ExportJob, LoadedTile
from pm_ingest.formats.images import encode_jpeg
from pm_ingest.formats.spreadsheets import write_csv
from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.channels import Channel
from pm_ingest.store.levels import channel_ranges, levels_of
from pm_ingest.store.records import TileRow

_JPEG_QUALITY = 95
_LISTED = ("capture_id", "sample_id", "split", "fold", "label", "row", "col", "augmentation")


def encode_png(pixels: Array) -> bytes:
    """uint8 grey or RGB. On leaves, these settings are the fastest, and among the smallest."""
    return bytes(png_encode(pixels, level=1, filter=PNG.FILTER.UP, strategy=PNG.STRATEGY.RLE))


class PictureWriter:
    """Photos keep their levels. Physical channels are scaled to 8 bits, unless `exact`."""

    def __init__(
        self,
        job: ExportJob,
        tiles: Sequence[TileRow],
        suffix: str,
        channels: Sequence[str] | None = None,
        exact: bool = False,
    ) -> None:
        manifest = job.version.manifest
        self._job, self._tiles = job, tiles
        self._stems = file_names({tile.capture_id for tile in tiles})
        self._is_rgb = manifest.is_rgb
        if channels and self._is_rgb:
            raise UsageError("--channels is for physical channels, and these tiles are RGB")
        self.channels = _choose_channels(manifest.channel_details, channels, exact)
        self._positions = [manifest.channels.index(name) for name in self.channels]
        self.suffix = (".png" if self._is_rgb else ".tif") if exact else suffix
        self.ranges: dict[str, tuple[float, float]] = {}
        if not self._is_rgb and not exact:
            self.ranges = self._ranges()
            scaled = (
                f"{name} {low:.3g} to {high:.3g}" for name, (low, high) in self.ranges.items()
            )
            job.result.notes.append(
                f"Scaled to 8 bits, and clipped: {', '.join(scaled)}. --exact keeps the values"
            )

    def stem(self, tile: TileRow) -> str:
        copy = f"_aug{tile.index}" if tile.augmentation else ""
        return f"{self._stems[tile.capture_id]}_r{tile.row}_c{tile.col}{copy}"

    def write(
        self,
        folder_of: Callable[[TileRow], str],
        also: Callable[[LoadedTile], None] = lambda tile: None,
    ) -> None:
        """Write each tile's picture into its folder, and list them all in tiles.csv."""

        def path_of(tile: TileRow) -> str:
            return f"{folder_of(tile)}/{self.stem(tile)}{self.suffix}"

        def write_one(tile: LoadedTile) -> None:
            with (self._job.folder / path_of(tile.row)).open("xb") as file:
                file.write(self._encode(tile.image))
            also(tile)

        with ThreadPoolExecutor(cv2.getNumberOfCPUs()) as pool:
            for batch in self._job.batches(self._tiles):
                list(pool.map(write_one, batch))
        listed = ((t, t._asdict() | {"fold": self._job.fold_name(t.fold)}) for t in self._tiles)
        rows = ([path_of(tile), *map(cells.get, _LISTED)] for tile, cells in listed)
        write_csv(self._job.folder / "tiles.csv", ["file", *_LISTED], rows)

    def facts(self) -> dict[str, object]:
        return {"picture_channels": self.channels, "picture_ranges": self.ranges or None}

    def _ranges(self) -> dict[str, tuple[float, float]]:
        """From train alone, so that nothing about val or test shapes the pictures."""
        version = self._job.version
        train = [tile for tile in self._tiles if tile.split == "train"] or self._tiles
        found = channel_ranges(version.root, version.manifest.channel_details, train, tail=0.1)
        # From 0 at least: held-out leaves may be sicker, and a lesion must not turn into backdrop.
        return {
            name: (min(found[name][0], 0.0), max(found[name][1], 0.0)) for name in self.channels
        }

    def _encode(self, image: Array) -> bytes:
        if self.suffix == ".tif":
            return _encode_tiff(image[..., self._positions])
        if self.ranges:
            image = self._levels(image)
        return encode_png(image) if self.suffix == ".png" else encode_jpeg(image, _JPEG_QUALITY)

    def _levels(self, image: Array) -> Array:
        """One channel gives grey; two or three give red, green and blue."""
        levels = np.zeros((*image.shape[:2], 1 if len(self.ranges) == 1 else 3), np.uint8)
        for band, (low, high) in enumerate(self.ranges.values()):
            levels[..., band] = levels_of(image[..., self._positions[band]], low, high)
        return levels


def _choose_channels(
    channels: list[Channel], asked: Sequence[str] | None, exact: bool
) -> list[str]:
    stored = [channel.name for channel in channels]
    if not asked:
        by_band = {channel.band: channel.name for channel in channels}
        if exact or len(stored) <= 3:
            return stored
        return [by_band[band] for band in range(3)] if by_band.keys() >= {0, 1, 2} else stored[:3]
    names = [
        name.strip().casefold() for name in (asked.split(",") if isinstance(asked, str) else asked)
    ]
    for name in names:
        if name not in stored:
            known = f"{did_you_mean(name, stored)}; choose from {', '.join(stored)}"
            raise UsageError(f"--channels: the dataset has no {name!r}{known}")
    if len(set(names)) < len(names) or (len(names) > 3 and not exact):
        raise UsageError("--channels: name each once, and at most three unless with --exact")
    return names


def _encode_tiff(image: Array) -> bytes:
    import tifffile

    file, is_single = io.BytesIO(), image.shape[2] == 1
    pixels, layout = (image[..., 0], None) if is_single else (image, "contig")
    tifffile.imwrite(file, pixels, photometric="minisblack", planarconfig=layout)
    return file.getvalue()
