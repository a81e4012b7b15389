"""The captures that may show one leaf, going by their names."""

import posixpath
from collections import defaultdict
from collections.abc import Sequence

from pm_ingest.errors import some_of
from pm_ingest.samples.groups import Member, sets_by
from pm_ingest.samples.history import Place
from pm_ingest.samples.names import leaf_names, names_of_places, uncopied
from pm_ingest.samples.split_notices import MAY_HAVE_LEAKED, how_to_part, possible_leaks
from pm_ingest.store.records import CaptureRow, Notice, SplitRow
from pm_ingest.store.versions import Version


def doubts_by_name(members: Sequence[Member]) -> list[list[int]]:
    """Sets of positions, the likeliest first. Where the user has named all, there is no doubt."""
    same_name = sets_by((m.leaf_name, posixpath.basename(m.capture_id).casefold()) for m in members)
    alike = sets_by(member.leaf_name for member in members)
    return [same for same in same_name + alike if not all(members[i].is_named for i in same)]


def marked_copies(members: Sequence[Member]) -> list[list[int]]:
    """No pattern or sheet makes `x - Copy` another leaf than the `x` beside it."""
    return sets_by(uncopied(m.capture_id) if m.is_named and m.has_pixels else None for m in members)


def namesakes(members: Sequence[Member], group_ids: Sequence[str]) -> Notice:
    """Tell the user which names were taken for one leaf."""
    by_name = defaultdict(list)
    for member, group_id in zip(members, group_ids, strict=True):
        if not member.is_named:
            by_name[member.leaf_name, group_id].append(member)
    joined = [same for same in by_name.values() if len(same) > 1]
    message = (
        "Captures with like names share a group, so that one leaf cannot leak. "
        f"If they are different leaves, {how_to_part(m for same in joined for m in same)}"
    )
    items = [some_of([member.capture_id for member in same]) for same in joined]
    return Notice(kind="same_name", message=message, items=list(dict.fromkeys(items)))


def split_history(version: Version) -> list[SplitRow]:
    """The rows of splits.parquet. What format 1 did not store is filled in from its captures."""
    rows = version.rows(SplitRow)
    if version.manifest.format_version > 1:
        return rows
    members = {
        (member.sample_id, member.content): member for member in _members_of_format_1(version)
    }
    by_sample_id = leaf_names([row.sample_id for row in rows])
    return [
        row._replace(capture_id=member.capture_id, leaf_name=member.leaf_name)
        if (member := members.get((row.sample_id, row.content)))
        else row._replace(leaf_name=name)
        for row, name in zip(rows, by_sample_id, strict=True)
    ]


def doubtful_leaves(version: Version) -> Notice | None:
    """The captures of a version that may be one leaf, and yet are in different places."""
    if version.manifest.format_version > 1:
        return next((n for n in version.manifest.notices if n.kind == MAY_HAVE_LEAKED), None)
    members = _members_of_format_1(version)
    places = [Place(row.split, row.fold) for row in version.rows(CaptureRow)]
    notice = possible_leaks(members, places, doubts_by_name(members))
    return notice if notice.items else None


def _members_of_format_1(version: Version) -> list[Member]:
    rows = version.rows(CaptureRow)
    has_pattern = "(?P<sample>" in (version.manifest.recipe["sample_pattern"] or "")
    # An area that only has a number was the sample `<table>/<area>`.
    parts = [
        posixpath.split(row.sample_id)
        if not row.height_px and "/" in row.sample_id
        else (row.capture_id, "")
        for row in rows
    ]
    members = []
    for row, name in zip(rows, names_of_places(parts), strict=True):
        is_guess = posixpath.basename(row.sample_id) in posixpath.basename(row.capture_id)
        members.append(
            Member(
                row.capture_id,
                row.sample_id,
                row.content,
                has_pixels=bool(row.height_px),
                is_named=has_pattern or not is_guess,
                leaf_name=name,
            )
        )
    return members
