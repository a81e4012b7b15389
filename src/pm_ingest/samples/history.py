"""Earlier split assignments, which captures inherit by sample id or by content."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from pm_ingest.samples.groups import Member
from pm_ingest.store.records import SPLITS, UNASSIGNED, SplitRow


class Place(NamedTuple):
    split: str
    fold: int | None = None

    def __str__(self) -> str:
        return self.split if self.fold is None else f"{self.split} (fold {self.fold})"

    def distance_from_train(self) -> tuple[int, int]:
        return SPLITS.index(self.split), self.fold or 0


class History:
    """The rows of splits.parquet, oldest first, as they bear on the present captures."""

    def __init__(self, rows: Sequence[SplitRow], members: Sequence[Member]) -> None:
        self._rows = rows
        self._by_sample = {row.sample_id.casefold(): Place(row.split, row.fold) for row in rows}
        self._by_content = {row.content: Place(row.split, row.fold) for row in rows}
        holders = defaultdict(set)
        for member in members:
            holders[member.content].add(member.sample_key)
        self._shared = {content for content, samples in holders.items() if len(samples) > 1}

    def own_place(self, member: Member) -> Place | None:
        """Where this capture has been. Pixels outrank names, so two names may be swapped."""
        by_sample = self._by_sample.get(member.sample_key)
        if member.content in self._shared:
            return by_sample
        by_content = self._by_content.get(member.content)
        # Two rows of a table may be equal by chance; two pictures may not.
        return (by_content or by_sample) if member.has_pixels else (by_sample or by_content)

    def place_of_copies(self, member: Member) -> Place | None:
        """Where the same pixels have been, under any name."""
        return self._by_content.get(member.content) if member.has_pixels else None

    def updated(self, members: Sequence[Member], places: Sequence[Place]) -> list[SplitRow]:
        """Every assignment so far. Departed captures follow their sample if it has moved."""
        placed = [(m, at) for m, at in zip(members, places, strict=True) if at.split != UNASSIGNED]
        current = {(m.sample_id, m.content): at for m, at in placed}
        by_content = {m.content: at for m, at in placed if m.has_pixels}
        by_sample = {m.sample_key: at for m, at in placed}
        departed = [
            SplitRow(
                row.sample_id,
                row.content,
                *(by_content.get(row.content) or self._followed(row, by_sample)),
            )
            for row in self._rows
            if (row.sample_id, row.content) not in current
        ]
        return departed + [SplitRow(*key, *at) for key, at in current.items()]

    @staticmethod
    def _followed(row: SplitRow, by_sample: dict[str, Place]) -> Place:
        was = Place(row.split, row.fold)
        now = by_sample.get(row.sample_id.casefold(), was)
        return now if now.distance_from_train()[0] <= was.distance_from_train()[0] else was


def commonest(labels: Sequence[str | None]) -> str | None:
    counts = Counter(label for label in labels if label is not None)
    return min(counts, key=lambda label: (-counts[label], label), default=None)
