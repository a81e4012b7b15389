"""Splitting by group, so that nothing leaks and nothing moves.

Three things tie captures together. What the user declares, a sample or a `--group-by` value, must
hold. Proven copies pull placed captures toward train. Doubt ties only what has no place yet.
"""

import posixpath
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from pm_ingest.errors import IngestError
from pm_ingest.samples import split_notices
from pm_ingest.samples.folders import split_filed_under
from pm_ingest.samples.groups import Link, Member, Partition, links_by
from pm_ingest.samples.history import History, Place, disagree, nearest_train, place_of
from pm_ingest.samples.inheriting import Followed, Heritage, parted_namesakes, would_move
from pm_ingest.samples.quotas import Group, fill_quotas, quota_notices
from pm_ingest.samples.teachers import keep_in_train
from pm_ingest.store.records import SPLITS, UNASSIGNED, Notice, SplitRow


@dataclass(frozen=True)
class SplitRules:
    shares: Sequence[float] = (8, 1, 1)
    folds: int = 5
    seed: int = 0
    expects_labels: bool = False
    group_by: str | None = None
    waits_for_followed: bool = False
    """Whether a leaf that no followed dataset has stays unassigned."""


@dataclass
class Ties:
    """What joins captures, beyond sample ids, `--group-by` and identical content."""

    originals: Mapping[str, str] = field(default_factory=dict)
    """From the content of each altered copy, departed ones too, to the first of its family."""
    retakes: Sequence[Link] = ()
    doubts: Sequence[Sequence[int]] = ()
    """Sets of positions that may show one leaf, the likeliest first."""
    teachers: Collection[str] = ()
    """The ids of the captures that may have taught the model that masks them."""


@dataclass
class Splits:
    """The first three are in the order of the members given."""

    members: list[Member]
    group_ids: list[str]
    places: list[Place]
    history: list[SplitRow]
    notices: list[Notice]


def split_members(
    members: Sequence[Member],
    rules: SplitRules,
    earlier: Sequence[SplitRow] = (),
    followed: Mapping[str, Sequence[SplitRow]] | None = None,
    ties: Ties | None = None,
) -> Splits:
    """Place every member. `earlier` is this dataset's history; `followed`, those of others."""
    ties, history = ties or Ties(), History(earlier, members)
    members = parted_namesakes(members, history)
    heritage = Heritage(
        history,
        {name: _followed(name, rows, members, rules) for name, rows in (followed or {}).items()},
        _departed_copies(members, earlier, ties.originals),
    )
    kin = links_by(m.sample_key for m in members) + links_by(m.group_value for m in members)
    copies = links_by(
        ties.originals.get(m.content, m.content) if m.has_pixels else None for m in members
    )
    families, joined = (
        Partition(len(members), kin),
        Partition(len(members), [*kin, *copies, *ties.retakes]),
    )
    inherited: dict[int, Place] = {}
    unready = set()
    for positions in joined.sets():
        by_family: dict[int, list[Member]] = {}
        for index in positions:
            by_family.setdefault(families.root(index), []).append(members[index])
        if place := heritage.place(list(by_family.values())):
            inherited[joined.root(positions[0])] = place
        elif not _is_ready([members[index] for index in positions], rules):
            unready.add(joined.root(positions[0]))
    for doubt in ties.doubts:
        _join_doubted(doubt, joined, inherited, unready)

    label_counts = Counter(member.label for member in members)
    groups, filed = [], []
    for positions in joined.sets():
        inside = [members[index] for index in positions]
        place = inherited.get(joined.root(positions[0]))
        place = place or nearest_train(map(history.place_of_namesake, inside))
        if not place and not rules.waits_for_followed and (place := _filed_place(inside)):
            filed.append(inside)
        groups.append(Group.of(inside, place, label_counts))
    ready = [group for group in groups if group.place or _is_ready(group.members, rules)]
    keep_in_train(ready, ties.teachers)
    fill_quotas(ready, rules.shares, rules.folds, rules.seed)

    group_of = {member.capture_id: group for group in groups for member in group.members}
    places = [group_of[member.capture_id].place or Place(UNASSIGNED) for member in members]
    if not followed:
        _require_shares(places, members, rules)
    notices = [
        split_notices.possible_leaks(members, places, ties.doubts),
        *split_notices.copies(members, Partition(len(members), copies).sets()),
        split_notices.moved(members, places, history),
        *split_notices.split_folders(filed),
        split_notices.unassigned(groups, _awaited(rules)),
        split_notices.too_few_groups(ready, rules.shares, rules.group_by),
    ]
    may_drift = not any(map(_filed_split, members))
    notices += [n for n in quota_notices(ready, rules.shares) if may_drift or n.kind != "drift"]
    return Splits(
        members,
        [group_of[member.capture_id].group_id for member in members],
        places,
        history.updated(members, places, ties.originals),
        [notice for notice in notices if notice.items],
    )


def _followed(
    name: str, rows: Sequence[SplitRow], members: Sequence[Member], rules: SplitRules
) -> Followed:
    followed = Followed(rows, members, rules.folds)
    if rows and members and not any(followed.places([member]) for member in members):
        raise IngestError(
            f"--splits-from {name} shares no sample with this source: it has {rows[0].sample_id!r} "
            f"where this has {members[0].sample_id!r}. Match the names with --sample-pattern"
        )
    return followed


def _departed_copies(
    members: Sequence[Member], earlier: Sequence[SplitRow], originals: Mapping[str, str]
) -> dict[str, Place]:
    present = {member.content for member in members}
    by_original: dict[str, Place] = {}
    for row in earlier:
        if row.content in originals and row.content not in present:
            original = originals[row.content]
            by_original[original] = nearest_train(
                [by_original.get(original), place_of(row)]
            ) or place_of(row)
    return {c: by_original[originals[c]] for c in present if originals.get(c) in by_original}


def _join_doubted(
    doubt: Sequence[int], joined: Partition, placed: dict[int, Place], unready: set[int]
) -> None:
    """Join what may be one leaf, without moving anything. What is new goes nearest to train."""
    roots = list(dict.fromkeys(map(joined.root, doubt)))
    first_in: dict[Place, int] = {}
    for root in (root for root in roots if root in placed):
        joined.join(first_in.setdefault(placed[root], root), root)
    new = [root for root in roots if root not in placed]
    if disagree(first_in):  # its row in the sheet may yet say which leaf it is
        new = [root for root in new if root not in unready]
    nearest = nearest_train(first_in)
    if nearest:  # one that has no fold yet takes that of its namesake
        new += [root for at, root in first_in.items() if at == Place(nearest.split)]
    for root in new:
        joined.join(first_in[nearest] if nearest else new[0], root)
    if not nearest and not unready.issuperset(new):
        unready.difference_update(new)


def _filed_split(member: Member) -> str | None:
    return split_filed_under(posixpath.dirname(member.capture_id))


def _filed_place(inside: Sequence[Member]) -> Place | None:
    return nearest_train(Place(split) for member in inside if (split := _filed_split(member)))


def _is_ready(inside: Sequence[Member], rules: SplitRules) -> bool:
    has_label = any(member.label is not None for member in inside)
    has_group_value = any(member.group_value for member in inside)
    return (
        (has_label or not rules.expects_labels)
        and (has_group_value or not rules.group_by)
        and not rules.waits_for_followed
    )


def _awaited(rules: SplitRules) -> str:
    if rules.waits_for_followed:
        return "a split in --splits-from (to place them now, add --place-unshared)"
    return f"a label and a value of {rules.group_by}" if rules.group_by else "a label"


def _require_shares(places: list[Place], members: Sequence[Member], rules: SplitRules) -> None:
    """Refuse to keep a test set, say, after the user has asked for none."""
    for split, share in zip(SPLITS, rules.shares, strict=True):
        there = [m for m, place in zip(members, places, strict=True) if place.split == split]
        if there and not share and not any(m.requested_split or _filed_split(m) for m in there):
            raise would_move(there, f"have been in {split}, to which --split gives no share")
