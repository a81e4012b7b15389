"""What phones say in a photo's name."""

import re


def unedited_id(capture_id: str) -> str | None:
    """An iPhone saves its edit of `IMG_1234` as `IMG_E1234`."""
    original, changes = re.subn(r"(?i)(?<![^/])(IMG_)E(\d+)$", r"\1\2", capture_id)
    return original if changes else None
