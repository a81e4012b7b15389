import kit
import numpy as np
from corrections.leaf_kit import GREEN, leaf_mask, write_drawing, write_mask, write_photo

from pm_ingest import ingest
from pm_ingest.store.overviews import read_overview
from pm_ingest.store.verify import verify_version
from pm_ingest.store.versions import open_version


def overview(out, name):
    return read_overview(out / kit.captures(out).overview[name])


def test_it_shows_the_tissue_that_a_mask_missed(source, out):
    kit.write_leaves(source, [1])
    half = np.zeros((64, 96), np.uint8)
    half[20:44, 8:48] = 1
    write_mask(source / "leaf01_mask.png", half)
    ingest("fluorcam", source, out=out)
    picture, mask, (top, left, _, _), frame_shape = overview(out, "leaf01")
    assert frame_shape == (64, 96)
    assert mask.sum() == half.sum()
    assert picture[30 - top, 70 - left].min() > 200 > 60 > picture[10 - top, 70 - left].max()


def test_a_capture_without_tiles_has_one_too(source, out):
    kit.write_leaves(source, [1])
    kit.write_leaf(source / "empty", Fo=0, Fm=0, Fp=0, Ft_Lss=0)
    ingest("fluorcam", source, out=out, augment="geometric")
    row = kit.captures(out).loc["empty"]
    assert (row.tile_count, overview(out, "empty").box) == (0, (0, 0, 64, 96))
    (out / row.overview).unlink()
    assert "of empty" in verify_version(open_version(out))[0]


def test_a_leaf_of_a_tray_is_shown_in_its_place_before_posing(source, out):
    write_photo(source / "tray.png", leaf_mask(0, [20, 200], (260, 240)), 0)
    ingest("photos", source, out=out, leaves=2)
    picture, mask, (top, _, rows, _), frame_shape = overview(out, "tray/2")
    assert (frame_shape, rows) == ((260, 240), len(mask))
    assert 100 < top < 190
    assert np.flatnonzero(mask.any(axis=1))[[0, -1]].tolist() == [200 - top, 229 - top]
    assert np.abs(picture[mask > 0].mean(axis=0) - GREEN).max() < 15


def test_a_tiny_lesion_on_a_large_photo_still_shows(source, out):
    write_photo(source / "a.png", np.ones((1500, 2000), np.uint8), 0)
    write_drawing(source / "a.json", (1500, 2000), leaf=(9, 9, 1400, 1900), spore=(701, 903, 1, 1))
    ingest("labelme", source, out=out)
    assert np.count_nonzero(overview(out, "a").mask == 2) == 1
