import dataclasses
import json
import shutil

import numpy as np
import pytest
from click.testing import CliRunner
from instruments.polar.polar_kit import SHAPE, WHOLE, angle_between, ingest, leaf_mosaic, save
from kit import assembled, captures, manifest, reasons

from pm_ingest import UsageError
from pm_ingest.cli import cli
from pm_ingest.instruments.polar.simulator import Sensor, imperfect_sensor

SENSOR = imperfect_sensor(SHAPE)
EVERY_TEN = range(0, 180, 10)


def light(s0, dop=0.0, aop_deg=0.0):
    twice = np.radians(2 * aop_deg)
    return np.multiply.outer([1, dop * np.cos(twice), dop * np.sin(twice)], s0 * np.ones(SHAPE))


def record(folder, sensor=SENSOR, angles=EVERY_TEN, true_angle=lambda named: named, sweep_s0=0.7):
    noise = np.random.default_rng(1)
    for index in range(8):
        save(folder / f"dark/{index}.png", sensor.expose(light(0), 12, noise))
        save(folder / f"flat/{index}.png", sensor.expose(light(1.2), 12, noise))
    for angle in angles:
        frame = sensor.expose(light(sweep_s0, 1, true_angle(angle)), 12, noise)
        save(folder / f"sweep/angle_{angle}.png", frame)
    return folder


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    return record(tmp_path_factory.mktemp("frames"))


def calibrate(folder, to, *options, kinds="dark flat sweep"):
    folders = [part for kind in kinds.split() for part in (f"--{kind}", folder / kind)]
    arguments = ["calibrate", *folders, "--out", to / "camera.npz", *options]
    return CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)


def errors(folder, sensor=SENSOR, calibrated=True, dop=0.3, aop_deg=70, **options):
    """The mean errors in DoP and in degrees of AoP on even light, and S0."""
    save(folder / "source/a.png", sensor.expose(light(1, dop, aop_deg), 12))
    calibration = folder / "camera.npz" if calibrated else None
    ingest(folder / "source", folder / "out", calibration=calibration, **WHOLE, **options)
    s0, _, _, found_dop, aop = assembled(folder / "out", "a")[0].transpose(2, 0, 1)
    aop_error = np.degrees(angle_between(aop, np.radians(aop_deg)))
    return np.abs(found_dop - dop).mean(), aop_error.mean(), s0


@pytest.mark.parametrize("kinds", ["dark sweep", "dark flat sweep"])
@pytest.mark.parametrize(("dop", "aop_deg"), [(0.3, 70), (0.8, 178)])
def test_calibration_removes_the_sensors_errors(frames, tmp_path, kinds, dop, aop_deg):
    assert calibrate(frames, tmp_path, kinds=kinds).exit_code == 0
    before = errors(tmp_path, calibrated=False, dop=dop, aop_deg=aop_deg)
    after = errors(tmp_path, dop=dop, aop_deg=aop_deg)
    assert before[0] > 0.015 and before[1] > 0.5
    assert after[0] < 0.003 and after[1] < 0.2
    assert after[2].mean() == pytest.approx(4095, rel=0.003)


@pytest.mark.parametrize(
    ("kinds", "faults"),
    [
        ("dark", ["dark"]),
        ("flat", ["gain"]),
        ("dark flat", ["dark", "gain"]),
        ("sweep", ["gain", "axis_error", "diattenuation"]),
        ("flat sweep", ["gain", "axis_error", "diattenuation"]),
    ],
)
def test_any_subset_corrects_what_it_can_see(tmp_path, kinds, faults):
    sensor = Sensor(**{fault: getattr(SENSOR, fault) for fault in faults})
    calibrate(record(tmp_path, sensor), tmp_path, kinds=kinds)
    after, before = errors(tmp_path, sensor), errors(tmp_path, sensor, calibrated=False)
    assert after[0] < min(0.004, before[0] / 3)


def test_the_report_gives_the_simulated_faults(tmp_path):
    gain, dark = SENSOR.gain.copy(), SENSOR.dark.copy()
    gain[10, 11], gain[0, 0], dark[20, 21], dark[30, 30] = 0, 0.3, 0.2, 1
    sensor = dataclasses.replace(SENSOR, gain=gain, dark=dark, diattenuation=49 / 51)
    report = json.loads(calibrate(record(tmp_path, sensor), tmp_path, "--json").output)
    assert report["defective_pixels"] == 4
    assert report["dark_level"] == pytest.approx(0.015 * 4095, rel=0.02)
    assert report["gain_spread"] == pytest.approx(0.03, rel=0.05)
    assert report["axis_error_deg"] == pytest.approx(1, rel=0.05)
    assert report["extinction_ratio"] == pytest.approx(50, rel=0.03)
    shot_noise = 3500**-0.5 * (15 / 18) ** 0.5  # 3,500 electrons; 3 of 18 frames go into the fit
    assert report["residual"] == pytest.approx(shot_noise, rel=0.05)
    text = calibrate(tmp_path, tmp_path).output
    assert "Defective pixels: 4 of 6,144" in text and "Extinction ratio: 50:1" in text

    s0 = errors(tmp_path, sensor)[2]
    assert np.abs(s0 / 4095 - 1).max() < 0.03
    assert list(captures(tmp_path / "out")["flags"]["a"]) == []  # the stuck pixel is no saturation


def test_the_flat_evens_out_a_sweep_that_was_lit_unevenly(tmp_path):
    calibrate(record(tmp_path, sweep_s0=np.linspace(0.5, 0.8, SHAPE[1])), tmp_path)
    s0 = errors(tmp_path)[2][:, 16:-16]
    assert s0.std() / s0.mean() < 0.01


def test_a_perfect_sensor_keeps_its_detail(source, tmp_path):
    for angle in (0, 45, 90, 135):
        save(tmp_path / f"sweep/angle_{angle}.png", Sensor().expose(light(0.8, 1, angle), 12))
    calibrate(tmp_path, tmp_path, kinds="sweep")
    save(source / "a.png", np.random.default_rng(0).integers(0, 4000, SHAPE, np.uint16))
    ingest(source, tmp_path / "plain", **WHOLE)
    ingest(source, tmp_path / "corrected", **WHOLE, calibration=tmp_path / "camera.npz")
    plain, corrected = (assembled(tmp_path / n, "a")[0][..., :3] for n in ("plain", "corrected"))
    np.testing.assert_allclose(corrected, plain, atol=0.1)


def test_a_polarizer_read_clockwise_from_vertical(tmp_path):
    record(tmp_path, angles=[-45, 0, 22.5, 45, 67.5], true_angle=lambda named: 90 - named)
    refused = calibrate(tmp_path, tmp_path)
    assert refused.exit_code == 1 and "(--clockwise)" in refused.output
    calibrate(tmp_path, tmp_path, "--clockwise", "--sweep-zero", 90)
    assert errors(tmp_path)[1] < 0.5


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (
            lambda at: (at / "sweep/angle_20.png").rename(at / "sweep/angle_35.png"),
            "angle_35.png: lies",
        ),
        (lambda at: (at / "sweep/angle_20.png").rename(at / "sweep/x.png"), "x.png: its name"),
        (lambda at: [path.unlink() for path in at.glob("sweep/angle_[1-9]*")], "three or more"),
        (lambda at: [path.unlink() for path in at.glob("dark/*")], "holds no"),
        (lambda at: shutil.copytree(at / "dark", at / "flat", dirs_exist_ok=True), "more light"),
        (lambda at: save(at / "flat/0.png", np.full(SHAPE, 4095, np.uint16)), "100% saturated"),
        (lambda at: save(at / "flat/0.png", leaf_mosaic()), "record all alike"),
        (lambda at: (at / "dark/3.png").write_bytes(b"\x89PNG\r\n\x1a\n"), "3.png: is a truncated"),
    ],
)
def test_unsound_frames_give_no_calibration(frames, tmp_path, spoil, reason):
    spoil(shutil.copytree(frames, tmp_path / "spoilt"))
    result = calibrate(tmp_path / "spoilt", tmp_path)
    assert result.exit_code == 1 and reason in result.output
    assert not (tmp_path / "camera.npz").exists()


def test_some_frames_are_required(tmp_path):
    assert calibrate(tmp_path, tmp_path, kinds="").exit_code == 2


def test_a_polarized_flat_is_pointed_out(tmp_path):
    save(tmp_path / "flat/0.png", SENSOR.expose(light(1, 0.2), 12))
    assert "The flat reads a DoP of 0.19" in calibrate(tmp_path, tmp_path, kinds="flat").output


def test_the_fingerprint_follows_the_calibrations_content(frames, source, out, tmp_path):
    save(source / "a.png", leaf_mosaic(bits=12))
    prints = []
    for place, kinds in (("one", "dark flat"), ("other", "dark flat"), ("other", "dark")):
        calibrate(frames, tmp_path / place, kinds=kinds)
        ingest(source, out, calibration=tmp_path / place / "camera.npz")
        prints.append(manifest(out)["fingerprint"])
    assert prints[0] == prints[1] != prints[2]


def test_tiles_and_crops_get_their_own_pixels_correction(frames, source, tmp_path):
    calibrate(frames, tmp_path)
    whole = SENSOR.expose(light(1, 0.3, 70), 12)
    options = WHOLE | {"calibration": tmp_path / "camera.npz"}
    ingest(save(source / "a.png", whole), tmp_path / "whole", **options)
    crop = save(source / "b.png", whole[8:40, 20:80])
    ingest(crop, tmp_path / "crop", **options | {"tile": 15}, offset_x=20, offset_y=8)
    np.testing.assert_allclose(
        assembled(tmp_path / "crop", "b")[0][2:-2, 2:-2],
        assembled(tmp_path / "whole", "a")[0][10:38, 22:78],
        rtol=1e-4,
    )
    save(source / "c.png", leaf_mosaic())
    found = reasons(ingest(source, tmp_path / "mixed", **options))
    assert "b.png: is 60 x 32 pixels, and not known to lie within" in found
    assert "c.png: holds 8-bit counts, but the calibration is for 12-bit" in found


def test_what_is_no_calibration_is_refused(frames, source, out, tmp_path):
    calibrate(frames, tmp_path)
    path = tmp_path / "camera.npz"
    with np.load(path) as stored:
        arrays = dict(stored)
    for spoil in (
        lambda: path.write_bytes(path.read_bytes()[:5000]),
        lambda: np.savez(path, dark=arrays["dark"]),
        lambda: np.savez(path, **arrays | {"gain": arrays["gain"] * np.float32("nan")}),
        lambda: np.savez(path, **arrays | {"dark": arrays["dark"][2:]}),
        path.unlink,
    ):
        spoil()
        with pytest.raises(UsageError, match="pm-ingest calibrate"):
            ingest(source, out, calibration=path)
