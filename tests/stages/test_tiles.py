import cv2
import numpy as np
import pytest
import tifffile
from kit import assembled, captures, manifest, table

from pm_ingest import ingest


def write_blade(source, end, width):
    """A leaf whose Fm rises along it, so that a pixel counted twice would move the mean."""
    leaf = cv2.line(np.zeros((512, 680), np.uint8), (40, 40), end, 1, width)
    fm = leaf * np.arange(2000, 2680, dtype=np.uint16)
    tifffile.imwrite(source / "leaf_Fm.tif", fm)
    return fm


@pytest.mark.parametrize("width", [4, 16, 90])
@pytest.mark.parametrize("end", [(660, 40), (640, 470), (200, 500)])
def test_a_leaf_of_any_width_and_angle_is_in_tiles_and_counted_once(source, out, end, width):
    fm = write_blade(source, end, width)
    ingest("fluorcam", source, out=out, channels="fm")
    in_tiles = assembled(out, "leaf")[1] == 1
    assert in_tiles[fm > 0].mean() >= 0.97
    assert captures(out).kept_share["leaf"] == pytest.approx(in_tiles[fm > 0].mean(), abs=0.005)
    assert manifest(out)["channel_mean"] == pytest.approx([fm[in_tiles].mean()], abs=0.01)


def test_min_foreground_drops_tiles_and_the_kept_share_shows_it(source, out):
    write_blade(source, (660, 40), 16)
    assert ingest("fluorcam", source, out=out, channels="fm", min_foreground=0.1).tiles == 0
    assert captures(out).kept_share["leaf"] == 0


@pytest.mark.parametrize("overlap", [0, 20])
def test_a_given_overlap_is_exact(source, out, overlap):
    write_blade(source, (500, 40), 16)
    ingest("fluorcam", source, out=out, channels="fm", tile=100, overlap=overlap)
    assert set(np.diff(table(out, "tiles").col)) == {100 - overlap}
