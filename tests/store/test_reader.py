import pickle
import subprocess
import sys
from collections import Counter

import numpy as np
import psutil
import pytest
from kit import table, write_leaves, write_scores

from pm_ingest import DatasetError, UsageError, ingest, open_dataset
from pm_ingest.store import open_shards
from pm_ingest.store.records import CaptureRow, TileRow
from pm_ingest.store.verify import find_leaks
from pm_ingest.store.versions import open_version


@pytest.fixture(scope="module", params=[False, True], ids=["stored", "deflated"])
def dataset(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reader")
    sheet = write_scores(folder / "s.csv", {n: 2 if n < 20 else 60 for n in range(30)})
    options = {"sheet": sheet, "tile": 32, "augment": "geometric", "compress": request.param}
    for count in (20, 31):
        source = write_leaves(folder / "source", range(count))
        ingest("fluorcam", source, out=folder / "dataset", channels="fm,qy_max", **options)
    return folder / "dataset"


def leaves(view):
    return {tile["sample_id"] for tile in view}


def test_tiles_equal_what_plain_numpy_reads(dataset):
    view = open_dataset(dataset, "all")
    for tile, row in zip(view, table(dataset, "tiles").to_dict("records"), strict=True):
        with np.load(dataset / row["shard"]) as shard:
            assert np.array_equal(tile["image"], shard["image"][row["index"]])
            assert np.array_equal(tile["mask"], shard["mask"][row["index"]])
        assert tile["label"] == {"healthy": 0, "moderate": 2}.get(row["label"], -1)
        assert tile["image"].flags.writeable


def test_no_original_tile_is_in_two_splits(dataset):
    views = [open_dataset(dataset, split) for split in ("train", "val", "test")]
    pixels = [{tile["image"].tobytes() for tile in view} for view in views]
    assert sum(map(len, pixels)) == len(set.union(*pixels))
    assert [len(leaves(view)) for view in views] == [24, 3, 3]


def test_folds_hold_each_train_and_val_leaf_out_once(dataset):
    pool = leaves(open_dataset(dataset, "train")) | leaves(open_dataset(dataset, "val"))
    held_out = Counter()
    for fold in range(5):
        train, val = open_dataset(dataset, "train").fold(fold)
        assert leaves(train) == pool - leaves(val)
        assert not any(tile["augmentation"] for tile in val)
        held_out.update(leaves(val))
    assert held_out == Counter(pool)


def test_a_version_can_be_pinned(dataset):
    assert len(leaves(open_dataset(dataset, "all", version=1))) == 20
    assert open_dataset(f"{dataset}@1", "all").version == 1
    with pytest.raises(DatasetError, match="no version 7"):
        open_dataset(dataset, "all", version=7)


def test_class_weights_balance_the_labels(dataset):
    assert open_dataset(dataset, "train").class_weights().tolist() == [0.75, 0, 1.5]


def test_augmenting_on_the_fly_repeats_within_an_epoch(dataset):
    view = open_dataset(dataset, "train", augment="geometric")
    first = [tile["augmentation"] for tile in view]
    assert first == [tile["augmentation"] for tile in pickle.loads(pickle.dumps(view))]
    view.set_epoch(1)
    assert first != [tile["augmentation"] for tile in view]
    assert len(view) == 24 * 3
    with pytest.raises(UsageError, match="only train"):
        open_dataset(dataset, "val", augment="geometric")


def test_few_shards_stay_mapped(dataset, monkeypatch):
    monkeypatch.setattr(open_shards, "MAX_MAPPED_SHARDS", 4)
    before = len(psutil.Process().open_files())
    view = open_dataset(dataset, "all")
    assert len(leaves(view)) == 31
    assert len(psutil.Process().open_files()) <= before + 4


@pytest.mark.parametrize("start", ["fork", "spawn"][sys.platform == "win32" :])
def test_in_a_data_loader(dataset, start):
    script = f"""
import sys, pm_ingest
view = pm_ingest.open_dataset(sys.argv[1], "train")
view[0]
assert not {{"torch", "prefect", "pandas"}} & set(sys.modules)
import torch
loader = torch.utils.data.DataLoader(view, 16, num_workers=2, multiprocessing_context="{start}")
print(sum(batch["label"].sum().item() for batch in loader))
"""
    labels = subprocess.check_output([sys.executable, "-c", script, dataset])
    assert int(labels) == 8 * 6 * 2  # moderate leaves, their tiles, and the label's id


def test_verify_would_see_a_leak(dataset):
    version = open_version(dataset)
    captures, tiles = version.rows(CaptureRow), version.rows(TileRow)
    stray = next(tile for tile in tiles if tile.augmentation)._replace(split="test")
    assert find_leaks(captures, tiles) == []
    assert len(find_leaks(captures, [*tiles, stray])) == 3
