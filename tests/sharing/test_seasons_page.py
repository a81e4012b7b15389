"""docs/seasons.md, against an S3 server on loopback."""

import re

import pytest
from pages import follow

from pm_ingest.instruments.fluorcam.simulator import write_fluorcam_trial, write_sheet


@pytest.mark.torch
def test_two_seasons_lead_to_a_score_and_a_colleague(store, relay, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    store.meta.client.create_bucket(Bucket="our-lab")
    for year in (2025, 2026):
        leaves = write_fluorcam_trial(tmp_path / str(year), 15, (128, 160), seed=year)
        write_sheet(tmp_path / f"{year}/severity.xlsx", leaves)
    printed = follow("seasons.md", tmp_path)
    assert re.search(r"Held out: y2026/\S+ \(64, 64, 3\)", printed)
    assert "@misc" in printed or "@dataset" in printed
    scores = "".join(path.read_text(encoding="utf-8") for path in tmp_path.glob("by-year/*.json"))
    assert "y2025" in scores
    assert "y2026" in scores
