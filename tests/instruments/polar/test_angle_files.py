"""Four angles in four files, and pictures that are no mosaics."""

import cv2
import numpy as np
import pytest
from instruments.polar.polar_kit import (
    BLOCK,
    behind,
    dump_text,
    ingest,
    leaf_mosaic,
    mosaic_of,
    save,
)
from kit import SAMPLES, assembled, captures, needs_samples, reasons, statuses

from pm_ingest.instruments.polar.angle_sets import angle_sets
from pm_ingest.instruments.polar.mosaic_pattern import lacks_pattern

ANGLES = (0, 45, 90, 135)
OVAL = cv2.ellipse(np.zeros((200, 300), np.uint8), (150, 100), (120, 40), 0, 0, 360, 1, -1) > 0
S0 = np.where(OVAL, 300.0, 8)


def counts(light, noise=0, seed=0):
    return (
        (light + np.random.default_rng(seed).normal(0, noise, light.shape))
        .round()
        .clip(0, 255)
        .astype(np.uint8)
    )


@pytest.mark.parametrize(
    ("form", "capture_id"),
    [
        ("leaf1/I{}", "leaf1"),
        ("day1/leaf1/{:03}", "day1/leaf1"),
        ("nir_{}_aligned", "nir_aligned"),
        ("{}deg_leaf45", "leaf45"),
        ("leaf0 {}°", "leaf0"),
        ("leaf1 ({} deg)", "leaf1"),
        ("leaf1_pol{:03}", "leaf1"),
        ("leaf1-{}", "leaf1"),
        ("leaf1_{}.0", "leaf1"),
        ("day1/{}/leaf90", "day1/leaf90"),
        ("angle_{0}/leaf1_{0}", "leaf1"),
        ("{}", "frame"),
    ],
)
def test_the_angle_may_stand_anywhere(form, capture_id):
    stems = {angle: form.format(angle) for angle in ANGLES}
    assert angle_sets(stems.values()) == {capture_id: (stems, [])}


@pytest.mark.parametrize(
    "names",
    ["a_0 a_45 a_90 a_-45", "a0 a+45 a90 a-45", "a_0 a_p45 a_90 a_m45", "a_180 a_45 a_-90 a_315"],
)
def test_angles_beyond_the_half_turn(names):
    stems = dict(zip(ANGLES, names.split(), strict=True))
    assert angle_sets(stems.values()) == {"a": (stems, [])}


def test_other_numbers_are_not_angles():
    assert not angle_sets(["day0/a", "day45/a", "0d/b", "90d/b", "plot0_c"])
    assert not angle_sets(f"leaf{number}" for number in range(200))
    found = angle_sets(f"leaf_{number}_{angle}" for number in range(200) for angle in ANGLES)
    assert set(found) == {f"leaf_{number}" for number in range(200)}


def test_four_files_are_one_capture(source, out):
    for angle in (*ANGLES, 180):
        save(source / f"leaf1/I{angle}.png", counts(behind(angle, S0, 0.3, 120)))
    ingest(source, out)
    assert list(captures(out).sample_id) == ["leaf1"]
    *_, dop, aop = assembled(out, "leaf1")[0][100, 150]
    assert (dop, np.degrees(aop)) == pytest.approx((0.3, 120), rel=0.01)
    assert statuses(out)["leaf1/I180.png"] == "ignored"


def test_a_picture_without_the_pattern_is_not_demosaiced(source, tmp_path):
    save(source / "mosaic.png", leaf_mosaic())
    save(source / "plain.png", counts(S0 / 2))
    assert "plain.png: shows no mosaic pattern" in reasons(ingest(source, tmp_path / "a"))
    assert not ingest(source, tmp_path / "b", mosaics=True).rejected


def test_mosaics_are_not_stacked_as_angles(source, out):
    for number in (*ANGLES, "_other"):
        save(source / f"leaf{number}.png", leaf_mosaic())
    assert "each file shows a mosaic" in reasons(ingest(source, out))


@pytest.mark.parametrize("noise", [0, 1, 3])
@pytest.mark.parametrize("aop", [0, 22.5, 67.5, 100])
def test_one_percent_of_polarization_is_a_pattern(aop, noise):
    assert not lacks_pattern(counts(mosaic_of(S0, 0.01, aop, S0.shape), noise), 255)
    assert lacks_pattern(counts(S0 / 2, noise, seed=int(aop)), 255)


def test_notes_in_another_encoding_reject_no_frame(source, out):
    save(source / "a.png", leaf_mosaic())
    (source / "notes.txt").write_text("20 €", "utf-8")
    (source / "camera.txt").write_text("# 叶\n" + dump_text(PixelFormat="Mono8"), "gbk")
    assert not ingest(source, out, encoding="gbk").rejected
    assert statuses(out)["camera.txt"] == "used"


@needs_samples
def test_real_angle_files(out):
    ingest(SAMPLES / "polar-angles", out, leaf_mask="none", channels="s1")
    folder = SAMPLES / "polar-angles"
    planes = {a: cv2.imread(str(folder / f"NIR_filtre_nir_{a}_aligned.tif"), -1) for a in ANGLES}
    s1 = assembled(out, "NIR_filtre_nir_aligned")[0][..., 0]
    np.testing.assert_array_equal(s1, planes[0].astype(float) - planes[90])
    assert all(lacks_pattern(plane, 2**16) for plane in planes.values())
    mosaic = np.empty_like(planes[0])
    for position, angle in enumerate(BLOCK):
        pixels = np.s_[position // 2 :: 2, position % 2 :: 2]
        mosaic[pixels] = planes[angle][pixels]
    assert not lacks_pattern(mosaic, 2**16)
