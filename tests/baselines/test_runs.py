"""What a run reads, chooses, reports and saves."""

import json
import shutil
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.metrics import accuracy_score, confusion_matrix, f1_score

import pm_ingest
from pm_ingest import Dataset, IngestError, UsageError, open_dataset
from pm_ingest.baselines import hardware, training
from pm_ingest.baselines.examples import Study
from pm_ingest.baselines.run import run_baseline
from pm_ingest.baselines.saved import load_model
from pm_ingest.baselines.settings import settings_for
from pm_ingest.instruments.photos.simulator import write_graded_photos
from pm_ingest.instruments.polar.simulator import write_polar_frames

pytestmark = pytest.mark.usefixtures("small_networks", "no_pictures")
QUICK = {
    "lcrnet": {"epochs": 3, "learning_rate": 0.05},
    "rse-swin-unet": {"epochs": 2},
    "mvo-rf": {"iterations": 1, "universes": 1, "pixels": 300},
}


def run(dataset, model="lcrnet", **options):
    return run_baseline(dataset, model, **QUICK[model] | options)


def saved(result, fold=""):
    folder = Path(result["out"], fold)
    return [(folder / name).read_bytes() for name in ("weights.safetensors", "model.json")]


def spoil(monkeypatch, view):
    """Make this view's leaves read as quite different images. The list grows with each read."""
    leaves, read, spoiled = set(view.tiles["sample_id"]), Dataset.__getitem__, []

    def read_spoiled(dataset, index):
        tile = read(dataset, index)
        if tile["sample_id"] in leaves:
            spoiled.append(tile["sample_id"])
            tile["image"] = 9 - 3 * tile["image"]
        return tile

    monkeypatch.setattr(Dataset, "__getitem__", read_spoiled)
    return spoiled


@pytest.mark.parametrize("model", QUICK)
def test_test_tiles_are_scored_once_and_do_not_change_the_model(polarized, model, monkeypatch):
    before = run(polarized, model)
    spoiled = spoil(monkeypatch, open_dataset(polarized, "test"))
    after = run(polarized, model)
    assert saved(after) == saved(before)
    assert after["history"] == before["history"]
    assert len(spoiled) == len(open_dataset(polarized, "test"))


def test_val_leaves_do_not_change_the_training(labelled, monkeypatch):
    before = run(labelled)["history"]
    spoiled = spoil(monkeypatch, open_dataset(labelled, "val"))
    after = run(labelled)["history"]
    assert [epoch["loss"] for epoch in after] == [epoch["loss"] for epoch in before]
    assert spoiled


@pytest.mark.parametrize("model", QUICK)
def test_a_fold_does_not_change_the_model_that_it_scores(polarized, model, monkeypatch):
    before = run(polarized, model, cv=True)
    spoil(monkeypatch, open_dataset(polarized, "val", fold=1))
    after = run(polarized, model, cv=True)
    assert saved(after, "fold-1") == saved(before, "fold-1")
    assert saved(after, "fold-0") != saved(before, "fold-0")


def test_cv_scores_each_original_of_train_and_val_once_and_never_opens_test(ingest_trial):
    dataset = ingest_trial(augment="geometric")
    tiles = open_dataset(dataset, "all").tiles
    for shard in set(tiles["shard"][tiles["split"] == "test"]):
        (dataset / shard).unlink()
    result = run(dataset, cv=True)
    originals = tiles["split"].isin(["train", "val"]) & tiles["augmentation"].isna()
    assert np.sum(result["confusion_matrix"]) == originals.sum()
    assert result["settings"]["augment"] == "stored"
    accuracies = [fold["accuracy"] for fold in result["folds"]]
    assert len(accuracies) == 3
    assert result["fold_mean"]["accuracy"] == pytest.approx(np.mean(accuracies))
    assert result["fold_std"]["accuracy"] == pytest.approx(np.std(accuracies, ddof=1))


def test_the_saved_model_is_the_best_on_val_and_gives_the_reported_score(labelled):
    result = run(labelled, epochs=8, learning_rate=0.3)
    predict = load_model(result["out"])

    def answers(split):
        view = open_dataset(labelled, split)
        return view.label_ids(), [predict(tile["image"]).argmax() for tile in view]

    best = max(epoch["val_f1"] for epoch in result["history"])
    assert result["history"][result["epoch"] - 1]["val_f1"] == best
    assert f1_score(*answers("val"), average="macro") == pytest.approx(best)
    assert accuracy_score(*answers("test")) == pytest.approx(result["accuracy"])
    assert result["fingerprint"] == open_dataset(labelled, "all").fingerprint
    assert json.loads(Path(result["out"], "metrics.json").read_bytes()) == result


def test_an_earlier_epoch_is_restored_if_val_prefers_it(labelled, monkeypatch):
    image, answers, f1s = open_dataset(labelled, "val")[0]["image"], [], iter([0.2, 0.9, 0.5])
    monkeypatch.setattr(training, "outcomes_of", lambda predict, _: answers.append(predict(image)))
    monkeypatch.setattr(training, "summarise", lambda *_: {"f1": next(f1s)})
    result = run(labelled)
    assert result["epoch"] == 2
    assert load_model(result["out"])(image) == pytest.approx(answers[1], abs=1e-5)
    assert answers[2] != pytest.approx(answers[1], abs=1e-5)


@pytest.mark.parametrize("model", ["rse-swin-unet", "mvo-rf"])
def test_masks_are_scored_without_the_ignored_pixels(annotated, model, out):
    pm_ingest.ingest("labelme", annotated.parent / "photos", out=out, tile=112, split="2:1:1")
    result = run(out, model)
    predict, test = load_model(result["out"]), open_dataset(out, "test")
    truth = np.array([tile["mask"] for tile in test])
    predicted = np.array([predict(tile["image"]).argmax(axis=2) for tile in test])
    assert (truth == 255).any()
    seen = defaultdict(lambda: np.zeros((1000, 1000), bool))  # tiles may overlap
    for tile, mask in zip(test, truth, strict=True):
        place = seen[tile["capture_id"]][tile["row"] :, tile["col"] :][:112, :112]
        mask[place], place[:] = 255, True
    expected = confusion_matrix(truth[truth != 255], predicted[truth != 255], labels=range(3))
    assert result["confusion_matrix"] == expected.tolist()


def test_without_test_the_score_is_from_val_and_says_so(ingest_trial):
    result = run(ingest_trial(split="3:1"))
    assert result["scored_on"] == "val"
    assert any("from val" in note and "optimistic" in note for note in result["notes"])


def test_without_val_test_does_not_choose_the_epoch(ingest_trial):
    result = run(ingest_trial(split="3:0:1"))
    assert (result["scored_on"], result["epoch"]) == ("test", 3)
    assert "val_f1" not in result["history"][0]


def test_whole_images_of_unequal_sizes_and_absent_labels(source, out):
    write_graded_photos(source / "a", 5, (96, 128))
    write_graded_photos(source / "b", 5, (120, 100), seed=1)
    for number, photo in enumerate(sorted(source.rglob("*.jpg"))):
        photo.rename(photo.with_stem(f"leaf{number}"))
    pm_ingest.ingest("photos", source, out=out, tile=0, split="3:1:1")
    assert len({tile["mask"].shape for tile in open_dataset(out, "train")}) > 1
    result = run(out)
    assert result["per_tile"]["count"] == len(open_dataset(out, "test"))
    assert any(note.startswith("Untested") for note in result["notes"])


def test_tiles_without_a_label_or_a_drawn_mask_are_left_out(source, out):
    write_polar_frames(source, 12, (96, 128))
    for name in ("leaf001.json", "leaf002.json"):
        (source / name).unlink()
    pm_ingest.ingest("polar", source, out=out, tile=32, split="2:1:1")
    for model in ("lcrnet", "mvo-rf"):
        study = Study(out, settings_for(model))
        trial = study.holdout()
        used = {tile["capture_id"] for view in (trial.train, trial.scored) for tile in view}
        assert used and used.isdisjoint({"leaf001", "leaf002"})
        assert "leaf001, leaf002" in study.notes[0]


def test_a_batch_in_parts_gives_the_same_steps(polarized, monkeypatch):
    whole = run(polarized, epochs=1, batch_size=1000, learning_rate=1e-9)
    monkeypatch.setattr(hardware, "_PIXELS_AT_ONCE", 20 * 32 * 64)
    parts = run(polarized, epochs=1, batch_size=1000, learning_rate=1e-9)
    assert whole["trained_on"]["tiles"] > 20
    # Only batch norm can tell the difference.
    assert parts["history"][0]["loss"] == pytest.approx(whole["history"][0]["loss"], rel=0.05)


def test_the_rate_falls_a_hundredfold_as_in_the_segmentation_paper():
    rates = [0.01 * training.rate_share(step, 1000) for step in range(1000)]
    assert (max(rates), rates[-1]) == pytest.approx((0.01, 0.0001))


def test_runs_get_new_folders_and_leave_the_dataset_whole(labelled, out):
    shutil.copytree(labelled, out, ignore=shutil.ignore_patterns("baselines"))
    first, second = run(f"{out}@1"), run(out, seed=1)
    assert [Path(result["out"]) for result in (first, second)] == [
        out / "baselines" / name for name in ("lcrnet-v1-run1", "lcrnet-v1-run2")
    ]
    before = saved(first)
    with pytest.raises(UsageError, match="never overwritten"):
        run(out, out=first["out"])
    assert saved(first) == before != saved(second)


@pytest.mark.parametrize(
    ("ingest", "options", "message"),
    [
        ({"sheet": None}, {}, "lcrnet learns labels, and no tile has one"),
        ({}, {"model": "mvo-rf"}, "mvo-rf learns drawn masks, and no capture has one"),
        ({"split": "1:0:0"}, {}, "val and test have no tiles"),
        ({"folds": 0}, {"cv": True}, "--cv needs two folds"),
        ({}, {"learning_rate": 1e30}, "diverged.*--learning-rate"),
        ({}, {"augment": "grading"}, "colour augmentation would falsify"),
    ],
)
def test_what_cannot_be_trained_is_refused_with_a_remedy(ingest_trial, ingest, options, message):
    with pytest.raises(IngestError, match=message):
        run(ingest_trial(**ingest), **options)


def test_a_missing_gpu_and_too_little_memory_are_explained(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(UsageError, match="--device cuda: PyTorch finds none"):
        hardware.device_named("cuda")
    with pytest.raises(IngestError, match="smaller --tile"):
        hardware.check_memory(Path("photos"), "se-resnet34", (10**5, 10**5), 1)
    with pytest.raises(IngestError, match="--batch-size"), hardware.explaining_full_memory(Path()):
        torch.empty(2**60, dtype=torch.uint8)


def test_a_folder_without_a_model_is_refused(tmp_path):
    with pytest.raises(IngestError, match="Give the folder of a run or a fold"):
        load_model(tmp_path)
