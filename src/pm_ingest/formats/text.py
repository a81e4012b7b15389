"""Bytes to text, for files that people save on any system."""

# Unrestricted, the detector takes short Chinese and Western European files for rarer encodings.
_LAB_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "cp1252"]


def decode_text(data: bytes) -> str:
    import chardet

    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_LAB_ENCODINGS)
    return data.decode(found["encoding"] or "cp1252", errors="replace").removeprefix("\ufeff")
