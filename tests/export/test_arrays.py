"""The formats npz and pixels."""

import numpy as np
import pandas as pd
import pytest
from kit import assembled, captures, manifest

from pm_ingest import ingest
from pm_ingest.export import export_dataset
from pm_ingest.instruments.polar.simulator import write_polar_frames


@pytest.mark.parametrize("dataset", ["fluorcam", "labelme"], indirect=True)
def test_npz_holds_each_split_exactly(dataset, out, stored_tiles):
    export_dataset(dataset, "npz", out)
    assert sorted(path.stem for path in out.glob("*.npz")) == ["test", "train", "val"]
    for split in ("train", "val", "test"):
        rows, images, masks = zip(*stored_tiles(dataset, split), strict=True)
        with np.load(out / f"{split}.npz", allow_pickle=False) as file:
            arrays = dict(file)
        np.testing.assert_array_equal(arrays["image"], np.stack(images), strict=True)
        np.testing.assert_array_equal(arrays["mask"], np.stack(masks), strict=True)
        assert list(arrays["labels"][arrays["label"]]) == [row["label"] for row in rows]
        assert list(arrays["sample_id"]) == [row["sample_id"] for row in rows]
        assert any(arrays["augmentation"]) == (split == "train")


def test_npz_pads_whole_images_with_ignore(uneven, out, stored_tiles):
    export_dataset(uneven, "npz", out)
    with np.load(out / "val.npz") as arrays:
        assert arrays["image"].shape == (2, 80, 96, 5)
        for index, (_, image, mask) in enumerate(stored_tiles(uneven, "val")):
            rows, cols = arrays["shape"][index]
            np.testing.assert_array_equal(arrays["image"][index, :rows, :cols], image)
            widths = (0, 80 - rows), (0, 96 - cols)
            assert (arrays["mask"][index] == np.pad(mask, widths, constant_values=255)).all()


def pixel_table(dataset, out, **options):
    export_dataset(dataset, "pixels", out, **options)
    return pd.read_parquet(out / "pixels.parquet")


@pytest.mark.parametrize("per_class", [0, 40])
@pytest.mark.parametrize("dataset", ["labelme", "uneven"], indirect=True)
def test_each_pixel_is_true_and_comes_once_though_tiles_overlap(dataset, out, per_class):
    pixels, known = pixel_table(dataset, out, per_class=per_class), captures(dataset)
    assert set(pixels.capture_id) == set(known.index)
    assert not pixels.duplicated(["capture_id", "row", "col"]).any()
    for name, own in pixels.groupby("capture_id"):
        image, mask = assembled(dataset, name)
        assert (own[manifest(dataset)["channels"]].values == image[own.row, own.col]).all()
        assert (own.class_id == mask[own.row, own.col]).all()
        for column in ("sample_id", "split", "fold"):
            assert set(own[column].fillna(-1)) == {known.fillna({"fold": -1})[column][name]}
        for class_id, kind in ((1, "leaf"), (2, "spore")):
            area, chosen = np.count_nonzero(mask == class_id), own[own["class"] == kind]
            assert len(chosen) == min(area, per_class or area)
            assert chosen.weight.sum() == pytest.approx(area, rel=1e-5)


def test_the_seed_alone_decides_the_sample_which_covers_the_leaf(labelme, tmp_path):
    one, same, other = (
        pixel_table(labelme, tmp_path / name, per_class=200, seed=seed)
        for name, seed in (("a", 1), ("b", 1), ("c", -2))
    )
    assert one.equals(same)
    assert not one.equals(other)
    leaf = one[(one.capture_id == "IMG_0001") & (one["class"] == "leaf")]
    rows, cols = np.nonzero(assembled(labelme, "IMG_0001")[1] == 1)
    assert abs(leaf.row.mean() - rows.mean()) < 0.3 * rows.std()
    assert abs(leaf.col.mean() - cols.mean()) < 0.3 * cols.std()


def test_a_forest_learns_spores_from_annotated_frames_alone(source, tmp_path, out):
    forests = pytest.importorskip("sklearn.ensemble")
    write_polar_frames(source, 7, (192, 256))
    (source / "leaf007.json").unlink()
    rows = (f"leaf00{n},all,{'train' if n % 2 else 'test'}\n" for n in range(1, 8))
    (tmp_path / "s.csv").write_text("sample,label,split\n" + "".join(rows))
    ingest("polar", source, out=tmp_path / "d", tile=64, sheet=tmp_path / "s.csv")
    pixels = pixel_table(tmp_path / "d", out, per_class=100)
    assert "leaf007" not in set(pixels.capture_id)
    train, test = (pixels[pixels.split == split] for split in ("train", "test"))
    forest = forests.RandomForestClassifier(10, random_state=0)
    forest.fit(train[["s0", "dop"]], train["class"])
    assert forest.score(test[["s0", "dop"]], test["class"]) > 0.9
