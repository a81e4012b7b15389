import random
import shutil
import time
from collections import defaultdict

import cv2
import numpy as np
import pytest
from kit import captures, measured, places, reasons
from trays.test_cutting import write_table
from trays.tray_kit import SHAPE, cut, true_leaves, write_tray

from pm_ingest.errors import IngestError


def are_named_truly(out):
    return all(
        {leaf for _, leaf in seen} == {int(name.rpartition("/")[2])}
        for name, seen in true_leaves(out).items()
    )


def other_tray():
    labels = np.zeros(SHAPE, np.uint8)
    for index in range(5):
        labels[20:130, 22 + 35 * index : 34 + 35 * index] = index + 1
    return labels


def test_places_are_those_of_the_first_day(source, out):
    write_tray(source / "day10/tray1", day=10, turned=True, removed=[2])
    write_tray(source / "day2/tray1", day=2)
    write_tray(source / "day5/tray1", day=5, shift=(9, -7), removed=[1])
    assert cut(source, out).samples == 6
    assert are_named_truly(out)


def test_days_in_the_names_of_files_keep_a_leaf_in_one_group(source, out):
    write_tray(source / "tray1_day1", day=1)
    write_tray(source / "tray1_day4", day=4, removed=[1])
    cut(source, out)
    assert are_named_truly(out)
    assert captures(out).group_id.nunique() == 6


def test_published_names_outlast_an_earlier_day_the_first_frame_and_the_cache(source, out):
    write_tray(source / "day3/tray1", day=3)
    cut(source, out)
    before = places(out)
    shutil.rmtree(source / "day3")
    shutil.rmtree(out / "cache")
    write_tray(source / "day1/tray1", day=1, turned=True)
    with pytest.raises(IngestError, match="--drop-missing"):
        cut(source, out)
    cut(source, out, drop_missing=True)
    assert are_named_truly(out)
    assert list(places(out).values()) == list(before.values())


def test_a_doubtful_match_keeps_the_tray_in_one_group(source, out):
    write_tray(source / "day1/tray1", day=1)
    write_tray(source / "day2/tray1", day=2, labels=other_tray())
    assert len(cut(source, out).flags["doubtful_match"]) == 5
    assert captures(out).group_id.nunique() == 1


def test_doubt_that_comes_after_the_split_neither_leaks_nor_moves(source, out):
    write_tray(source / "day1/tray1", day=1)
    cut(source, out)
    before = places(out)
    write_tray(source / "day2/tray1", day=2, labels=other_tray())
    assert "--resplit" in reasons(cut(source, out))
    assert places(out) == before
    cut(source, out, resplit=True)
    assert captures(out).group_id.nunique() == 1


def test_later_days_follow_a_first_frame_that_is_numbered_afterwards(source, out):
    labels = write_tray(source / "day1/tray1", day=1)
    write_tray(source / "day2/tray1", day=2)
    cut(source, out)
    cv2.imwrite(str(source / "day1/tray1_mask.png"), np.where(labels, 7 - labels, 0))
    with pytest.raises(IngestError, match="--resplit"):
        cut(source, out)
    cut(source, out, resplit=True)
    assert true_leaves(out)["day1/tray1/1"] == true_leaves(out)["day2/tray1/1"] == {(1, 6)}


def test_numbers_that_contradict_the_first_frame_keep_the_tray_in_one_group(source, out):
    write_tray(source / "day1/tray1", day=1)
    labels = write_tray(source / "day2/tray1", day=2)
    cv2.imwrite(str(source / "day2/tray1_mask.png"), np.where(labels, 7 - labels, 0))
    cut(source, out)
    assert captures(out).group_id.nunique() == 1


def test_one_leaf_or_a_whole_frame_can_be_excluded(source, out):
    for day in (1, 2):
        write_tray(source / f"day{day}/tray1", day=day)
    cut(source, out)
    summary = cut(source, out, exclude=["day1/tray1/1", "day2/tray1"])
    assert list(captures(out).index) == [f"day1/tray1/{leaf}" for leaf in range(2, 7)]
    assert "idle_exclude" not in {notice.kind for notice in summary.notices}


@pytest.mark.parametrize("changing", ["tray1_Fm.tif", "tray1.txt"])
def test_a_tray_whose_files_are_changing_stays_as_it_was(changing, source, out):
    write_table(source / "tray1.txt", write_tray(source / "tray1"), [4, 1, 6, 2, 5, 3])
    write_tray(source / "day2/tray2", 2)
    cut(source, out, settle=0.2)
    time.sleep(0.25)
    assert cut(source, out, settle=0.2).captures == 12
    before = measured(out, "tray1/4", "exported")
    (source / changing).write_bytes(b"half")
    assert cut(source, out, settle=0.2).status == "up_to_date"
    assert measured(out, "tray1/4", "exported") == before != {}


@pytest.mark.parametrize("seed", range(6))
def test_no_leaf_of_a_tray_is_ever_renamed_or_in_two_splits(seed, source, out):
    rng, names, frames = random.Random(seed), {1: "tray1", 2: "tray2"}, []
    spelling = rng.choice(["day{day}/{name}", "{name}_day{day}", "May {day}/{name}"])
    splits, given_places = defaultdict(set), defaultdict(set)
    for version, day in enumerate(rng.sample(range(1, 20), 5)):
        for tray in names:
            pose = {"shift": (rng.randint(-9, 9), rng.randint(-9, 9)), "turned": rng.random() < 0.4}
            frames.append((tray, day, pose | {"removed": [rng.randint(0, 6 * bool(version))]}))
        shutil.rmtree(source)
        for tray, its_day, pose in frames:
            stem = source / spelling.format(day=its_day, name=names[tray])
            write_tray(stem, tray, its_day, **pose)
        if rng.random() < 0.5:  # a copy under any name
            tray, its_day, pose = rng.choice(frames)
            write_tray(source / f"spare{version + 50}", tray, its_day, **pose)
        cut(source, out, drop_missing=True, seed=version)
        at = places(out)
        for name, (leaf,) in true_leaves(out).items():
            splits[leaf].add(at[name])
            given_places[leaf].add(name.rpartition("/")[2])
        change = rng.choice(["rename", "swap", "remove", "forget"])
        if change == "rename":
            names[1] = f"plate{version + 10}"
        elif change == "swap":
            names[1], names[2] = names[2], names[1]
        elif change == "remove":
            frames.pop(0)
        else:
            shutil.rmtree(out / "cache")
    assert len(splits) == 12
    for seen in (splits, given_places):
        assert {leaf: found for leaf, found in seen.items() if len(found) > 1} == {}
