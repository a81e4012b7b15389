"""Copies of a photo are found from signatures, and look-alikes are left apart."""

import tracemalloc
from collections.abc import Callable, Iterable
from pathlib import Path

import cv2
import numpy as np
import pytest
from kit import SAMPLES, needs_samples
from PIL import Image

from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.signature import photo_signature
from pm_ingest.samples.duplicates import find_copies
from pm_ingest.simulate.leaf_photo import simulate_leaf_photo


def copies_among(photos: Iterable[Array]) -> list[tuple[int, int]]:
    return find_copies([photo_signature(photo) for photo in photos])


def resaved(rgb: Array) -> Array:
    _, jpeg = cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 60])
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))[..., ::-1]


def read(path: Path, flags: int = cv2.IMREAD_COLOR) -> Array:
    return np.asarray(cv2.imread(str(path), flags))[..., ::-1]


def noise(seed: int) -> Array:
    return np.random.default_rng(seed).integers(0, 256, (64, 96, 3), dtype=np.uint8)


def turned(rgb, degrees, **options):
    return np.asarray(Image.fromarray(rgb).rotate(degrees, Image.BILINEAR, **options))


def cropped(rgb):
    return rgb[len(rgb) // 10 :, : rgb.shape[1] * 9 // 10]


MOVES = {
    "turned, with black corners": lambda rgb: resaved(turned(rgb, 17)),
    "turned, on a larger canvas": lambda rgb: turned(rgb, 230, expand=True, fillcolor="white"),
    "shifted": lambda rgb: turned(rgb, 0, translate=(rgb.shape[1] // 14, -len(rgb) // 12)),
    "cropped": cropped,
    "mirrored, turned, cropped and darkened": lambda rgb: cv2.convertScaleAbs(
        cropped(turned(np.fliplr(rgb), -12)), alpha=0.85
    ),
}
EDITS: dict[str, Callable[[Array], Array]] = MOVES | {
    "mirrored": np.fliplr,
    "flipped": np.flipud,
    "quarter turn": np.rot90,
    "half turn": lambda rgb: np.rot90(rgb, 2),
    "three quarter turn": lambda rgb: np.rot90(rgb, 3),
    "transposed": lambda rgb: rgb.swapaxes(0, 1),
    "shrunk": lambda rgb: cv2.resize(rgb, (320, 240), interpolation=cv2.INTER_AREA),
    "squashed": lambda rgb: cv2.resize(rgb, (256, 256), interpolation=cv2.INTER_AREA),
    "brightened until the paper clips": lambda rgb: cv2.convertScaleAbs(rgb, alpha=1.25),
    "darkened": lambda rgb: cv2.convertScaleAbs(rgb, alpha=0.7),
    "re-saved": resaved,
    "several": lambda rgb: resaved(cv2.convertScaleAbs(np.rot90(rgb), beta=15)),
}


@pytest.fixture(scope="module")
def look_alikes() -> list[Array]:
    """Different leaves of one size and pose, on the same paper in the same light."""
    return [
        simulate_leaf_photo(seed, (0, 2, 15)[seed % 3], (480, 640), scene_seed=7).rgb
        for seed in range(12)
    ]


@pytest.mark.parametrize("edit", EDITS)
def test_a_copy_joins_its_source_and_no_look_alike(edit: str, look_alikes: list[Array]) -> None:
    copies = [EDITS[edit](look_alikes[source]) for source in (0, 5)]
    assert copies_among([*look_alikes, *copies]) == [(0, 12), (5, 13)]


def test_pairs_among_the_known_are_not_sought_again(look_alikes):
    first, second = look_alikes[:2]
    photos = [
        first,
        np.fliplr(first),
        cropped(first),
        second,
        turned(second, 40),
        np.flipud(second),
    ]
    signatures = [photo_signature(photo) for photo in photos]
    assert [later for _, later in find_copies(signatures)] == [1, 2, 4, 5]
    assert sorted(later for _, later in find_copies(signatures, known=4)) == [4, 5]
    assert find_copies(signatures, known=6) == []


def test_flat_shapes_differ_by_place_or_colour():
    def drawing(left, colour):
        rgb = np.full((200, 300, 3), 230, np.uint8)
        rgb[30:90, left : left + 50] = colour
        return rgb

    green = [drawing(left, (40, 140, 50)) for left in range(10, 110, 4)]
    assert copies_among([*green, drawing(10, (150, 70, 40)), np.flipud(green[3])]) == [(3, 26)]


def test_noise_matches_only_itself() -> None:
    assert copies_among([*map(noise, range(50)), np.rot90(noise(8))]) == [(8, 50)]


def test_featureless_pictures_match_nothing() -> None:
    flat = np.full((90, 120, 3), 200, np.uint8)
    gradient = flat - np.arange(120, dtype=np.uint8)[:, None]
    assert copies_among([flat, flat, gradient, gradient, flat[:1, :1], flat[:1, :1]]) == []


def test_no_photo_or_one_has_no_copies() -> None:
    assert copies_among([]) == copies_among([noise(0)]) == []


def test_a_large_family_is_connected_by_few_pairs_in_little_memory() -> None:
    family = [photo_signature(np.rot90(noise(0), turns)) for turns in range(4)] * 300
    tracemalloc.start()
    pairs = find_copies(family)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    # Every photo but the first points to an earlier one, so all lead to the first.
    assert sorted(later for earlier, later in pairs if earlier < later) == list(range(1, 1200))
    assert peak < 30e6


def test_signatures_are_small_and_checked() -> None:
    signature = photo_signature(noise(0))
    assert len(signature) <= 4096
    assert find_copies([signature, signature]) == [(0, 1)]
    for unknown in (signature[:10], b"", b"\xff" + signature[1:]):
        assert find_copies([unknown, unknown, signature]) == []
    with pytest.raises(ValueError, match="expected uint8 RGB"):
        photo_signature(noise(0)[..., 0])


@needs_samples
def test_real_flipped_copies_are_found() -> None:
    paths = sorted((SAMPLES / "labelme/tomato/Images").iterdir())
    pairs = copies_among(map(read, paths))
    # A copy's name starts with its source's: there are families of three, two and one.
    assert len(pairs) == 3
    assert all(paths[a].name[:36] == paths[b].name[:36] for a, b in pairs)


@needs_samples
def test_real_leaves_on_one_backdrop_are_left_apart() -> None:
    paths = sorted((SAMPLES / "coffee-leaves").glob("*.jpg"))
    assert len(paths) == 40
    assert copies_among(read(path, cv2.IMREAD_REDUCED_COLOR_4) for path in paths) == []


@needs_samples
@pytest.mark.parametrize("move", MOVES)
def test_real_moved_copies_join_their_own_leaf(move):
    paths = sorted(SAMPLES.glob("coffee-leaves/*"))[::3] + sorted(SAMPLES.glob("wheat-leaves/*"))
    leaves = [read(path, cv2.IMREAD_REDUCED_COLOR_4) for path in paths]
    pairs = copies_among([*leaves, *map(MOVES[move], leaves)])
    assert all(later == earlier + len(leaves) for earlier, later in pairs)
    assert len(pairs) >= 0.9 * len(leaves)


@needs_samples
@pytest.mark.parametrize("name", ["wheat_leaf.jpg", "leaf_on_paper.jpg"])
def test_a_phone_photo_matches_its_eighth_scale_decode(name: str) -> None:
    path = SAMPLES / "phone" / name
    assert copies_among([read(path), read(path, cv2.IMREAD_REDUCED_COLOR_8)]) == [(0, 1)]
