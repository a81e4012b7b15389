"""An augmented tile equals a new picture of the turned scene."""

import numpy as np
import pytest
from instruments.polar.polar_kit import angle_between, mosaic_of

from pm_ingest.config.augmentation import Augmentation
from pm_ingest.errors import UsageError
from pm_ingest.imaging.augment import augment_tile
from pm_ingest.imaging.directions import check_turnable, turn_directions
from pm_ingest.instruments.polar.channels import CHANNELS as DETAILS
from pm_ingest.instruments.polar.optics.channels import Channels
from pm_ingest.instruments.polar.optics.stokes import demosaic

SIDE = 160
CHANNELS = list(DETAILS)
MIDDLE = np.s_[40:-40, 40:-40]


def photograph(flipped=False, degrees=0.0, channels=CHANNELS):
    """The light vibrates along grooves, so its direction follows from geometry alone."""
    rows, cols = np.indices((SIDE, SIDE)) - (SIDE - 1) / 2
    place = (cols - 1j * rows) * np.exp(-1j * np.radians(degrees)) / SIDE
    x, y = -place.real if flipped else place.real, place.imag
    down, right = np.gradient(x + 0.6 * y + 0.5 * x * y + 0.3 * y**2)
    aop_deg = np.degrees(np.arctan2(-down, right)) + 90
    mosaic = mosaic_of(1 + 0.5 * x + 0.2 * y, 0.5 + 0.3 * y, aop_deg, (SIDE, SIDE))
    computed = Channels(demosaic(mosaic, (90, 45, 135, 0), "guided", with_imbalance=True), 3)
    return np.dstack([computed[name] for name in channels])


def augmented(augmentation, pose=None, channels=CHANNELS):
    image, mask = photograph(channels=channels), np.ones((SIDE, SIDE), np.uint8)
    return augment_tile(
        image,
        mask,
        [DETAILS[name] for name in channels],
        augmentation,
        np.random.default_rng(0),
        pose,
    )


def assert_alike(image, expected, channels, tolerance):
    for index, name in enumerate(channels):
        found, true = image[MIDDLE][..., index], expected[MIDDLE][..., index]
        error = angle_between(found, true) if name == "aop" else np.abs(found - true)
        assert error.max() < tolerance, name
        assert name != "aop" or 0 <= found.min() <= float(found.max()) < np.pi


@pytest.mark.parametrize("channels", [CHANNELS, ["s1"], ["aop", "s2"], ["i0", "i90"], ["aop_sin"]])
@pytest.mark.parametrize("pose", range(7))
def test_flips_and_quarter_turns(pose, channels):
    image, _, done = augmented(Augmentation(flips_and_turns=True), pose, channels)
    expected = photograph("flip" in done, float(done.partition("turn=")[2] or 0), channels)
    assert_alike(image, expected, channels, 0.002)


@pytest.mark.parametrize("flipped", [False, True])
@pytest.mark.parametrize("degrees", [20, -47, 133])
def test_any_angle(flipped, degrees):
    image, _, _ = augmented(Augmentation(flip=float(flipped), rotation=(degrees, degrees)))
    assert_alike(image, photograph(flipped, degrees), CHANNELS, 0.02)  # to the nearest pixel


def test_angles_at_the_wrap_stay_below_pi():
    aop = np.float32([0, 1e-8, np.pi / 2, 3.1415925]).reshape(1, 4, 1)
    for flipped, degrees in ((True, 0), (False, 90), (True, 270)):
        turned = turn_directions(aop, [DETAILS["aop"]], flipped, degrees).astype(float)
        assert 0 <= turned.min() <= turned.max() < np.pi


@pytest.mark.parametrize(
    ("channels", "any_angle", "missing"),
    [(["s0", "s1"], True, "s2"), (["i0"], False, "i90"), (["i0", "i90"], True, "i45, i135")],
)
def test_a_turn_that_needs_a_missing_channel_is_refused(channels, any_angle, missing):
    with pytest.raises(UsageError, match=f"add {missing} to --channels"):
        check_turnable([DETAILS[name] for name in channels], any_angle=any_angle)
