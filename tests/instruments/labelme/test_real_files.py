import hashlib
import json

import pytest
from kit import SAMPLES, assembled, captures, needs_samples

from pm_ingest import ingest

pytestmark = needs_samples


def expected_masks(folder):
    known = json.loads((SAMPLES / "EXPECTED.json").read_text())
    prefix = f"labelme/{folder}/"
    return {k[len(prefix) : -len(".json")]: v for k, v in known.items() if k.startswith(prefix)}


@pytest.mark.parametrize("folder", ["seeds", "shapes", "version-2.8", "x-anylabeling", "tomato"])
def test_masks_equal_labelmes_own(tmp_path, folder):
    by_classes = {}
    for name, known in expected_masks(folder).items():
        by_classes.setdefault(tuple(known["class_ids"])[1:], {})[name] = known
    assert by_classes
    for classes, masks in by_classes.items():
        out = tmp_path / classes[0]
        ingest("labelme", SAMPLES / "labelme" / folder, out=out, classes=classes, draw_order="file")
        for name, known in masks.items():
            assert hashlib.sha256(assembled(out, name)[1]).hexdigest() == known["mask_uint8_sha256"]


def test_flipped_copies_share_their_sources_group(out):
    classes = "Tomato_Leaf_Mold,Tomato_Late_blight,Tomato_Early_blight"
    ingest("labelme", SAMPLES / "labelme/tomato", out=out, classes=classes, split="1:1:1")
    leaves = captures(out).groupby(lambda capture_id: capture_id.partition("___")[0])
    assert leaves.split.nunique().tolist() == [1, 1, 1]
    assert captures(out).group_id.nunique() == 3
