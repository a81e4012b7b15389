"""What every instrument must do. A new adapter adds one line to `WRITERS`."""

import gc
import shutil
import tracemalloc

import numpy as np
import pytest
from kit import assembled, captures, manifest, statuses, table

from pm_ingest import ingest
from pm_ingest.instruments.fluorcam.simulator import write_fluorcam_trial
from pm_ingest.instruments.polar.simulator import write_polar_frames
from pm_ingest.instruments.registry import INSTRUMENTS
from pm_ingest.simulate.photo_sets import write_annotated_photos, write_graded_photos
from pm_ingest.store.verify import verify_version
from pm_ingest.store.versions import open_version

COUNT = 6
WRITERS = {
    "fluorcam": write_fluorcam_trial,
    "polar": write_polar_frames,
    "labelme": write_annotated_photos,
    "photos": write_graded_photos,
}


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.fixture(scope="module", params=INSTRUMENTS)
def trial(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    WRITERS[request.param](folder / "source", COUNT, (240, 320))
    (folder / "source/notes.docx").write_bytes(b"not a capture")
    before = contents(folder / "source")
    summary = ingest(request.param, folder / "source", out=folder / "dataset", tile=64)
    assert contents(folder / "source") == before
    return request.param, folder / "source", folder / "dataset", summary


def test_every_file_has_a_status(trial):
    _, source, dataset, summary = trial
    found = statuses(dataset)
    assert found.keys() == contents(source).keys()
    assert found.pop("notes.docx") == "ignored"
    assert set(found.values()) == {"used"}
    assert (summary.captures, summary.exit_status) == (COUNT, 0)


def test_plain_numpy_opens_finite_tiles_of_the_declared_layout(trial):
    _, _, dataset, _ = trial
    declared, tiles = manifest(dataset), table(dataset, "tiles")
    assert set(tiles.capture_id) == set(captures(dataset).index)
    for shard, rows in tiles.groupby("shard"):
        with np.load(dataset / shard, allow_pickle=False) as arrays:
            image, mask = arrays["image"], arrays["mask"]
        assert image.shape == (len(rows), 64, 64, len(declared["channels"]))
        assert image.dtype == (np.uint8 if declared["photographic"] else np.float32)
        assert np.isfinite(image).all()
        assert mask.dtype == np.uint8
        assert set(np.unique(mask)) <= {*range(len(declared["mask_classes"])), 255}
    assert verify_version(open_version(dataset)) == []


def test_channel_statistics_are_those_of_train_foreground(trial):
    _, _, dataset, _ = trial
    train = captures(dataset).query("split == 'train'").index
    wholes = (assembled(dataset, name) for name in train)  # tiles may overlap
    pixels = np.concatenate([image[(mask > 0) & (mask < 255)] for image, mask in wholes])
    pixels, declared = pixels.astype(np.float64), manifest(dataset)
    assert declared["channel_std"] == pytest.approx(pixels.std(axis=0), rel=1e-3)
    assert declared["channel_mean"] == pytest.approx(pixels.mean(axis=0), rel=1e-3)


def test_another_place_and_worker_count_give_the_same_dataset(trial, tmp_path):
    instrument, source, dataset, summary = trial
    moved = shutil.copytree(source, tmp_path / "moved", copy_function=shutil.copyfile)
    again = ingest(instrument, moved, out=tmp_path / "dataset", tile=64, workers=1)
    assert again.fingerprint == summary.fingerprint
    assert table(tmp_path / "dataset", "shards").equals(table(dataset, "shards"))


def test_no_pixels_are_left_for_the_cycle_collector(trial, tmp_path):
    """The command collects seldom, so pixels in a cycle would make memory grow with the trial."""
    instrument, source, _, _ = trial
    gc.disable()
    tracemalloc.start()
    try:
        ingest(instrument, source, out=tmp_path, tile=64)
        kept = [trace.size for trace in tracemalloc.take_snapshot().traces if trace.size > 15_000]
    finally:
        tracemalloc.stop()
        gc.enable()
    assert len(kept) < COUNT


def test_a_rerun_reuses_everything(trial):
    instrument, source, dataset, _ = trial
    again = ingest(instrument, source, out=dataset, tile=64)
    assert (again.status, again.version, again.reused) == ("up_to_date", 1, COUNT)


def test_a_truncated_file_rejects_its_capture_alone(trial, tmp_path):
    instrument, source, _, _ = trial
    damaged = shutil.copytree(source, tmp_path / "damaged")
    name, data = max(contents(damaged).items(), key=lambda file: len(file[1]))
    (damaged / name).write_bytes(data[: len(data) * 3 // 7])
    summary = ingest(instrument, damaged, out=tmp_path / "dataset", tile=64)
    assert summary.exit_status == 3
    assert statuses(tmp_path / "dataset")[name] == "rejected"
    assert captures(tmp_path / "dataset").height_px.count() == COUNT - 1


def test_geometric_augmentation_adds_train_tiles_only(trial, tmp_path):
    instrument, source, _, _ = trial
    options = {"tile": 64, "augment": "geometric", "copies": 2, "split": "1:1"}
    ingest(instrument, source, out=tmp_path, **options)
    tiles = table(tmp_path, "tiles")
    copies = tiles[tiles.augmentation.notna()]
    assert set(copies.split) == {"train"}
    assert len(copies) == 2 * (tiles.drop(copies.index).split == "train").sum()
