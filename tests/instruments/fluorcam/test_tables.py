import shutil

import openpyxl
import pytest
import xlwt
from kit import FIXTURES, captures, measured, reasons, statuses, table, write_leaf

from pm_ingest import IngestError, ingest

BY_ROW = [["Sample", "QYmax", "Rfd", "Y(NO)"], ["a", 0.81, 2.4, 0.22], ["b", 0.64, 1.1, 0.35]]
BY_COLUMN = [list(column) for column in zip(*BY_ROW, strict=True)]
BY_SHEET = {name: [["Area", "Mean"], ["a", a], ["b", b]] for name, a, b in BY_COLUMN[1:]}
LEAF_B = {"QY_max": 0.64, "Rfd_Lss": 1.1, "Y_NO_Lss": 0.35}


def save_workbook(path, sheets):
    if path.suffix == ".xls":
        book = xlwt.Workbook()
        for name, rows in sheets.items():
            sheet = book.add_sheet(name)
            for at_row, row in enumerate(rows):
                for at_col, cell in enumerate(row):
                    sheet.write(at_row, at_col, cell)
    else:
        book = openpyxl.Workbook(write_only=True)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
    book.save(path)


def test_numeric_export_keeps_every_value(out):
    ingest("fluorcam", FIXTURES / "fluorcam/numeric.TXT", out=out)
    assert measured(out, "numeric/Area 2", "exported") == {
        "Size [pixels]": 5120,
        "Fo": 402.5,
        "Fm": 1210.1,
        "Fv/Fm_Lss": 0.44,
        "QY_max": 0.67,
        "Rfd_Lss": 1.25,
        "SiteIndex": 0.9876,
    }
    assert len(table(out, "measurements")) == 21


def test_kinetics_keep_times_beyond_32_bits(out):
    ingest("fluorcam", FIXTURES / "fluorcam/kinetics.TXT", out=out)
    curves = table(out, "measurements").groupby(["capture_id", "parameter"])
    signal = curves.get_group(("kinetics/B2", "Ft"))
    assert signal.time_us.tolist() == [20_000, 1_020_000, 3_570_180_000]
    assert signal.value.tolist() == [70.5, 310.75, 130.625]
    assert curves.get_group(("kinetics/B2", "Temperature [°C]")).value.tolist() == [25, 25.5, 64]


def test_rounds_of_one_plant_are_captures_of_one_sample(out):
    ingest("fluorcam", FIXTURES / "fluorcam/plantscreen.csv", out=out)
    rounds = captures(out).query("sample_id == 'P01'").index
    assert [measured(out, name, "exported")["QY_max"] for name in rounds] == [0.81, 0.72]


@pytest.mark.parametrize("suffix", [".xlsx", ".xls"])
@pytest.mark.parametrize(
    "sheets",
    [
        {"Data": BY_ROW},
        {"Data": BY_COLUMN},
        BY_SHEET,
        {"Data": [["Trial 4"], [], *BY_ROW, ["Mean", 0.7, 1.7, 0.3]]},
    ],
    ids=["rows", "columns", "sheets", "title"],
)
def test_workbook_layouts_agree(source, out, suffix, sheets):
    save_workbook(source / f"day{suffix}", sheets)
    ingest("fluorcam", source, out=out)
    assert measured(out, "day/b", "exported") == LEAF_B
    assert len(captures(out)) == 2


def test_area_1_of_two_files_is_two_leaves_but_a_named_area_is_one(source, out):
    for name in ("monday.TXT", "friday.TXT"):
        shutil.copy(FIXTURES / "fluorcam/numeric.TXT", source / name)
    ingest("fluorcam", source, out=out)
    samples = captures(out).sample_id
    assert samples["monday/Area 1"] != samples["friday/Area 1"]
    assert samples["monday/WT: flag leaf"] == samples["friday/WT: flag leaf"]


def test_areas_join_the_frames_of_their_name_and_a_mislabelled_leaf_is_flagged(source, out):
    write_leaf(source / "a", 1)
    write_leaf(source / "b", 2)
    write_leaf(source / "c", 3)
    save_workbook(source / "results.xlsx", {"Data": BY_ROW})
    (source / "c.TXT").write_text("\tArea 1\nQY_max\t0.79\n")
    summary = ingest("fluorcam", source, out=out, tile=32)
    assert list(captures(out).index) == ["a", "b", "c"]
    assert measured(out, "b", "exported") == LEAF_B
    assert measured(out, "b", "computed")["QY_max"] == pytest.approx(0.8)
    assert measured(out, "c", "exported") == {"QY_max": 0.79}
    assert summary.flags == {"qy_max_mismatch": ["b"]}


def test_one_score_reaches_a_days_two_exports_but_not_two_days(source, out, tmp_path):
    (source / "numeric.TXT").write_text("\tflag leaf\nQY_max\t0.79\n")
    (source / "kinetics.TXT").write_text("[us]\tflag leaf\n20000\t61.5\n")
    (tmp_path / "s.csv").write_text("sample,severity\nflag leaf,12\n")
    ingest("fluorcam", source, out=out, sheet=tmp_path / "s.csv")
    assert captures(out).label.tolist() == ["mild", "mild"]
    (source / "week later.TXT").write_text("\tflag leaf\nQY_max\t0.61\n")
    with pytest.raises(IngestError, match="each day has its own"):
        ingest("fluorcam", source, out=out, sheet=tmp_path / "s.csv")


def test_a_profile_adds_a_labs_spelling(source, out, tmp_path):
    (source / "t.csv").write_text("Sample,PhiPo,Fm\na,0.8,900\n")
    (tmp_path / "lab.toml").write_text('[parameters]\nQY_max = ["PhiPo"]\n')
    ingest("fluorcam", source, out=out, profile=tmp_path / "lab.toml")
    assert measured(out, "t/a", "exported") == {"QY_max": 0.8, "Fm": 900}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\ta\tb\nFo\t1\t2\nFm\t3", "cut short"),
        ("\ta\ta\nFo\t1\t2\n", "two areas are named 'a'"),
        ("\ta\tb\nFo\t1\t2\nFm\t3\tbright\n", "'bright' is not a number"),
        ("Sample,QYmax\na,0,81\n", "decimal comma"),
    ],
)
def test_a_bad_table_is_rejected_with_its_cause(source, out, text, cause):
    write_leaf(source / "good")
    (source / "bad.txt").write_text(text)
    assert cause in reasons(ingest("fluorcam", source, out=out, tile=32))


def test_other_text_files_are_ignored(source, out):
    write_leaf(source / "good")
    (source / "readme.txt").write_text("Measured after 20 min, in the dark.\n")
    assert ingest("fluorcam", source, out=out, tile=32).exit_status == 0
    assert statuses(out)["readme.txt"] == "ignored"
