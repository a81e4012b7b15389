"""What the user should hear about groups and splits. A notice without items is dropped."""

import posixpath
from collections.abc import Sequence

from pm_ingest.errors import some_of
from pm_ingest.samples.folders import split_filed_under
from pm_ingest.samples.groups import Member, Partition
from pm_ingest.samples.history import History, Place, disagree
from pm_ingest.samples.quotas import Group
from pm_ingest.store.records import SPLITS, UNASSIGNED, Notice

MAY_HAVE_LEAKED = "may_have_leaked"
# Double quotes work in cmd.exe too.
ALL_DIFFERENT = '--sample-pattern "(?P<sample>.+)"'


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
        f"If they are different leaves, add {ALL_DIFFERENT}. If they are one, add --resplit"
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
    for inside in filed:
        splits = {split_filed_under(posixpath.dirname(m.capture_id)) for m in inside} - {None}
        if len(splits) > 1:
            nearest = next(split for split in SPLITS if split in splits)
            overruled.append(f"{some_of([m.capture_id for m in inside])}: all in {nearest}")
    return [
        Notice(
            kind="split_folders",
            message="Folders named train, val or test have set the splits",
            items=[f"{len(filed)} groups"] if filed else [],
        ),
        Notice(
            kind="split_folders_overruled",
            message="Filed in several splits, but kept together as one leaf or group. If equal "
            f"names are different leaves, add {ALL_DIFFERENT} --resplit",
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
    values = {member.group_value for member in members} - {None}
    if not column:
        cause = "Equal names and copies join the leaves"
        remedy = f"If they are different leaves, add {ALL_DIFFERENT} --resplit"
    else:
        cause = f"--group-by {column} joins the leaves"
        remedy = f"Group by a column with more values than its {len(values)}, with --resplit"
        if len(values) > len(groups):
            cause = f"Leaves found under several values of --group-by {column} join its values"
            remedy = "Group by a column in which each leaf has one value, with --resplit"
    message = f"{cause} into {len(groups)} groups, too few for {splits} splits. {remedy}"
    items = [f"{group.group_id}: {len(group.members)} captures" for group in groups]
    is_the_cause = len(groups) < splits <= len(samples)
    return Notice(kind="too_few_groups", message=message, items=items if is_the_cause else [])
