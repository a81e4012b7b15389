"""Groups: the captures that must share a split."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

Link = tuple[int, int]
"""Two positions in a list of captures."""


@dataclass(frozen=True, slots=True)
class Member:
    """What splitting needs to know of a capture."""

    capture_id: str
    sample_id: str
    content: str
    label: str | None = None
    has_pixels: bool = True
    has_tiles: bool = True
    group_value: str | None = None
    """Its `--group-by` column and value, as in `plot=3`."""
    requested_split: str | None = None
    """From the sheet."""
    is_named: bool = False
    """Whether the user gave its sample id, so that it is no guess."""
    leaf_name: str | None = None
    """Equal for captures whose names may mean one leaf."""
    signature: str | None = None
    first_content: str | None = None
    """Of a leaf of a tray: the `content` of its place in the tray's first frame."""

    @property
    def sample_key(self) -> str:
        """`Leaf07` and `leaf07` are one leaf: the choice that cannot leak."""
        return self.sample_id.casefold()


def sets_by(keys: Iterable[Hashable | None]) -> list[list[int]]:
    """The positions of each key that occurs more than once. None equals nothing."""
    positions = defaultdict(list)
    for index, key in enumerate(keys):
        if key is not None:
            positions[key].append(index)
    return [same for same in positions.values() if len(same) > 1]


def links_by(keys: Iterable[Hashable | None]) -> list[Link]:
    """Links that connect everything with equal keys."""
    return [(first, other) for first, *others in sets_by(keys) for other in others]


class Partition:
    """Positions in sets that can be joined. SciPy has one too, but takes long to import."""

    def __init__(self, count: int, links: Iterable[Link] = ()) -> None:
        self._parent = list(range(count))
        for one, other in links:
            self.join(one, other)

    def root(self, index: int) -> int:
        """The position that stands for this one's set."""
        parent = self._parent
        while parent[index] != index:
            parent[index] = parent[parent[index]]
            index = parent[index]
        return index

    def join(self, kept: int, added: int) -> None:
        """The root of `kept` stands for both sets."""
        self._parent[self.root(added)] = self.root(kept)

    def sets(self) -> list[list[int]]:
        """Each in rising order."""
        sets = defaultdict(list)
        for index in range(len(self._parent)):
            sets[self.root(index)].append(index)
        return list(sets.values())


def links_within(times: Sequence[float | None], seconds: float) -> list[Link]:
    """Links between the times that follow one another within `seconds`."""
    timed = sorted((time, index) for index, time in enumerate(times) if time is not None)
    return [(i, j) for (t, i), (u, j) in pairwise(timed) if u - t <= seconds]
