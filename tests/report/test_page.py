"""The page as a browser shows it."""

import csv
import re

import numpy as np
import pandas as pd
import pytest
from kit import SAMPLES, captures, latest, needs_samples, table, write_leaf, write_leaves
from report.browsing import cells, visible
from scipy import stats

from pm_ingest import ingest
from pm_ingest.instruments.fluorcam.simulator import write_fluorcam_trial, write_sheet
from pm_ingest.instruments.photos.simulator import write_graded_photos
from pm_ingest.instruments.polar.simulator import write_polar_frames


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    """The paper's 94 leaves, and a second version with one more leaf and some mishaps."""
    folder = tmp_path_factory.mktemp("trial")
    source, sheet = folder / "source", folder / "sheet.xlsx"
    leaves = write_fluorcam_trial(source, 94, (96, 128))
    options = {"out": folder / "d", "sheet": sheet, "tile": 48, "min_foreground": 0}
    write_sheet(sheet, leaves)
    ingest("fluorcam", source, **options)
    write_leaf(source / "late", Fm=65535)
    write_leaf(source / "broken", only=["Fo"])
    write_leaf(source / "cut", 1)
    (source / "cut_Fm.tif").write_bytes(b"II*")
    write_sheet(sheet, [*leaves, type(leaves[0])("S9P9L9", "heading", 1, 3.0)])
    ingest("fluorcam", source, augment="geometric", copies=2, **options)
    return folder / "d"


def test_what_needs_attention_comes_first(trial, show):
    page = show(trial)
    assert page.locator("main section").first.get_attribute("id") == "attention"
    findings = page.locator("#attention .finding").all_text_contents()
    assert re.search(r"Rejected files.*broken_Fo\.tif.*lacks Fm", findings[0], re.DOTALL)
    assert re.search(r"cut_Fm\.tif.*other files of its capture: 3", findings[0])
    assert "cut_Fo.tif" not in findings[0]
    for expected in ("Flag saturated", "S9P9L9", "stay unassigned"):
        assert any(expected in finding for finding in findings[1:])
    assert "Passed" in page.inner_text("#leak-check")
    changes = " ".join(page.inner_text("#changes").split())
    assert "Since version 1" in changes
    assert "augment: none -> geometric" in changes
    assert "Captures added 1 late" in changes


def test_counts_by_label_and_split(trial, show):
    shown, rows, tiles = cells(show(trial), "#splits"), captures(trial), table(trial, "tiles")
    originals = tiles[tiles.augmentation.isna()]
    for label in ("healthy", "mild", "moderate"):
        assert shown[label] == [
            str(len(frame[(frame.label == label) & (frame.split == split)]))
            for split in ("train", "val", "test", "unassigned")
            for frame in (rows, originals)
        ]
    assert shown["Augmented"][1::2] == [str(len(tiles) - len(originals)), "0", "0", "0"]


def test_every_capture_has_a_thumbnail_and_filters_combine(trial, show):
    page, rows = show(trial), captures(trial)
    assert sorted(visible(page)) == sorted(rows.index)
    widths = page.locator("#gallery img").evaluate_all(
        "all => Promise.all(all.map(image => {image.loading = 'eager'; "
        "return image.decode().then(() => image.naturalWidth)}))"
    )
    assert len(widths) == len(rows)
    assert min(widths) >= 32
    page.select_option("[name=split]", "val")
    page.select_option("[name=label]", label="mild")
    expected = rows.index[(rows.split == "val") & (rows.label == "mild")]
    assert sorted(visible(page)) == sorted(expected)
    assert page.inner_text("#matching") == f"{len(expected)} of 95 captures"
    assert page.locator("#gallery figure:visible").count() == len(expected)
    page.click("[data-show-flag=saturated]")
    assert visible(page) == ["late"]
    page.select_option("[name=flag]", "")
    page.fill("[name=text]", "s3p2l4")
    page.click("#gallery figure:not([hidden])")
    assert cells(page, "#facts")["stage"] == ["grain-filling"]


def test_the_heat_map_agrees_with_scipy(trial, show):
    shown, values = cells(show(trial), "#correlations"), table(trial, "measurements")
    values = values[values.time_us.isna()].sort_values("origin")
    wide = values.pivot_table("value", "capture_id", "parameter", aggfunc="last")
    wide = wide.rename(columns={"Rfd_Lss": "Rfd", "Y_NO_Lss": "Y(NO)"})
    wide["Severity"] = captures(trial).severity_pct
    names = shown.pop("")
    assert names == ["QY_max", "Rfd", "Y(NO)", "Severity"]
    for one, row in shown.items():
        for other, cell in zip(names, row, strict=True):
            if one != other:
                pairs = wide[[one, other]].dropna()
                r, p = stats.pearsonr(pairs[one], pairs[other])
                p_text = "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
                assert cell.split("\n") == [f"{r:.2f}", p_text, f"n = {len(pairs)}"]
    assert shown["QY_max"][3].endswith("n = 94")


def test_boxes_trends_kinetics_and_examples(trial, show):
    page, severity = show(trial), captures(trial).severity_pct
    boxes = page.locator("#boxes .chart").first.locator(".box title").all_text_contents()
    assert re.fullmatch(rf"all captures, healthy.*n = {(severity < 5).sum()}", boxes[0])
    assert re.fullmatch(rf"all captures, diseased.*n = {(severity >= 5).sum()}", boxes[1])
    trend = page.locator("#trends .chart").first
    assert re.search("heading.*flowering.*grain-filling", trend.text_content(), re.DOTALL)
    assert trend.locator(".trend").count() == 8
    assert trend.locator(".incomplete title").all_text_contents() == ["plot 6"]
    assert "plot 6: 2 of 4 leaves at heading" in page.inner_text("#trends")
    assert "QY_max (n = 94)" in page.text_content("#against-severity")
    assert page.locator("#kinetics .curve").count() == 94
    assert page.locator("#channels .scale b").all_text_contents() == ["qy_max", "rfd", "y_no"]
    assert page.locator("#augmented img").count() == 4 * 3


def test_a_leak_is_shown_as_a_failure(source, out, show):
    ingest("fluorcam", write_leaves(source, range(10)), out=out, tile=32)
    rows = table(out, "captures").assign(group_id="one plot")
    rows.astype({"fold": "Int64"}).to_parquet(latest(out) / "captures.parquet")
    page = show(out)
    assert "Failed" in page.inner_text("#leak-check")
    assert "group one plot is in several splits" in page.locator(".fault").first.inner_text()


def test_users_text_stays_text(source, tmp_path, show):
    markup = """"'></title></script></svg><img src=x onerror=alert(1)>{{7*7}}$x$"""
    name, column = "a&lt;b'叶", "<u>note"
    with (tmp_path / "s.csv").open("w", newline="", encoding="utf-8") as file:
        header = ["sample", "label", "stage", "plot", column]
        rows = [[sample, markup, markup, markup, markup] for sample in (name, markup)]
        csv.writer(file).writerows([header, *rows])
    write_leaf(source / name)
    (source / "k.TXT").write_text(f"[us]\t{name}\t<s>x\n1000\t5\t1\n2000\t6\t2\n", "utf-8")
    ingest("fluorcam", source, out=tmp_path / "d&amp;", sheet=tmp_path / "s.csv", tile=32)
    page = show(tmp_path / "d&amp;")
    assert page.locator("img[src=x], u, s").count() == 0
    assert page.locator("script").count() == 1
    assert page.title() == "d&amp;, version 1"
    assert markup in cells(page, "#splits")
    assert markup in page.text_content("#trends .trend title")
    page.select_option("[name=label]", label=markup)
    assert visible(page) == [name]
    page.click("#gallery figure:not([hidden])")
    assert cells(page, "#facts")[column] == [markup]


def test_polar_filter_measures_and_dop_by_class(source, out, show):
    write_polar_frames(source, 5, (128, 160))
    ingest("polar", source, out=out, tile=0)
    page, values = show(out), table(out, "measurements")
    medians = values.groupby("parameter").value.median()
    shown = cells(page, "#filter-measures")
    assert shown["PSNR (dB)"][::3] == [f"{medians[name]:.2f}" for name in ("dop_psnr", "aop_psnr")]
    assert shown["CNR after"][0] == f"{medians['dop_cnr_after']:.2f}"
    means = []
    for shard in table(out, "tiles").shard:
        with np.load(out / shard) as tile:
            means.append(
                pd.Series(tile["image"][..., 3].ravel()).groupby(tile["mask"].ravel()).mean()
            )
    leaf, spore = page.locator("#dop .chart").first.locator(".box title").all_text_contents()
    for class_id, text in ((1, leaf), (2, spore)):
        median = float(re.search(r"median ([\d.]+)", text)[1])
        assert median == pytest.approx(pd.DataFrame(means)[class_id].median(), abs=0.002)
    assert page.locator("#channels .scale").last.inner_text().split()[-3:] == ["0°", "90°", "180°"]


def test_photos_show_estimates_duplicates_and_missing_labels(source, out, show):
    write_graded_photos(source, 3, (240, 320))
    original = min(source.glob("3/*.jpg"))
    (source / "3/z.jpg").write_bytes(original.read_bytes())
    ingest("photos", source, out=out, estimate_severity=True)
    page = show(out)
    attention = page.inner_text("#attention")
    assert f"3/{original.stem} = 3/z" in attention
    assert "Labels missing from a split" in attention
    assert page.inner_text("#gallery").count("estimated") == 4
    assert page.locator("#channels, #fluorescence, #polarization").count() == 0


@needs_samples
def test_real_exports_with_few_pixels_and_no_sheet(out, show):
    ingest("fluorcam", SAMPLES / "fluorcam", out=out)
    page = show(out)
    assert len(visible(page)) == len(captures(out))
    assert page.locator("#gallery img").count() == 1
    assert list(cells(page, "#correlations")) == ["", "QY_max", "Y(NO)"]
    assert page.locator("#kinetics .chart").first.locator(".curve").count() == 35
