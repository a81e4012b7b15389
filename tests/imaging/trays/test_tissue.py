"""Finding tissue in photos of trays."""

import cv2
import numpy as np
import pytest

from pm_ingest.imaging.trays.drawing import draw_places
from pm_ingest.imaging.trays.separating import separate_leaves
from pm_ingest.imaging.trays.tissue import find_tissue
from pm_ingest.simulate.tray import BLUE_CARD, simulate_tray


def overlap(found, true):
    return ((found > 0) & (true > 0)).sum() / ((found > 0) | (true > 0)).sum()


@pytest.mark.parametrize("backdrop", [BLUE_CARD, (236, 235, 231), (20, 20, 22), (120, 85, 155)])
@pytest.mark.parametrize("cast", [(1, 1, 1), (1.1, 0.8, 1.1), (0.6, 0.7, 0.5)])
def test_mildewed_leaves_are_found_on_any_backdrop_in_any_light(backdrop, cast):
    tray = simulate_tray(2, day=6, turn_deg=3, backdrop_colour=backdrop)
    tissue = find_tissue(cv2.transform(tray.rgb, np.diag(cast)))
    assert overlap(tissue, tray.labels) > 0.9
    assert len(separate_leaves(tissue, "auto").places) == 8


@pytest.mark.parametrize(
    "colour", [(170, 40, 40), (245, 245, 245), (240, 220, 40), (200, 165, 110)]
)
def test_labels_and_rulers_are_not_tissue(colour):
    tray = simulate_tray(1)
    tray.rgb[540:585, 300:450] = tray.rgb[15:60, 50:750] = colour
    cv2.putText(tray.rgb, "T-12", (320, 575), cv2.FONT_HERSHEY_SIMPLEX, 1, (20, 20, 20), 2)
    tissue = find_tissue(tray.rgb)
    assert not tissue[535:].any()
    assert not tissue[:65].any()
    assert len(separate_leaves(tissue, "auto").places) == 8


@pytest.mark.parametrize("dead_from_col", [520, 0])
def test_dead_tips_and_dead_leaves_are_tissue(dead_from_col):
    tray = simulate_tray(1)
    is_dead = (tray.labels == 3) | ((tray.labels > 0) & (np.arange(800) > dead_from_col))
    mottle = cv2.resize(np.random.default_rng(0).uniform(0.8, 1.2, (150, 200)), (800, 600))
    tray.rgb[is_dead] = mottle[is_dead, None] * (160, 125, 90)
    assert overlap(find_tissue(tray.rgb), tray.labels) > 0.93


@pytest.mark.parametrize("shape", [(1, 1), (3, 500), (300, 400)])
@pytest.mark.parametrize("colour", [BLUE_CARD, (0, 0, 0), (255, 255, 255)])
def test_a_bare_backdrop_has_no_tissue(shape, colour):
    assert np.array_equal(find_tissue(np.full((*shape, 3), colour, np.uint8)), np.zeros(shape))


def test_a_preview_marks_every_leaf_and_leaves_the_photo_alone():
    tray = simulate_tray(1)
    before = tray.rgb.copy()
    changed = (draw_places(tray.rgb, separate_leaves(tray.labels, 8)) != before).any(axis=2)
    assert set(tray.labels[changed]) >= set(range(1, 9))
    assert np.array_equal(tray.rgb, before)
