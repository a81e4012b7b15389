"""The formats table and sheet."""

import csv
from functools import partial

import openpyxl
import pandas as pd
import pytest
from kit import captures, measured, write_leaf, write_leaves
from PIL import Image

from pm_ingest import IngestError, ingest
from pm_ingest.export import export_dataset
from pm_ingest.simulate.leaf_photo import simulate_leaf_photo

read_xlsx = partial(pd.read_excel, engine="openpyxl")


@pytest.mark.parametrize("read", [read_xlsx, pd.read_csv])
def test_the_table_keeps_exported_and_computed_values_apart(source, tmp_path, out, read):
    write_leaves(source, [1, 2])
    (source / "n.TXT").write_text("\tleaf01\t叶3\nQY_max\t0.79\t0.5\nNPQ_Lss\t-0.25\t1\n", "utf-8")
    (source / "k.TXT").write_text("[us]\tleaf01\n1000\t5\n2000\t6\n")
    ingest("fluorcam", source, out=tmp_path / "d", tile=32)
    export_dataset(tmp_path / "d", "table", out)
    rows = read(out / ("captures.csv" if read is pd.read_csv else "captures.xlsx"))
    rows = rows.set_index("capture_id").fillna(dict.fromkeys(rows.select_dtypes("number"), -9))
    assert rows["QY_max"].to_dict() == {"leaf01": 0.79, "leaf02": -9, "n/叶3": 0.5}
    assert rows["QY_max (computed)"].tolist() == pytest.approx([0.8, 0.8, -9])
    assert rows["NPQ_Lss"].tolist() == [-0.25, -9, 1]
    assert rows["Fm"].tolist() == [10000, 10000, -9]
    assert rows.split.to_dict() == captures(tmp_path / "d").split.to_dict()
    assert "Ft" not in rows


def test_no_cell_becomes_a_formula(source, tmp_path, out):
    texts = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "#REF!", "bell\x07"]
    with (tmp_path / "s.csv").open("w", newline="") as file:
        rows = [[f"=leaf{number}", text] for number, text in enumerate(texts)]
        csv.writer(file).writerows([["sample", "=note"], *rows])
    for number in range(len(texts)):
        write_leaf(source / f"=leaf{number}", number)
    ingest(
        "fluorcam",
        source,
        out=tmp_path / "d",
        sheet=tmp_path / "s.csv",
        tile=32,
        sheet_columns="severity=none",
    )
    export_dataset(tmp_path / "d", "table", out)

    sheet = openpyxl.load_workbook(out / "captures.xlsx").active
    assert {cell.data_type for row in sheet for cell in row} == {"s", "n"}
    columns = {heading: list(cells) for heading, *cells in zip(*sheet.values, strict=True)}
    assert columns["=note"] == [*texts[:5], "bell\\x07"]
    with (out / "captures.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert not [cell for cell in cells if cell.startswith(tuple("=+-@"))]
    assert {"'=note", "'=1+1", "'=leaf0"} <= set(cells)


def sheet_from_photos(tmp_path, names, **options):
    """Photograph leaves, export their sheet, and return it with each photo's estimate."""
    for seed, name in enumerate(names):
        path = tmp_path / "photos" / f"{name}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(simulate_leaf_photo(seed, 8 + 12 * seed, (240, 320)).rgb).save(path)
    graded = tmp_path / "graded"
    ingest("photos", tmp_path / "photos", out=graded, estimate_severity=True, **options)
    export_dataset(graded, "sheet", tmp_path / "sheet")
    estimates = [measured(graded, name, "computed")["severity_estimated"] for name in names]
    assert len(set(estimates)) == len(names)
    return tmp_path / "sheet/severity.xlsx", estimates


def severities_given_by(sheet, source, names, out, **options):
    for seed, name in enumerate(names):
        write_leaf(source / name, seed)
    summary = ingest("fluorcam", source, out=out, sheet=sheet, tile=32, **options)
    assert not [notice for notice in summary.notices if "unmatched" in notice.kind]
    return captures(out).severity_pct[names].tolist()


def test_fluorcam_takes_the_mean_of_a_leafs_photos(source, tmp_path, out):
    photos = ["phone/007_a", "phone/007_b", "phone/=B2_a", "phone/1-2_a"]
    sheet, estimates = sheet_from_photos(tmp_path, photos, sample_pattern="(?P<sample>.+)_[ab]")
    assert list(read_xlsx(sheet)) == ["sample", "severity (%)"]
    found = severities_given_by(sheet, source, ["007", "=B2", "1-2"], out)
    assert found == pytest.approx([(estimates[0] + estimates[1]) / 2, *estimates[2:]])


def test_the_users_own_scores_outrank_estimates(tmp_path):
    scores = tmp_path / "s.csv"
    scores.write_text("capture,severity,label\na_1,77.5,\nc_1,,bad\n")
    photos, pattern = ["a_1", "a_2", "b_1", "c_1"], "(?P<sample>.)_"
    sheet, estimates = sheet_from_photos(tmp_path, photos, sheet=scores, sample_pattern=pattern)
    assert read_xlsx(sheet)["severity (%)"].tolist() == pytest.approx([77.5, *estimates[2:]])
    assert read_xlsx(sheet).label.fillna("").tolist() == ["", "", "bad"]


def test_each_day_keeps_its_own_severity(source, tmp_path, out):
    names = ["day1/leaf1", "day2/leaf1", "day2/leaf2"]
    sheet, estimates = sheet_from_photos(tmp_path, names)
    assert read_xlsx(sheet).capture.tolist() == names
    assert severities_given_by(sheet, source, names, out) == pytest.approx(estimates)


def test_days_in_one_folder_are_not_averaged(source, tmp_path, out):
    names, pattern = ["leaf1_d03", "leaf1_d10"], r"(?P<sample>leaf\d)_d(?P<day>\d+)"
    sheet, estimates = sheet_from_photos(tmp_path, names, sample_pattern=pattern)
    found = severities_given_by(sheet, source, names, out, sample_pattern=pattern)
    assert found == pytest.approx(estimates)


def test_scores_that_look_like_fractions_pass_on_as_percent(source, tmp_path, out):
    (tmp_path / "s.csv").write_text("sample,severity (%)\nleaf00,0.5\nleaf01,1\n")
    write_leaves(tmp_path / "first", range(3))
    ingest("fluorcam", tmp_path / "first", out=tmp_path / "d", sheet=tmp_path / "s.csv", tile=32)
    done = export_dataset(tmp_path / "d", "sheet", tmp_path / "sheet")
    assert "no severity: leaf02" in done.notes[0]
    sheet = tmp_path / "sheet/severity.xlsx"
    assert severities_given_by(sheet, source, ["leaf00", "leaf01"], out) == [0.5, 1]


@pytest.mark.parametrize(
    ("sheet", "reason"),
    [
        ("sample,severity\nleaf00,\n", "--estimate-severity"),
        ("capture,sample,severity\nleaf00,a/x,12\nleaf01,b/x,40\n", "a/x, b/x would share"),
    ],
)
def test_a_sheet_that_would_be_empty_or_wrong_is_refused(source, tmp_path, out, sheet, reason):
    (tmp_path / "s.csv").write_text(sheet)
    write_leaves(source, range(2))
    ingest("fluorcam", source, out=tmp_path / "d", sheet=tmp_path / "s.csv", tile=32)
    with pytest.raises(IngestError, match=reason):
        export_dataset(tmp_path / "d", "sheet", out)
