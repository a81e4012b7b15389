import base64
import io

import numpy as np
import pytest
from PIL import Image

from pm_ingest.config.annotations import AnnotationSettings
from pm_ingest.errors import BadFile
from pm_ingest.formats.labelme_json import Shape
from pm_ingest.formats.labelme_masks import draw_mask

SQUARE = [(10, 10), (29, 10), (29, 29), (10, 29)]
LEAF = ("leaf", "rectangle", [(0, 0), (49, 39)])
SPORE = ("spore", "polygon", SQUARE)


def draw(*shapes, **settings):
    shapes = [Shape(label=label, shape_type=kind, points=points) for label, kind, points in shapes]
    return draw_mask(shapes, (60, 80), AnnotationSettings(**settings))


@pytest.mark.parametrize(
    ("kind", "points", "pixels"),
    [
        (None, SQUARE, 400),
        ("polygon", [(x + 0.9, y + 0.9) for x, y in SQUARE], 400),
        ("polygon", [(-20, -20), (9, -20), (9, 9), (-20, 9)], 100),
        ("rectangle", [(29, 10), (10, 29)], 400),
        ("rectangle", SQUARE, 400),
        ("oriented_rectangle", SQUARE, 400),
        ("rotation", SQUARE, 400),
        ("quadrilateral", SQUARE, 400),
        ("circle", [(30, 30), (40, 30)], 349),
        ("point", [(30, 30)], 97),
        ("line", [(10, 30), (39, 30)], 300),
        ("linestrip", [(10, 30), (39, 30)], 300),
    ],
)
def test_each_shape_type_covers_the_pixels_that_labelme_gives_it(kind, points, pixels):
    assert draw(("leaf", kind, points)).mask.sum() == pixels


def test_a_mask_shape_lies_at_its_rounded_first_corner():
    patch, png = np.array([[1, 0, 0], [1, 1, 0]], np.uint8), io.BytesIO()
    Image.fromarray(patch).save(png, "PNG")
    text = base64.b64encode(png.getvalue()).decode()
    shape = Shape(label="leaf", shape_type="mask", points=[(4.6, 7.2), (7, 8)], mask=text)
    mask = draw_mask([shape], (20, 20), AnnotationSettings()).mask
    assert np.argwhere(mask).tolist() == [[7, 5], [8, 5], [8, 6]]


def test_a_leaf_drawn_last_erases_its_spores_only_in_file_order():
    assert draw(SPORE, LEAF).class_pixels == [2800, 1600, 400]
    assert draw(SPORE, LEAF).severity_pct == 20
    assert draw(SPORE, LEAF, draw_order="file").class_pixels == [2800, 2000, 0]


@pytest.mark.parametrize(("label", "ink"), [("_background_", 0), ("__ignore__", 255)])
def test_background_and_ignore_paint_over_anything(label, ink):
    assert (draw((label, "polygon", SQUARE), LEAF, SPORE).mask[10:30, 10:30] == ink).all()


def test_labels_match_in_any_case_or_through_a_map():
    expected = draw(LEAF, SPORE).mask
    assert np.array_equal(draw((" Leaf ", *LEAF[1:]), ("SPORE", *SPORE[1:])).mask, expected)
    assert np.array_equal(draw(LEAF, ("孢子", *SPORE[1:]), label_map="孢子=spore").mask, expected)
    with pytest.raises(BadFile, match=r"'spores' \(nearest: 'spore'\)"):
        draw(LEAF, ("spores", *SPORE[1:]))


def test_a_speck_that_slips_over_the_margin_raises_no_flag():
    assert draw(LEAF, ("spore", "polygon", [(49, 10), (50, 11), (50, 12)])).flags == []


@pytest.mark.parametrize(
    ("shapes", "flag"),
    [
        ([], "empty_annotation"),
        ([LEAF, ("spore", "polygon", SQUARE[:2])], "degenerate_shape"),
        ([LEAF, ("spore", "linestrip", [*SQUARE, (10, 12)])], "nearly_closed_linestrip"),
        ([LEAF, ("spore", "circle", [(65, 50), (68, 50)])], "spores_outside_leaf"),
    ],
)
def test_flags(shapes, flag):
    assert draw(*shapes).flags == [flag]
