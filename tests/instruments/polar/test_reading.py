import cv2
import numpy as np
import pytest
from instruments.polar.polar_kit import (
    SHAPE,
    WHOLE,
    assert_is_the_leaf,
    behind,
    dump_text,
    ingest,
    leaf_mosaic,
    mosaic_of,
    packed,
    save,
)
from kit import assembled, captures, reasons, statuses

from pm_ingest import IngestError, UsageError
from pm_ingest.errors import BadFile
from pm_ingest.instruments.polar.raw import decode_raw

SIZE = {"width": SHAPE[1], "height": SHAPE[0]}
DUMPED_SIZE = {"Width": SHAPE[1], "Height": SHAPE[0]}
FOUR_ANGLES = "PolarizedAngles_0d_45d_90d_135d_Mono8"
BITS = {"Mono8": 8, "Mono10": 10, "Mono12": 12, "Mono16": 16, "Mono10p": 10}
BITS |= {"Mono10Packed": 10, "Mono12p": 12, "Mono12Packed": 12}


def rejection(source, out, **options):
    """Why something is rejected, beside a frame that is not."""
    save(source / "sound" / "good.png", leaf_mosaic(99))
    summary = ingest(source, out, **options)
    assert list(captures(out).index) == ["sound/good"]
    return reasons(summary)


def four_angles(shape=SHAPE):
    s0 = np.full(shape, 15.0)
    s0[16:48, 8:88] = 204
    return [np.rint(behind(angle, s0, 0.4, 30)).astype(np.uint8) for angle in (0, 45, 90, 135)]


@pytest.mark.parametrize(
    ("pixel_format", "data", "pixels"),
    [
        ("Mono12", "BC0A" * 4, [0xABC] * 4),
        ("Mono16", "C0AB" * 4, [0xABC0] * 4),
        ("Mono12p", "BC3A12" * 2, [0xABC, 0x123] * 2),
        ("Mono12Packed", "AB3C12" * 2, [0xABC, 0x123] * 2),
        ("Mono10p", "A5FAF47F00", [0x2A5, 0x13E, 0x3FF, 0x001]),
        ("Mono10Packed", "A9214F" * 2, [0x2A5, 0x13E] * 2),
    ],
)
def test_worked_examples(pixel_format, data, pixels):
    assert decode_raw(bytes.fromhex(data), (2, 2), pixel_format).ravel().tolist() == pixels


@pytest.mark.parametrize(("pixel_format", "bits"), BITS.items())
def test_every_format_keeps_its_counts(source, out, pixel_format, bits):
    pixels = leaf_mosaic(bits=bits)
    (source / "a.raw").write_bytes(packed(pixels, pixel_format))
    options = {"demosaic": "superpixel", "channels": "i0,i45,i90,i135"}
    ingest(source, out, pixel_format=f"polarize{pixel_format}", **SIZE, **WHOLE, **options)
    expected = [pixels[1::2, 1::2], pixels[::2, 1::2], pixels[::2, ::2], pixels[1::2, ::2]]
    np.testing.assert_array_equal(assembled(out, "a")[0], np.dstack(expected))


@pytest.mark.parametrize(
    ("suffix", "bits"), [(".png", 8), (".png", 16), (".tif", 8), (".tif", 12), (".bmp", 8)]
)
def test_pictures(source, out, suffix, bits):
    save(source / f"a{suffix}", leaf_mosaic(bits=bits))
    ingest(source, out)
    assert_is_the_leaf(out, "a", bits)


@pytest.mark.parametrize("bits", [8, 12])
def test_a_full_frame_needs_no_option(source, out, bits):
    save(source / "a.raw", np.tile(leaf_mosaic(bits=bits), (32, 26))[:, :2448])
    ingest(source, out, tile=64, min_foreground=1, leaf_mask="none", channels="s0")
    assert assembled(out, "a")[0].shape == (2048, 2448, 1)


def test_three_equal_channels_are_a_mosaic(source, out):
    save(source / "a.png", np.dstack([leaf_mosaic()] * 3))
    ingest(source, out)
    assert_is_the_leaf(out, "a")


def test_a_packed_size_lists_its_candidates(source, out):
    (source / "a.raw").write_bytes(packed(leaf_mosaic(bits=12), "Mono12p"))
    assert "Mono10Packed, Mono12p, Mono12Packed; say which" in rejection(source, out, **SIZE)


@pytest.mark.parametrize("actual", ["Mono12p", "Mono12Packed", "Mono10Packed"])
@pytest.mark.parametrize("declared", ["Mono12p", "Mono12Packed", "Mono10Packed"])
def test_pixels_contradict_a_wrong_packing(actual, declared):
    pixels = leaf_mosaic(bits=BITS[actual])
    if actual == declared:
        np.testing.assert_array_equal(decode_raw(packed(pixels, actual), SHAPE, actual), pixels)
    else:
        with pytest.raises(BadFile, match=f"but like {actual};"):
            decode_raw(packed(pixels, actual), SHAPE, declared)


@pytest.mark.parametrize("pixel_format", ["Mono12p", "Mono12Packed"])
def test_unusual_pixels_do_not_contradict_the_right_packing(pixel_format):
    noise = np.random.default_rng(0).integers(0, 4096, SHAPE)
    polarized = np.rint(mosaic_of(3000 + noise / 9, 1, 22.5)).astype(int)
    for pixels in (noise, noise % 9, noise * 0, noise * 0 + 4095, 16 * (noise % 40), polarized):
        decoded = decode_raw(packed(pixels, pixel_format), SHAPE, pixel_format)
        np.testing.assert_array_equal(decoded, pixels)


@pytest.mark.parametrize(
    ("name", "pixels", "options", "reason"),
    [
        ("a.jpg", leaf_mosaic(), {}, "is a JPEG"),
        ("a.png", leaf_mosaic()[1:], {}, "96 x 63 pixels"),
        ("a.png", np.dstack([leaf_mosaic(seed) for seed in range(3)]), {}, "unequal colour"),
        ("a.tif", leaf_mosaic().astype(np.float32), {}, "float32"),
        ("LUCID_PHX050S-Q_1__2_image0.png", leaf_mosaic(), {}, "colour polarization sensor"),
        ("a.raw", leaf_mosaic(), {}, "--width and --height"),
        ("a.raw", leaf_mosaic()[:0], {}, "is empty"),
        ("a.raw", leaf_mosaic(), {"width": 64, "height": 96}, "looks 96 pixels wide"),
        ("a.raw", leaf_mosaic(bits=16), SIZE | {"pixel_format": "Mono12"}, "not Mono12"),
        ("a.raw", leaf_mosaic(), SIZE | {"pixel_format": "Mono12"}, "that size fits Mono8"),
        ("a.raw", np.dstack(four_angles()), SIZE, "the camera's own Stokes format"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_mosaic_is_rejected(source, out, name, pixels, options, reason):
    save(source / name, pixels)
    assert reason in rejection(source, out, **options)


def test_half_size_angles_are_not_taken_for_mono8(source, out):
    save(source / "a.raw", np.dstack(four_angles((64, 192))))
    assert "looks like half-size" in rejection(source, out, width=384, height=128)


@pytest.mark.parametrize("filters", [[[0.6, 1], [1, 0.4]], [[1, 0.8], [0.85, 1]]])
def test_colour_filters_show_in_the_pixels(source, out, filters):
    pattern = np.tile(np.kron(filters, np.ones((2, 2))), (16, 24))
    save(source / "a.png", (leaf_mosaic() * pattern).astype(np.uint8))
    assert "colour polarization sensor" in rejection(source, out)


def test_stripes_and_gradients_are_not_colour_filters(source, out):
    rows, cols = np.indices(SHAPE)
    for name, s0 in {"veins": 150 + 50 * (rows // 2 % 2), "ramp": 5 + 3 * cols + rows}.items():
        save(source / f"{name}.png", mosaic_of(s0, 0.3, 10).astype(np.uint8))
    assert not ingest(source, out).rejected


@pytest.mark.parametrize(
    ("name", "advice"),
    [("PolarizedDolp_Mono8", "raw mosaic"), ("BayerRG8", "colour"), ("Mono12pp", "'Mono12p'")],
)
def test_unreadable_formats_say_what_to_do(source, out, name, advice):
    with pytest.raises(UsageError, match=advice):
        ingest(source, out, pixel_format=name)


@pytest.mark.parametrize(
    ("block", "options", "dumped"),
    [
        ((45, 90, 0, 135), {"offset_x": 3}, {"OffsetX": 3}),
        ((135, 0, 90, 45), {"offset_y": 1}, {"OffsetY": 1}),
        ((0, 135, 45, 90), {"offset_x": 1, "offset_y": 5}, {"OffsetX": 1, "OffsetY": 5}),
        ((0, 135, 45, 90), {"mirror": "both"}, {"ReverseX": 1, "ReverseY": 1}),
        ((135, 90, 0, 45), {"mirror": "left-right"}, {"ReverseX": 1, "ReverseY": 0}),
        ((45, 0, 90, 135), {"mirror": "up-down"}, {"ReverseY": "true"}),
        ((45, 0, 90, 135), {"layout": "45 0 / 90 135"}, {"ReverseY": 1}),
    ],
)
def test_cropped_and_mirrored_layouts(source, tmp_path, block, options, dumped):
    save(source / "a.raw", leaf_mosaic(block=block))
    ingest(source, tmp_path / "by_option", **SIZE, **options)
    (source / "camera.txt").write_text(dump_text(PixelFormat="Mono8", **DUMPED_SIZE, **dumped))
    ingest(source, tmp_path / "by_dump")
    assert_is_the_leaf(tmp_path / "by_option", "a")
    assert_is_the_leaf(tmp_path / "by_dump", "a")


def test_a_frames_own_dump_beats_its_folders_and_options_beat_both(source, out):
    save(source / "day1/a.raw", leaf_mosaic(1))
    save(source / "day1/b.raw", leaf_mosaic(2, block=(45, 90, 0, 135)))
    wrong = {"PixelFormat": "PolarizedStokes_S0_S1_S2_S3_Mono8", **DUMPED_SIZE}
    (source / "camera.txt").write_text(dump_text(**wrong), encoding="utf-16")
    (source / "day1/b.txt").write_text(dump_text(**wrong, OffsetX=1))
    (source / "notes.txt").write_text("Width of the leaves: about 1 cm")
    ingest(source, out, pixel_format="Mono8")
    assert_is_the_leaf(out, "day1/a")
    assert_is_the_leaf(out, "day1/b")
    assert (statuses(out)["camera.txt"], statuses(out)["notes.txt"]) == ("used", "ignored")


@pytest.mark.parametrize(
    ("texts", "reason"),
    [
        ([dump_text(PixelFormat="PolarizedAolp_Mono8")], "computed in the camera"),
        ([dump_text(PixelFormat="Mono8", BinningVertical=2)], "BinningVertical"),
        ([dump_text(PixelFormat="Mono8", OffsetX="-1")], "OffsetX as '-1'"),
        ([dump_text(PixelFormat="Mono8", OffsetX=0) + "OffsetX\t1"], "both '0' and '1'"),
        ([dump_text(PixelFormat="Mono8", DeviceModelName="PHX050S-QC")], "colour"),
        ([dump_text()], "cut short"),
        ([dump_text(PixelFormat="Mono8", OffsetX=x) for x in (0, 1)], "dumps differ"),
    ],
)
def test_a_dump_that_rules_its_frames_out(source, out, texts, reason):
    save(source / "day1/a.png", leaf_mosaic())
    for index, text in enumerate(texts):
        (source / f"day1/camera{index}.txt").write_text(text)
    assert reason in rejection(source, out)


def test_a_dump_beside_a_single_frame_can_be_excluded(source, out):
    frame = save(source / "a.png", leaf_mosaic())
    (source / "camera.txt").write_text(dump_text(PixelFormat="Mono8", BinningVertical=2))
    with pytest.raises(IngestError, match="--exclude the dump"):
        ingest(frame, out)
    ingest(frame, out, exclude="camera.txt")
    assert_is_the_leaf(out, "a")


def test_a_dump_of_another_size_is_not_applied_to_a_picture(source, out):
    save(source / "a.png", leaf_mosaic())
    (source / "camera.txt").write_text(dump_text(PixelFormat="Mono8", Width=200, OffsetX=1))
    ingest(source, out)
    assert_is_the_leaf(out, "a")
    assert "settings_dump_mismatch" in captures(out)["flags"]["a"]


def test_a_profile_gives_another_camera(source, out, tmp_path):
    pixels = leaf_mosaic(bits=12, block=(0, 45, 135, 90))
    (source / "a.raw").write_bytes(packed(pixels, "Mono12p"))
    profile = tmp_path / "camera.toml"
    profile.write_text(
        'width = 96\nheight = 64\nlayout = [0, 45, 135, 90]\npixel_format = "Mono12p"'
    )
    ingest(source, out, profile=profile)
    assert_is_the_leaf(out, "a", 12)


@pytest.mark.parametrize("name", ["a_{}.png", "a_{}d.tif", "a_{:03}.bmp", "a_{}d.raw"])
def test_four_angle_sets(source, tmp_path, name):
    for angle, pixels in zip((0, 45, 90, 135), four_angles(), strict=True):
        one = save(source / name.format(angle), pixels)
    for given in (source, one):
        ingest(given, tmp_path / f"from_{given.stem}", **SIZE)
        assert list(captures(tmp_path / f"from_{given.stem}").index) == ["a"]
        assert_is_the_leaf(tmp_path / f"from_{given.stem}", "a")


@pytest.mark.parametrize("scale", [1, 2])
def test_four_angles_in_one_file(source, out, scale):
    save(source / "a.raw", np.dstack(four_angles()))
    ingest(source, out, pixel_format=FOUR_ANGLES, width=96 * scale, height=64 * scale)
    assert_is_the_leaf(out, "a")


def test_a_mirrored_set_swaps_its_diagonals(source, out):
    for angle, pixels in zip((0, 135, 90, 45), four_angles(), strict=True):
        save(source / f"a_{angle}.png", pixels)
    ingest(source, out, mirror="left-right")
    assert_is_the_leaf(out, "a")


def test_incomplete_and_uneven_sets_are_rejected(source, out):
    for angle, pixels in zip((0, 45, 90, 135), four_angles(), strict=True):
        save(source / f"uneven_{angle}.png", pixels[: 60 if angle == 90 else None])
    save(source / "lone_45.png", four_angles()[1])
    found = rejection(source, out)
    assert "lacks _0, _90, _135" in found
    assert "uneven_90.png: is 96 x 60" in found


def test_serial_numbers_are_not_angles(source, tmp_path):
    for number in (0, 45, 90, 135):
        save(source / f"leaf_{number}.png", leaf_mosaic(number))
    ingest(source, tmp_path / "told", mosaics=True)
    save(source / "leaf_46.png", leaf_mosaic(46))
    ingest(source, tmp_path / "seen")
    assert (len(captures(tmp_path / "told")), len(captures(tmp_path / "seen"))) == (4, 5)


def test_of_two_files_with_one_name_the_rawer_is_read(source, out):
    save(source / "a.tif", leaf_mosaic())
    save(source / "a.jpg", leaf_mosaic())
    ingest(source, out)
    assert statuses(out) == {"a.jpg": "ignored", "a.tif": "used"}


@pytest.mark.parametrize(("common", "rare"), [(8, 12), (12, 8), (12, 16), (16, 12)])
def test_count_scales_are_never_mixed(source, out, common, rare):
    for seed, bits in enumerate((rare, common, common)):
        save(source / f"leaf{seed}.png", leaf_mosaic(seed, bits))
    expected = f"holds {rare}-bit counts, but the dataset's are {common}-bit"
    assert expected in reasons(ingest(source, out))
    for seed in (3, 4, 5):  # however many arrive later
        save(source / f"leaf{seed}.png", leaf_mosaic(seed, rare))
    assert len(ingest(source, out).rejected) == 4
    assert list(captures(out).index) == ["leaf1", "leaf2"]


def test_a_dim_frame_is_kept_and_a_clipped_ten_bit_one_is_not(source, out):
    for seed in (1, 2):
        save(source / f"leaf{seed}.png", leaf_mosaic(seed, 12))
    save(source / "dim.png", leaf_mosaic(3, 12) // 4)
    save(source / "clipped.png", np.minimum(leaf_mosaic(4, 12), 1023))
    assert "clipped.png: holds 10-bit counts" in reasons(ingest(source, out))
    assert list(captures(out)["flags"]["dim"]) == ["count_scale_assumed"]


def test_a_picture_named_raw_is_rejected(source, out):
    (source / "a.raw").write_bytes(cv2.imencode(".png", leaf_mosaic())[1].tobytes())
    assert "PNG or TIFF" in rejection(source, out)


@pytest.mark.parametrize(
    "options",
    [
        {"median": 4},
        {"channels": "dolp"},
        {"layout": "0,45,90,135"},
        {"width": 10**5, "height": 10**5},
    ],
)
def test_wrong_options_are_refused(source, out, options):
    with pytest.raises(IngestError, match=next(iter(options))) as raised:
        ingest(source, out, **options)
    assert raised.value.exit_status == 2
