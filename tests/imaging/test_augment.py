import re

import numpy as np
import pytest
from kit import table, write_leaves

from pm_ingest import UsageError, ingest, open_dataset
from pm_ingest.config.augmentation import PRESETS, augmentation_of
from pm_ingest.imaging.augment import augment_tile

RGB = ("red", "green", "blue")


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
        "abcde"[:channels],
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


def test_colour_operations_on_physical_channels_are_refused(source, out):
    with pytest.raises(UsageError, match="physical channels"):
        ingest("fluorcam", write_leaves(source, [1]), out=out, augment="segmentation")
