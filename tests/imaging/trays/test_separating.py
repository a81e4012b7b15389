"""Parting masks into leaves, and naming their places."""

import cv2
import numpy as np
import pytest

from pm_ingest.errors import BadFile
from pm_ingest.imaging.trays.separating import name_leaves, separate_leaves


def blades(count=6, spacing=50, width=20):
    mask = np.zeros((400, 600), np.uint8)
    for k in range(count):
        mask[60 + spacing * k :][:width, 60 : 500 - 15 * k] = 1
    return mask


def discs(empty=(), spacing=100, radius=35, turn_deg=0):
    """A 4 x 5 plate, and the (row, col) pixel at each place's middle."""
    mask, middles = np.zeros((520, 640), np.uint8), {}
    for row, letter in enumerate("ABCD"):
        for col in range(5):
            at = spacing * complex(col - 2, row - 1.5) * np.exp(1j * np.radians(turn_deg))
            if (place := f"{letter}{col + 1}") not in empty:
                middles[place] = round(at.imag + 260), round(at.real + 320)
                cv2.circle(mask, middles[place][::-1], radius, 1, -1)
    return mask, middles


def places_at(leaves, points):
    return [leaves.places[leaves.labels[point] - 1] for point in points if leaves.labels[point]]


@pytest.mark.parametrize("wanted", ["auto", 6])
def test_blades_are_numbered_from_the_top(wanted):
    leaves = separate_leaves(blades(), wanted)
    assert places_at(leaves, [(70 + 50 * k, 100) for k in range(6)]) == list("123456")
    assert leaves.labels.dtype == np.uint16
    assert np.array_equal(leaves.labels > 0, blades())


def test_upright_blades_are_numbered_from_the_left():
    leaves = separate_leaves(blades().T, "auto")
    assert places_at(leaves, [(100, 70 + 50 * k) for k in range(6)]) == list("123456")


@pytest.mark.parametrize("wanted", [5, 7, (5, 1), (3, 2)])
def test_a_count_that_cannot_be_met_says_what_was_found(wanted):
    with pytest.raises(BadFile, match="found 6 leaves"):
        separate_leaves(blades(), wanted)


def test_a_dead_stretch_does_not_part_a_leaf():
    mask = blades()
    mask[105:135, 200:290] = mask[205:235, 380:410] = 0
    leaves = separate_leaves(mask, "auto")
    assert places_at(leaves, [(120, 100), (120, 400), (220, 100), (220, 440)]) == list("2244")
    assert len(leaves.places) == 6


def test_a_lone_leaf_with_a_dead_stretch_is_one():
    mask = blades(1)
    mask[:, 250:290] = 0
    assert len(separate_leaves(mask, "auto").places) == 1


@pytest.mark.parametrize("wanted", [6, (6, 1)])
def test_a_gap_across_all_leaves_parts_columns_unless_fewer_are_wanted(wanted):
    mask = blades()
    mask[:, 240:270] = 0
    assert len(separate_leaves(mask, "auto").places) == 12
    assert len(separate_leaves(mask, wanted).places) == 6


def test_blades_that_touch_are_parted():
    mask = blades()
    mask[80:110, 200:240] = 1  # at one spot
    mask[330:350, 60:420] = 1  # all along
    leaves = separate_leaves(mask, "auto")
    assert places_at(leaves, [(70, 400), (120, 400), (320, 99), (340, 99)]) == list("1267")


@pytest.mark.parametrize("spacing", [100, 68])
@pytest.mark.parametrize("turn_deg", [0, 7])
def test_empty_places_stay_empty_even_where_discs_touch(spacing, turn_deg):
    mask, middles = discs(["A1", "C2", "C3", "D5"], spacing, turn_deg=turn_deg)
    leaves = separate_leaves(mask, (4, 5))
    assert leaves.places == places_at(leaves, middles.values()) == list(middles)


@pytest.mark.parametrize("row", "ABD")
def test_a_whole_row_may_be_empty(row):
    mask, middles = discs([f"{row}{col}" for col in range(1, 6)])
    assert separate_leaves(mask, (4, 5)).places == list(middles)


def test_discs_of_the_next_row_are_left_out_but_blades_may_cross_the_frame():
    mask, middles = discs()
    cv2.circle(mask, (320, 515), 35, 1, -1)
    assert separate_leaves(mask, (4, 5)).places == list(middles)
    assert len(separate_leaves(blades()[:, 100:400], "auto").places) == 6
    assert len(separate_leaves(blades()[72:], "auto").places) == 5


def test_a_rosette_with_a_loose_leaf_is_one_plant():
    mask = np.zeros((300, 500), np.uint8)
    for x, size in ((130, 50), (380, 25)):
        for angle in range(0, 360, 60):
            reach = size * (1.5 if angle == 0 else 0.9) * np.exp(1j * np.radians(angle))
            middle = round(x + reach.real), round(150 + reach.imag)
            cv2.ellipse(mask, middle, (size, size // 4), angle, 0, 360, 1, -1)
    leaves = separate_leaves(mask, "auto")
    assert places_at(leaves, [(150, 130), (150, 230), (150, 380), (150, 430)]) == list("1122")


def test_outlines_that_touch_keep_their_own_pixels():
    labels = np.zeros((100, 200), np.uint8)
    labels[10:30, 10:190], labels[30:50, 10:190] = 7, 3
    leaves = name_leaves(labels, 2)
    assert np.array_equal(leaves.labels, np.select([labels == 7, labels == 3], [1, 2]))


@pytest.mark.parametrize("wanted", ["auto", (2, 2)])
def test_an_empty_frame_has_no_places(wanted):
    assert separate_leaves(np.zeros((50, 50), np.uint8), wanted).places == []
