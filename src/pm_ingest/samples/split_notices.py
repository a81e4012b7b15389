"""What the user should hear about groups and splits. A notice without items is dropped."""

import posixpath
from collections.abc import Iterable, Sequence

from pm_ingest.errors import counted, some_of
from pm_ingest.samples.days import moments
from pm_ingest.samples.folders import split_filed_under
from pm_ingest.samples.groups import Member, Partition
from pm_ingest.samples.history import History, Place, disagree
from pm_ingest.samples.quotas import Group
from pm_ingest.store.records import SPLITS, UNASSIGNED, Notice

MAY_HAVE_LEAKED = "may_have_leaked"


def how_to_part(members: Iterable[Member]) -> str:
    """What to do if captures that were joined are different leaves."""
    # Making every capture its own leaf would part a leaf from its other days.
    if any(moments(part) for member in members for part in member.capture_id.split("/")):
        return "say which is which with --sample-pattern, or a sheet of `capture` and `sample`"
    return 'add --sample-pattern "(?P<sample>.+)"'  # double quotes work in cmd.exe too


def possible_leaks(
    members: Sequence[Member], places: Sequence[Place], doubts: Sequence[Sequence[int]]
) -> Notice:
    placed = [[i for i in doubt if places[i].split != UNASSIGNED] for doubt in doubts]
    spanning = [doubt for doubt in placed if disagree(places[i] for i in doubt)]
    merged = Partition(len(members), [(doubt[0], i) for doubt in spanning for i in doubt])
    items = [
        ", ".join(f"{members[i].capture_id} in {places[i]}" for i in same)
        for same in merged.sets()
        if len(same) > 1
    ]
    message = (
        "Captures that may be one leaf, and may have leaked: they keep their different places. "
        f"If they are different leaves, {how_to_part(members[i] for d in spanning for i in d)}. "
        "If they are one, add --resplit"
    )
    return Notice(kind=MAY_HAVE_LEAKED, message=message, items=items)


def copies(members: Sequence[Member], sets: Sequence[Sequence[int]]) -> list[Notice]:
    families = [[members[i] for i in same] for same in sets if len(same) > 1]
    return [
        Notice(
            kind="duplicates",
            message="Copies of one picture, kept in one group",
            items=[" = ".join(m.capture_id for m in same) for same in families],
        ),
        Notice(
            kind="contradictory_labels",
            message="Copies of one picture that have different labels",
            items=[
                ", ".join(f"{m.capture_id} is {m.label}" for m in same if m.label)
                for same in families
                if len({m.label for m in same} - {None}) > 1
            ],
        ),
    ]


def moved(members: Sequence[Member], places: Sequence[Place], history: History) -> Notice:
    items = {
        f"{member.sample_id}: from {was} to {place}"
        for member, place in zip(members, places, strict=True)
        if (was := history.place_by_content(member)) and was.differs_from(place)
    }
    message = "Duplicates found late have moved these samples toward train"
    return Notice(kind="moved", message=message, items=sorted(items))


def split_folders(filed: Sequence[Sequence[Member]]) -> list[Notice]:
    """`filed` holds the new groups that took their split from a folder."""
    overruled = []
    spanning: list[Member] = []
    for inside in filed:
        splits = {split_filed_under(posixpath.dirname(m.capture_id)) for m in inside} - {None}
        if len(splits) > 1:
            nearest = next(split for split in SPLITS if split in splits)
            spanning += inside
            overruled.append(f"{some_of([m.capture_id for m in inside])}: all in {nearest}")
    return [
        Notice(
            kind="split_folders",
            message="Folders named train, val or test have set the splits",
            items=[counted(len(filed), "group")] if filed else [],
        ),
        Notice(
            kind="split_folders_overruled",
            message="Filed in several splits, but kept together as one leaf or group. If equal "
            f"names are different leaves, {how_to_part(spanning)}, with --resplit",
            items=overruled,
        ),
    ]


def unassigned(groups: Sequence[Group], awaited: str) -> Notice:
    message = f"Groups that stay unassigned until they have {awaited}"
    return Notice(
        kind="unassigned", message=message, items=[g.group_id for g in groups if not g.place]
    )


def too_few_groups(groups: Sequence[Group], shares: Sequence[float], column: str | None) -> Notice:
    """Say why a split is empty, where there are leaves enough."""
    splits = sum(share > 0 for share in shares)
    members = [member for group in groups for member in group.members]
    samples = {member.sample_key for member in members}
    if not len(groups) < splits <= len(samples):
        return Notice(kind="too_few_groups", message="")
    values = {member.group_value for member in members} - {None}
    if not column:
        cause = "Equal names and copies join the leaves"
        remedy = f"If they are different leaves, {how_to_part(members)}, with --resplit"
    else:
        cause = f"--group-by {column} joins the leaves"
        remedy = f"Group by a column with more values than its {len(values)}, with --resplit"
        if len(values) > len(groups):
            cause = f"Leaves found under several values of --group-by {column} join its values"
            remedy = "Group by a column in which each leaf has one value, with --resplit"
    message = f"{cause} into {counted(len(groups), 'group')}, too few for {splits} splits. {remedy}"
    items = [f"{group.group_id}: {len(group.members)} captures" for group in groups]
    return Notice(kind="too_few_groups", message=message, items=items)
