"""JPEGs that break the standard in ways that cost no pixel.

libjpeg warns of these as it does of damage, and its first warning hides the rest. So the quirks
are taken out, and what remains must decode without any warning.
"""

import re
from collections.abc import Iterator

from pm_ingest.errors import BadFile
from pm_ingest.formats.images import decode_jpeg
from pm_ingest.imaging.arrays import Array

_START, _END = b"\xff\xd8", b"\xff\xd9"
_JFIF, _ICC, _SCAN = 0xE0, 0xE2, 0xDA
_SEQUENTIAL_FRAMES = (0xC0, 0xC1)
_ALL_COEFFICIENTS = bytes([0, 63, 0])  # how the header of a sequential scan must end
_SEGMENT = re.compile(rb"\xff[\xc0-\xcf\xd9-\xfe]")
_RESTART = re.compile(rb"(\xff[\xd0-\xd7])")
_MOST_SEGMENTS = 10_000


def decode_whole_jpeg(data: bytes, min_side: int = 0) -> Array:
    """As `decode_jpeg`, but refuse only a file whose pixels are not all there."""
    try:
        return decode_jpeg(data, min_side=min_side)
    except BadFile as error:
        # The picture's own last byte or two may look like the padding that follows them.
        for kept in (None, 0, 1, 2):
            try:
                return decode_jpeg(b"".join(_tidied(data, kept)), min_side=min_side)
            except BadFile:
                continue
        raise error


def _tidied(data: bytes, padding_kept: int | None) -> Iterator[bytes]:
    """The file's segments, without what lies between them."""
    yield _START
    position, is_sequential = len(_START), False
    for _ in range(_MOST_SEGMENTS):
        found = _SEGMENT.search(data, position)
        if not found or found[0] == _END:
            # Progressive scans could be missing unnoticed. A sequential one that is cut warns.
            if found or is_sequential:
                yield _END
            return
        kind, start = found[0][1], found.end()
        position = start + int.from_bytes(data[start : start + 2])
        segment = data[found.start() : position]
        is_sequential |= kind in _SEQUENTIAL_FRAMES
        if kind == _SCAN:
            yield segment[:-3] + _ALL_COEFFICIENTS if is_sequential else segment
            following = _SEGMENT.search(data, position)
            scan = data[position : following.start() if following else None]
            position += len(scan)
            # Padding in a file with no end marker may be where a copy was cut short.
            yield _unpadded(scan, padding_kept) if following else scan
        elif kind == _JFIF and segment[4:9] == b"JFIF\0":
            yield segment[:9] + b"\x01" + segment[10:]  # the only major version
        elif kind != _ICC:
            yield segment


def _unpadded(scan: bytes, kept: int | None) -> bytes:
    """Padding is one byte, repeated. Anything else left over is what damage leaves too."""
    if kept is None:
        return scan
    pieces = _RESTART.split(scan)
    for index in range(0, len(pieces), 2):
        piece = pieces[index]
        length = len(piece.rstrip(piece[-1:]))
        if len(piece) - length > 2:
            pieces[index] = piece[: length + kept + piece[:length].endswith(b"\xff")]
    return b"".join(pieces)
