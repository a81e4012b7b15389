import cv2
import numpy as np
import pytest

from pm_ingest.imaging.covering import follow_leaf
from pm_ingest.imaging.tiling import foreground_of, lay_grid, padded


@pytest.mark.parametrize("seed", range(100))
@pytest.mark.parametrize("follows", [False, True])
def test_tiles_cover_all_foreground_and_stay_inside(seed, follows):
    rng = np.random.default_rng(seed)
    shape, tile_shape = tuple(rng.integers(1, 70, 2)), tuple(rng.integers(1, 40, 2))
    foreground = (rng.random(shape) < rng.choice([0.001, 0.02, 0.9])).astype(np.uint8)
    tiles = lay_grid(foreground, tile_shape, rng.integers(min(tile_shape)))
    tiles = follow_leaf(foreground, tile_shape) if follows else tiles
    covered = np.zeros(shape, bool)
    for row, col, share in tiles:
        assert 0 <= row <= max(shape[0] - tile_shape[0], 0)
        assert 0 <= col <= max(shape[1] - tile_shape[1], 0)
        window = np.s_[row : row + tile_shape[0], col : col + tile_shape[1]]
        assert share == foreground[window].sum() / np.prod(tile_shape)
        covered[window] = True
    assert covered[foreground > 0].all()
    assert len(set(tiles)) == len(tiles)


@pytest.mark.parametrize("width", [3, 16, 60])
@pytest.mark.parametrize("degrees", range(0, 180, 15))
def test_a_blade_takes_few_tiles_and_none_is_a_sliver(width, degrees):
    reach = np.rint(380 * np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))]))
    ends = [(450 + side * reach).astype(int).tolist() for side in (-1, 1)]
    leaf = cv2.line(np.zeros((900, 900), np.uint8), *ends, 1, width)
    tiles = follow_leaf(leaf, (180, 180))
    assert len(tiles) <= (6 if width == 60 else 5)  # 760 pixels are 4.2 tiles long
    assert min(tile.foreground for tile in tiles) * 180**2 > 0.45 * 180 * width
    for row, col, _ in tiles:
        leaf[row : row + 180, col : col + 180] = 0
    assert not leaf.any()


def test_the_grid_is_centred_on_the_foreground_and_overlaps_as_asked():
    foreground = np.zeros((100, 100), np.uint8)
    foreground[42:48, 20:46] = 1
    assert [tile[:2] for tile in lay_grid(foreground, (10, 10), 2)] == [
        (40, 20),
        (40, 28),
        (40, 36),
    ]


def test_padding_goes_at_the_bottom_and_right_and_is_not_foreground():
    mask = padded(np.array([[2]], np.uint8), (2, 2), 255)
    assert mask.tolist() == [[2, 255], [255, 255]]
    assert foreground_of(mask).astype(bool).tolist() == [[True, False], [False, False]]
