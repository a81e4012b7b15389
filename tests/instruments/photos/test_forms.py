"""A photo gives the same leaf in whatever form a camera or a program saved it."""

import io
import struct

import cv2
import numpy as np
import pytest
import tifffile
from kit import SAMPLES, captures, needs_samples, reasons
from PIL import Image, ImageCms

from pm_ingest import ingest, open_dataset
from pm_ingest.errors import BadFile
from pm_ingest.formats.photos import open_photo
from pm_ingest.instruments.photos.leaf_isolation import isolate_leaf
from pm_ingest.instruments.photos.leaf_pose import pose_leaf, pose_scale
from pm_ingest.instruments.photos.scene import scene_flags
from pm_ingest.simulate.leaf_photo import simulate_leaf_photo

LEAF = simulate_leaf_photo(0, 10, (240, 320))


def only_tile(source, out, **options):
    ingest("photos", source, out=out, tile=0, **options)
    (tile,) = open_dataset(out, "all")
    return tile


def jpeg(**options):
    file = io.BytesIO()
    Image.fromarray(LEAF.rgb).save(file, "JPEG", **options)
    return file.getvalue()


def inserted(data, before, extra):
    place = data.rindex(before)
    return data[:place] + extra + data[place:]


def with_zero_in_scan_header(data):
    place = data.index(b"\xff\xda") + 12
    return data[:place] + b"\0" + data[place + 1 :]


QUIRKS = {
    "scan header": ({}, with_zero_in_scan_header),
    "padded end": ({}, lambda data: inserted(data, b"\xff\xd9", bytes(40))),
    "padded header": ({}, lambda data: inserted(data, b"\xff\xdb", b"any junk")),
    "padded scan": ({"progressive": True}, lambda data: inserted(data, b"\xff\xc4", b" " * 30)),
    "padded restart": ({"restart_marker_rows": 1}, lambda d: inserted(d, b"\xff\xd3", bytes(30))),
    "JFIF 2": ({}, lambda data: data.replace(b"JFIF\0\1", b"JFIF\0\2")),
    "no end marker": ({}, lambda data: data[:-2]),
}


@pytest.mark.parametrize("quirk", QUIRKS)
def test_a_harmless_quirk_costs_no_pixel_and_hides_no_damage(quirk):
    options, spoil = QUIRKS[quirk]
    clean = jpeg(**options)
    odd = spoil(clean)
    assert np.array_equal(open_photo(odd).stored(), open_photo(clean).stored())
    half = len(odd) // 2
    for damaged in (odd[:half], odd[:half] + bytes(half), odd[:half] + odd[half + 500 :]):
        with pytest.raises(BadFile, match="truncated or damaged"):
            open_photo(damaged).stored()


@pytest.mark.parametrize("bits", [10, 12, 16])
@pytest.mark.parametrize("suffix", [".tif", ".png"])
def test_deep_pixels_have_their_full_range(source, out, bits, suffix):
    deep = np.round(LEAF.rgb * ((2**bits - 1) / 255)).astype(np.uint16)
    cv2.imwrite(str(source / f"a{suffix}"), deep[..., ::-1])
    assert np.array_equal(only_tile(source, out)["image"], LEAF.rgb)


def test_a_deep_tiff_is_turned_upright(source, out):
    turn = (274, "H", 1, 6, True)
    tifffile.imwrite(source / "a.tif", np.rot90(LEAF.rgb) * np.uint16(257), extratags=[turn])
    assert np.array_equal(only_tile(source, out)["image"], LEAF.rgb)


@pytest.mark.parametrize("suffix", [".tif", ".png", ".webp"])
def test_several_pages_are_refused(source, out, suffix):
    pages = [Image.fromarray(LEAF.rgb), Image.fromarray(LEAF.rgb[::-1])]
    pages[0].save(source / f"a{suffix}", save_all=True, append_images=pages[1:])
    pages[0].save(source / f"b{suffix}")
    assert f"a{suffix}: holds 2 pictures" in reasons(ingest("photos", source, out=out))


def test_the_alpha_of_a_cut_out_is_its_mask(source, out):
    green = np.full_like(LEAF.rgb, (70, 140, 50))
    Image.fromarray(np.dstack([green, LEAF.leaf_mask * 255])).save(source / "a.png")
    tile = only_tile(source, out)
    assert np.array_equal(tile["mask"], LEAF.leaf_mask)
    assert not tile["image"][LEAF.leaf_mask == 0].any()


def test_transparent_corners_do_not_make_the_backdrop_leaf(source, out):
    Image.fromarray(LEAF.rgb).convert("RGBA").rotate(20, expand=True).save(source / "a.png")
    leaf_pixels = np.count_nonzero(only_tile(source, out)["mask"])
    assert leaf_pixels == pytest.approx(int(LEAF.leaf_mask.sum()), rel=0.1)


def display_p3():
    """sRGB's profile, with the primaries of Display P3 (as XYZ under D50)."""
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    primaries = {
        b"rXYZ": (0.51512, 0.24120, -0.00105),
        b"gXYZ": (0.29198, 0.69225, 0.04189),
        b"bXYZ": (0.15710, 0.06657, 0.78407),
    }
    for tag, xyz in primaries.items():
        (start,) = struct.unpack_from(">I", profile, profile.index(tag) + 4)
        struct.pack_into(">3i", profile, start + 8, *(round(65536 * value) for value in xyz))
    return bytes(profile)


@pytest.mark.parametrize("instrument", ["photos", "labelme"])
def test_display_p3_becomes_srgb_and_stays_the_same_photo(source, out, instrument):
    green = Image.new("RGB", (64, 64), (117, 251, 76))  # sRGB's purest green, in Display P3
    green.save(source / "p3.png", icc_profile=display_p3())
    green.save(source / "plain.png", icc_profile=b"not a profile")
    shapes = '{"shapes": [{"label": "leaf", "points": [[0, 0], [60, 0], [0, 60]]}]}'
    for name in ("p3", "plain"):
        (source / f"{name}.json").write_text(shapes)
    ingest(instrument, source, out=out, tile=0)
    p3, plain = (tile["image"][5, 5].tolist() for tile in open_dataset(out, "all"))
    assert p3 == pytest.approx([0, 255, 0], abs=6)
    assert plain == [117, 251, 76]
    assert captures(out).group_id.nunique() == 1


def blades(count, backdrop, spread):
    random, rgb = np.random.default_rng(0), np.full((480, 640, 3), backdrop, np.uint8)
    for index in range(count):
        centre = int(320 + spread * random.uniform(-320, 320)), 480 * (2 * index + 1) // (2 * count)
        green = (np.array([70, 120, 45]) * random.uniform(0.5, 1.6)).tolist()
        cv2.ellipse(rgb, centre, (250, 14), spread * random.uniform(0, 180), 0, 360, green, -1)
    return rgb


@pytest.mark.parametrize(
    ("count", "backdrop", "spread"),
    [(1, 230, 0), (2, 230, 0), (8, 230, 0), (40, (96, 84, 70), 1), (300, 20, 1)],
    ids=["one", "two", "tray", "seedlings", "canopy"],
)
def test_several_leaves_are_flagged(count, backdrop, spread):
    rgb = blades(count, backdrop, spread)
    assert ("several_leaves" in scene_flags(rgb, isolate_leaf(rgb))) == (count > 1)


@needs_samples
@pytest.mark.parametrize("folder", ["trays/wheat", "trays/discs", "trays/mildew", "wheat-leaves"])
def test_real_trays_are_flagged_and_real_leaves_are_not(folder):
    paths = sorted((SAMPLES / folder).iterdir())
    assert paths
    for path in paths:
        rgb = open_photo(path.read_bytes()).upright(1000)
        assert ("several_leaves" in scene_flags(rgb, isolate_leaf(rgb))) == ("trays" in folder)


@pytest.mark.parametrize("angle_deg", [0, 35, 90])
@pytest.mark.parametrize("shape", [(256, 1024), (224, 224)])
def test_the_whole_leaf_is_in_its_posed_tile(angle_deg, shape):
    photo = simulate_leaf_photo(3, 20, (600, 800), angle_deg=angle_deg)
    found = isolate_leaf(photo.rgb)
    truth = np.dstack([photo.leaf_mask * np.uint8(255)] * 3)
    kept = pose_leaf(truth, found, shape)[0][..., 0].sum() / 255 / pose_scale(found, shape) ** 2
    assert kept >= 0.97 * photo.leaf_mask.sum()
