import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

from pm_ingest.baselines.forest import Forest, predict_from_arrays, sample_pixels
from pm_ingest.baselines.multiverse import maximise, travelling_distance, wormhole_probability


def test_wormholes_grow_likelier_and_shorter_as_the_equations_say():
    assert [wormhole_probability(i, 64) for i in (0, 32, 64)] == pytest.approx([0.2, 0.6, 1])
    assert [travelling_distance(i, 64) for i in (0, 1, 64)] == pytest.approx([1, 0.5, 0])


@pytest.mark.parametrize("seed", range(3))
def test_the_optimiser_finds_a_peak_far_better_than_as_many_random_tries(seed):
    def fitness(point):
        return -np.linalg.norm(point - [0.1, 0.9, 0.3, 0.5, 1.0], axis=-1)

    random = np.random.default_rng(seed)
    points, bests = zip(*maximise(fitness, 5, 10, 60, random), strict=True)
    assert list(bests) == sorted(bests)
    assert bests[-1] == fitness(points[-1])
    assert -bests[-1] < -fitness(random.random((600, 5))).max() / 5
    assert 0 <= np.min(points) <= np.max(points) <= 1


def test_the_optimiser_copes_with_equal_universes():
    search = maximise(lambda point: 1.0, 2, 3, 4, np.random.default_rng(0))
    assert [best for _, best in search] == [1.0] * 4


def tile_of(mask, col):
    place = {"capture_id": "leaf", "row": 0, "col": col, "augmentation": ""}
    return place | {"mask": mask, "image": mask[..., None] * 2.0}


def test_a_pixel_that_two_tiles_hold_is_drawn_once():
    whole = np.arange(18, dtype=np.uint8).reshape(3, 6)
    tiles = [tile_of(whole[:, col : col + 4], col) for col in (0, 2)]
    assert sorted(sample_pixels(tiles, 1000, np.random.default_rng(0))[1]) == list(range(18))


@pytest.mark.parametrize(("most", "drawn"), [(7, 7), (1000, 20)])
def test_pixels_are_drawn_once_with_their_class_and_never_from_ignore(most, drawn):
    masks = np.arange(36, dtype=np.uint8).reshape(3, 3, 4)
    masks[1] = masks[2, 0] = 255
    tiles = [tile_of(mask, col=4 * index) for index, mask in enumerate(masks)]
    pixels, truth = sample_pixels(tiles, most, np.random.default_rng(0))
    assert len(set(truth) - {255}) == len(truth) == drawn
    assert (pixels[:, 0] == truth * 2.0).all()


def test_saved_trees_predict_as_scikit_learn_does_even_with_a_class_unseen():
    random = np.random.default_rng(0)
    fitted = RandomForestClassifier(7, max_depth=5, random_state=0)
    fitted.fit(random.random((200, 3)), random.choice([0, 2], 200))
    image = random.random((9, 11, 3), np.float32)
    shares = predict_from_arrays(Forest(fitted, 4).arrays(), image).reshape(-1, 4)
    np.testing.assert_allclose(shares[:, [0, 2]], fitted.predict_proba(image.reshape(-1, 3)))
    assert not shares[:, [1, 3]].any()
