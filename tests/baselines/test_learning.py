"""Each real model, briefly trained, beats the majority class on leaves that it never saw."""

from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import pm_ingest
from pm_ingest.baselines.forest import train_forest
from pm_ingest.baselines.run import run_baseline
from pm_ingest.simulate.leaf_photo import simulate_leaf_photo


def test_mvo_rf(polarized, out, no_pictures):
    result = run_baseline(polarized, "mvo-rf", out=out, iterations=2, universes=3, pixels=3000)
    assert result["accuracy"] > result["majority_accuracy"] + 0.15
    assert result["iou"]["spore"] > 0.6
    assert result["oob_accuracy"] > 0.9


def test_tuning_finds_the_depth_that_a_chessboard_needs():
    """Shallow trees cannot part 100 squares, and guess right about half the time."""
    pixels = np.random.default_rng(0).random((50, 50, 2), np.float32)
    squares = (np.floor(pixels * 10).sum(axis=-1) % 2).astype(np.uint8)

    class Board(list):
        classes = ("black", "white")

    settings = SimpleNamespace(seed=0, pixels=2500, universes=4, iterations=2)
    quiet = SimpleNamespace(bar=lambda steps, title: steps, say=lambda line: None)
    place = {"capture_id": "board", "row": 0, "col": 0, "augmentation": None}
    board = Board([{"image": pixels, "mask": squares} | place])
    forest, tuning = train_forest(board, settings, quiet)
    assert forest.fitted.max_depth == tuning["depth"] > 15
    unseen = np.random.default_rng(1).random((40, 40, 2), np.float32)
    right = forest.predict(unseen).argmax(axis=-1) == np.floor(unseen * 10).sum(axis=-1) % 2
    assert right.mean() > 0.7


def test_rse_swin_unet(polarized, out, no_pictures):
    result = run_baseline(polarized, "rse-swin-unet", out=out, epochs=2, learning_rate=1e-3)
    assert result["accuracy"] > result["majority_accuracy"] + 0.15
    assert result["kappa"] > 0.4


def clean_and_mildewed(source, out):
    """Two classes, far enough apart to be learned in a few dozen steps."""
    for seed in range(48):
        label, severity = ("0", 0) if seed % 2 else ("9", 60)
        (source / label).mkdir(exist_ok=True)
        photo = simulate_leaf_photo(seed, severity, (96, 128))
        Image.fromarray(photo.rgb).save(source / label / f"leaf{seed}.png")
    pm_ingest.ingest("photos", source, out=out, tile="16x64", split="3:1:2", duplicates="off")
    return out


@pytest.mark.parametrize("model", ["lcrnet", "se-resnet34"])
def test_classifier(model, source, out, no_pictures):
    dataset = clean_and_mildewed(source, out)
    result = run_baseline(dataset, model, epochs=8, batch_size=8, pretrained=False)
    assert (result["scored_on"], result["majority_accuracy"]) == ("test", 0.5)
    assert result["accuracy"] >= 0.75
