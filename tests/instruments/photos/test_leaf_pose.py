"""A leaf is laid horizontal and fitted into the frame without distortion."""

import cv2
import numpy as np
import pytest

from pm_ingest.imaging.arrays import IGNORE, LEAF, Array
from pm_ingest.instruments.photos.leaf_pose import pose_leaf, pose_scale


def bar(angle_deg: float) -> tuple[Array, Array]:
    """A green bar of 400 x 40 with a round lesion right of its middle and above its axis."""
    flat = np.zeros((600, 600), np.uint8)
    flat[280:320, 100:500] = LEAF
    cv2.circle(flat, (420, 293), 10, (2,), -1)
    turn = cv2.getRotationMatrix2D((299.5, 299.5), angle_deg, 1)
    mask: Array = cv2.warpAffine(flat, turn, (600, 600), flags=cv2.INTER_NEAREST)
    return np.array([(240, 240, 240), (60, 130, 40), (200, 60, 30)], np.uint8)[mask], mask


@pytest.mark.parametrize("angle_deg", [0, 25, -60, 85])
def test_the_leaf_lies_horizontal_undistorted_and_unmirrored(angle_deg: float) -> None:
    rgb, mask = pose_leaf(*bar(angle_deg), (256, 1024))
    assert (rgb.shape, mask.shape) == ((256, 1024, 3), (256, 1024))
    left, top, cols, rows = cv2.boundingRect((mask == LEAF).astype(np.uint8))
    assert 960 < cols < 1024
    assert cols / rows == pytest.approx(10, rel=0.06)
    assert (left + cols / 2, top + rows / 2) == pytest.approx((512, 128), abs=2)
    spot_rows, spot_cols = np.nonzero(mask == 2)
    assert np.ptp(spot_rows) == pytest.approx(np.ptp(spot_cols), abs=4)
    assert spot_cols.mean() > 700
    assert spot_rows.mean() < 120
    assert np.median(rgb[mask == 2], axis=0).tolist() == [200, 60, 30]


def test_the_tighter_side_sets_the_scale() -> None:
    mask = bar(0)[1]
    assert pose_scale(mask, (256, 832)) == pytest.approx(2)  # 400 long, and 2% room at each end
    assert pose_scale(mask, (52, 5000)) == pytest.approx(1.25)


def test_beyond_the_photo_is_black_and_ignored() -> None:
    rgb, mask = pose_leaf(
        np.full((50, 50, 3), 99, np.uint8), np.ones((50, 50), np.uint8), (52, 200)
    )
    assert (mask == LEAF).sum() == 50 * 50
    assert (mask[:, :70] == IGNORE).all()
    np.testing.assert_array_equal(rgb[..., 0], np.where(mask == IGNORE, 0, 99))


def test_no_leaf_keeps_the_whole_photo() -> None:
    _, mask = pose_leaf(np.zeros((50, 100, 3), np.uint8), np.zeros((50, 100), np.uint8), (52, 104))
    assert (mask == 0).sum() == 50 * 100


def test_the_mask_may_be_coarser_than_the_photo() -> None:
    rgb, mask = bar(30)
    posed, posed_mask = pose_leaf(rgb, mask[1::3, 1::3], (128, 512))
    is_green = posed[..., 0] < 150
    assert is_green[posed_mask == LEAF].mean() > 0.95


def test_shrinking_averages_fine_veins() -> None:
    rgb = np.zeros((400, 1600, 3), np.uint8)
    rgb[::2] = 200
    posed, mask = pose_leaf(rgb, np.ones((400, 1600), np.uint8), (50, 200))
    assert np.abs(posed[mask == LEAF] - 100.0).max() < 15


def test_an_empty_frame_is_refused() -> None:
    with pytest.raises(ValueError, match="not 0x5"):
        pose_leaf(*bar(0), (0, 5))
