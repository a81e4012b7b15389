"""Sizes past which input is refused before it is decoded. docs/options.md lists them."""

from pm_ingest.errors import BadFile

MAX_FILE_BYTES = 2**30
MAX_PIXELS = 210_000_000
MAX_FRAME_PIXELS = 50_000_000
MAX_ARCHIVE_MEMBERS = 10_000
MAX_TABLE_BYTES = 200 * 2**20
MAX_TABLE_CELLS = 10_000_000
MAX_SHAPES = 100_000
MAX_COORDINATE = 200_000  # Pillow's time to draw a circle grows with its radius
MAX_TILE_SIDE = 8192


def check_pixels(rows: int, cols: int, limit: int = MAX_PIXELS) -> None:
    """Refuse an image size that a header declares, before memory is set aside for it."""
    if rows <= 0 or cols <= 0:
        raise BadFile(f"declares an impossible size of {cols} x {rows} pixels; export it again")
    if rows * cols > limit:
        raise BadFile(f"declares {cols} x {rows} pixels, over the limit of {limit:,} pixels")
