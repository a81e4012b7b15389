"""Seeded property tests of the first two promises: no leak, and splits that stay put."""

import random
from collections import Counter, defaultdict
from dataclasses import replace

import pytest

from pm_ingest import IngestError
from pm_ingest.samples.groups import Member
from pm_ingest.samples.splitting import SplitRules, Ties, split_members

SEEDS = range(60)
SHARES = [(8, 1, 1), (9, 1, 0), (6, 2, 2), (1, 1, 1)]


def random_members(rng, leaves, first=0):
    return [
        Member(f"day{day}/leaf{leaf}", f"leaf{leaf}", f"pixels{leaf}.{day}", rng.choice("aaabbc"))
        for leaf in range(first, first + leaves)
        for day in range(rng.randint(1, 3))
    ]


def one_each(count, label="a", first=0):
    return [Member(f"{n}", f"{n}", f"pixels{n}", label) for n in range(first, first + count)]


def copies_of(*members):
    return Ties({member.content: members[0].content for member in members})


def by_content(members, splits):
    return {member.content: place for member, place in zip(members, splits.places, strict=True)}


@pytest.mark.parametrize("seed", SEEDS)
def test_nothing_related_spans_splits_or_folds(seed):
    rng = random.Random(seed)
    members = random_members(rng, rng.randint(2, 60))
    members = [replace(m, group_value=f"plot{int(m.sample_id[4:]) // 2}") for m in members]
    members += [
        replace(m, capture_id=f"copy{i}", sample_id=f"copy{i}", group_value=None)
        for i, m in enumerate(rng.sample(members, 2))
    ]
    copies = [tuple(rng.sample(range(len(members)), 2))]
    ties = copies_of(*(members[index] for index in copies[0]))
    places = split_members(members, SplitRules(rng.choice(SHARES), seed=seed), ties=ties).places
    seen = defaultdict(set)
    for member, place in zip(members, places, strict=True):
        for key in filter(None, (member.sample_id, member.content, member.group_value)):
            seen[key].add(place)
        assert (place.fold is None) == (place.split == "test")
    assert all(len(found) == 1 for found in seen.values())
    assert places[copies[0][0]] == places[copies[0][1]]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_fresh_split_meets_each_labels_quota(seed):
    rng = random.Random(seed)
    shares, sizes = rng.choice(SHARES), {label: rng.randint(1, 70) for label in "abc"}
    members = [m for i, (k, n) in enumerate(sizes.items()) for m in one_each(n, k, 100 * i)]
    places = split_members(members, SplitRules(shares, seed=seed)).places
    for label, size in sizes.items():
        own = [place for m, place in zip(members, places, strict=True) if m.label == label]
        counts = [sum(place.split == s for place in own) for s in ("train", "val", "test")]
        quotas = [size * share / sum(shares) for share in shares]
        if size >= sum(map(bool, shares)):
            assert list(map(bool, counts)) == list(map(bool, shares))
        if all(quota >= 1 for quota in quotas if quota):
            assert all(abs(count - quota) <= 1 for count, quota in zip(counts, quotas, strict=True))
        folds = Counter(place.fold for place in own)
        assert max(folds[n] for n in range(5)) - min(folds[n] for n in range(5)) <= 1


@pytest.mark.parametrize("seed", SEEDS)
def test_adding_removing_restoring_renaming_and_relabelling_move_nothing(seed):
    rng = random.Random(seed)
    everyone, history, first_places = random_members(rng, 12), [], {}
    for step in range(8):
        everyone += random_members(rng, rng.randint(0, 6), first=100 * (step + 1))
        renamed = rng.choice(everyone).sample_id
        everyone = [
            replace(
                m, label=rng.choice("abc"), sample_id=m.sample_id + "x" * (m.sample_id == renamed)
            )
            for m in everyone
        ]
        absent = {m.sample_id for m in rng.sample(everyone, 3)} - {f"{renamed}x"}
        present = [m for m in everyone if m.sample_id not in absent]
        rng.shuffle(present)
        splits = split_members(present, SplitRules(seed=step), history)
        for content, place in by_content(present, splits).items():
            assert first_places.setdefault(content, place) == place
        history = splits.history


def test_the_seed_alone_decides_a_fresh_split():
    members = one_each(40)

    def placed(order, seed):
        return by_content(order, split_members(order, SplitRules(seed=seed)))

    assert placed(members, 1) == placed(members[::-1], 1) != placed(members, 2)


def test_new_groups_fill_the_quotas():
    history = []
    for count in range(5, 101, 5):
        splits = split_members(one_each(count), SplitRules(), history)
        history = splits.history
    assert Counter(place.split for place in splits.places) == {"train": 80, "val": 10, "test": 10}


def test_captures_without_pixels_have_quotas_of_their_own():
    rows = [replace(m, has_pixels=False, has_tiles=False) for m in one_each(90, first=10)]
    places = split_members(one_each(10) + rows, SplitRules()).places
    assert Counter(place.split for place in places[:10]) == {"train": 8, "val": 1, "test": 1}


def test_a_group_waits_for_its_label():
    splits = split_members(one_each(3) + one_each(1, None, 3), SplitRules(expects_labels=True))
    assert splits.places[3] == ("unassigned", None)
    assert len(splits.history) == 3


@pytest.mark.parametrize(
    ("nearer", "farther"), [("train", "test"), ("val", "test"), ("train", "val")]
)
def test_a_duplicate_found_late_moves_toward_train(nearer, farther):
    members = one_each(20)
    first = split_members(members, SplitRules())
    kept, moved = ([place.split for place in first.places].index(s) for s in (nearer, farther))
    ties = copies_of(members[moved], members[kept])
    second = split_members(members, SplitRules(), first.history, ties=ties)
    assert second.places[moved] == second.places[kept] == first.places[kept]
    assert "moved" in {notice.kind for notice in second.notices}


@pytest.mark.parametrize("change", ["group_by", "sheet", "shares"])
def test_anything_else_that_would_move_a_sample_needs_resplit(change):
    members = one_each(20)
    history, rules = split_members(members, SplitRules()).history, SplitRules()
    if change == "group_by":
        members = [replace(member, group_value="plot1") for member in members]
    elif change == "sheet":
        members = [replace(member, requested_split="train") for member in members]
    else:
        rules = SplitRules((9, 1, 0))
    with pytest.raises(IngestError, match="--resplit"):
        split_members(members, rules, history)
