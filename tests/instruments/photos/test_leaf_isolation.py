"""The leaf is found without help, whatever its lesions and backdrop."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest
from kit import SAMPLES, needs_samples

from pm_ingest.imaging.arrays import Array
from pm_ingest.instruments.photos.leaf_isolation import isolate_leaf
from pm_ingest.simulate.leaf_photo import BROWN_BLOTCH, Colour, simulate_leaf_photo


def iou(one: Array, other: Array) -> float:
    return float(np.logical_and(one, other).sum() / np.logical_or(one, other).sum())


def read(path: Path, flags: int = cv2.IMREAD_COLOR) -> Array:
    return cv2.cvtColor(np.asarray(cv2.imread(str(path), flags)), cv2.COLOR_BGR2RGB)


def oval_leaf(colour: Colour = (70, 120, 45)) -> tuple[Array, Array]:
    mask = cv2.ellipse(np.zeros((300, 400), np.uint8), (200, 150), (130, 60), 20, 0, 360, (1,), -1)
    return np.where(mask[..., None], colour, (232, 232, 228)).astype(np.uint8), mask


@pytest.mark.parametrize("severity_pct", [0, 20, 60])
@pytest.mark.parametrize("crosses_frame", [False, True])
def test_white_mildew_on_white_paper_stays_leaf(severity_pct: int, crosses_frame: bool) -> None:
    photo = simulate_leaf_photo(5, severity_pct, angle_deg=40, crosses_frame=crosses_frame)
    leaf = isolate_leaf(photo.rgb)
    assert leaf.dtype == np.uint8
    # Heavy mildew hides the very tip, which no outline can bring back.
    assert iou(leaf, photo.leaf_mask) > (0.97 if severity_pct < 50 else 0.9)
    assert leaf[photo.lesion_mask].sum() >= 0.9 * photo.lesion_mask.sum()


@pytest.mark.parametrize(
    "backdrop", [(20, 20, 22), (120, 120, 120), (60, 110, 200), (150, 105, 70)]
)
def test_other_plain_backdrops(backdrop: Colour) -> None:
    photo = simulate_leaf_photo(2, 15, backdrop_colour=backdrop)
    assert iou(isolate_leaf(photo.rgb), photo.leaf_mask) > 0.95


def test_a_dead_leaf_is_found() -> None:
    rgb, mask = oval_leaf(BROWN_BLOTCH)
    assert iou(isolate_leaf(rgb), mask) > 0.98


def test_a_warm_shadow_and_a_label_are_backdrop() -> None:
    rgb, mask = oval_leaf()
    shadow = cv2.GaussianBlur(np.roll(mask, 35, axis=0).astype(np.float32), (0, 0), 6) * (1 - mask)
    rgb = (rgb * (1 - shadow[..., None] * (0.2, 0.25, 0.35))).astype(np.uint8)
    rgb[10:40, 320:390] = (200, 40, 40)
    assert iou(isolate_leaf(rgb), mask) > 0.98


def test_no_leaf_gives_an_empty_mask_and_no_backdrop_a_full_one() -> None:
    assert not isolate_leaf(np.full((90, 120, 3), 230, np.uint8)).any()
    close_up = np.full((90, 120, 3), (70, 120, 45), np.uint8)
    close_up[:40, :50] = BROWN_BLOTCH
    assert isolate_leaf(close_up).all()


@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (3, 2), (9, 9), (2000, 4), (40, 60)])
def test_noise_of_any_shape_gives_a_mask_of_that_shape(shape: tuple[int, int]) -> None:
    leaf = isolate_leaf(np.random.default_rng(0).integers(0, 256, (*shape, 3), dtype=np.uint8))
    assert leaf.shape == shape
    assert leaf.max() <= 1


def test_threads_and_earlier_calls_change_nothing() -> None:
    photos = [simulate_leaf_photo(seed, 40, (300, 400)).rgb for seed in range(3)]
    alone = [isolate_leaf(rgb) for rgb in photos]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(isolate_leaf, photos[::-1] * 3))
    np.testing.assert_array_equal(together, alone[::-1] * 3)


def test_grey_input_is_refused() -> None:
    with pytest.raises(ValueError, match=r"uint8 of \(4, 5\)"):
        isolate_leaf(np.zeros((4, 5), np.uint8))


@needs_samples
def test_coffee_leaves_match_their_published_masks() -> None:
    ious = [
        iou(
            isolate_leaf(read(path)),
            read(SAMPLES / f"truth/coffee-leaves/{path.stem}_mask.png").max(axis=2) > 127,
        )
        for path in sorted(SAMPLES.glob("coffee-leaves/*.jpg"))[::4]
    ]
    assert np.mean(ious) >= 0.97
    assert min(ious) >= 0.85


@needs_samples
@pytest.mark.parametrize(
    ("name", "extent"),
    # Left, top, right and bottom of the leaf, as shares of the photo, model-labelled.
    [("wheat_leaf.jpg", (0, 0.35, 1, 0.545)), ("leaf_on_paper.jpg", (0.3, 0.03, 0.705, 0.64))],
)
def test_phone_photos_give_the_leaf_alone(name: str, extent: tuple[float, ...]) -> None:
    leaf = isolate_leaf(read(SAMPLES / "phone" / name, cv2.IMREAD_REDUCED_COLOR_4))
    left, top, cols, rows = cv2.boundingRect(leaf)
    found = np.divide([left, top, left + cols, top + rows], 2 * leaf.shape[::-1])
    np.testing.assert_allclose(found, extent, atol=0.03)  # the stalk may be kept or cut


@needs_samples
def test_close_ups_are_mostly_leaf() -> None:
    shares = [isolate_leaf(read(path)).mean() for path in SAMPLES.glob("class-folders/*/*.jpg")]
    assert min(shares) > 0.4
    # Paper fills the bottom right corner of this one: about 40% of it, model-labelled.
    leaf = isolate_leaf(read(SAMPLES / "class-folders/1_health/106_1336_0620_0188_0195.jpg"))
    assert leaf.mean() == pytest.approx(0.6, abs=0.08)
    assert not leaf[-20:, -20:].any()
