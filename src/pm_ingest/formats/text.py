"""Bytes to text, for files that people save on any system."""

from pm_ingest.errors import BadFile

# Unrestricted, the detector takes short Chinese and Western European files for rarer encodings.
_LAB_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "cp1252"]


def decode_text(data: bytes, encoding: str | None = None) -> str:
    """Decode with the user's `--encoding`, or else with the one that is detected."""
    try:
        text = data.decode(encoding) if encoding else data.decode(_detect(data), errors="replace")
    except UnicodeError as error:
        raise BadFile(
            f"is not {encoding} text ({error}); correct --encoding, or leave it out"
        ) from None
    return text.removeprefix("\ufeff")


def _detect(data: bytes) -> str:
    import chardet

    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_LAB_ENCODINGS)
    return found["encoding"] or "cp1252"
