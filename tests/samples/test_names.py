"""Names that may mean one leaf, and names that do not."""

import pytest

from pm_ingest.samples.folders import may_be_a_class, split_of_folder
from pm_ingest.samples.names import leaf_names


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("day1/healthy/leaf01", "day2/mild/leaf01"),
        ("a/Leaf 1", "b/leaf_001"),
        ("IMG_0001.HEIC", "x/IMG_0001.JPG"),
        ("IMG_1234", "IMG_E1234"),
        ("leaf01", "leaf01 (1)"),
        ("leaf01", "leaf01 - Copy (2)"),
        ("leaf01", "Copy of leaf01"),
        ("rust", "rust - Kopie"),
        ("叶片1", "叶片1 - 副本"),
        ("leaf01", "leaf01_whatever_was_done"),
        ("leaf01", "v2_leaf01"),
        ("leaf01_aug_3", "leaf01_aug_17"),
        ("x 107.1_flipLR", "x 107.1_180deg"),
        ("leaf01_jpg.rf.0a1b2c", "leaf01_jpg.rf.ffe312"),
        ("IMG_0001_small", "IMG_0001_800x600"),
        ("leaf01_day1", "leaf01_day12"),
        ("3dpi_leaf01", "7dpi_leaf01"),
        ("leaf01_20260503_0930", "leaf01_20260510_1415"),
        ("2026-05-03 p4", "2026-05-10 p4"),
        ("p4_May3", "p4_May10"),
        ("plant4/day1", "plant4/day2"),
        ("leaf4/IMG_0007", "later/leaf4/IMG_0391"),
    ],
)
def test_names_that_may_be_one_leaf(one, other):
    first, second, third = leaf_names([one, other, "leaf99"])
    assert first == second != third


@pytest.mark.parametrize(
    "names",
    [
        ["leaf1", "leaf10", "leaf11", "leaf100"],
        ["1_12", "11_2"],
        [f"healthy ({n})" for n in range(9)],
        ["IMG", *(f"IMG_{n:04}" for n in range(9))],
        ["wheat_crop_001", "wheat_crop_002", "root_rot_1", "root_rot_2"],
        ["mild/20260503_101500", "mild/20260503_101530"],
        ["03_05_24", "03_05_25"],
        ["plant4/day1", "plant5/day1"],
        ["leaf4/front", "leaf5/front"],
        ["plate/A1", "plate/B1", "plate/D1"],
    ],
)
def test_names_of_different_leaves(names):
    assert len(set(leaf_names(names))) == len(names)


def test_a_copy_outlives_its_source():
    assert leaf_names(["a7_web"], departed=leaf_names(["a7"])) == leaf_names(["a7"])


@pytest.mark.parametrize(
    ("split", "spellings"),
    [
        ("train", ["train", "Training", "training set", "train_data", "train2017", "训练集"]),
        ("val", ["val", "valid", "Validation", "2_val", "dev"]),
        ("test", ["TEST", "testing", "test-images", "holdout", "测试集"]),
        (None, ["test3", "contest", "strain", "interval"]),
    ],
)
def test_split_folders(split, spellings):
    assert {split_of_folder(name) for name in spellings} == {split}


def test_class_folders():
    assert all(map(may_be_a_class, ["0", "9", "mild", "3_rust", "grade 5", "leaf rust"]))
    assert not any(map(may_be_a_class, ["May 3", "7dpi", "03.05.2026", "DCIM", "leaf07", "plot 2"]))
