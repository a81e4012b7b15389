import json
import re

import numpy as np
import pandas as pd
import pytest
import tifffile
from kit import table, write_leaf, write_leaves
from PIL import Image

from pm_ingest import IngestError, UsageError, ingest
from pm_ingest.export import export_dataset
from pm_ingest.export.file_names import file_names


def pixels(path):
    with Image.open(path) as picture:
        return np.asarray(picture)


def listed(out, split):
    rows = pd.read_csv(out / "tiles.csv")
    return [out / name for name in rows[rows.split == split].file]


def facts(out):
    return json.loads((out / "export.json").read_text())


def test_an_image_folder_loader_finds_the_same_pixels_and_labels(labelme, out, hf, stored_tiles):
    export_dataset(labelme, "imagefolder", out)
    loaded = hf("imagefolder", data_dir=str(out))
    for name, split in (("train", "train"), ("validation", "val"), ("test", "test")):
        labels = loaded[name].features["label"].names
        found = [(labels[row["label"]], row["image"].tobytes()) for row in loaded[name]]
        expected = [
            (row["label"], image.tobytes()) for row, image, _ in stored_tiles(labelme, split)
        ]
        assert sorted(found) == sorted(expected)


@pytest.mark.parametrize("channels", [None, "y_no", "RFD,qy_max"])
def test_scaled_pictures_give_the_values_back_within_a_level(fluorcam, out, stored_tiles, channels):
    done = export_dataset(fluorcam, "imagefolder", out, channels=channels)
    names = channels.lower().split(",") if channels else ["qy_max", "rfd", "y_no"]
    ranges = facts(out)["picture_ranges"]
    assert list(ranges) == names
    assert any("Scaled to 8 bits" in note for note in done.notes)
    tiles = zip(listed(out, "train"), stored_tiles(fluorcam, "train"), strict=True)
    for path, (_, image, _) in tiles:
        levels = np.atleast_3d(pixels(path))
        assert levels.shape[2] == (1 if len(names) == 1 else 3)
        for band, (name, (low, high)) in enumerate(ranges.items()):
            true = image[..., ["qy_max", "rfd", "y_no"].index(name)]
            step = (high - low) / 255
            np.testing.assert_allclose(low + levels[..., band] * step, true, atol=0.51 * step)


def test_the_scale_comes_from_train_alone(source, tmp_path, out):
    write_leaf(source / "a", 0, Fo=5000)
    write_leaf(source / "b", 1, Fo=1000)
    (tmp_path / "s.csv").write_text("sample,split\na,train\nb,test\n")
    ingest("fluorcam", source, out=tmp_path / "d", sheet=tmp_path / "s.csv", tile=32)
    export_dataset(tmp_path / "d", "voc", out, channels="qy_max")
    assert facts(out)["picture_ranges"] == {"qy_max": [0, 0.5]}


def test_polar_pictures_hold_s0_dop_and_the_whole_range_of_aop(uneven, out):
    export_dataset(uneven, "voc", out)
    assert facts(out)["picture_channels"] == ["s0", "dop", "aop"]
    assert facts(out)["picture_ranges"]["aop"] == [0, np.pi]


@pytest.mark.parametrize("name", ["imagefolder", "voc"])
@pytest.mark.parametrize("dataset", ["fluorcam", "labelme", "uneven"], indirect=True)
def test_exact_pictures_keep_every_value(dataset, name, out, stored_tiles):
    export_dataset(dataset, name, out, exact=True)
    for path, (_, image, _) in zip(listed(out, "val"), stored_tiles(dataset, "val"), strict=True):
        found = tifffile.imread(path) if path.suffix == ".tif" else pixels(path)
        np.testing.assert_array_equal(found, image, strict=True)


def test_voc_lists_lead_to_pictures_and_indexed_masks(labelme, out, stored_tiles):
    export_dataset(labelme, "voc", out)
    lists = {p.stem: p.read_text().split() for p in out.glob("ImageSets/Segmentation/*.txt")}
    assert sorted(lists["trainval"]) == sorted(lists["train"] + lists["val"])
    assert len(list(out.glob("JPEGImages/*"))) == len(table(labelme, "tiles"))
    assert not any("_aug" in name for name in lists["val"] + lists["test"])
    for split in ("train", "val", "test"):
        for name, (_, image, mask) in zip(lists[split], stored_tiles(labelme, split), strict=True):
            assert np.abs(pixels(out / f"JPEGImages/{name}.jpg") - image.astype(int)).mean() < 3
            with Image.open(out / f"SegmentationClass/{name}.png") as indexed:
                np.testing.assert_array_equal(indexed, mask)
                palette = indexed.getpalette()
    assert palette[:9] + palette[-3:] == [0, 0, 0, 128, 0, 0, 0, 128, 0, 224, 224, 192]
    assert (out / "class_names.txt").read_text().split() == ["background", "leaf", "spore"]


def test_any_label_gets_one_folder_inside_each_split(source, tmp_path, out):
    labels = ["../../up", "a/b", "a:b", "CON", "..", "重度"]
    rows = [f"leaf{number:02d},{label},train" for number, label in enumerate(labels)]
    sheet = tmp_path / "s.csv"
    sheet.write_text("\n".join(["sample,label,split", *rows, "leaf06,CON,val"]), encoding="utf-8")
    ingest("fluorcam", write_leaves(source, range(7)), out=tmp_path / "d", sheet=sheet, tile=0)
    done = export_dataset(tmp_path / "d", "imagefolder", out)
    folders = facts(out)["class_folders"]
    assert sorted(folders.values()) == sorted(labels)
    for split in ("train", "val"):
        assert sorted(path.name for path in (out / split).iterdir()) == list(folders)
    for folder, label in folders.items():
        assert [p.name for p in out.glob(f"train/{folder}/*")] == [
            f"leaf0{labels.index(label)}_r0_c0.png"
        ]
    assert any("allow_empty" in note for note in done.notes)


def test_file_names_suit_windows_and_never_meet():
    texts = [
        "a/b",
        "a_b",
        "A_B",
        "a b",
        "nul",
        "COM1",
        "x.",
        "",
        "-1",
        "叶" * 200,
        "枯" + "叶" * 199,
    ]
    names = file_names([*texts, "day1/leaf07"])
    assert names["day1/leaf07"] == "day1_leaf07"
    assert len({name.lower() for name in names.values()}) == len(names)
    for name in names.values():
        assert re.fullmatch(r"\w[\w-]*", name)
        assert name.lower() not in ("nul", "com1")
        assert len(name.encode()) < 100
    assert file_names(reversed(texts)).items() <= names.items()


def test_what_pictures_cannot_hold_is_refused(labelme, uneven, source, tmp_path, out):
    with pytest.raises(UsageError, match="these tiles are RGB"):
        export_dataset(labelme, "voc", out, channels="red")
    with pytest.raises(UsageError, match="nearest: 'dop'"):
        export_dataset(uneven, "voc", out, channels="dolp")
    with pytest.raises(UsageError, match="at most three"):
        export_dataset(uneven, "voc", out, channels="s0,s1,s2,dop")
    ingest("fluorcam", write_leaves(source, [0]), out=tmp_path / "d", tile=32)
    with pytest.raises(IngestError, match="no labels"):
        export_dataset(tmp_path / "d", "imagefolder", out)
    assert not out.exists()
