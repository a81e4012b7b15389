import numpy as np
import pytest
from kit import LEAF_BOX, assembled, captures, measured, write_leaf
from PIL import Image

from pm_ingest import IngestError, ingest
from pm_ingest.instruments.recipe_file import load_recipe
from pm_ingest.stages.pipeline import run_recipe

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


SPECTRUM = "000000 0000ff 80ffff 00ff00 ffff00 ff8000 ff0000"
UNKNOWN = "400060 008080 c0e020"


def save_export(path, palette, low, high, bar=None, backdrop=255):
    """A leaf that runs from `low` to `high` on the palette, beside a framed colour bar."""
    stops = np.array([list(bytes.fromhex(stop)) for stop in palette.split()])

    def colours(*ends, count):
        along = np.linspace(*ends, count) * (len(stops) - 1)
        return np.rint([np.interp(along, range(len(stops)), band) for band in stops.T]).T

    rgb = np.full((240, 320, 3), backdrop, np.uint8)
    across = np.abs(np.linspace(-1, 1, 200))
    leaf = np.abs(np.arange(240) - 100)[:, None] < 50 * np.sqrt(1 - across**2)
    rgb[:, 20:220][leaf] = np.broadcast_to(colours(low, high, count=200), (240, 200, 3))[leaf]
    if bar == "upright":
        rgb[19:221, 269:295], rgb[20:220, 270:294] = 90, colours(1, 0, count=200)[:, None]
    elif bar == "level":
        rgb[200:224, 20:276] = colours(0, 1, count=256)
    Image.fromarray(rgb).save(path, quality=95)
    return rgb


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
@pytest.mark.parametrize("backdrop", [0, 255])
@pytest.mark.parametrize(
    ("palette", "bar"),
    [(SPECTRUM, "upright"), (SPECTRUM, "level"), (SPECTRUM, None), (UNKNOWN, "upright")],
)
def test_the_bar_or_else_the_colours_give_the_palette(source, out, palette, bar, backdrop, suffix):
    save_export(source / f"leaf{suffix}", palette, 0.25, 0.99, bar, backdrop)
    ingest("fluorcam", source, out=out, range="0:1")
    assert measured(out, "leaf", "computed")["QY_max"] == pytest.approx(0.62, abs=0.01)


@pytest.mark.parametrize(
    ("palette", "low", "bar", "named", "cause"),
    [
        (SPECTRUM, 0.55, "upright", "false_colors", "colour bar shows extended_spectrum"),
        (SPECTRUM, 0.35, None, "false_colors", "they fit extended_spectrum"),
        (SPECTRUM, 0.55, None, None, "give different values"),
        (UNKNOWN, 0.1, None, None, "any known palette"),
    ],
)
def test_a_palette_in_doubt_is_refused(source, out, palette, low, bar, named, cause):
    save_export(source / "leaf.png", palette, low, 0.9, bar)
    with pytest.raises(IngestError, match=cause):
        ingest("fluorcam", source, out=out, palette=named, range="0:1")


def test_the_papers_recipe_gives_rgb_tiles_from_pictures(source, out):
    rgb = save_export(source / "leaf.bmp", SPECTRUM, 0.3, 0.9, "upright")
    run_recipe(load_recipe("fluorescence", {"source": source, "out": out}))
    image, mask = assembled(out, "leaf")
    assert np.array_equal(image[mask == 1], rgb[mask == 1])
    assert np.count_nonzero(mask) == pytest.approx(np.pi * 100 * 50, rel=0.02)


def test_numeric_frames_are_rendered_from_0_to_1(source, out):
    write_leaf(source / "leaf", Fo=2500)
    ingest("fluorcam", source, out=out, tile=32, palette="false_colors")
    image, mask = assembled(out, "leaf")
    assert (image[LEAF_BOX] == YELLOW).all()
    assert not image[mask == 0].any()
