"""Phone photos as uint8 RGB. Of their metadata, only orientation, time and colours are read."""

import datetime
import importlib.util
import io
import re
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np
from PIL import ExifTags, Image, JpegImagePlugin

from pm_ingest.config.limits import check_pixels
from pm_ingest.errors import BadFile
from pm_ingest.formats.images import (
    FRAME_SUFFIXES,
    JPEG_START,
    PNG_START,
    TIFF_STARTS,
    decode_frame,
    decode_page,
    decoding,
    open_picture,
    tiff_pages,
)
from pm_ingest.formats.jpeg_quirks import decode_whole_jpeg
from pm_ingest.formats.photo_colours import eight_bit_rgb, to_srgb
from pm_ingest.imaging.arrays import Array

PHOTO_SUFFIXES = (*FRAME_SUFFIXES, ".mpo", ".webp", ".heic", ".heif")
_MAX_OTHER_PIXELS = 80_000_000  # formats that cannot be decoded at reduced size
_PNG_BIT_DEPTH = 24  # its place in the file
_HALF_OPAQUE = 128


@dataclass
class Photo:
    """A photo whose header has been read."""

    data: bytes
    stored_shape: tuple[int, int]
    orientation: int
    taken_at: float | None
    icc_profile: bytes | None = None
    """For `to_srgb`, which is slow, and so is left for the pixels that are used."""
    is_turned_by_xmp: bool = False
    """Whether `orientation` comes from XMP alone, which labelme does not read."""
    is_deep: bool = False
    has_alpha: bool = False
    _decodes: dict[int, Array] = field(default_factory=dict)

    @property
    def upright_shape(self) -> tuple[int, int]:
        return self.stored_shape[::-1] if self.orientation > 4 else self.stored_shape

    @cached_property
    def opaque(self) -> Array | None:
        """uint8 0/1 as stored, or None if nothing is transparent."""
        if not self.has_alpha:
            return None
        with open_picture(self.data, _MAX_OTHER_PIXELS) as picture:
            opaque = np.asarray(picture.convert("RGBA").getchannel("A")) >= _HALF_OPAQUE
        # Some programs write an alpha channel of zeros, and mean nothing by it.
        return opaque.astype(np.uint8) if opaque.any() and not opaque.all() else None

    def count_pages(self) -> int:
        """Pages or frames. The previews and depth maps that phones add are not counted."""
        if self.data.startswith(TIFF_STARTS):
            with tiff_pages(self.data) as pages:
                return len(pages)
        if self.data.startswith(JPEG_START) or _is_heif(self.data):
            return 1
        with open_picture(self.data, _MAX_OTHER_PIXELS) as picture:
            return getattr(picture, "n_frames", 1)

    def decoded(self) -> "Photo":
        """Decode now, so that damage is found while it is known which file this is."""
        self.stored()
        return self

    def stored(self, min_side: int = 0) -> Array:
        """The top 8 bits of the pixels as stored, which identify the photo.

        With `min_side`, the longer side may shrink toward it.
        """
        is_jpeg = self.data.startswith(JPEG_START)
        if not is_jpeg or 2 * min_side > max(self.stored_shape):
            min_side = 0
        if min_side not in self._decodes:
            pixels = decode_whole_jpeg(self.data, min_side) if is_jpeg else _decode_other(self.data)
            self._decodes[min_side] = pixels
        return self._decodes[min_side]

    def visible(self, min_side: int = 0) -> Array:
        """As `stored`, but at full range, and black where transparent."""
        pixels = eight_bit_rgb(_decode_deep(self.data)) if self.is_deep else self.stored(min_side)
        return pixels if self.opaque is None else pixels * self.opaque[..., None]

    def upright(self, min_side: int = 0) -> Array:
        return orient(self.visible(min_side), self.orientation)

    def upright_srgb(self) -> Array:
        return to_srgb(self.upright(), self.icc_profile)


def _decode_other(data: bytes) -> Array:
    with open_picture(data, _MAX_OTHER_PIXELS) as picture:
        if picture.mode.startswith("I;16"):
            grey: Array = (np.asarray(picture) >> 8).astype(np.uint8)
            return cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
        return np.asarray(picture.convert("RGB"))


def _decode_deep(data: bytes) -> Array:
    """Pillow keeps only the top 8 bits of a colour picture."""
    if data.startswith(PNG_START):
        return decode_frame(data)
    with tiff_pages(data) as pages:
        orientation = pages[0].tags.valueof(ExifTags.Base.Orientation, 1)
        return orient(decode_page(pages[0], data), int(orientation))


def _is_heif(data: bytes) -> bool:
    return data[4:8] == b"ftyp"


def open_photo(data: bytes) -> Photo:
    """Read the header of a JPEG, PNG, WebP, BMP, TIFF or HEIC, told apart by content."""
    if _is_heif(data):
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
        # To look for EXIF after a PNG's pixels, Pillow would decode them.
        is_bare_png = data.startswith(PNG_START) and b"eXIf" not in data
        exif = Image.Image.getexif(picture) if is_bare_png else picture.getexif()
        orientation = exif.get(ExifTags.Base.Orientation)
        # Pillow turns a TIFF upright as it reads it.
        is_turned = orientation in range(2, 9) and picture.format != "TIFF"
        taken = exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal)
        return Photo(
            data,
            (picture.height, picture.width),
            int(orientation or 1) if is_turned else 1,
            _seconds(str(taken or exif.get(ExifTags.Base.DateTime))),
            picture.info.get("icc_profile"),
            is_turned_by_xmp=is_turned and not _has_exif_orientation(picture),
            is_deep=_bits_per_sample(data, exif) > 8,
            has_alpha=picture.has_transparency_data,
        )


def _has_exif_orientation(picture: Image.Image) -> bool:
    """`getexif` mixes XMP's orientation in."""
    exif = Image.Exif()
    exif.load(picture.info.get("exif", b""))
    return ExifTags.Base.Orientation in exif


def _bits_per_sample(data: bytes, tags: Image.Exif) -> int:
    if data.startswith(TIFF_STARTS):
        return int(np.max(tags.get(ExifTags.Base.BitsPerSample, 8)))
    return data[_PNG_BIT_DEPTH] if data.startswith(PNG_START) else 8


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
