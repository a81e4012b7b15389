import re

import numpy as np
import pytest
from kit import manifest, write_leaves

from pm_ingest import ingest
from pm_ingest.export import export_dataset, huggingface

SPLITS = {"train": "train", "validation": "val", "test": "test"}
every_dataset = pytest.mark.parametrize("dataset", ["fluorcam", "labelme", "uneven"], indirect=True)


@every_dataset
def test_load_dataset_gives_each_split_exactly(dataset, out, hf, stored_tiles):
    export_dataset(dataset, "huggingface", out)
    loaded, labels = hf(out), manifest(dataset)["labels"]
    expected = {name: list(stored_tiles(dataset, split)) for name, split in SPLITS.items()}
    assert set(loaded) == {name for name, tiles in expected.items() if tiles}
    for name, split in loaded.items():
        assert split.features["label"].names == labels
        for found, (row, image, mask) in zip(
            split.with_format("numpy"), expected[name], strict=True
        ):
            np.testing.assert_array_equal(found["image"], image, strict=True)
            np.testing.assert_array_equal(found["mask"], mask, strict=True)
            assert (found["sample_id"], labels[found["label"]]) == (row["sample_id"], row["label"])
            assert name == "train" or not found["augmentation"]


def test_physical_tiles_are_arrays_that_collate(fluorcam, out, hf):
    torch = pytest.importorskip("torch")
    export_dataset(fluorcam, "huggingface", out)
    test = hf(out, split="test")
    assert test.features["image"].shape == (24, 32, 3)
    batch = next(iter(torch.utils.data.DataLoader(test.with_format("torch"), batch_size=2)))
    assert batch["image"].shape == (2, 24, 32, 3)
    assert batch["fold"].tolist() == [-1, -1]


@every_dataset
@pytest.mark.filterwarnings("ignore::DeprecationWarning:rdflib", "ignore:::mlcroissant")
def test_mlcroissant_validates_and_reads_the_records(dataset, out, stored_tiles):
    mlcroissant = pytest.importorskip("mlcroissant")
    export_dataset(dataset, "huggingface", out)
    described = mlcroissant.Dataset(out / "croissant.json")
    assert not described.metadata.issues.errors
    records = described.records("validation")  # this also checks the file's SHA-256
    for record, (row, image, mask) in zip(records, stored_tiles(dataset, "val"), strict=True):
        np.testing.assert_array_equal(record["validation/image"], image)
        np.testing.assert_array_equal(record["validation/mask"], mask)
        assert record["validation/capture_id"].decode() == row["capture_id"]


@every_dataset
@pytest.mark.filterwarnings("ignore::DeprecationWarning:rdflib", "ignore:::mlcroissant")
def test_a_large_split_has_several_files_in_order(dataset, out, hf, stored_tiles, monkeypatch):
    mlcroissant = pytest.importorskip("mlcroissant")
    expected = list(stored_tiles(dataset, "train"))
    monkeypatch.setattr(huggingface, "_PART_BYTES", expected[0][1].nbytes * len(expected) // 3)
    export_dataset(dataset, "huggingface", out)
    assert len(list(out.glob("train/*.parquet"))) > 1
    loaded = hf(out, split="train").with_format("numpy")
    records = mlcroissant.Dataset(out / "croissant.json").records("train")
    for found, record, (_, image, _) in zip(loaded, records, expected, strict=True):
        np.testing.assert_array_equal(found["image"], image)
        np.testing.assert_array_equal(record["train/image"], image)


def test_labels_stay_text_in_the_card(source, tmp_path, out, hf):
    markdown_it = pytest.importorskip("markdown_it")
    labels = ["<img src=x>", "[a](b) *c* | `d`", "白粉 🌾: #1", "x\n---\ny: z"]
    rows = (f'leaf{number:02d},"{label}"\n' for number, label in enumerate(labels))
    (tmp_path / "s.csv").write_text("sample,label\n" + "".join(rows), encoding="utf-8")
    options = {"out": tmp_path / "_my_ trial", "sheet": tmp_path / "s.csv", "tile": 32}
    ingest("fluorcam", write_leaves(source, range(4)), **options)
    export_dataset(options["out"], "huggingface", out)

    assert set(hf(out)["train"].features["label"].names) == set(labels)
    _, front_matter, body = (out / "README.md").read_text(encoding="utf-8").split("---\n", 2)
    page = markdown_it.MarkdownIt("js-default", {"html": True}).render(body)
    assert "<" not in front_matter
    assert not {"img", "a", "em", "hr"} & set(re.findall(r"<(\w+)", page))
    assert "[a](b) *c* | `d`" in page
    assert "_my_ trial" in page


def test_a_dataset_without_labels_has_no_label_column(source, tmp_path, out, hf):
    ingest("fluorcam", write_leaves(source, [0]), out=tmp_path / "d", tile=32, channels="qy_max")
    export_dataset(tmp_path / "d", "huggingface", out)
    train = hf(out)["train"]
    assert "label" not in train.features
    assert np.max(train[0]["image"]) == np.float32(0.8)
