"""The array type and mask ids that every module shares."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]

BACKGROUND = 0
LEAF = 1
IGNORE = 255
