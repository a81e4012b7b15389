import json

import numpy as np
import pytest
from instruments.polar.polar_kit import (
    BLOCK,
    LEAF,
    SHAPE,
    WHOLE,
    angle_between,
    annotate,
    ingest,
    leaf_mosaic,
    mosaic_of,
    reference_angles,
    save,
)
from kit import SAMPLES, assembled, manifest, measured, needs_samples, reasons
from scipy.ndimage import median_filter
from skimage.measure import shannon_entropy
from skimage.metrics import peak_signal_noise_ratio

from pm_ingest.instruments.polar.simulator import write_polar_frames

EVERY_CHANNEL = "s0,s1,s2,dop,aop,i0,i45,i90,i135,aop_sin,aop_cos"


def noise(shape=SHAPE, most=65_000):
    return np.random.default_rng(0).integers(1000, most, shape, np.uint16)


@pytest.mark.parametrize("s0", ["all", "pair"])
@pytest.mark.parametrize("demosaic", ["bilinear", "guided"])
def test_every_channel_agrees_with_float64(source, out, demosaic, s0):
    mosaic = noise((330, 340), 4000)  # larger than the pieces that it is computed in
    save(source / "a.png", mosaic)
    ingest(source, out, **WHOLE, demosaic=demosaic, s0=s0, channels=EVERY_CHANNEL)
    found = dict(
        zip(EVERY_CHANNEL.split(","), assembled(out, "a")[0].transpose(2, 0, 1), strict=True)
    )

    i0, i45, i90, i135 = reference_angles(mosaic, BLOCK, guided=demosaic == "guided")
    total, s1, s2 = i0 + i90 if s0 == "pair" else (i0 + i45 + i90 + i135) / 2, i0 - i90, i45 - i135
    aop = np.arctan2(s2, s1) / 2
    expected = {"s0": total, "s1": s1, "s2": s2, "dop": np.minimum(np.hypot(s1, s2) / total, 1)}
    expected |= {"i0": i0, "i45": i45, "i90": i90, "i135": i135}
    for name, values in (
        expected | {"aop_sin": np.sin(2 * aop), "aop_cos": np.cos(2 * aop)}
    ).items():
        np.testing.assert_allclose(found[name], values, rtol=0, atol=1e-4, err_msg=name)
    assert angle_between(found["aop"], aop).max() < 1e-5


@pytest.mark.parametrize("median", [3, 5, 9])
def test_the_median_filters_dop_and_aop_alone(source, tmp_path, median):
    save(source / "a.png", noise())
    ingest(source, tmp_path / "off", **WHOLE)
    ingest(source, tmp_path / "on", **WHOLE | {"median": median})
    before, after = (assembled(tmp_path / name, "a")[0] for name in ("off", "on"))
    _, s1, s2, dop, _ = median_filter(before, (median, median, 1), mode="nearest").transpose(
        2, 0, 1
    )
    np.testing.assert_array_equal(after[..., :3], before[..., :3])
    np.testing.assert_array_equal(after[..., 3], dop)
    assert angle_between(after[..., 4], np.arctan2(s2, s1) / 2).max() < 1e-5


def test_the_median_is_safe_across_the_wrap(source, out):
    counts = mosaic_of(2000, 0.3, 0) + np.random.default_rng(0).normal(0, 100, SHAPE)
    save(source / "a.png", counts.astype(np.uint16))
    errors = []
    for median in (0, 3):
        ingest(source, out, **WHOLE | {"median": median})
        errors.append(angle_between(assembled(out, "a")[0][..., 4], 0))
    assert errors[1].mean() < 0.85 * errors[0].mean()
    assert errors[1].max() < errors[0].max()


@pytest.mark.parametrize("demosaic", ["guided", "bilinear", "superpixel"])
def test_tiles_have_no_seams(source, tmp_path, demosaic):
    save(source / "a.png", noise())
    options = {"leaf_mask": "none", "demosaic": demosaic, "median": 5}
    ingest(source, tmp_path / "whole", **options)
    ingest(source, tmp_path / "tiled", **options, tile="13x17", overlap=2)
    whole, tiled = (assembled(tmp_path / name, "a")[0] for name in ("whole", "tiled"))
    assert whole.shape[:2] == ((32, 48) if demosaic == "superpixel" else SHAPE)
    np.testing.assert_array_equal(tiled, whole)
    assert measured(tmp_path / "tiled", "a", "computed") == pytest.approx(
        measured(tmp_path / "whole", "a", "computed"), rel=1e-5
    )


@pytest.mark.parametrize("shape", [(2, 2), (4, 30), SHAPE])
def test_black_and_impossible_pixels_stay_in_range(source, out, shape):
    save(source / "black.png", np.zeros(shape, np.uint8))
    save(source / "specks.png", np.uint8(200) * (noise(shape) % 5 == 0))
    ingest(source, out, **WHOLE)
    assert not assembled(out, "black")[0].any()
    image = assembled(out, "specks")[0].astype(float)
    assert np.isfinite(image).all()
    assert image[..., 3:].min() >= 0
    assert image[..., 3].max() <= 1
    assert image[..., 4].max() < np.pi


def test_channels_come_in_the_order_asked(source, out):
    save(source / "a.png", leaf_mosaic())
    ingest(source, out, channels="AoP,s0")
    assert manifest(out)["channels"] == ["aop", "s0"]
    assert manifest(out)["channel_units"] == ["radians", "counts"]
    np.testing.assert_allclose(assembled(out, "a")[0][30, 40], [np.pi / 6, 204], rtol=0.02)


def test_filter_measures_follow_their_definitions(source, tmp_path):
    spore, dop = np.s_[24:40, 20:50], np.full(SHAPE, 0.4)
    dop[spore] = 0.1
    save(source / "a.png", (mosaic_of(3000, dop, 60) + noise() / 300).astype(np.uint16))
    annotate(source / "a.json", leaf=LEAF, spore=spore)
    ingest(source, tmp_path / "off", median=0)
    ingest(source, tmp_path / "on")
    (before, mask), (after, _) = (assembled(tmp_path / name, "a") for name in ("off", "on"))
    found = measured(tmp_path / "on", "a", "computed")
    for name, index, peak in (("dop", 3, 1), ("aop", 4, np.pi)):
        stages = {"before": before[..., index], "after": after[..., index]}
        psnr = peak_signal_noise_ratio(*(v[LEAF] for v in stages.values()), data_range=peak)
        assert found[f"{name}_psnr"] == pytest.approx(psnr, abs=0.01)
        for stage, values in stages.items():
            healthy, diseased = values[mask == 1], values[mask == 2]
            cnr = abs(healthy.mean() - diseased.mean()) / np.sqrt(healthy.var() + diseased.var())
            entropy = shannon_entropy((values[LEAF] * 256 / peak).astype(int))
            assert found[f"{name}_cnr_{stage}"] == pytest.approx(cnr, abs=0.01)
            assert found[f"{name}_entropy_{stage}"] == pytest.approx(entropy, abs=0.01)
    assert "dop_psnr" not in measured(tmp_path / "off", "a", "computed")


def test_a_large_leafs_measures_are_close_to_those_of_every_pixel(source, out):
    write_polar_frames(source, 1, (1024, 1224), seed=2)
    ingest(source, out, tile=256, min_foreground=0)
    image, mask = assembled(out, "leaf001")
    dop, found = image[..., 3][mask > 0], measured(out, "leaf001", "computed")
    assert len(dop) > 100_000
    assert found["dop_mean"] == pytest.approx(dop.mean(), rel=0.01)
    assert found["dop_entropy_after"] == pytest.approx(shannon_entropy(dop * 256 // 1), abs=0.03)


@needs_samples
@pytest.mark.parametrize("name", ["polarizer", "fruits"])
def test_real_frames_match_independent_values(out, name):
    expected = json.loads((SAMPLES / "EXPECTED.json").read_bytes())[f"polar/{name}.png"]
    ingest(SAMPLES / f"polar/{name}.png", out, **WHOLE, demosaic="bilinear")
    image = assembled(out, name)[0]
    assert image[..., 3].mean(dtype=float) == pytest.approx(expected["bilinear_dop_mean"], abs=1e-4)
    for point, values in expected["bilinear_S0_S1_S2_dop_aop"].items():
        found = image[tuple(map(int, point.split(",")))] * [1, 1, 1, 1, 180 / np.pi]
        np.testing.assert_allclose(found, values, rtol=0, atol=1e-4)


@needs_samples
@pytest.mark.parametrize("name", ["polarizer", "fruits"])
@pytest.mark.parametrize(("demosaic", "shrink", "slack"), [("superpixel", 2, 1), ("guided", 1, 60)])
def test_real_polarizers_and_rims_point_the_right_way(out, name, demosaic, shrink, slack):
    """The expected means are of raw pixels, which only `superpixel` keeps exactly."""
    expected = json.loads((SAMPLES / "EXPECTED.json").read_bytes())[f"polar/{name}.png"]
    ingest(SAMPLES / f"polar/{name}.png", out, **WHOLE, demosaic=demosaic, channels="s0,s1,s2")
    image = assembled(out, name)[0]
    for roi in expected["rois"].values():
        top, bottom, left, right = np.array(roi["y0_y1_x0_x1"]) // shrink
        s0, s1, s2 = image[top:bottom, left:right].mean(axis=(0, 1), dtype=float)
        aop_error = angle_between(np.arctan2(s2, s1) / 2, np.radians(roi["aop_deg"]))
        assert s0 == pytest.approx(sum(roi["mean_I0_45_90_135"]) / 2, abs=0.002 * slack)
        assert np.hypot(s1, s2) / s0 == pytest.approx(roi["dop"], abs=1e-4 * slack)
        assert np.degrees(aop_error) < 0.01 * slack


@needs_samples
def test_the_real_settings_dump(source, out):
    save(source / "good.png", leaf_mosaic())
    save(source / "day1/a.raw", np.tile(leaf_mosaic(), (32, 22))[:, :2048])
    (source / "day1/f.txt").write_bytes((SAMPLES / "polar-settings/features.txt").read_bytes())
    assert "PolarizedStokes_S0_S1_S2_S3_Mono8" in reasons(ingest(source, out, channels="dop"))
    ingest(source, out, pixel_format="Mono8", channels="dop")
    assert assembled(out, "day1/a")[0].shape == (2048, 2048, 1)
