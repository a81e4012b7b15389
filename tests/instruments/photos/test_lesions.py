"""White, yellow and brown tissue is lesion; shade and gloss are not."""

import csv

import cv2
import numpy as np
import pytest
from kit import SAMPLES, needs_samples

from pm_ingest.formats.labelme_json import read_annotation
from pm_ingest.formats.labelme_shapes import covered_by
from pm_ingest.formats.photos import open_photo
from pm_ingest.imaging.arrays import IGNORE, Array
from pm_ingest.instruments.photos.leaf_isolation import isolate_leaf
from pm_ingest.instruments.photos.lesions import find_lesions
from pm_ingest.simulate.leaf_photo import Colour, simulate_leaf_photo

GREEN = (70, 120, 45)
SPOT = np.s_[80:120, 100:160]
PALE_GREEN = (100, 135, 45)


def leaf_with_spot(colour: Colour) -> tuple[Array, Array]:
    """A broad leaf on white paper, of which the spot is 5%."""
    rgb, leaf = np.full((200, 340, 3), 235, np.uint8), np.zeros((200, 340), np.uint8)
    rgb[20:180, 20:320], leaf[20:180, 20:320] = GREEN, 1
    rgb[SPOT] = colour
    return rgb, leaf


def concordance(x: list[float], y: list[float]) -> float:
    """Lin's coefficient, as one minus the squared error over that expected by chance."""
    by_chance = np.mean(np.subtract.outer(x, y) ** 2)
    return float(1 - np.mean(np.subtract(x, y) ** 2) / by_chance)


def estimated_pct(rgb: Array) -> float:
    leaf = isolate_leaf(rgb)
    return float(100 * find_lesions(rgb, leaf).sum() / leaf.sum())


@pytest.mark.parametrize(
    "colour", [(225, 225, 215), (200, 200, 60), (220, 160, 40), (110, 70, 40), (20, 16, 14)]
)
def test_white_yellow_orange_brown_and_black_are_lesion(colour: Colour) -> None:
    lesions = find_lesions(*leaf_with_spot(colour))
    assert lesions.dtype == bool
    assert lesions[SPOT][1:-1, 1:-1].mean() > 0.99  # the outermost pixel may go either way
    assert lesions.sum() == pytest.approx(40 * 60, rel=0.1)


@pytest.mark.parametrize("colour", [GREEN, (21, 36, 14), PALE_GREEN])
def test_margins_shade_and_paler_green_are_healthy(colour: Colour) -> None:
    rgb, leaf = leaf_with_spot(colour)
    assert not find_lesions(cv2.blur(rgb, (3, 3)), leaf).any()


def test_gloss_on_a_broad_leaf_is_healthy() -> None:
    rgb, leaf = leaf_with_spot(GREEN)
    rows, cols = np.indices(leaf.shape)
    gloss = 110 * np.exp(-((rows - 100) ** 2 + (cols - 170) ** 2) / 1500)
    assert not find_lesions((rgb + (gloss * leaf)[..., None]).astype(np.uint8), leaf).any()


def test_the_threshold_sets_how_faint_a_lesion_may_be() -> None:
    assert find_lesions(*leaf_with_spot(PALE_GREEN), threshold=0.15)[SPOT][1:-1, 1:-1].mean() > 0.95
    assert not find_lesions(*leaf_with_spot((110, 70, 40)), threshold=6).any()


def test_a_colour_named_healthy_is_not_lesion() -> None:
    rgb, leaf = leaf_with_spot((200, 200, 60))
    assert find_lesions(rgb, leaf, [GREEN])[SPOT].mean() > 0.95
    assert not find_lesions(rgb, leaf, [GREEN, (200, 200, 60)]).any()


def test_a_leaf_with_no_green_left_is_all_lesion() -> None:
    rgb, leaf = leaf_with_spot(GREEN)
    rgb[leaf > 0] = (130, 85, 50)
    assert find_lesions(rgb, leaf).sum() > 0.99 * leaf.sum()


def test_only_leaf_can_be_lesion() -> None:
    rgb, leaf = leaf_with_spot((110, 70, 40))
    leaf[SPOT] = IGNORE
    assert not find_lesions(rgb, leaf).any()
    assert not find_lesions(rgb, np.zeros_like(leaf)).any()


def test_bad_arguments_are_named() -> None:
    rgb, leaf = leaf_with_spot(GREEN)
    with pytest.raises(ValueError, match=r"mask is \(10, 340\)"):
        find_lesions(rgb, leaf[:10])
    with pytest.raises(ValueError, match="above 0, not 0"):
        find_lesions(rgb, leaf, threshold=0)
    with pytest.raises(ValueError, match="300"):
        find_lesions(rgb, leaf, [(0, 300, 0)])


def test_simulated_mildew_is_measured_within_four_points() -> None:
    true = [0, 2, 10, 25, 50, 75]
    estimated = [estimated_pct(simulate_leaf_photo(40 + pct, pct).rgb) for pct in true]
    assert estimated == pytest.approx(true, abs=4)


@pytest.mark.parametrize("shade", [1, 0.75])
def test_a_bite_in_a_blade_shows_backdrop_and_is_no_lesion(shade):
    rgb = np.full((300, 900, 3), 225, np.uint8)
    rgb[100:200] = 225 * shade
    cv2.ellipse(rgb, (450, 150), (400, 40), 0, 0, 360, GREEN, -1)
    for centre in ((400, 112), (600, 150)):  # a bay and a hole
        cv2.circle(rgb, centre, 20, (225 * shade,) * 3, -1)
    assert estimated_pct(rgb) < 0.2


@needs_samples
def test_a_healthy_wheat_leaf_is_nearly_clear():
    """Its twisted tip and its collar are pale."""
    photo = open_photo((SAMPLES / "wheat-leaves/healthy.jpg").read_bytes())
    rgb = photo.upright(1500)
    assert estimated_pct(rgb) < 3
    assert not isolate_leaf(rgb)[350:500, 580:610].any()  # in the bend, model-labelled


@needs_samples
@pytest.mark.parametrize("cast", [(1, 1, 1), (1.2, 1, 0.75), (0.8, 1, 1.2)])
def test_a_plate_of_real_mildew_agrees_with_macrobot(cast):
    plate = open_photo((SAMPLES / "trays/mildew/plate.png").read_bytes()).upright()
    plate = (plate * np.float32(cast)).clip(0, 255).astype(np.uint8)
    leaves = read_annotation((SAMPLES / "truth/mildew/layout.json").read_bytes()).shapes
    true = dict(csv.reader((SAMPLES / "truth/mildew/severity.csv").read_text().splitlines()))
    lesions = find_lesions(plate, covered_by(leaves, plate.shape[:2]))
    estimated = [100 * lesions[covered_by([leaf], lesions.shape) > 0].mean() for leaf in leaves]
    assert concordance(estimated, [float(true[leaf.label]) for leaf in leaves]) >= 0.9


@needs_samples
def test_coffee_leaves_agree_with_their_published_masks() -> None:
    """The limits are tuned on the other half of the leaves."""
    estimated, true = [], []
    for path in sorted(SAMPLES.glob("coffee-leaves/*.jpg"), key=lambda p: int(p.stem))[1::2]:
        bgr = np.asarray(cv2.imread(str(path), cv2.IMREAD_REDUCED_COLOR_2))
        estimated.append(estimated_pct(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)))
        truth = np.asarray(cv2.imread(str(SAMPLES / f"truth/coffee-leaves/{path.stem}_mask.png")))
        lesion, healthy = (np.count_nonzero(truth[..., channel] > 127) for channel in (2, 1))
        true.append(float(100 * lesion / (lesion + healthy)))
    assert concordance(estimated, true) >= 0.8
