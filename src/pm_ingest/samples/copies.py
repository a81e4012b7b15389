"""Which photos are altered copies of one another, those that have departed among them."""

import base64
from collections.abc import Sequence

from pm_ingest.samples.groups import Member, Partition
from pm_ingest.store.records import SplitRow


def find_originals(members: Sequence[Member], earlier: Sequence[SplitRow]) -> dict[str, str]:
    """From the content of each picture that has a copy, to the least content of its family.

    Pictures that an earlier version compared are not compared again.
    """
    present = {member.content: member.signature for member in members if member.signature}
    known = {
        row.content: row.signature
        for row in earlier
        if row.signature and present.get(row.content, row.signature) == row.signature
    }
    signatures = known | dict(sorted(present.items()))
    pairs = [(row.content, row.copy_of) for row in earlier if row.copy_of]
    if len(signatures) > len(known):
        from pm_ingest.samples.duplicates import find_copies

        signed = list(signatures)
        found = find_copies([base64.b64decode(text) for text in signatures.values()], len(known))
        pairs += [(signed[one], signed[other]) for one, other in found]
    contents = sorted({content for pair in pairs for content in pair})
    position = {content: index for index, content in enumerate(contents)}
    families = Partition(len(contents), [(position[one], position[other]) for one, other in pairs])
    return {contents[index]: contents[same[0]] for same in families.sets() for index in same}
