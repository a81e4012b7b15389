import numpy as np
import pytest
from sklearn import metrics as reference

from pm_ingest.baselines.metrics import confusion_matrix, deviation_of, mean_of, metrics_of
from pm_ingest.baselines.scoring import Outcome, summarise


@pytest.mark.filterwarnings("ignore:y_pred contains classes not in y_true")
@pytest.mark.parametrize(
    ("true_ids", "predicted_ids"),
    [([0, 1, 2, 3], [0, 1, 2, 3]), ([0, 1, 3], [0, 3]), ([0, 3], [0, 1, 3])],
    ids=["all classes", "one never predicted", "one never true"],
)
def test_metrics_are_those_of_scikit_learn(true_ids, predicted_ids):
    random = np.random.default_rng(0)
    truth, predicted = random.choice(true_ids, 300), random.choice(predicted_ids, 300)
    confusion = confusion_matrix(truth, predicted, 4)
    ours = metrics_of(confusion, "abcd", "masks")
    macro = {"average": "macro", "zero_division": 0}
    expected = {
        "accuracy": reference.accuracy_score(truth, predicted),
        "kappa": reference.cohen_kappa_score(truth, predicted),
        "precision": reference.precision_score(truth, predicted, **macro),
        "recall": reference.recall_score(truth, predicted, **macro),
        "f1": reference.f1_score(truth, predicted, **macro),
        "miou": reference.jaccard_score(truth, predicted, **macro),
        "mpa": reference.balanced_accuracy_score(truth, predicted),
        "majority_accuracy": np.bincount(truth).max() / 300,
    }
    assert {key: ours[key] for key in expected} == pytest.approx(expected)
    ious = reference.jaccard_score(truth, predicted, average=None)
    assert list(ours["iou"].values()) == pytest.approx(ious)
    assert (confusion == reference.confusion_matrix(truth, predicted, labels=range(4))).all()


def test_kappa_of_a_single_class_is_undefined_and_left_out_of_means():
    single = metrics_of(np.array([[5, 0], [0, 0]]), "ab", "labels")
    perfect = metrics_of(np.array([[5, 0], [0, 5]]), "ab", "labels")
    assert single["kappa"] is None
    assert mean_of([single, perfect])["kappa"] == 1
    assert deviation_of([single, perfect])["kappa"] is None


def test_mask_ids_near_the_limit_of_a_byte_do_not_overflow():
    assert confusion_matrix(np.uint8([200]), np.uint8([199]), 201)[200, 199] == 1


def test_each_capture_of_a_leaf_is_judged_by_its_mean_probabilities():
    def tile(capture, label, chances):
        confusion = confusion_matrix(np.array(label), np.argmax(chances), 2)
        return Outcome("leaf", capture, confusion, label, np.array(chances))

    # On day 2, one sure tile outweighs two unsure ones.
    day2 = [tile("day2", 1, chances) for chances in ([0.6, 0.4], [0.6, 0.4], [0.0, 1.0])]
    scores = summarise([tile("day1", 0, [0.9, 0.1]), *day2], "ab", "labels")
    assert scores["accuracy"] == scores["per_tile"]["accuracy"] == 0.5
    assert (scores["per_leaf"]["accuracy"], scores["per_leaf"]["count"]) == (1, 2)


def test_masks_are_scored_by_pixel_by_tile_and_by_leaf():
    tiles = [
        Outcome("big", "big", np.array([[10, 0], [0, 0]]), -1, None),
        Outcome("big", "big", np.array([[0, 0], [0, 70]]), -1, None),
        Outcome("small", "small", np.array([[0, 10], [0, 10]]), -1, None),
    ]
    scores = summarise(tiles, "ab", "masks")
    assert scores["accuracy"] == 0.9
    assert scores["per_tile"]["accuracy"] == pytest.approx(2.5 / 3)
    assert scores["per_leaf"]["accuracy"] == 0.75
    assert scores["per_leaf"]["iou"] == {"a": 0.5, "b": 0.75}
