"""Giving new groups the splits and folds that their label is short of."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from pm_ingest.samples.groups import Member
from pm_ingest.samples.history import Place
from pm_ingest.store.checksums import checksum_of_values
from pm_ingest.store.records import SPLITS, Notice

_MOST_DRIFT = 2  # groups


@dataclass(slots=True)
class Group:
    group_id: str
    members: list[Member]
    label: str | None
    """The label whose quota it fills."""
    has_tiles: bool
    place: Place | None = None

    @classmethod
    def of(cls, members: list[Member], place: Place | None, overall: Counter[str | None]) -> Self:
        """It counts for its commonest label; of several, for the one that is rarest overall."""
        counts = Counter(member.label for member in members if member.label is not None)
        label = min(counts, key=lambda name: (-counts[name], overall[name], name), default=None)
        has_tiles = any(member.has_tiles for member in members)
        return cls(min(member.sample_id for member in members), members, label, has_tiles, place)


def _strata(groups: Sequence[Group], splits: int) -> list[list[Group]]:
    """By label. Mixed groups that are too few to reach every split are shared out together."""
    sizes = Counter(group.label for group in groups)
    strata = defaultdict(list)
    for group in groups:
        is_mixed = len({member.sample_key for member in group.members}) > 1
        is_pooled = is_mixed and sizes[group.label] < splits
        strata[is_pooled, "" if is_pooled else group.label or ""].append(group)
    return [strata[key] for key in sorted(strata)]


def fill_quotas(groups: Sequence[Group], shares: Sequence[float], folds: int, seed: int) -> None:
    """Place each group that has no split, or needs a fold and has none."""
    quota = {split: part / sum(shares) for split, part in zip(SPLITS, shares, strict=True) if part}
    shuffled = sorted(groups, key=lambda group: checksum_of_values(seed, group.group_id))
    for has_tiles in (True, False):
        alike = [group for group in shuffled if group.has_tiles == has_tiles]
        split_totals = Counter(group.place.split for group in alike if group.place)
        fold_totals = Counter(group.place.fold for group in alike if group.place)
        for stratum in _strata(alike, len(quota)):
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
    any_tiles = any(group.has_tiles for group in groups)
    groups = [group for group in groups if group.has_tiles == any_tiles]
    splits_by_label = defaultdict(list)
    for group in groups:
        for label in {member.label for member in group.members if member.label} or {""}:
            splits_by_label[label].append(group.place.split if group.place else None)
    missing = [
        f"{_name_of(label)}: no group in {split}, of {len(splits)} in all"
        for label, splits in sorted(splits_by_label.items())
        for split, share in zip(SPLITS, shares, strict=True)
        if share and split not in splits
    ]
    drifted = []
    for stratum in _strata(groups, sum(share > 0 for share in shares)):
        counts = Counter(group.place.split for group in stratum if group.place)
        for split, share in zip(SPLITS, shares, strict=True):
            quota = len(stratum) * share / sum(shares)
            if counts[split] and abs(counts[split] - quota) > _MOST_DRIFT:
                name = _name_of(stratum[0].label)
                drifted.append(f"{name}: {split} has {counts[split]} groups; quota {quota:.1f}")
    lacking = "Labels missing from a split" if any(splits_by_label) else "Empty splits"
    drift = "Splits have drifted from their quotas; --resplit would start afresh"
    return [
        Notice(kind="missing_labels", message=lacking, items=missing),
        Notice(kind="drift", message=drift, items=drifted),
    ]


def _name_of(label: str | None) -> str:
    return f"label {label}" if label else "unlabelled"
