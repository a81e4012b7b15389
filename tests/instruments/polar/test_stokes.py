import itertools

import numpy as np
import pytest
from instruments.polar.polar_kit import BLOCK, mosaic_of, reference_angles

from pm_ingest.instruments.polar.optics.channels import (
    angle_of_polarization,
    degree_of_polarization,
)
from pm_ingest.instruments.polar.optics.measures import filter_measures
from pm_ingest.instruments.polar.optics.stokes import demosaic
from pm_ingest.instruments.polar.simulated_scene import simulate_polar_scene
from pm_ingest.instruments.polar.simulator import Sensor

BLOCKS = [block for block in itertools.permutations(BLOCK) if abs(block[0] - block[3]) == 90]


@pytest.mark.parametrize("block", BLOCKS)
def test_every_layout(block):
    mosaic = np.random.default_rng(0).integers(0, 256, (8, 10), np.uint8)
    i0, i45, i90, i135 = reference_angles(mosaic, block, guided=True)
    expected = (i0 + i45 + i90 + i135) / 2, i0 - i90, i45 - i135, (i0 + i90 - i45 - i135) / 2
    np.testing.assert_allclose(demosaic(mosaic, block, "guided", with_imbalance=True), expected)


def test_the_simulated_sensor_follows_malus():
    stokes = np.multiply.outer([1, 0.25, 0.25 * 3**0.5], np.ones((4, 4)))
    np.testing.assert_allclose(
        Sensor().expose(stokes, 12), mosaic_of(4095, 0.5, 30, (4, 4)), atol=0.51
    )


@pytest.mark.parametrize("seed", [1, 2])
def test_guided_beats_bilinear_by_three_decibels(seed):
    stokes = simulate_polar_scene(seed, (256, 320)).stokes
    mosaic, truth = Sensor().expose(stokes, 16), np.hypot(*stokes[1:]) / stokes[0]
    guided, bilinear = (
        np.mean((degree_of_polarization(*demosaic(mosaic, BLOCK, method)[:3]) - truth) ** 2)
        for method in ("guided", "bilinear")
    )
    assert guided < bilinear / 2


def test_angles_on_the_axes():
    s1 = np.float32([[1, 1, 0, -1, -1, 0, 1, 0, -0.0, -0.0]])
    s2 = np.float32([[0, -0.0, 1, 0, -0.0, -1, -1e-12, 0, 0, -0.0]])
    found = angle_of_polarization(s1, s2)[0]
    np.testing.assert_allclose(np.degrees(found), [0, 0, 45, 90, 90, 135, 0, 0, 0, 0], atol=1e-4)
    assert found.min() >= 0


def test_no_light_has_no_polarization():
    s0, ones = np.float32([[0, -3, 0.5, 10]]), np.ones((1, 4), np.float32)
    np.testing.assert_array_equal(degree_of_polarization(s0, 3 * ones, 4 * ones), [[0, 0, 1, 0.5]])


def test_measures_of_angles_go_the_shorter_way():
    before = np.radians([179, 1, 169, 171], dtype=np.float32)
    after = np.radians([1, 179, 171, 169], dtype=np.float32)
    found = filter_measures(before, after, np.array([False, False, True, True]), is_angle=True)
    assert found["psnr"] == pytest.approx(20 * np.log10(180 / 2), abs=0.01)
    assert found["cnr_before"] == pytest.approx(10 / 2**0.5, abs=0.01)
    assert found["entropy_after"] == 2
