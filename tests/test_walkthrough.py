"""Runs docs/walkthrough.md as a reader would, from top to bottom."""

import re

import pandas as pd
import pytest
from kit import captures
from pages import follow


@pytest.mark.torch
def test_the_walkthrough_leads_to_a_trained_model(tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # beside other tests, its threads would spin
    printed = follow("walkthrough.md", tmp_path)

    assert "augment: none -> geometric" in printed
    assert "another split" not in printed
    assert float(re.search(r"Validation accuracy: ([\d.]+)", printed)[1]) > 0.5  # of three labels
    dop = {
        name: float(value) for name, value in re.findall(r"^(leaf|spore) +([\d.]+)$", printed, re.M)
    }
    assert dop["spore"] < dop["leaf"]
    assert len(captures(tmp_path / "archive/fluorcam")) == 94
    assert [path.name for path in tmp_path.glob("datasets/fluorcam/versions/*")] == ["v0002"]
    for name in ("fluorcam.html", "exports/voc/class_names.txt", "exports/table/captures.xlsx"):
        assert (tmp_path / name).stat().st_size

    leaves = pd.read_csv(tmp_path / "exports/severities/captures.csv")
    assert leaves.mask_origin.value_counts().to_dict() == {"predicted": 20, "annotated": 10}
    grades = leaves.capture_id.str[0].astype(int)  # the simulator files each photo by its grade
    assert leaves.severity_estimated.rank().corr(grades.rank()) > 0.9
    assert len(list((tmp_path / "drawn-next").rglob("*.json"))) == 10 + 3
