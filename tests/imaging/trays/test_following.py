"""Following leaves, and layouts, as a tray is moved."""

import json

import cv2
import numpy as np
import pytest

from pm_ingest.imaging.trays.following import describe, follow
from pm_ingest.imaging.trays.layouts import fit_layout
from pm_ingest.imaging.trays.leaves import Leaves
from pm_ingest.imaging.trays.separating import name_leaves
from pm_ingest.simulate.tray import simulate_tray


def described(labels, picture=None):
    """The description as it is stored, and the true leaf at each place."""
    leaves = name_leaves(labels, "auto")
    truth = {p: str(labels[leaves.labels == k][0]) for k, p in enumerate(leaves.places, 1)}
    return json.loads(json.dumps(describe(leaves, picture), allow_nan=False)), truth


def identical_discs(empty=()):
    labels = np.zeros((400, 500), np.uint16)
    for k in set(range(20)) - set(empty):
        cv2.circle(labels, (90 + 80 * (k % 5), 80 + 80 * (k // 5)), 28, k + 1, -1)
    return labels


@pytest.mark.parametrize(
    "move",
    [
        {},
        {"shift": (54, 20), "removed": [8]},
        {"shift": (-50, 0), "removed": [1, 4], "turn_deg": -4},
        {"turn_deg": 183, "shrinking": 0.15, "yellowing": 0.6},
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_leaves_keep_their_places(seed, move):
    first, later = simulate_tray(seed), simulate_tray(seed, day=8, **move)
    now, truth = described(later.labels, later.rgb[..., 1])
    match = follow(described(first.labels, first.rgb[..., 1])[0], now)
    assert match.places == truth
    assert not match.is_doubtful


def test_identical_discs_are_doubtful_unless_an_empty_place_shows_the_way():
    full, _ = described(identical_discs())
    assert follow(full, full).is_doubtful
    reference, true_before = described(identical_discs([1, 5]))
    now, true_now = described(identical_discs([1, 5])[::-1, ::-1])
    match = follow(reference, now)
    assert {place: true_before[old] for place, old in match.places.items()} == true_now
    assert not match.is_doubtful


def test_leaves_that_changed_places_are_doubtful():
    def tray(lengths):
        labels = np.zeros((400, 600), np.uint16)
        for k, length in enumerate(lengths):
            labels[50 + 50 * k :][:20, 300 - length : 300 + length] = k + 1
        return described(labels)[0]

    first = tray([200, 150, 240, 170, 220, 130])
    assert not follow(first, first).is_doubtful
    assert follow(first, tray([200, 240, 150, 170, 220, 130])).is_doubtful
    assert follow(first, tray([150, 170, 130, 240, 200, 220])).is_doubtful


def test_a_new_leaf_matches_none():
    match = follow(*(described(simulate_tray(0, removed=gone).labels)[0] for gone in ([8], [])))
    assert match.places == {place: place for place in "1234567"}


@pytest.mark.parametrize("move", [{}, {"shift": (30, -25), "turn_deg": 4}, {"shift": (-45, 0)}])
def test_loose_boxes_take_whole_leaves_of_a_moved_tray(move):
    boxes = np.zeros((600, 800), np.uint16)
    for k in range(8):
        boxes[84 + 54 * k :][:54, 110:690] = k + 1
    tray = simulate_tray(4, removed=[3], **move)
    leaves = fit_layout(Leaves(boxes, list("abcdefgh")), tray.labels > 0)
    assert leaves.places == list("abdefgh")
    assert np.array_equal(leaves.labels, tray.labels - (tray.labels > 3))


def test_tight_outlines_of_the_middles_stay_as_drawn():
    tray = simulate_tray(4)
    middles = tray.labels.copy()
    middles[:, :300] = middles[:, 480:] = 0
    assert np.array_equal(
        fit_layout(Leaves(middles, list("abcdefgh")), tray.labels).labels, middles
    )
