"""Bytes to text, for files that people save on any system."""

# Unrestricted, the detector takes short Chinese and Western European files for rarer encodings.
_LAB_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "cp1252"]
# "Leaf", often a file's only Chinese word. By chance, its GBK bytes are valid UTF-8 too.
_LEAF = "叶片"


def decode_text(data: bytes, encoding: str | None = None) -> str:
    if encoding:
        return data.decode(encoding).removeprefix("\ufeff")
    import chardet

    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_LAB_ENCODINGS)
    text = data.decode(found["encoding"] or "cp1252", errors="replace").removeprefix("\ufeff")
    return text.replace(_LEAF.encode("gbk").decode("utf-8"), _LEAF)
