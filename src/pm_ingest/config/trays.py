"""Settings for frames that show several leaves."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, WithJsonSchema, model_validator

from pm_ingest.config.options import RUN, Settings, option

MOST_LEAVES = 999
MOST_ROWS = 26  # each has a letter


def _wanted(value: Any) -> Any:
    text = "x".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    text = text.strip().casefold()
    if value is None or text == "auto":
        return value and text
    if found := re.fullmatch(r"(\d{1,9})(?: *[x*\N{MULTIPLICATION SIGN}] *(\d{1,9}))?", text):
        rows, cols = int(found[1]), int(found[2] or 1)
        if 1 <= rows * cols <= MOST_LEAVES and (not found[2] or rows <= MOST_ROWS):
            return (rows, cols) if found[2] else rows
    raise ValueError(
        f"give auto, a count of 1 to {MOST_LEAVES}, or a grid of up to {MOST_ROWS} rows such as 4x5"
    )


WantedLeaves = Annotated[
    Literal["auto"] | int | tuple[int, int] | None,
    BeforeValidator(_wanted),
    WithJsonSchema({"type": ["integer", "string", "array", "null"]}),
]


class TraySettings(Settings):
    """How a frame is cut into leaves."""

    leaves: WantedLeaves = option(
        None, "auto|N|ROWSxCOLS", "Cut each frame into leaves: as many as are found, N, or a grid"
    )
    # The shapes in the file count toward the tiles, and its path does not.
    layout: Annotated[Path | None, RUN] = option(
        None, "FILE", "Cut each frame by a Labelme JSON, whose shapes are the named places"
    )

    @model_validator(mode="after")
    def _check_cutting(self) -> Self:
        if self.leaves and self.layout:
            raise ValueError("give either leaves or layout, not both")
        return self

    @property
    def cuts_frames(self) -> bool:
        return bool(self.leaves or self.layout)
