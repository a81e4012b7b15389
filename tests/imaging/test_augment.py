import re

import cv2
import numpy as np
import pytest
from kit import table, write_leaves, write_scores

from pm_ingest import UsageError, ingest, open_dataset
from pm_ingest.config.augmentation import PRESETS, augmentation_of
from pm_ingest.imaging.augment import augment_tile
from pm_ingest.imaging.channels import RGB, Channel


def coloured_tile(shape=(48, 48)):
    """Leaf (1) is green and spore (7) is red, so that a mask can be checked against its image."""
    mask = np.zeros(shape, np.uint8)
    mask[5:40, 8:25], mask[10:22, 10:20] = 1, 7
    return np.stack([mask == 7, mask == 1, mask == 0], axis=-1).astype(np.uint8) * 200, mask


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("shape", [(48, 48), (48, 96)])
def test_the_mask_moves_with_its_image_and_is_never_blended(preset, shape):
    for seed in range(20):
        random = np.random.default_rng(seed)
        image, mask, _ = augment_tile(*coloured_tile(shape), RGB, PRESETS[preset], random)
        assert (image.shape, image.dtype) == ((*shape, 3), np.uint8)
        assert set(np.unique(mask)) <= {0, 1, 7, 255}
        inside = mask != 255
        assert (np.array([7, 1, 0])[image.argmax(axis=2)] == mask)[inside].mean() > 0.98


def test_pixels_from_outside_the_tile_are_ignored():
    shifted = augmentation_of("geometric", {"shift": "0.25:0.25"})
    _, mask, _ = augment_tile(*coloured_tile(), RGB, shifted, np.random.default_rng(0))
    assert np.count_nonzero(mask == 255) == 48 * 48 - 36 * 36


def test_the_papers_full_hue_range_can_be_set():
    turned = augmentation_of("geometric", {"hue": "120:120"})
    image, mask, _ = augment_tile(*coloured_tile(), RGB, turned, np.random.default_rng(0))
    assert np.abs(image[mask == 7].astype(int) - (0, 200, 0)).max() < 10


@pytest.mark.parametrize("channels", [1, 2, 5])
def test_physical_values_are_moved_but_never_blended(channels):
    image = np.random.default_rng(0).random((48, 48, channels), np.float32)
    warped, mask, _ = augment_tile(
        image,
        coloured_tile()[1],
        [Channel(name, "ratio") for name in "abcde"[:channels]],
        augmentation_of("geometric", {"rotation": "30"}),
        np.random.default_rng(1),
        pose=0,
    )
    assert np.isin(warped[mask != 255], image).all()


def test_stored_copies_are_what_their_rows_say_and_outlast_new_leaves(source, out):
    options = {"out": out, "tile": 32, "augment": "geometric", "copies": 7, "channels": "fm"}
    ingest("fluorcam", write_leaves(source, range(4)), **options)
    tiles = {(t["capture_id"], t["col"], t["augmentation"]): t for t in open_dataset(out, "train")}
    assert len(tiles) == 2 * 3 * 8
    for (capture_id, col, done), tile in tiles.items():
        original = tiles[capture_id, col, ""]["image"]
        turns = int((re.findall(r"turn=(\d+)", done) or [0])[0]) // 90
        expected = np.rot90(original[:, ::-1] if "flip" in done else original, turns)
        assert np.array_equal(tile["image"], expected)
    before = set(table(out, "shards").shard)
    ingest("fluorcam", write_leaves(source, range(4, 9)), **options)
    assert before < set(table(out, "shards").shard)


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("chance", [0, 1])
def test_the_chance_of_a_flip_holds_in_every_preset(preset, chance):
    augmentation = augmentation_of(preset, {"flip": str(chance)})
    for seed, pose in enumerate([*range(8), *[None] * 8]):
        random = np.random.default_rng(seed)
        done = augment_tile(*coloured_tile(), RGB, augmentation, random, pose)[2]
        assert ("flip" in done) == bool(chance)
        assert pose is None or done != "none"


@pytest.mark.parametrize("shape", [(64, 256), (256, 256)])
def test_grading_keeps_the_leaf_in_its_frame(shape):
    leaf = cv2.ellipse(np.zeros(shape, np.uint8), (128, shape[0] // 2), (122, 12), 0, 0, 360, 1, -1)
    image, angles = np.dstack([leaf] * 3), []
    for seed in range(24):
        random = np.random.default_rng(seed)
        _, mask, done = augment_tile(image, leaf, RGB, PRESETS["grading"], random)
        assert np.count_nonzero(mask == 1) > 0.97 * leaf.sum()
        angles.append(abs(float(re.findall(r"rotation=(\S+)", done)[0])))
    assert max(angles) > (40 if shape[0] == 256 else 10)


@pytest.mark.parametrize("copies", [0, 2])
def test_balance_gives_every_label_as_many_train_tiles(source, out, tmp_path, copies):
    severities = dict(enumerate([1] * 7 + [20] * 3 + [60] * 2))
    options = {"sheet": write_scores(tmp_path / "s.csv", severities), "split": "1:0:0", "folds": 0}
    options |= {"out": out, "tile": 32, "augment": "geometric", "copies": copies, "balance": True}
    summary = ingest("fluorcam", write_leaves(source, range(12)), **options)
    counts = table(out, "tiles").label.value_counts().to_dict()
    each = 3 * (1 + copies)  # a leaf is three tiles long
    assert counts == {"healthy": 7 * each, "mild": 7 * each, "moderate": 7 * each}
    assert summary.tiles == 21 * each


def test_colour_operations_on_physical_channels_are_refused(source, out):
    with pytest.raises(UsageError, match="physical channels"):
        ingest("fluorcam", write_leaves(source, [1]), out=out, augment="segmentation")
