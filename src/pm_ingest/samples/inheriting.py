"""The place that a leaf already has: from earlier versions, a followed dataset or the sheet."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from pm_ingest.errors import IngestError, some_of
from pm_ingest.samples.groups import Member, sets_by
from pm_ingest.samples.history import History, Place, disagree, nearest_train, place_of
from pm_ingest.store.records import SplitRow

Family = list[Member]
"""Captures that the user has put together: one sample, or one value of `--group-by`."""


class Followed:
    """A dataset of `--splits-from`."""

    def __init__(self, rows: Sequence[SplitRow], members: Sequence[Member], folds: int) -> None:
        self._history, self._folds = History(rows, members), folds
        self._by_leaf_name = defaultdict(set)
        for row in rows:
            self._by_leaf_name[row.leaf_name].add(place_of(row))

    def places(self, family: Family) -> set[Place]:
        found = {self._history.place_by_content(member) for member in family if member.has_pixels}
        if not any(found):
            found = {self._history.place_by_name(member) for member in family}
        if not any(found):
            guesses = (m.leaf_name for m in family if m.leaf_name and not m.is_named)
            found = {nearest_train(at for name in guesses for at in self._by_leaf_name[name])}
        return {
            at if at.fold is not None and at.fold < self._folds else Place(at.split)
            for at in found
            if at
        }


@dataclass
class Heritage:
    history: History
    followed: Mapping[str, Followed]
    departed_copies: Mapping[str, Place]
    """By content: where the altered copies of a picture were, that have since gone."""

    def place(self, families: list[Family]) -> Place | None:
        """Of families that copies tie together."""
        inside = [member for family in families for member in family]
        place = nearest_train(
            [
                *map(self._family_place, families),
                *map(self.history.place_of_copies, inside),
                *(self.departed_copies.get(member.content) for member in inside),
            ]
        )
        if wanted := nearest_train(map(self._followed_place, families)):
            if place and len(families) == 1 and place.split != wanted.split:
                raise would_move(inside, f"is in {place}, but in {wanted} in --splits-from")
            if not place or wanted.distance_from_train()[0] < place.distance_from_train()[0]:
                place = wanted
        requested = sorted({m.requested_split for m in inside if m.requested_split})
        if len(requested) > 1:
            raise IngestError(
                f"the sheet puts {_names(inside)} in both {' and '.join(requested)}, but as one "
                "leaf, group or picture they must share a split; correct its `split` column"
            )
        if requested and place and place.split != requested[0]:
            raise would_move(inside, f"is in {place}, but the sheet asks for {requested[0]}")
        return place or (Place(requested[0]) if requested else None)

    def _family_place(self, family: Family) -> Place | None:
        """Content outranks names, so that mixed-up names can be put right."""
        samples = defaultdict(list)
        for member in family:
            samples[member.sample_key].append(member)
        places = set()
        for sample in samples.values():
            places |= self._sample_places(sample)
        places = places or set(filter(None, map(self.history.place_by_group_value, family)))
        return _one_place(family, places, "must now stay together, but have been in {}")

    def _sample_places(self, sample: list[Member]) -> set[Place]:
        if found := set(filter(None, map(self.history.place_by_content, sample))):
            return found
        place = nearest_train(self.departed_copies.get(member.content) for member in sample)
        place = place or nearest_train(map(self.history.place_in_first_frame, sample))
        # A guessed name counts later, and only if no capture that is still here shares it.
        if any(member.is_named for member in sample):
            place = place or self.history.place_by_name(sample[0])
        place = place or nearest_train(map(self.history.place_of_predecessor, sample))
        return {place} if place else set()

    def _followed_place(self, family: Family) -> Place | None:
        by_dataset = [
            _one_place(
                family, other.places(family), f"must stay together, but {name} has them in {{}}"
            )
            for name, other in self.followed.items()
        ]
        if len({place.split for place in by_dataset if place}) > 1:
            said = (
                f"{at.split} in {name}"
                for name, at in zip(self.followed, by_dataset, strict=True)
                if at
            )
            raise IngestError(
                f"{_names(family)} is in {' but '.join(said)}. Follow only one of them, or build "
                "the one again with --resplit and --splits-from the other"
            )
        return next(filter(None, by_dataset), None)


def _one_place(family: Family, places: set[Place], cause: str) -> Place | None:
    if disagree(places):
        raise would_move(family, cause.replace("{}", " and ".join(sorted(map(str, places)))))
    return nearest_train(places)


def parted_namesakes(members: Sequence[Member], history: History) -> list[Member]:
    """Captures of one guessed name that are already in different places stay separate samples.

    A guess moves nothing, and a sample never spans splits.
    """
    parted = list(members)
    for same in sets_by(member.sample_key for member in members):
        places = filter(None, (history.place_by_content(members[i]) for i in same))
        if disagree(places):
            for index in (index for index in same if not members[index].is_named):
                parted[index] = replace(members[index], sample_id=members[index].capture_id)
    return parted


def _names(members: Sequence[Member]) -> str:
    return some_of(sorted({member.sample_id for member in members}))


def would_move(members: Sequence[Member], cause: str) -> IngestError:
    return IngestError(
        f"{_names(members)} {cause}. Moving a sample spoils comparisons with models trained on "
        "earlier versions: undo the change, or allow it with --resplit"
    )
