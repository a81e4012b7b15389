"""The samples, groups and splits of a merged dataset."""

from collections.abc import Sequence
from dataclasses import dataclass

from pm_ingest.errors import IngestError, some_of
from pm_ingest.samples import split_notices
from pm_ingest.samples.copies import find_originals
from pm_ingest.samples.doubts import doubtful_leaves, split_history
from pm_ingest.samples.groups import Member, Partition, links_by
from pm_ingest.samples.history import Place, nearest_train, place_of
from pm_ingest.stages.merging.parts import Parts
from pm_ingest.store.records import UNASSIGNED, CaptureRow, Notice, SplitRow
from pm_ingest.store.versions import Version


@dataclass
class Placed:
    captures: list[CaptureRow]
    history: list[SplitRow]
    notices: list[Notice]


def place_captures(parts: Parts, earlier: Version | None, *, same_leaves: bool) -> Placed:
    """Every leaf keeps its split, unless a copy of it lies nearer to train."""
    captures, history, notices = [], [], []
    for name, version in parts.items():
        leaf = "" if same_leaves else f"{name}/"
        # Folds that `--folds-by` named mean nothing in another dataset.
        folds = {(row.sample_id, row.content): row.fold for row in version.rows(SplitRow)}
        captures += [
            row._replace(
                capture_id=f"{name}/{row.capture_id}",
                sample_id=leaf + row.sample_id,
                group_id=f"{name}/{row.group_id}",
                fold=folds.get((row.sample_id, row.content)),
                cache_key=None,
            )
            for row in version.rows(CaptureRow)
        ]
        history += [
            row._replace(
                sample_id=leaf + row.sample_id,
                capture_id=row.capture_id and f"{name}/{row.capture_id}",
                leaf_name=row.leaf_name and leaf + row.leaf_name,
            )
            for row in split_history(version)
        ]
        if doubt := doubtful_leaves(version):
            notices.append(
                doubt.model_copy(update={"items": [f"{name}: {i}" for i in doubt.items]})
            )

    originals = _originals(history, earlier)
    pictures = [
        originals.get(row.content, row.content) if row.height_px else None for row in captures
    ]
    # A picture that a dataset has since dropped may still have taught a model.
    places_of_pictures: dict[str | None, list[Place]] = {}
    for past in history:
        picture = originals.get(past.content, past.content)
        places_of_pictures.setdefault(picture, []).append(place_of(past))
    links = links_by(row.group_id for row in captures) + links_by(pictures)
    links += links_by(row.sample_id.casefold() for row in captures)
    merged, moved = list(captures), set()
    for group in Partition(len(captures), links).sets():
        own = [
            Place(captures[i].split, captures[i].fold)
            for i in group
            if captures[i].split != UNASSIGNED
        ]
        of_copies = [place for i in group for place in places_of_pictures.get(pictures[i], ())]
        place = nearest_train(own + of_copies) or Place(UNASSIGNED)
        group_id = min(captures[index].group_id for index in group)
        for index in group:
            row = captures[index]
            merged[index] = row._replace(group_id=group_id, split=place.split, fold=place.fold)
            if row.split != UNASSIGNED and (was := Place(row.split, row.fold)).differs_from(place):
                moved.add(f"{row.sample_id}: from {was} to {place}")
    if earlier:
        _require_no_move_from_train(earlier.rows(CaptureRow), merged)

    now = {row.sample_id.casefold(): row for row in merged if row.split != UNASSIGNED}
    history = [
        row._replace(split=at.split, fold=at.fold, copy_of=originals.get(row.content))
        for row in history
        for at in [now.get(row.sample_id.casefold(), row)]
    ]
    members = [Member(row.capture_id, row.sample_id, row.content, row.label) for row in merged]
    notices += split_notices.copies(members, Partition(len(merged), links_by(pictures)).sets())
    message = "Samples moved toward train, since another dataset holds the same leaf"
    notices.append(Notice(kind="moved", message=message, items=sorted(moved)))
    return Placed(merged, history, [notice for notice in notices if notice.items])


def _originals(history: Sequence[SplitRow], earlier: Version | None) -> dict[str, str]:
    signed = [Member("", "", row.content, signature=row.signature) for row in history]
    known_copies = [row._replace(signature=None) for row in history if row.copy_of]
    return find_originals(signed, [*known_copies, *(earlier.rows(SplitRow) if earlier else ())])


def _require_no_move_from_train(before: Sequence[CaptureRow], now: Sequence[CaptureRow]) -> None:
    was = {row.capture_id: Place(row.split) for row in before if row.split != UNASSIGNED}
    moved = [
        row.capture_id
        for row in now
        if row.capture_id in was
        and row.split != UNASSIGNED
        and Place(row.split).distance_from_train() > was[row.capture_id].distance_from_train()
    ]
    if moved:
        raise IngestError(
            f"{some_of(moved)} would move away from train, as a dataset was split afresh. Models "
            "trained on earlier versions have seen them: allow it with --resplit"
        )
