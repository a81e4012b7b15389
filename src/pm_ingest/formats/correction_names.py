"""What the name of a person's mask says."""

import re

CORRECTIONS = "<corrections>/"
"""How the path starts, among the source's, of a file in the folder of corrections."""

_NAME = re.compile(r"(?i)(.+?)(_mask\.(?:png|tiff?|bmp|jpe?g)|\.json)")


def subject_of(path: str) -> str | None:
    """`day1/leaf07_mask.png` and `day1/leaf07.json` give `day1/leaf07`. None for other files."""
    found = _NAME.fullmatch(path.removeprefix(CORRECTIONS))
    return found[1] if found else None


def is_drawing(path: str) -> bool:
    return path.casefold().endswith(".json")
