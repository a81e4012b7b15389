"""What is known of the leaf in one capture."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

Value = str | float


@dataclass(slots=True)
class Identity:
    """One capture, as its user describes it."""

    capture_id: str
    sample_id: str
    file_paths: Sequence[str] = ()
    occasion: str | None = None
    values: dict[str, Value] = field(default_factory=dict)
    """From pattern and sheet: severity, label, split, exclude and the user's own columns."""

    is_named: bool = False
    """Whether the user's pattern or sheet gave the sample id, so that it is no guess."""
    frame: "Identity | None" = None
    """The frame that it was cut out of."""
    place: str | None = None
    """Its place in that frame."""
    first_content: str | None = None
    """The `content` of that place in the tray's first frame."""
    other_names: tuple[str, ...] = ()
    """What the instrument's tables call such a leaf."""
    other_days: dict[str, dict[str, Value]] = field(default_factory=dict)
    """By day: the sheet's rows for this leaf that no capture of that day takes."""

    @property
    def folder(self) -> str:
        return self.occasion or posixpath.dirname(self.capture_id)


def loose_key(name: Value) -> str:
    """Equal for names that differ only in case, slashes, or the zeros that Excel drops."""
    text = str(name).strip().replace("\\", "/").removeprefix("./").casefold()
    if re.fullmatch(r"\d+(\.\d+)?", text):
        return (text.rstrip("0").rstrip(".") if "." in text else text).lstrip("0") or "0"
    return text
