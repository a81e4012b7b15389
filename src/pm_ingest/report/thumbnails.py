"""The thumbnails of a saved page. Those that the last page had are not drawn again."""

import os
import zipfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from pm_ingest.report.pictures import Pictures
from pm_ingest.store.records import CaptureRow
from pm_ingest.store.selection import evenly
from pm_ingest.store.writing import replacing

MOST_THUMBNAILS = 10_000
# All thumbnails share these, so that the page's size and the time to draw it stay bounded.
GALLERY_BYTES = 15_000_000
_GALLERY_PIXELS, _MOST_PIXELS = 50_000_000, 80_000
_KEPT = "cache/thumbnails.zip"


def choose_shown(captures: Sequence[CaptureRow], doubted: set[str]) -> list[int]:
    """Positions of all captures or, of too many, of the flagged and doubted ones first."""
    is_first = [bool(row.flags) or row.capture_id in doubted for row in captures]
    first = evenly([i for i, wanted in enumerate(is_first) if wanted], MOST_THUMBNAILS)
    others = [i for i, wanted in enumerate(is_first) if not wanted]
    return sorted(first + evenly(others, MOST_THUMBNAILS - len(first)))


def thumbnails_of(
    pictures: Pictures, captures: Sequence[CaptureRow], *, keep: bool
) -> list[bytes | None]:
    """JPEGs. With `keep`, they replace those that the dataset's cache holds."""
    tiles_of = pictures.contents.originals_of([capture.capture_id for capture in captures])
    pixels = _MOST_PIXELS
    while pixels * sum(bool(capture.height_px) for capture in captures) > _GALLERY_PIXELS:
        pixels //= 2  # in steps, so that one more capture seldom changes the size
    most_bytes = GALLERY_BYTES * pixels // _GALLERY_PIXELS
    path = pictures.contents.version.root / _KEPT
    earlier = _read(path)

    def draw(capture: CaptureRow) -> tuple[str, bytes | None]:
        tiles = tiles_of.get(capture.capture_id, [])
        key = pictures.key_of(capture, tiles, pixels, most_bytes)
        return key, earlier.get(key) or pictures.thumbnail(capture, tiles, pixels, most_bytes)

    with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
        drawn = list(pool.map(draw, captures))
    now = {key: jpeg for key, jpeg in drawn if jpeg}
    if keep and now.keys() != earlier.keys():
        _write(path, now)
    return [jpeg for _, jpeg in drawn]


def _read(path: Path) -> dict[str, bytes]:
    with suppress(OSError, EOFError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return {key: archive.read(key) for key in archive.namelist()}
    return {}


def _write(path: Path, thumbnails: dict[str, bytes]) -> None:
    """If that fails, the next page only takes longer."""
    with suppress(OSError), replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for key, jpeg in thumbnails.items():
            archive.writestr(key, jpeg)
