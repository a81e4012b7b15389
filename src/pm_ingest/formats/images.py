"""Instrument frames from TIFF, PNG, BMP and JPEG, with their values untouched."""

import io
import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from pm_ingest.config.limits import MAX_ARCHIVE_MEMBERS, MAX_FRAME_PIXELS, MAX_PIXELS, check_pixels
from pm_ingest.errors import BadFile
from pm_ingest.imaging.arrays import Array

if TYPE_CHECKING:
    from PIL import Image
    from tifffile import TiffPage

JPEG_START = b"\xff\xd8\xff"
PNG_START = b"\x89PNG\r\n\x1a\n"
TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_TIFF_PALETTE = 3
FRAME_SUFFIXES = (".tif", ".tiff", ".png", ".bmp", ".jpg", ".jpeg")


@contextmanager
def decoding(kind: str) -> Iterator[None]:
    """Turn whatever a library raises on bytes in memory into a rejection."""
    try:
        yield
    except (BadFile, MemoryError):
        raise
    except Exception as error:
        detail = "unknown format" if "cannot identify" in str(error) else str(error)[:200]
        raise BadFile(f"is a truncated or damaged {kind} ({detail}); copy it again") from None


def decode_frame(data: bytes) -> Array:
    """Return one frame: (rows, cols), or (rows, cols, 3) RGB if its channels differ."""
    if data.startswith(TIFF_STARTS):
        with tiff_pages(data) as pages:
            if len(pages) != 1:
                raise BadFile(f"holds {len(pages)} frames where one was expected")
            return decode_page(pages[0], data)
    if data.startswith(PNG_START):
        import imagecodecs

        with decoding("PNG"):
            cols, rows = struct.unpack_from(">II", data, 16)
            check_pixels(rows, cols, MAX_FRAME_PIXELS)
            return _grey_or_rgb(imagecodecs.png_decode(data))
    if data.startswith(JPEG_START):
        return _grey_or_rgb(decode_jpeg(data, limit=MAX_FRAME_PIXELS))
    with open_picture(data, MAX_FRAME_PIXELS) as picture:
        return _grey_or_rgb(np.asarray(picture if picture.mode == "L" else picture.convert("RGB")))


def decode_jpeg(data: bytes, *, min_side: int = 0, limit: int = MAX_PIXELS) -> Array:
    """Return uint8 RGB as stored, refusing any damage.

    With `min_side`, it is halved up to three times, as long as its longer side stays that long.
    """
    import simplejpeg

    with decoding("JPEG"):
        rows, cols, _, _ = simplejpeg.decode_jpeg_header(data, strict=True)
        check_pixels(rows, cols, limit)
        shrink = next((n for n in (8, 4, 2) if 0 < n * min_side <= max(rows, cols)), 1)
        least = {"min_height": math.ceil(rows / shrink), "min_width": math.ceil(cols / shrink)}
        rgb: Array = simplejpeg.decode_jpeg(data, strict=True, **least)
        return rgb


def encode_jpeg(pixels: Array, quality: int) -> bytes:
    """Of uint8 RGB or grey. Colours keep their full resolution, or thin lines would lose theirs."""
    import simplejpeg

    pixels = np.ascontiguousarray(np.atleast_3d(pixels))
    colours = "RGB" if pixels.shape[2] == 3 else "GRAY"
    return bytes(simplejpeg.encode_jpeg(pixels, quality, colours, colorsubsampling="444"))


@contextmanager
def open_picture(data: bytes, limit: int = MAX_FRAME_PIXELS) -> Iterator["Image.Image"]:
    """Open with Pillow, which reads no pixels until they are asked for."""
    from PIL import Image

    if not data:
        raise BadFile("is empty; copy it again")
    with decoding("image"), Image.open(io.BytesIO(data)) as picture:
        check_pixels(picture.height, picture.width, limit)
        yield picture


def decode_class_ids(data: bytes) -> Array:
    """Return a mask file as (rows, cols) integers: a palette's indices, else its brightness."""
    with open_picture(data) as picture:
        if picture.mode in ("P", "L", "I", "I;16"):
            return np.asarray(picture)
        rgba = np.asarray(picture.convert("RGBA"))
        ids: Array = rgba[..., :3].max(axis=2) * (rgba[..., 3] > 0)
        return ids


@contextmanager
def tiff_pages(data: bytes) -> Iterator[list["TiffPage"]]:
    """The pages of a TIFF, thumbnails left out, not yet decoded."""
    import tifffile

    # Closing the stream lets go of the bytes: a TiffFile lingers until cycles are collected.
    with decoding("TIFF"), io.BytesIO(data) as stream, tifffile.TiffFile(stream) as tiff:
        pages = []
        for index, page in enumerate(tiff.pages):
            if index >= MAX_ARCHIVE_MEMBERS:
                raise BadFile(f"has more pages than the limit of {MAX_ARCHIVE_MEMBERS:,}")
            pages.append(page.aspage())
        if not pages:
            raise ValueError("no frame in it")
        yield [page for page in pages if not page.is_reduced] or pages


def decode_page(page: "TiffPage", data: bytes) -> Array:
    """Return one page of the TIFF `data`, as `decode_frame` would."""
    check_pixels(page.imagelength, page.imagewidth, MAX_FRAME_PIXELS)
    if page.samplesperpixel > 4 or page.imagedepth != 1 or page.dtype is None:
        raise BadFile("is not a plain greyscale or RGB TIFF; export it as one")
    if page.dtype.kind not in "uif":
        raise BadFile(f"holds {page.dtype} pixels, not counts or real numbers; export it again")
    if math.prod(page.chunks) > 4 * MAX_FRAME_PIXELS:
        raise ValueError("its header declares impossible strips or tiles")
    pieces = list(zip(page.dataoffsets, page.databytecounts, strict=True))
    if len(pieces) < math.prod(page.chunked) or any(at + n > len(data) for at, n in pieces):
        raise ValueError("its header promises more than the file holds")
    if page.is_final and page.parent.byteorder == "<":
        pixels = np.frombuffer(data, page.dtype, page.size, page.dataoffsets[0]).reshape(page.shape)
    else:
        pixels = page.asarray(maxworkers=1)
    # On counts, as ImageJ saves them, a colour table only says how to display them.
    is_indexed = page.photometric == _TIFF_PALETTE and page.bitspersample <= 8
    if is_indexed and page.colormap is not None:
        pixels = (page.colormap.T >> 8).astype(np.uint8)[pixels]
    elif page.axes.startswith("S"):
        pixels = np.moveaxis(pixels, 0, -1)
    return _grey_or_rgb(pixels)


def _grey_or_rgb(pixels: Array) -> Array:
    if pixels.ndim == 2:
        return pixels
    is_grey = pixels.shape[2] < 3 or all(
        np.array_equal(pixels[::step, :, 0], pixels[::step, :, channel])
        for step in (16, 1)  # a few rows settle it for nearly every colour picture
        for channel in (1, 2)
    )
    return np.ascontiguousarray(pixels[..., 0] if is_grey else pixels[..., :3])
