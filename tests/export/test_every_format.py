import errno
import json
import shutil

import pytest
from kit import SAMPLES, manifest, needs_samples, places, run, table, write_leaves

from pm_ingest import DatasetError, IngestError, UsageError, ingest, open_dataset
from pm_ingest.export import FORMATS, export_dataset
from pm_ingest.export.job import ExportJob


@pytest.mark.parametrize("name", FORMATS)
def test_an_export_inside_the_source_is_not_ingested(fluorcam, source, out, name):
    first = ingest("fluorcam", write_leaves(source, [0]), out=out, tile=32)
    export_dataset(fluorcam, name, source / "exports" / name)
    again = ingest("fluorcam", source, out=out, tile=32)
    assert (again.status, again.files) == ("up_to_date", first.files)
    assert [path.name for path in (source / "exports").iterdir()] == [name]


@pytest.mark.parametrize("name", ["huggingface", "imagefolder", "voc", "npz"])
def test_unassigned_tiles_stay_out_and_copies_can(fluorcam, tmp_path, name):
    tiles = table(fluorcam, "tiles")
    assigned = tiles[tiles.split != "unassigned"]
    done = export_dataset(fluorcam, name, tmp_path / "all")
    assert done.counts == assigned.split.value_counts().to_dict()
    assert f"Unassigned tiles left out: {len(tiles) - len(assigned)}" in done.notes
    done = export_dataset(fluorcam, name, tmp_path / "originals", originals_only=True)
    assert done.counts == assigned[assigned.augmentation.isna()].split.value_counts().to_dict()


def test_nothing_is_overwritten_but_an_empty_folder_will_do(fluorcam, out):
    out.mkdir()
    export_dataset(fluorcam, "table", out)
    before = {path: path.read_bytes() for path in out.iterdir()}
    for target in (out, out / "captures.csv"):
        with pytest.raises(IngestError, match="never overwritten"):
            export_dataset(fluorcam, "npz", target)
    assert {path: path.read_bytes() for path in out.iterdir()} == before


def test_a_full_disk_leaves_nothing_and_the_folder_appears_last(fluorcam, out, monkeypatch):
    def fail(job):
        assert (job.folder / "train.npz").exists()
        assert not out.exists()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(ExportJob, "describe", fail)
    with pytest.raises(OSError, match="No space"):
        export_dataset(fluorcam, "npz", out)
    assert list(out.parent.iterdir()) == []


def test_a_damaged_shard_is_not_passed_on(fluorcam, tmp_path, out):
    damaged = shutil.copytree(fluorcam, tmp_path / "damaged")
    with (damaged / table(damaged, "tiles").shard[0]).open("r+b") as shard:
        shard.seek(5000)
        shard.write(b"\x01\x02")
    with pytest.raises(DatasetError, match="--repair"):
        export_dataset(damaged, "npz", out)
    assert not out.exists()


def test_a_copy_stands_alone_and_can_grow(source, tmp_path, out):
    original = tmp_path / "original"
    for tile in (16, 32, 24):
        ingest("fluorcam", write_leaves(source, range(10)), out=original, tile=tile)
    tiles, splits = list(open_dataset(original, "all", version=2)), places(original)
    export_dataset(f"{original}@2", "copy", out)
    shutil.rmtree(original)

    assert run("verify", out, "--all").returncode == 0
    assert manifest(out)["version"] == 2
    assert len(list(out.glob("shards/*/*"))) == table(out, "tiles").shard.nunique()
    for copied, tile in zip(open_dataset(out, "all"), tiles, strict=True):
        assert (copied["image"] == tile["image"]).all()
    assert ingest("fluorcam", write_leaves(source, [10]), out=out, tile=32, seed=3).version == 3
    assert splits.items() <= places(out).items()


def test_a_dataset_of_measurements_has_no_tiles_to_export(source, tmp_path, out):
    (source / "n.TXT").write_text("\tleaf1\tleaf2\nQY_max\t0.79\t0.5\n")
    ingest("fluorcam", source, out=tmp_path / "d")
    with pytest.raises(IngestError, match="--format table"):
        export_dataset(tmp_path / "d", "npz", out)
    assert sum(export_dataset(tmp_path / "d", "table", out).counts.values()) == 2


def test_an_option_of_another_format_is_refused(fluorcam, out):
    with pytest.raises(UsageError, match="--seed is only for --format pixels"):
        export_dataset(fluorcam, "npz", out, seed=1)


def test_the_command(fluorcam, out):
    arguments = "export", f"{fluorcam}@1", "--format", "pixels", "--out", out, "--per-class", 5
    done = json.loads(run(*arguments, "--json").stdout)
    assert (done["unit"], done["counts"]) == ("pixels", {"train": 160, "val": 20, "test": 20})
    assert done["fingerprint"] == manifest(fluorcam)["fingerprint"]
    again = run(*arguments)
    assert again.returncode == 1
    assert again.stderr.startswith(f"Error: {out}: already exists")


@needs_samples
def test_real_photos_reach_a_loader(tmp_path, out, hf):
    ingest("photos", SAMPLES / "class-folders", out=tmp_path / "d", tile=64, leaf_mask="none")
    export_dataset(tmp_path / "d", "imagefolder", out)
    loaded = hf("imagefolder", data_dir=str(out))
    assert loaded["train"].features["label"].names == ["1_health", "3_rust", "4_phoma"]
    assert sum(map(len, loaded.values())) == 12
