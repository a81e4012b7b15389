"""Two instruments' captures of one leaf at one time, as one item."""

import pickle

import numpy as np
import pytest
from kit import write_leaf
from samples.who_kit import ingest_photos, save_photos

from pm_ingest import DatasetError, ingest, open_paired


@pytest.fixture
def datasets(tmp_path):
    """The photos' days are spelt otherwise, and `leaf0` was not photographed on day 7."""
    for number in range(6):
        for day in (3, 7):
            write_leaf(tmp_path / f"f/day{day}/leaf{number}", 10 * day + number, Fo=1000 * day)
    names = [f"{d} dpi/{'mild' if d == 7 else 'healthy'}/Leaf{n}" for d in (3, 7) for n in range(6)]
    save_photos(tmp_path / "p", [name for name in names if name != "7 dpi/mild/Leaf0"])
    ingest("fluorcam", tmp_path / "f", out=tmp_path / "fluorcam", tile=32, split="1:1:1")
    ingest_photos(tmp_path / "p", tmp_path / "photos", splits_from=tmp_path / "fluorcam")
    return {"fluorescence": tmp_path / "fluorcam", "rgb": tmp_path / "photos"}


def test_captures_pair_by_leaf_and_time(datasets, caplog):
    paired = open_paired(datasets, "all")
    assert len(paired) == 11
    assert paired.unpaired == {"fluorescence": ["day7/leaf0"], "rgb": []}
    assert "day7/leaf0" in caplog.text
    for item in pickle.loads(pickle.dumps(paired)):
        day, fluorescence = int(item["time"][3:]), item["fluorescence"]
        assert item["rgb"]["capture_id"].startswith(f"{day} dpi")
        assert item["rgb"]["capture_id"].endswith(item["sample_id"][1:])
        assert paired.labels[item["label"]] == {3: "healthy", 7: "mild"}[day]
        on_leaf = fluorescence["image"][fluorescence["mask"] == 1]
        assert np.median(on_leaf[:, 0]) == pytest.approx(1 - day / 10, abs=0.01)


def test_splits_hold_different_leaves(datasets):
    leaves = [{item["sample_id"] for item in open_paired(datasets, s)} for s in ("train", "test")]
    assert [len(own) for own in leaves] == [2, 2]
    assert leaves[0].isdisjoint(leaves[1])


def test_splits_that_disagree_are_refused(datasets, tmp_path):
    ingest_photos(tmp_path / "p", datasets["rgb"], resplit=True, split="1")
    with pytest.raises(DatasetError, match="--splits-from"):
        open_paired(datasets, "train")


def test_in_a_data_loader(datasets):
    from torch.utils.data import DataLoader

    batch = next(iter(DataLoader(open_paired(datasets, "all"), batch_size=4)))
    assert batch["rgb"]["image"].shape == (4, 1, 8, 8, 3)
    assert batch["fluorescence"]["mask"].shape[2:] == (32, 32)
