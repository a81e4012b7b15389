"""Splitting by group, so that nothing leaks and nothing moves."""

from collections.abc import Sequence
from dataclasses import dataclass

from pm_ingest.errors import IngestError, some_of
from pm_ingest.samples.groups import Member, connected, links_by
from pm_ingest.samples.history import History, Place, commonest
from pm_ingest.samples.quotas import Group, fill_quotas, quota_notices
from pm_ingest.store.records import SPLITS, UNASSIGNED, Notice, SplitRow


@dataclass(frozen=True)
class SplitRules:
    shares: Sequence[float] = (8, 1, 1)
    folds: int = 5
    seed: int = 0
    expects_labels: bool = False
    expects_group_values: bool = False


@dataclass
class Splits:
    """`group_ids` and `places` are in the order of the members."""

    group_ids: list[str]
    places: list[Place]
    history: list[SplitRow]
    notices: list[Notice]


def split_members(
    members: Sequence[Member],
    rules: SplitRules,
    earlier: Sequence[SplitRow] = (),
    borrowed: Sequence[SplitRow] = (),
    copies: Sequence[tuple[int, int]] = (),
    retakes: Sequence[tuple[int, int]] = (),
) -> Splits:
    """Place every member.

    `earlier` is this dataset's history and `borrowed` another's. `copies` and `retakes` are pairs
    of positions that show one leaf, beyond those whose content is identical.
    """
    history, other_history = History(earlier, members), History(borrowed, members)
    # The user declares families; duplicates are discovered, and may join families into a group.
    kin = links_by(m.sample_key for m in members) + links_by(m.group_value for m in members)
    copies = [*links_by(m.content if m.has_pixels else None for m in members), *copies]
    family_of = {i: family for family in connected(len(members), kin) for i in family}
    groups, moved = [], []
    for positions in connected(len(members), [*kin, *copies, *retakes]):
        inside = [members[i] for i in positions]
        families = [[members[j] for j in family_of[i]] for i in positions if family_of[i][0] == i]
        place = _inherited_place(families, history, other_history, rules.folds)
        moved += sorted(
            {
                f"{m.sample_id}: from {was} to {place}"
                for m in inside
                if (was := history.own_place(m)) and _differ(was, place)
            }
        )
        group_id = min(m.sample_id for m in inside)
        label = commonest([m.label for m in inside])
        groups.append(Group(group_id, positions, label, any(m.has_tiles for m in inside), place))

    ready = [group for group in groups if group.place or _is_ready(group, members, rules)]
    fill_quotas(ready, rules.shares, rules.folds, rules.seed)
    group_of = {index: group for group in groups for index in group.positions}
    places = [group_of[i].place or Place(UNASSIGNED) for i in range(len(members))]
    if borrowed and members and not any(map(other_history.own_place, members)):
        raise IngestError(
            f"--splits-from shares no sample with this source: it has {borrowed[0].sample_id!r} "
            f"where this has {members[0].sample_id!r}. Match the names with --sample-pattern"
        )
    _require_shares(places, members, rules, bool(borrowed))
    waiting_for = "a label" + " or --group-by value" * rules.expects_group_values
    found = [
        *_duplicate_findings(members, copies),
        ("moved", "Duplicates found late have moved these samples toward train", moved),
        (
            "unassigned",
            f"Groups that stay unassigned until they have {waiting_for}",
            [group.group_id for group in groups if not group.place],
        ),
    ]
    return Splits(
        [group_of[i].group_id for i in range(len(members))],
        places,
        history.updated(members, places),
        [Notice(kind=kind, message=text, items=items) for kind, text, items in found if items]
        + quota_notices(ready, rules.shares),
    )


def _is_ready(group: Group, members: Sequence[Member], rules: SplitRules) -> bool:
    has_value = any(members[i].group_value for i in group.positions)
    return (group.label is not None or not rules.expects_labels) and (
        has_value or not rules.expects_group_values
    )


def _differ(one: Place, other: Place | None) -> bool:
    folds = {one.fold, other.fold if other else None} - {None}
    return other is None or one.split != other.split or len(folds) > 1


def _inherited_place(
    families: list[list[Member]], history: History, other_history: History, folds: int
) -> Place | None:
    inside = [member for family in families for member in family]
    own = {place for family in families if (place := _family_place(family, history))}
    own |= {place for member in inside if (place := history.place_of_copies(member))}
    theirs = {place for family in families if (place := _family_place(family, other_history))}
    theirs = {at if at.fold is not None and at.fold < folds else Place(at.split) for at in theirs}
    place = min(own, key=Place.distance_from_train, default=None)
    if theirs:
        wanted = min(theirs, key=Place.distance_from_train)
        if place and len(families) == 1 and place.split != wanted.split:
            raise _would_move(inside, f"is in {place}, but in {wanted} in --splits-from")
        if not place or wanted.distance_from_train()[0] < place.distance_from_train()[0]:
            place = wanted
    requested = sorted({m.requested_split for m in inside if m.requested_split})
    if len(requested) > 1:
        raise IngestError(
            f"the sheet puts {_names(inside)} in both {' and '.join(requested)}, but as one leaf, "
            "group or picture they must share a split; correct its `split` column"
        )
    if requested and place and place.split != requested[0]:
        raise _would_move(inside, f"is in {place}, but the sheet asks for {requested[0]}")
    return place or (Place(requested[0]) if requested else None)


def _family_place(family: list[Member], history: History) -> Place | None:
    places = {place for member in family if (place := history.own_place(member))}
    place = max(places, key=Place.distance_from_train, default=None)
    if any(_differ(other, place) for other in places):
        where = " and ".join(sorted(map(str, places)))
        raise _would_move(family, f"must now stay together, but have been in {where}")
    return place


def _names(members: list[Member]) -> str:
    return some_of(sorted({member.sample_id for member in members}))


def _would_move(members: list[Member], cause: str) -> IngestError:
    return IngestError(
        f"{_names(members)} {cause}. Moving a sample spoils comparisons with models trained on "
        "earlier versions: undo the change, or allow it with --resplit"
    )


def _require_shares(
    places: list[Place], members: Sequence[Member], rules: SplitRules, is_borrowed: bool
) -> None:
    """Refuse to keep a test set, say, after the user has asked for none."""
    for split, share in zip(SPLITS, rules.shares, strict=True):
        there = [m for m, place in zip(members, places, strict=True) if place.split == split]
        if there and not share and not is_borrowed and not any(m.requested_split for m in there):
            raise _would_move(there, f"have been in {split}, to which --split gives no share")


def _duplicate_findings(
    members: Sequence[Member], copies: Sequence[tuple[int, int]]
) -> list[tuple[str, str, list[str]]]:
    sets = [[members[i] for i in s] for s in connected(len(members), copies) if len(s) > 1]
    return [
        (
            "duplicates",
            "Copies of one picture, kept in one group",
            [" = ".join(m.capture_id for m in same) for same in sets],
        ),
        (
            "contradictory_labels",
            "Copies of one picture that have different labels",
            [
                ", ".join(f"{m.capture_id} is {m.label}" for m in same if m.label)
                for same in sets
                if len({m.label for m in same} - {None}) > 1
            ],
        ),
    ]
