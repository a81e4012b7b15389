"""The camera's saved settings: `#` lines, then `Key<TAB>Value`."""

import re
from collections import defaultdict
from typing import Any

from pm_ingest.config.limits import MAX_FRAME_PIXELS
from pm_ingest.errors import BadFile
from pm_ingest.formats.text import decode_text

MAX_DUMP_BYTES = 2**20

_NUMBERS = {"width": "Width", "height": "Height", "offset_x": "OffsetX", "offset_y": "OffsetY"}
_MERGING = ("BinningHorizontal", "BinningVertical", "DecimationHorizontal", "DecimationVertical")
_SWITCH = {"0": False, "false": False, "off": False, "1": True, "true": True, "on": True}
_MIRRORS = {(True, False): "left-right", (False, True): "up-down", (True, True): "both"}


def read_settings_dump(data: bytes, encoding: str | None = None) -> dict[str, Any] | None:
    """Return what a dump says, under the names of the options, or None for other text.

    `model` is the text that names the camera, and `merging` a setting that joins pixels.
    """
    if not re.search(rb"(?i)pixelformat|genapi", data.replace(b"\0", b"")):
        return None  # a lab's notes, in whatever encoding, must not reject its frames
    is_plain = data.isascii() and b"\0" not in data
    text = data.decode() if is_plain else decode_text(data, encoding)
    entries: dict[str, list[str]] = defaultdict(list)
    model = []
    for line in text.splitlines():
        key, *value = line.split(maxsplit=1) or ["#"]
        if re.match(r"\s*#\s*Device\b|\s*DeviceModelName\b", line):
            model.append(line.strip()[:200])
        entries[key.casefold()].append("".join(value).strip())
    if "pixelformat" not in entries and "GenApi persistence file" not in text:
        return None

    def value_of(key: str) -> str | None:
        values = list(dict.fromkeys(entries.get(key.casefold(), ())))
        if len(values) > 1:
            raise BadFile(f"gives {key} as both {values[0]!r:.40} and {values[1]!r:.40}")
        return values[0] if values else None

    def number(key: str) -> int | None:
        value, least = value_of(key), 0 if key.startswith("Offset") else 1
        if value is None:
            return None
        if not re.fullmatch("[0-9]{1,9}", value) or not least <= int(value) <= MAX_FRAME_PIXELS:
            raise BadFile(f"gives {key} as {value!r:.40}, which is not a number of pixels")
        return int(value)

    def is_on(key: str) -> bool:
        value = value_of(key)
        if value is not None and value.casefold() not in _SWITCH:
            raise BadFile(f"gives {key} as {value!r:.40}, which is neither 0 nor 1")
        return _SWITCH[(value or "0").casefold()]

    if not value_of("PixelFormat"):
        raise BadFile("has no `PixelFormat<TAB>name` line: it is cut short, or was edited")
    facts = {name: number(key) for name, key in _NUMBERS.items()} | {
        "pixel_format": value_of("PixelFormat"),
        "mirror": _MIRRORS.get((is_on("ReverseX"), is_on("ReverseY"))),
        "merging": next((key for key in _MERGING if (number(key) or 1) > 1), None),
        "model": " ".join(model[:2]) or None,
    }
    return {name: value for name, value in facts.items() if value is not None}
