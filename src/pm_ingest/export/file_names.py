"""File names from users' text, which every system takes and tells apart."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

from pm_ingest.store.checksums import checksum

_MOST_BYTES = 80  # Windows allows 260 characters in a whole path
_DEVICES = re.compile(r"(?i)con|prn|aux|nul|(com|lpt)[0-9¹²³]")


def file_names(texts: Iterable[str]) -> dict[str, str]:
    """A name for each text, of letters, digits, `-` and `_`, with a checksum where two meet."""
    names = {text: _plain(text) for text in texts}
    while True:
        uses = Counter(map(_as_compared, names.values()))
        clashing = [text for text, name in names.items() if uses[_as_compared(name)] > 1]
        if not clashing:
            return names
        for text in clashing:
            names[text] += f"-{checksum(text.encode())[:6]}"


def _plain(text: str) -> str:
    # The end of an id tells captures apart, so it is the start that is cut.
    name = re.sub(r"[^\w-]+", "_", text).encode()[-_MOST_BYTES:].decode(errors="ignore")
    name = name.strip("_-") or "unnamed"
    return f"{name}_" if _DEVICES.fullmatch(name) else name


def _as_compared(name: str) -> str:
    """Windows compares names in upper case; macOS, folded and decomposed."""
    return unicodedata.normalize("NFD", name.upper().casefold())
