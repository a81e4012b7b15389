import shutil

import pandas as pd
import pytest
from kit import FIXTURES, captures, latest, manifest, run, write_leaves, write_scores

from pm_ingest import ingest
from pm_ingest.export.citation import bibtex_entry, methods_paragraph
from pm_ingest.instruments.registry import simulate
from pm_ingest.store.versions import open_version


def test_the_paragraph_is_true_to_the_dataset(source, out, tmp_path):
    sheet = write_scores(tmp_path / "s.csv", {n: 0 if n < 4 else 50 for n in range(10)})
    options = {"tile": 32, "overlap": 8, "split": "8:2", "seed": 7, "channels": "qy_max,y_no"}
    ingest("fluorcam", write_leaves(source, range(11)), out=out, sheet=sheet, **options)
    text = run("cite", out).stdout
    for fact in (
        "QY_max = (Fm - Fo)/Fm, Y_NO_Lss = Ft_Lss/Fm.",
        "11 captures of 11 samples",
        "healthy (n = 4) and moderate (n = 6)",
        f"{captures(out).tile_count.sum()} tiles of 32 x 32 pixels, on a grid with an overlap of 8",
        "training (n = 8) and validation (n = 2)",
        "seed 7",
        "No split was yet assigned to 1 sample.",
        f"Fingerprint {manifest(out)['fingerprint']}",
    ):
        assert fact in text
    assert not any(word in text for word in ("Rfd", "augmented", "merged", "Trays"))


@pytest.mark.parametrize(
    ("instrument", "options", "said", "unsaid"),
    [
        ("polar", {"s0": "pair", "median": 0}, "S0 = I0 + I90,", "median"),
        ("polar", {"channels": "dop", "median": 5}, "5 x 5 median filter", "AoP"),
        ("photos", {"estimate_severity": True}, "Severity was estimated", "blackened"),
        ("labelme", {}, "annotations for 2 captures", "automatic"),
    ],
)
def test_each_instrument_follows_its_settings(source, out, instrument, options, said, unsaid):
    simulate(instrument, source, count=2, shape=(128, 160))
    ingest(instrument, source, out=out, **options)
    text = methods_paragraph(open_version(out))
    assert said in text
    assert unsaid not in text


def test_trays_parts_and_predicted_masks_are_named(dataset):
    path = latest(dataset) / "captures.parquet"
    table = pd.read_parquet(path).assign(dataset=["y1"] * 4 + ["y2"] * 2, mask_origin="predicted")
    table.assign(
        capture_id=table.dataset + "/" + table.capture_id, frame_id=list("aabbcc")
    ).to_parquet(path)
    version = open_version(dataset)
    version.manifest.recipe["leaves"] = "auto"
    text = methods_paragraph(version)
    assert "merged from the datasets y1 (4 captures) and y2 (2 captures)" in text
    assert "6 captures from 3 frames" in text
    assert "predicted by a model" in text


def test_format_1_under_an_awkward_name(tmp_path):
    version = open_version(shutil.copytree(FIXTURES / "format-1", tmp_path / "50% {a_b"))
    assert "3 captures of 3 samples" in methods_paragraph(version)
    assert bibtex_entry(version).splitlines()[:2] == [
        "@misc{50-a-b-v1-13db12ae,",
        r"  title = {{50\% \textbraceleft{}a\_b}},",
    ]
