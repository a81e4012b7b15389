"""Phone photos as uint8 RGB. Of their metadata, only orientation and time are ever read."""

import datetime
import importlib.util
import io
import re
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from PIL import ExifTags, JpegImagePlugin

from pm_ingest.config.limits import check_pixels
from pm_ingest.errors import BadFile
from pm_ingest.formats.images import FRAME_SUFFIXES, JPEG_START, decode_jpeg, decoding, open_picture
from pm_ingest.imaging.arrays import Array

PHOTO_SUFFIXES = (*FRAME_SUFFIXES, ".mpo", ".webp", ".heic", ".heif")
_MAX_OTHER_PIXELS = 80_000_000  # formats that cannot be decoded at reduced size


@dataclass
class Photo:
    """A photo whose header has been read."""

    data: bytes
    stored_shape: tuple[int, int]
    orientation: int
    taken_at: float | None

    @property
    def upright_shape(self) -> tuple[int, int]:
        return self.stored_shape[::-1] if self.orientation > 4 else self.stored_shape

    @cached_property
    def _whole(self) -> Array:
        if self.data.startswith(JPEG_START):
            return decode_jpeg(self.data)
        with open_picture(self.data, _MAX_OTHER_PIXELS) as picture:
            if picture.mode.startswith("I;16"):
                grey: Array = (np.asarray(picture) >> 8).astype(np.uint8)
                return cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
            return np.asarray(picture.convert("RGB"))

    def decoded(self) -> "Photo":
        """Decode now, so that damage is found while it is known which file this is."""
        self.stored()
        return self

    def stored(self, min_side: int = 0) -> Array:
        """The pixels as stored. With `min_side`, the longer side may shrink toward it."""
        if 0 < 2 * min_side <= max(self.stored_shape) and self.data.startswith(JPEG_START):
            return decode_jpeg(self.data, min_side=min_side)
        return self._whole

    def upright(self, min_side: int = 0) -> Array:
        return orient(self.stored(min_side), self.orientation)


def open_photo(data: bytes) -> Photo:
    """Read the header of a JPEG, PNG, WebP, BMP, TIFF or HEIC, told apart by content."""
    if data[4:8] == b"ftyp":
        if importlib.util.find_spec("pi_heif") is None:
            raise BadFile("is HEIC: install pm-ingest with its `heic` extra, or export it as JPEG")
        importlib.import_module("pi_heif").register_heif_opener()
    # Pillow's general opener refuses the 200 MP JPEGs of some phones.
    is_jpeg = data.startswith(JPEG_START)
    with (
        decoding("photo"),
        JpegImagePlugin.JpegImageFile(io.BytesIO(data))
        if is_jpeg
        else open_picture(data, _MAX_OTHER_PIXELS) as picture,
    ):
        check_pixels(picture.height, picture.width)
        exif = picture.getexif()
        orientation = exif.get(ExifTags.Base.Orientation)
        # Pillow turns a TIFF upright as it reads it.
        is_turned = orientation in range(2, 9) and picture.format != "TIFF"
        taken = exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal)
        return Photo(
            data,
            (picture.height, picture.width),
            int(orientation or 1) if is_turned else 1,
            _seconds(str(taken or exif.get(ExifTags.Base.DateTime))),
        )


def orient(pixels: Array, orientation: int) -> Array:
    """Turn stored pixels upright, by an EXIF orientation from 1 to 8."""
    if orientation in (6, 8):
        turn = cv2.ROTATE_90_CLOCKWISE if orientation == 6 else cv2.ROTATE_90_COUNTERCLOCKWISE
        return cv2.rotate(pixels, turn)
    if orientation in (5, 7):
        pixels = cv2.transpose(pixels)
    flip = {2: 1, 3: -1, 4: 0, 7: -1}.get(orientation)
    return pixels if flip is None else cv2.flip(pixels, flip)


def orient_window(pixels: Array, orientation: int, window: tuple[slice, slice]) -> Array:
    """`orient(pixels, orientation)[window]`, without turning the rest."""
    rows, cols = window[::-1] if orientation > 4 else window
    height, width = pixels.shape[:2]
    if orientation in (3, 4, 6, 7):
        rows = slice(height - rows.stop, height - rows.start)
    if orientation in (2, 3, 7, 8):
        cols = slice(width - cols.stop, width - cols.start)
    return orient(pixels[rows, cols], orientation)


def _seconds(exif_time: str) -> float | None:
    digits = "".join(re.findall(r"\d", exif_time))[:14]
    try:
        return datetime.datetime.strptime(digits + "Z", "%Y%m%d%H%M%S%z").timestamp()
    except ValueError:  # absent, or the zeros of a camera whose clock was never set
        return None
