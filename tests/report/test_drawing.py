"""Thumbnails, colour scales and charts, on values that can be checked by eye."""

from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import stats

from pm_ingest.drawing.colours import scale_of, series_colours
from pm_ingest.drawing.mosaic import assemble, finish
from pm_ingest.drawing.plots import Series, line_chart
from pm_ingest.drawing.region import Piece, Window, draw_region
from pm_ingest.imaging.channels import Channel
from pm_ingest.instruments.fluorcam.kinetics import thinned
from pm_ingest.instruments.fluorcam.report_section import pearson
from pm_ingest.instruments.polar.channels import CHANNELS
from pm_ingest.store.own_columns import STAGE_COLUMNS, find_column, in_order
from pm_ingest.store.records import TileRow
from pm_ingest.store.shards import Tiles

BLUE, RED, GREY = [0, 0, 200], [255, 0, 0], [38, 41, 46]


def test_tiles_return_to_their_places_with_outline_and_grid():
    """Three tiles of 20 x 40 in an L. The leaf fills the right half of one, and its neighbour."""
    corners = [(100, 300), (100, 340), (120, 300)]
    tiles = [
        TileRow("c", "s", "train", 0, None, "", i, *at, 1, None) for i, at in enumerate(corners)
    ]
    stored = Tiles(np.full((3, 20, 40, 3), BLUE, np.uint8), np.zeros((3, 20, 40), np.uint8))
    stored.mask[0, :, 20:] = stored.mask[1] = 1
    mosaic = assemble(stored, tiles, 10**6)
    picture = finish(mosaic.image, mosaic, np.array([[0, 0, 0], RED], np.uint8))

    assert picture.shape == (40, 80, 3)
    assert picture[10, 18:21].tolist() == [BLUE, RED, BLUE]
    assert picture[20, 30].tolist() == RED
    assert picture[20, 60].tolist() == GREY, "no outline where the leaf may go on unseen"
    assert picture[10, 40, 1] > 100, "the grid"
    assert picture[30, 20].tolist() == BLUE


def test_a_mosaic_never_invents_a_value():
    angles = np.random.default_rng(0).choice(np.float32([0.01, 3.13]), (1, 300, 300, 1))
    tile = TileRow("c", "s", "train", 0, None, "", 0, 0, 0, 1, None)
    mosaic = assemble(Tiles(angles, np.ones((1, 300, 300), np.uint8)), [tile], 5000, channel=0)
    assert mosaic.mask.size <= 5000
    assert set(mosaic.image.ravel()) == set(angles.ravel())


def colours(scale, values, mask=1):
    values = np.float32([values])
    return scale.colour(values, np.full(values.shape, mask, np.uint8))[0].astype(int)


def test_aop_is_cyclic():
    start, middle, end = colours(scale_of(CHANNELS["aop"], 0, np.pi), [0.001, np.pi / 2, 3.14])
    assert np.abs(start - end).max() < 5
    assert np.abs(start - middle).max() > 100


def test_pictures_agree_with_their_colour_bar():
    scale = scale_of(Channel("qy_max", "ratio"), 0.4, 0.8)
    below, low, high, above = colours(scale, [-5, 0.4, 0.8, 9]).tolist()
    assert below == low == list(bytes.fromhex(scale.stops[0])) == [68, 1, 84]  # viridis
    assert above == high == list(bytes.fromhex(scale.stops[-1]))
    assert scale.ticks == ["0.4", "0.6", "0.8"]
    assert colours(scale, [0], mask=0).tolist() == [[0, 0, 0]]
    assert scale_of(CHANNELS["s1"], -3, 10).ticks == ["-10", "0", "10"]


@pytest.mark.parametrize("count", [3, 8, 200])
def test_pearson_agrees_with_scipy(count):
    x, noise = np.random.default_rng(count).normal(size=(2, count))
    found = pearson(np.append(x, np.nan), np.append(noise - 0.3 * x, 1))
    assert found == pytest.approx((count, *stats.pearsonr(x, noise - 0.3 * x)))


def test_a_chart_is_sound_svg_whatever_its_names():
    names = ["_first", "$x$ <b>&", "抽穗期", "bell\a"]
    series = [Series(name, "0072b2", np.arange(4), np.arange(4)) for name in names]
    chart = line_chart("title", "stage", "QY_max (ratio)", series, names)
    texts = [text.text for text in ElementTree.fromstring(chart.svg).findall(".//{*}text")]
    assert [texts.count(name) for name in (*names[:3], "bell\\x07")] == [2] * 4
    assert chart == line_chart("title", "stage", "QY_max (ratio)", series, names)


def test_no_colour_comes_twice():
    assert len(set(series_colours(range(60)).values())) == 60


def test_a_region_holds_the_stored_pixels_across_pieces():
    image = np.random.default_rng(0).integers(0, 255, (40, 60, 3), np.uint8)
    mask = np.zeros((40, 30), np.uint8)
    pieces = [Piece(0, 0, image[:, :30], mask), Piece(0, 30, image[:, 30:], mask)]
    assert (draw_region(pieces, Window(5, 25, 10, 20, 1)) == image[5:15, 25:45]).all()
    assert (draw_region(pieces, Window(5, 25, 10, 20, 3))[::3, ::3] == image[5:15, 25:45]).all()
    assert (draw_region(pieces, Window(0, 0, 40, 60, 0.25)) == image[::4, ::4]).all()


def test_a_spore_smaller_than_a_pixel_of_the_picture_keeps_its_outline():
    mask = np.ones((400, 400), np.uint8)
    mask[203, 205] = 2
    pieces, outlines = [Piece(0, 0, np.zeros((400, 400, 3), np.uint8), mask)], [GREY, BLUE, RED]
    picture = draw_region(pieces, Window(0, 0, 400, 400, 0.125), None, np.uint8(outlines))
    assert (picture[23:29, 23:29] == RED).all(axis=2).any()


def test_a_long_curve_keeps_its_one_pulse():
    seconds, values = thinned(
        [(step * 1000, 900 if step == 7777 else 100) for step in range(20_000)]
    )
    assert len(values) < 1000
    assert seconds[values == 900].tolist() == [7.777]


@pytest.mark.parametrize(
    "expected",
    [
        ["Booting", "heading", "anthesis", "Grain filling"],
        ["抽穗期", "扬花期", "灌浆期"],
        ["day2", "day10"],
        [2, 10],
    ],
)
def test_stages_come_in_their_order(expected):
    assert in_order([None, *reversed(expected), expected[0]]) == expected


def test_the_stage_column_is_found_by_a_word_of_its_name():
    columns = {"update": [1], "stage": [None], "date": ["x"], "growth stage": ["y"]}
    assert find_column(columns, STAGE_COLUMNS) == "growth stage"
