"""Giving new groups the splits and folds that their label is short of."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from pm_ingest.samples.history import Place
from pm_ingest.store.checksums import checksum_of_values
from pm_ingest.store.records import SPLITS, Notice


@dataclass(slots=True)
class Group:
    group_id: str
    positions: list[int]
    label: str | None
    has_tiles: bool
    place: Place | None = None


def _strata(groups: Sequence[Group]) -> list[list[Group]]:
    strata = defaultdict(list)
    for group in groups:
        strata[not group.has_tiles, group.label or ""].append(group)
    return [strata[key] for key in sorted(strata)]


def fill_quotas(groups: Sequence[Group], shares: Sequence[float], folds: int, seed: int) -> None:
    """Place each group that has no split, or needs a fold and has none."""
    quota = {split: part / sum(shares) for split, part in zip(SPLITS, shares, strict=True) if part}
    shuffled = sorted(groups, key=lambda group: checksum_of_values(seed, group.group_id))
    for has_tiles in (True, False):
        alike = [group for group in shuffled if group.has_tiles == has_tiles]
        split_totals = Counter(group.place.split for group in alike if group.place)
        fold_totals = Counter(group.place.fold for group in alike if group.place)
        for stratum in _strata(alike):
            _fill_splits(stratum, quota, split_totals)
            _fill_folds(stratum, folds, fold_totals)


def _fill_splits(stratum: list[Group], quota: dict[str, float], totals: Counter[str]) -> None:
    counts = Counter(group.place.split for group in stratum if group.place)

    def need(split: str) -> tuple[bool, float, float]:
        lacks_the_label = not counts[split] and (len(stratum) >= len(quota) or split == "train")
        shortfall = round(quota[split] * len(stratum) - counts[split], 9)
        return lacks_the_label, shortfall, quota[split] * totals.total() - totals[split]

    for group in stratum:
        if group.place is None:
            group.place = Place(max(quota, key=need))
            counts[group.place.split] += 1
            totals[group.place.split] += 1


def _fill_folds(stratum: list[Group], folds: int, totals: Counter[int | None]) -> None:
    counts = Counter(group.place.fold for group in stratum if group.place)
    for group in stratum:
        if folds and group.place and group.place.split != "test" and group.place.fold is None:
            fold = min(range(folds), key=lambda fold: (counts[fold], totals[fold]))
            group.place = Place(group.place.split, fold)
            counts[fold] += 1
            totals[fold] += 1


def quota_notices(groups: Sequence[Group], shares: Sequence[float]) -> list[Notice]:
    """Report labels that a split lacks, and splits that have drifted from their share."""
    missing, drifted = [], []
    any_tiles = any(group.has_tiles for group in groups)
    for stratum in _strata([group for group in groups if group.has_tiles == any_tiles]):
        name = f"label {stratum[0].label}" if stratum[0].label else "unlabelled"
        counts = Counter(group.place.split for group in stratum if group.place)
        for split, share in zip(SPLITS, shares, strict=True):
            quota = len(stratum) * share / sum(shares)
            if share and not counts[split]:
                missing.append(f"{name}: no group in {split}, of {len(stratum)} in all")
            elif abs(counts[split] - quota) > 2:
                drifted.append(f"{name}: {split} has {counts[split]} groups; quota {quota:.1f}")
    has_labels = any(group.label for group in groups)
    found = [
        (
            "missing_labels",
            "Labels missing from a split" if has_labels else "Empty splits",
            missing,
        ),
        ("drift", "Splits have drifted from their quotas; --resplit would start afresh", drifted),
    ]
    return [Notice(kind=kind, message=text, items=items) for kind, text, items in found if items]
