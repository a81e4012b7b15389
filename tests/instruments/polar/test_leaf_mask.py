import cv2
import numpy as np
import pytest

from pm_ingest.instruments.polar.leaf_mask import find_leaves_on_cloth

SHAPE = (300, 400)


def scene(cloth, tissue, mildew, *, half_width=25, mildewed=0.3, folds=0.0, vignetting=0.0):
    rows, cols = np.indices(SHAPE)
    leaf = cv2.ellipse(np.zeros(SHAPE, np.uint8), (200, 150), (180, half_width), 15, 0, 360, 1, -1)
    light = cloth * (1 + folds * np.sin(cols / 23 + rows / 31) ** 8)
    light = np.where(leaf, np.where(cols % 40 < 40 * mildewed, mildew, tissue), light)
    light *= 1 - vignetting * ((rows - 150) ** 2 + (cols - 200) ** 2) / 250**2
    noisy = cv2.GaussianBlur(light, (0, 0), 0.7) + np.random.default_rng(0).normal(0, 0.7, SHAPE)
    return np.clip(noisy, 0, 255).astype(np.uint8), leaf


@pytest.mark.parametrize(
    ("levels", "options"),
    [
        ((8, 80, 140), {}),
        ((0, 60, 60), {}),
        ((2, 12, 20), {}),
        ((30, 65, 110), {}),
        ((9, 35, 240), {"mildewed": 0.6}),
        ((9, 80, 250), {"mildewed": 0.05}),
        ((10, 80, 140), {"folds": 1.2}),
        ((10, 90, 90), {"folds": 1.2, "half_width": 6}),
        ((14, 80, 140), {"vignetting": 0.7}),
        ((8, 60, 200), {"half_width": 110}),
        ((5, 32, 85), {"half_width": 110, "mildewed": 0.7, "vignetting": 0.3}),
    ],
)
def test_the_whole_leaf_and_no_cloth(levels, options):
    picture, leaf = scene(*levels, **options)
    mask, doubt = find_leaves_on_cloth(picture, 255)
    assert (mask >= cv2.erode(leaf, None)).all()
    assert (mask <= cv2.dilate(leaf, None)).all()
    assert doubt is None


def test_a_thin_leaf_on_bright_folds_is_found():
    picture, leaf = scene(10, 60, 60, half_width=3, folds=2)
    mask = find_leaves_on_cloth(picture, 255).mask
    assert (mask & leaf).sum() > 0.8 * (mask | leaf).sum()


def test_dust_is_dropped_and_a_dark_lesion_kept():
    picture, _ = scene(8, 80, 140)
    picture[10:15, 10:15], picture[145:155, 195:205] = 200, 8
    mask = find_leaves_on_cloth(picture, 255).mask
    assert (mask[12, 12], mask[150, 200]) == (0, 1)


@pytest.mark.parametrize(
    ("level", "doubt", "value"), [(0, "no_leaf", 0), (9, "no_leaf", 0), (90, "no_cloth", 1)]
)
def test_a_frame_of_one_thing(level, doubt, value):
    found = find_leaves_on_cloth(scene(level, level, level)[0], 255)
    assert (found.doubt, set(np.unique(found.mask))) == (doubt, {value})


def test_a_bright_backdrop_is_doubted():
    assert find_leaves_on_cloth(scene(220, 60, 90)[0], 255).doubt == "uncertain_leaf_mask"
