"""The leaves that taught a model, which must stay out of val and test where it masks."""

from collections.abc import Collection, Sequence

from pm_ingest.errors import IngestError, some_of
from pm_ingest.samples.copies import find_originals
from pm_ingest.samples.groups import Member
from pm_ingest.samples.history import Place
from pm_ingest.samples.quotas import Group
from pm_ingest.store.records import SplitRow


def teachers_among(members: Sequence[Member], taught_on: Sequence[SplitRow]) -> set[str]:
    """The ids of the captures that may show such a leaf: by content, as a copy, or by name."""
    taught = [Member("", row.sample_id, row.content, signature=row.signature) for row in taught_on]
    # Given as an earlier version, the members are not compared with one another.
    present = [SplitRow(m.sample_id, m.content, "", None, signature=m.signature) for m in members]
    originals = find_originals(taught, present) if any(m.signature for m in members) else {}
    contents = {originals.get(row.content, row.content) for row in taught_on}
    samples = {row.sample_id.casefold() for row in taught_on}
    leaf_names = {row.leaf_name for row in taught_on if row.leaf_name}
    return {
        member.capture_id
        for member in members
        if originals.get(member.content, member.content) in contents
        or member.first_content in contents
        or member.sample_key in samples
        or (not member.is_named and member.leaf_name in leaf_names)
    }


def keep_in_train(groups: Sequence[Group], teachers: Collection[str]) -> None:
    misplaced = []
    for group in groups:
        if own := [member.capture_id for member in group.members if member.capture_id in teachers]:
            group.place = group.place or Place("train")
            if group.place.split != "train":
                misplaced += [f"{name} ({group.place.split})" for name in own]
    if misplaced:
        raise IngestError(
            f"{some_of(misplaced)} may have taught the --segmenter, and would flatter any score. "
            "Move them to train with --resplit, or leave them out with --exclude. If the sheet, a "
            "folder's name or --splits-from puts them there, change that too"
        )
