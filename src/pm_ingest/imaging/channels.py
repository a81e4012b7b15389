"""What a channel is. Shared code goes by this, and never by a channel's name."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Channel:
    """One plane of every tile.

    | `kind` | Holds |
    |---|---|
    | `colour` | One of the three 8-bit levels of a picture. All other kinds are float32 |
    | `intensity` | An amount of light |
    | `value` | Any other quantity that a turn of the leaf does not change |
    | `axis` | The direction of a line, in radians from 0 to pi, counter-clockwise |
    | `axis_part` | A vector at twice such an angle: its part along 0 degrees, or along 45 |
    | `filtered` | The light behind a filter whose axis is at 0, 45, 90 or 135 degrees |
    """

    name: str
    unit: str
    kind: Literal["colour", "intensity", "value", "axis", "axis_part", "filtered"] = "value"
    range: tuple[float, float] | None = None
    """The values that pictures span. By default, those found in the dataset."""
    turns_with: tuple[str, ...] = ()
    """For the last two kinds: the names of the whole set, in the order of their angles."""
    band: int | None = None
    """Of more than three channels: whether a picture shows it as red (0), green or blue (2)."""
    is_zero_off_leaf: bool = False


RGB = tuple(Channel(name, "8-bit level", "colour", (0, 255)) for name in ("red", "green", "blue"))


def are_rgb(channels: Sequence[Channel]) -> bool:
    """Whether tiles are uint8 pictures, in true or pseudo-colour, and not float32 values."""
    return any(channel.kind == "colour" for channel in channels)
