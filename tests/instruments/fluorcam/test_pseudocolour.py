import numpy as np
import pytest
from kit import LEAF_BOX, assembled, captures, write_leaf
from PIL import Image

from pm_ingest import IngestError, ingest

# On false_colors (blue, cyan, green, yellow, red), these stand at 0.75, 0.875 and 1.
YELLOW, ORANGE, RED = (255, 255, 0), (255, 128, 0), (255, 0, 0)


def save_picture(path, colour):
    rgb = np.zeros((64, 96, 3), np.uint8)
    rgb[LEAF_BOX] = colour
    Image.fromarray(rgb).save(path, quality=95)
    return rgb


@pytest.mark.parametrize("suffix", [".png", ".bmp"])
def test_pictures_are_kept_as_rgb(source, out, suffix):
    rgb = save_picture(source / f"leaf_QYmax{suffix}", ORANGE)
    ingest("fluorcam", source, out=out, tile=32)
    image, mask = assembled(out, "leaf")
    assert np.array_equal(image, rgb)
    assert np.array_equal(mask, rgb.any(axis=2))


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
def test_palette_and_range_turn_colours_back_into_values(source, out, suffix):
    save_picture(source / f"leaf_QYmax{suffix}", YELLOW)
    save_picture(source / "clipped_QYmax.png", RED)
    ingest("fluorcam", source, out=out, tile=32, palette="false_colors", range="0.2:1")
    image, mask = assembled(out, "leaf")
    assert np.median(image[mask == 1]) == pytest.approx(0.2 + 0.75 * 0.8, abs=0.005)
    assert list(captures(out)["flags"]["leaf"]) == ["approximate"]
    assert "scale_clipped" in captures(out)["flags"]["clipped"]


def test_the_wrong_palette_is_refused(source, out):
    save_picture(source / "leaf_QYmax.png", YELLOW)
    with pytest.raises(IngestError, match="not those of --palette"):
        ingest("fluorcam", source, out=out, palette="ocean", range="0:1")


def test_numeric_frames_are_rendered_from_0_to_1(source, out):
    write_leaf(source / "leaf", Fo=2500)
    ingest("fluorcam", source, out=out, tile=32, palette="false_colors")
    image, mask = assembled(out, "leaf")
    assert (image[LEAF_BOX] == YELLOW).all()
    assert not image[mask == 0].any()
