"""Whatever people call their classes, and however far they got, severity is right or absent."""

import json
import re
import shlex

import numpy as np
import pytest
from kit import assembled, captures, reasons, run
from PIL import Image

from pm_ingest import IngestError, ingest

LEAF, LESION = (10, 10, 109, 59), (20, 20, 29, 29)  # 5,000 and 100 pixels


def annotate(source, name, boxes, encoding="utf-8"):
    pixels = np.random.default_rng(ord(name)).integers(0, 256, (80, 120, 3), np.uint8)
    Image.fromarray(pixels).save(source / f"{name}.png")
    shapes = [
        {"label": label, "shape_type": "rectangle", "points": [box[:2], box[2:]]}
        for label, box in boxes.items()
    ]
    text = json.dumps({"shapes": shapes, "imagePath": f"{name}.png"}, ensure_ascii=False)
    (source / f"{name}.json").write_bytes(text.encode(encoding))


def advised_classes(message):
    return shlex.split(re.search(r"give --classes ('[^']*'|\S+?(?=,? |$))", message)[1])[0]


@pytest.mark.parametrize("labels", [("wheat leaf", "mildew"), ("blade", "spore"), ("leaf", "a")])
def test_following_the_hint_keeps_the_lesions(source, out, labels):
    annotate(source, "a", {labels[1]: LESION, labels[0]: LEAF})
    printed = run("labelme", source, "--out", out).stdout
    ingest("labelme", source, out=out, classes=advised_classes(printed))
    assert captures(out).severity_pct["a"] == pytest.approx(2)


@pytest.mark.parametrize("lesion", [LESION, (8, 20, 17, 29)], ids=["inside", "over the margin"])
def test_an_order_in_which_a_class_vanishes_is_refused(source, out, lesion):
    annotate(source, "a", {"wheat leaf": LEAF, "mildew": lesion})
    with pytest.raises(IngestError, match=r"would vanish .* --classes 'wheat leaf,mildew'"):
        ingest("labelme", source, out=out, classes="mildew,wheat leaf")


def test_a_leaf_may_be_all_lesion(source, out):
    annotate(source, "a", {"leaf": LEAF, "spore": (8, 8, 111, 61)})
    ingest("labelme", source, out=out)
    assert captures(out).severity_pct["a"] == 100


@pytest.mark.parametrize("leaf", ["leaf", "blade"])
def test_spores_without_a_leaf_give_no_severity_and_no_background(source, out, leaf):
    annotate(source, "a", {"spore": LESION})
    annotate(source, "b", {leaf: LEAF, "spore": LESION})
    ingest("labelme", source, out=out, classes=[leaf, "spore"], tile=128)
    assert captures(out).loc["a", ["severity_pct", "label"]].isna().all()
    mask = assembled(out, "a")[1]
    assert ((mask == 2).sum(), (mask == 255).sum()) == (100, 80 * 120 - 100)


@pytest.mark.parametrize("encoding", [None, "gbk"])
def test_the_users_labels_settle_each_files_encoding(source, out, encoding):
    annotate(source, "a", {"叶片": LEAF, "孢子": LESION}, "gbk")
    annotate(source, "b", {"叶片": LEAF}, "gbk")
    annotate(source, "c", {"叶片": LEAF, "孢子": LESION})
    summary = ingest(
        "labelme", source, out=out, label_map="叶片=leaf,孢子=spore", encoding=encoding
    )
    assert not reasons(summary)
    assert captures(out).severity_pct.tolist() == pytest.approx([2, 0, 2])


def test_garbled_labels_name_the_option_that_reads_them(source, out):
    annotate(source, "a", {"叶片": LEAF, "孢子": LESION}, "gbk")
    with pytest.raises(IngestError, match="--encoding gbk"):
        ingest("labelme", source, out=out)
    with pytest.raises(IngestError, match="'叶片', '孢子'"):
        ingest("labelme", source, out=out, encoding="gbk")
