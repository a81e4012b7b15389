"""`open_paired`: what several instruments saw of one leaf at one time."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pm_ingest.errors import DatasetError, UsageError, some_of
from pm_ingest.samples.days import read_together, same_day
from pm_ingest.samples.history import Place
from pm_ingest.samples.identity import loose_key
from pm_ingest.samples.timeline import written_times
from pm_ingest.store.batches import stack_tiles
from pm_ingest.store.open_shards import OpenShards
from pm_ingest.store.opening import open_anywhere
from pm_ingest.store.reader import Dataset, open_dataset
from pm_ingest.store.records import UNASSIGNED, CaptureRow, TileRow
from pm_ingest.store.selection import originals_by_capture
from pm_ingest.store.versions import Version

_OWN_KEYS = ("sample_id", "time", "label")


class _Seen(NamedTuple):
    capture: CaptureRow
    time: str | None


class Pair(NamedTuple):
    time: str
    captures: dict[str, CaptureRow]


class PairedDataset:
    """One item for each leaf and time that every instrument saw. It works in a `DataLoader`."""

    def __init__(
        self,
        versions: Mapping[str, Version],
        views: Mapping[str, Dataset],
        pairs: list[Pair],
        unpaired: dict[str, list[str]],
    ) -> None:
        self.datasets, self.unpaired, self._pairs = dict(views), unpaired, pairs
        self._labelled_by = next((name for name, view in views.items() if view.labels), None)
        self.labels = views[self._labelled_by].labels if self._labelled_by else []
        self._shards = {name: OpenShards(version) for name, version in versions.items()}
        self._tiles_of = {
            name: originals_by_capture(version.rows(TileRow)) for name, version in versions.items()
        }
        self._most_tiles = {
            name: max((pair.captures[name].tile_count for pair in pairs), default=0)
            for name in views
        }

    def __len__(self) -> int:
        return len(self._pairs)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        alone = ", ".join(f"{len(ids)} of {name}" for name, ids in self.unpaired.items())
        return f"<PairedDataset: {len(self)} items; unpaired captures: {alone}>"

    def __getitem__(self, index: int) -> dict[str, Any]:
        """`sample_id`, `time`, `label`, and under each instrument's name its capture's tiles."""
        time, captures = self._pairs[index]
        labels = (capture.label for capture in captures.values() if capture.label in self.labels)
        label = captures[self._labelled_by].label if self._labelled_by else None
        label = label or next(labels, None)
        return {
            "sample_id": next(iter(captures.values())).sample_id,
            "time": time,
            "label": -1 if label is None else self.labels.index(label),
            **{name: self._stacked(name, capture) for name, capture in captures.items()},
        }

    def _stacked(self, name: str, capture: CaptureRow) -> dict[str, Any]:
        """Blank tiles fill the stack up, so that all items have one shape and batches collate."""
        tiles = self._tiles_of[name][capture.capture_id]
        images, masks = stack_tiles(self._shards[name], tiles, self._most_tiles[name] - len(tiles))
        return {
            "image": images,
            "mask": masks,
            "tile_count": len(tiles),
            "capture_id": capture.capture_id,
        }


def open_paired(
    datasets: Mapping[str, str | Path],
    split: str,
    *,
    fold: int | str | None = None,
    time: str | None = None,
) -> PairedDataset:
    """Pair the captures that several instruments made of one leaf at one time.

    An item has `sample_id`, `time`, `label` and, under each key of `datasets`, a dict of `image`
    (tiles, rows, cols, channels), `mask` (tiles, rows, cols), `tile_count` and `capture_id`.
    The label is the first dataset's. Pixels are not registered between instruments.

    `time` names the column of times, if `--time` or the folders do not give them.
    `.unpaired` lists, by instrument, the captures of this split that found no partner.
    """
    if len(datasets) < 2 or not datasets.keys().isdisjoint(_OWN_KEYS):
        raise UsageError(
            f"give two or more datasets, under other names than {', '.join(_OWN_KEYS)}"
        )
    versions = {name: open_anywhere(path) for name, path in datasets.items()}
    views = {
        name: open_dataset(
            datasets[name], split, version=version.number, fold=fold, originals_only=True
        )
        for name, version in versions.items()
    }
    by_leaf: dict[str, dict[str, list[_Seen]]] = defaultdict(lambda: defaultdict(list))
    for name, version in versions.items():
        for capture, when in zip(
            version.rows(CaptureRow), written_times(version, time), strict=True
        ):
            by_leaf[loose_key(capture.sample_id)][name].append(_Seen(capture, when))
    _require_same_places(by_leaf, datasets, with_folds=fold is not None)

    in_view = {name: set(view.tiles["capture_id"]) for name, view in views.items()}
    pairs = [
        pair
        for seen in by_leaf.values()
        for pair in _pairs_of(
            {name: [s for s in seen[name] if s.capture.tile_count] for name in views}
        )
        if all(capture.capture_id in in_view[name] for name, capture in pair.captures.items())
    ]
    unpaired = {
        name: sorted(ids - {pair.captures[name].capture_id for pair in pairs})
        for name, ids in in_view.items()
    }
    for name, ids in unpaired.items():
        if ids:
            logging.getLogger("pm_ingest").warning("Unpaired in %s: %s", name, some_of(ids))
    return PairedDataset(versions, views, pairs, unpaired)


def _require_same_places(
    by_leaf: Mapping[str, Mapping[str, list[_Seen]]],
    datasets: Mapping[str, str | Path],
    with_folds: bool,
) -> None:
    clashes = []
    for seen in by_leaf.values():
        rows = {
            name: own[0].capture for name, own in seen.items() if own[0].capture.split != UNASSIGNED
        }
        places = {n: Place(row.split, row.fold if with_folds else None) for n, row in rows.items()}
        if len(set(places.values())) > 1:
            where = " but ".join(f"{place} in {name}" for name, place in places.items())
            clashes.append(f"{next(iter(rows.values())).sample_id} is in {where}")
    first, *others = map(str, datasets.values())
    if clashes:
        raise DatasetError(
            f"the datasets' splits disagree, so pairs would leak: {some_of(clashes, 3)}. Ingest "
            f"{' and '.join(others)} again with --splits-from {first} --resplit"
        )
    if not any(len(seen) == len(datasets) for seen in by_leaf.values()):
        raise DatasetError("no sample id is in all the datasets; match them with --sample-pattern")


def _pairs_of(seen: Mapping[str, list[_Seen]]) -> Iterator[Pair]:
    """Of one leaf. A capture is used once. Without times, only a leaf's single captures pair."""
    times = [each.time for own in seen.values() for each in own if each.time]
    readings = read_together(times)
    is_single = all(len(own) == 1 for own in seen.values())

    def coincide(one: str | None, other: str | None) -> bool:
        if one is None or other is None:
            return is_single
        return loose_key(one) == loose_key(other) or same_day(readings[one], readings[other])

    (leader, leading), *others = ((name, list(own)) for name, own in seen.items())
    for first in leading:
        chosen = {leader: first}
        for name, left in others:
            fitting = (s for s in left if all(coincide(s.time, c.time) for c in chosen.values()))
            if partner := next(fitting, None):
                chosen[name] = partner
        if len(chosen) == len(seen):
            for name, left in others:
                left.remove(chosen[name])
            time = next((each.time for each in chosen.values() if each.time), "")
            yield Pair(time, {name: each.capture for name, each in chosen.items()})
