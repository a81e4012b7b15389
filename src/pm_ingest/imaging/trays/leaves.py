"""The leaves of one frame, each at a named place."""

from dataclasses import dataclass
from typing import Literal

from pm_ingest.imaging.arrays import Array

Wanted = Literal["auto"] | int | tuple[int, int]
"""As many leaves as there are, a count of them, or a grid of (rows, cols)."""


@dataclass
class Leaves:
    labels: Array
    """uint16, (rows, cols): 0 where there is no leaf, and k on the leaf at `places[k - 1]`."""
    places: list[str]
    """Only the places that hold a leaf."""


def grid_place(row: int, col: int) -> str:
    """`B3` for row 1 and column 2."""
    return f"{chr(ord('A') + row)}{col + 1}"
