"""Earlier split assignments, which captures inherit by content or by name."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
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

    def differs_from(self, other: "Place") -> bool:
        """A place that has no fold yet fits any."""
        return self.split != other.split or len({self.fold, other.fold} - {None}) > 1


def nearest_train(places: Iterable[Place | None]) -> Place | None:
    """Of several places, the one that harms no test set. One with a fold comes first."""
    known = [place for place in places if place]
    return min(known, key=lambda at: (at.distance_from_train(), at.fold is None), default=None)


def disagree(places: Iterable[Place]) -> bool:
    distinct = set(places)
    return any(one.differs_from(other) for one in distinct for other in distinct)


def place_of(row: SplitRow) -> Place:
    return Place(row.split, row.fold)


class History:
    """The rows of splits.parquet, oldest first, as they bear on the present captures."""

    def __init__(self, rows: Sequence[SplitRow], members: Sequence[Member]) -> None:
        self.rows = rows
        self._by_sample = {row.sample_id.casefold(): place_of(row) for row in rows}
        self._by_content = {row.content: place_of(row) for row in rows}
        self._by_both = {(row.sample_id.casefold(), row.content): place_of(row) for row in rows}
        self._by_capture = {(row.capture_id, row.content): place_of(row) for row in rows}
        self._holders = Counter(
            content for content, _ in {(m.content, m.sample_key) for m in members}
        )
        self._earlier_holders = Counter(row.content for row in rows)
        self._by_leaf_name = {row.leaf_name: place_of(row) for row in rows if row.leaf_name}
        self._by_group_value = {row.group_value: place_of(row) for row in rows if row.group_value}
        self._replaced = {r.capture_id: place_of(r) for r in rows if r.content not in self._holders}

    def place_by_content(self, member: Member) -> Place | None:
        """Where this very capture has been, under whatever name."""
        place = self._by_capture.get((member.capture_id, member.content))
        place = place or self._by_both.get((member.sample_key, member.content))
        # Two rows of a table may be equal by chance; two pictures may not.
        is_telling = member.has_pixels or self._earlier_holders[member.content] == 1
        if not place and is_telling and self._holders[member.content] == 1:
            return self._by_content.get(member.content)
        return place

    def place_in_first_frame(self, member: Member) -> Place | None:
        """Where a leaf of a tray began, though the tray may have been renamed since."""
        return self._by_content.get(member.first_content or "")

    def place_by_name(self, member: Member) -> Place | None:
        return self._by_sample.get(member.sample_key)

    def place_by_group_value(self, member: Member) -> Place | None:
        return self._by_group_value.get(member.group_value or "")

    def place_of_copies(self, member: Member) -> Place | None:
        """Where the same pixels have been, under any name."""
        return self._by_content.get(member.content) if member.has_pixels else None

    def place_of_predecessor(self, member: Member) -> Place | None:
        """Where the capture was that had this id, and whose content is gone."""
        return self._replaced.get(member.capture_id)

    def place_of_namesake(self, member: Member) -> Place | None:
        """Where the last capture was whose name may have meant this leaf."""
        if member.is_named or member.leaf_name is None:
            return self.place_by_name(member)
        return self._by_leaf_name.get(member.leaf_name) or self.place_by_name(member)

    def updated(
        self, members: Sequence[Member], places: Sequence[Place], originals: Mapping[str, str]
    ) -> list[SplitRow]:
        """Every assignment so far. Departed captures follow their sample or copy toward train.

        `originals` leads from each picture's content to that of the first of its copies.
        """
        placed = [(m, at) for m, at in zip(members, places, strict=True) if at.split != UNASSIGNED]
        current = {
            (m.sample_id, m.content): SplitRow(
                m.sample_id, m.content, *at, m.capture_id, m.leaf_name, m.group_value, m.signature
            )
            for m, at in placed
        }
        by_picture = {originals.get(m.content, m.content): at for m, at in placed if m.has_pixels}
        moves = {(m.sample_key, self.place_by_content(m)): at for m, at in placed}
        earlier = []
        for row in self.rows:
            if (row.sample_id, row.content) not in current:
                place = by_picture.get(originals.get(row.content, row.content))
                place = place or moves.get((row.sample_id.casefold(), place_of(row)), place_of(row))
                # Under an earlier name, a picture that is still here needs no second signature.
                signature = None if row.content in self._holders else row.signature
                earlier.append(
                    row._replace(split=place.split, fold=place.fold, signature=signature)
                )
        return [
            row._replace(copy_of=originals.get(row.content))
            for row in (*earlier, *current.values())
        ]
