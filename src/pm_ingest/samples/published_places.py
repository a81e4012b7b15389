"""What following may not do to the leaves of a published version: rename them, or move them."""

from collections.abc import Mapping, Sequence

from pm_ingest.errors import IngestError, some_of
from pm_ingest.samples.history import disagree, place_of
from pm_ingest.samples.places import Frame, Naming, Register
from pm_ingest.store.checksums import checksum_of_values
from pm_ingest.store.records import SplitRow


def leaf_content(frame_content: str, place: str) -> str:
    """Another for each leaf, and the same whatever its frame is called."""
    return checksum_of_values(frame_content, place)


def require_names_kept(
    family: Sequence[Frame], register: Register, published: Mapping[str, Naming]
) -> None:
    renamed = [
        frame.member.capture_id
        for frame in family
        if (before := published.get(frame.member.content)) and before.found == frame.found
        if before.places != register.namings[frame.member.content].places
    ]
    if renamed:
        raise IngestError(
            f"{some_of(renamed)} would now match its tray otherwise, and published leaves "
            "would change their names. Undo the change, or allow it with --resplit"
        )


def late_doubts(
    family: Sequence[Frame],
    register: Register,
    published: Mapping[str, Naming],
    history: Sequence[SplitRow],
) -> list[Frame]:
    """Frames that would newly need a tray in one group, after its leaves have been split."""
    namings = {frame.member.content: register.namings[frame.member.content] for frame in family}
    late = [
        frame
        for frame in family
        if namings[frame.member.content].is_doubtful
        if not ((before := published.get(frame.member.content)) and before.is_doubtful)
    ]
    if not late:
        return []
    references = {naming.reference for naming in namings.values()}
    names = {frame.member.leaf_name for frame in family if not frame.member.is_named}
    contents = {
        leaf_content(content, place)
        for content, naming in published.items()
        if naming.reference in references or naming.leaf_name in names
        for place in naming.places
    }
    if not disagree(place_of(row) for row in history if row.content in contents):
        return []
    doubted = {frame.member.content for frame in late}
    return [f for f in family if f in late or namings[f.member.content].reference in doubted]
