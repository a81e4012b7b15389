"""Groups: the captures that must share a split."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise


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
    """Its value in the `--group-by` column."""
    requested_split: str | None = None

    @property
    def sample_key(self) -> str:
        """`Leaf07` and `leaf07` are one leaf: the choice that cannot leak."""
        return self.sample_id.casefold()


def links_by(keys: Iterable[Hashable | None]) -> list[tuple[int, int]]:
    """Pairs of positions that connect everything with equal keys. None connects nothing."""
    first: dict[Hashable, int] = {}
    pairs = ((first.setdefault(key, i), i) for i, key in enumerate(keys) if key is not None)
    return [(earlier, later) for earlier, later in pairs if earlier != later]


def connected(count: int, links: Iterable[tuple[int, int]]) -> list[list[int]]:
    """The sets of positions below `count` that `links` join, each in rising order."""
    parent = list(range(count))

    def root(index: int) -> int:
        while parent[index] != index:
            parent[index] = parent[parent[index]]
            index = parent[index]
        return index

    for one, other in links:
        parent[root(one)] = root(other)
    sets = defaultdict(list)
    for index in range(count):
        sets[root(index)].append(index)
    return list(sets.values())


def links_within(times: Sequence[float | None], seconds: float) -> list[tuple[int, int]]:
    """Pairs of positions whose times follow one another within `seconds`."""
    timed = sorted((time, index) for index, time in enumerate(times) if time is not None)
    return [(i, j) for (t, i), (u, j) in pairwise(timed) if u - t <= seconds]
