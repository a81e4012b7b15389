"""Datasets in released formats. They are never rewritten: every later release must open them."""

import json
import shutil

import numpy as np
import pytest
from kit import FIXTURES, LEAF_BOX, places, write_leaves, write_scores

from pm_ingest import DatasetError, ingest, open_dataset
from pm_ingest.store.verify import verify_version
from pm_ingest.store.versions import open_version

FORMAT_1 = FIXTURES / "format-1"


def test_format_1_opens_whole():
    assert verify_version(open_version(FORMAT_1)) == []
    view = open_dataset(FORMAT_1, "all", originals_only=True)
    assert (view.channels, view.labels) == (["qy_max"], ["healthy", "mild", "moderate"])
    assert [tile["label"] for tile in view] == [1, 1, 1]
    for tile in view:
        assert np.allclose(tile["image"][LEAF_BOX], 0.8)
        assert tile["mask"].sum() == 24 * 80
    assert view.captures.severity_pct.tolist() == [10, 20, 30]
    assert len(open_dataset(FORMAT_1, "train")) == 2


def test_format_1_takes_a_next_version_and_keeps_its_splits(source, out, tmp_path):
    shutil.copytree(FORMAT_1, out)
    sheet = write_scores(tmp_path / "s.csv", dict.fromkeys(range(6), 12))
    assert (
        ingest("fluorcam", write_leaves(source, range(6)), out=out, sheet=sheet, tile=0).version
        == 2
    )
    assert places(FORMAT_1).items() <= places(out).items()


def test_a_newer_format_is_refused(source, out):
    path = shutil.copytree(FORMAT_1, out) / "versions/v0001/manifest.json"
    path.write_text(json.dumps({"format_version": 3}))
    with pytest.raises(DatasetError, match=r"format_version 3 is newer.*Upgrade"):
        open_dataset(out, "train")
    with pytest.raises(DatasetError, match="Upgrade"):
        ingest("fluorcam", write_leaves(source, [1]), out=out)
