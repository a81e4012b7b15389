"""Sample sheets as people keep them."""

import datetime

import openpyxl
import pytest
from kit import captures, statuses, write_leaf, write_leaves

from pm_ingest import IngestError, ingest
from pm_ingest.config.sheets import SheetSettings
from pm_ingest.samples.sheet import read_sheet

CLEAN = [{"sample": "叶片1", "severity": 12.5}, {"sample": "叶片2", "severity": 40}]


@pytest.fixture
def sheet(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "sheet.csv").write_bytes(text.encode(encoding))
        return tmp_path / "sheet.csv"

    return write


def workbook(path, rows, severity_format="General"):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cell in book.active["B"]:
        cell.number_format = severity_format
    book.save(path)
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize(
    "text",
    [
        "sample,severity\n叶片1,12.5\n叶片2,40\n",
        "小麦白粉病调查\r\n\r\n SAMPLE ;Severity (%)\r\n 叶片1 ;12,5\r\n;\r\n叶片2;40\r\n",
        "Sample ID\tSeverity\r叶片1\t12.5%\r叶片2\t\uff14\uff10 %\rTotal\t152",
        'sep=,\nsample,severity\n叶片1,"12,5"\n叶片2,40\n,\n',
    ],
    ids=["clean", "semicolons", "tabs", "quoted"],
)
def test_text_sheets(sheet, text, encoding):
    settings = SheetSettings(encoding="gbk" if encoding == "gbk" else None)
    assert [row.values for row in read_sheet(sheet(text, encoding), settings).rows] == CLEAN


def test_excel_percent_cells_are_read_as_shown(tmp_path):
    rows = [["Sample", "Severity"], ["叶片1", 0.125], ["叶片2", 0.4]]
    path = workbook(tmp_path / "s.xlsx", rows, "0.0%")
    assert [row.values for row in read_sheet(path, SheetSettings()).rows] == CLEAN


@pytest.mark.parametrize(
    ("values", "unit", "read"),
    [
        ((0.1, 0.3), "fraction", [{"severity": 10}, {"severity": 30}]),
        ((0.1, 0.3), "percent", [{"severity": 0.1}, {"severity": 0.3}]),
        ((3, 9), "grade", [{"label": "3"}, {"label": "9"}]),
    ],
)
def test_an_ambiguous_unit_must_be_named(sheet, values, unit, read):
    path = sheet("sample,severity\na,{}\na,{}\n".format(*values))
    with pytest.raises(IngestError, match="--severity-unit"):
        read_sheet(path, SheetSettings())
    assert [row.values for row in read_sheet(path, SheetSettings(severity_unit=unit)).rows] == [
        {"sample": "a"} | r for r in read
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sample,severity\nleaf01,120\n", "row 2: severity 120% is outside 0 to 100"),
        ("sample,severity\nleaf01,-2\n", "outside 0 to 100"),
        ("sample,severity\nleaf01,some\n", "'some' is not a number"),
        ("sample,severity\nleaf01,12\nLeaf01,14\n", "contradicts 12.0 in row 2"),
        ("leaf,severity\nleaf01,12\n", "needs a column headed `sample` or `capture`"),
        ("sample,split\nleaf01,holdout\n", "write train, val or test"),
    ],
)
def test_errors_name_the_cause_and_publish_nothing(source, out, sheet, text, cause):
    with pytest.raises(IngestError, match=cause):
        ingest("fluorcam", write_leaves(source, [1]), out=out, sheet=sheet(text))
    assert not (out / "versions").exists()


def test_an_id_that_excel_made_a_date_is_named(tmp_path):
    path = workbook(tmp_path / "s.xlsx", [["sample", "severity"], [datetime.date(2026, 3, 1), 12]])
    with pytest.raises(IngestError, match="row 2: Excel has turned the sample id into a date"):
        read_sheet(path, SheetSettings())


def test_a_workbook_inside_the_source_with_numeric_ids_and_own_columns(source, out):
    for seed, name in enumerate(("007", "12", "13")):
        write_leaf(source / name, seed)
    rows = [
        ["Sample", "Severity", "Plot", "Fold", "Split", "Exclude"],
        [7, 2, 4, "=x", "Test"],
        [12.0, 31, 5, "left"],
        [13, 10, 5, None, None, "x"],
    ]
    path = workbook(
        source / "scores.xlsx", [[f"'{c}" if c == "=x" else c for c in r] for r in rows]
    )
    (source / "~$scores.xlsx").write_bytes(b"\x03lab")
    assert ingest("fluorcam", source, out=out, sheet=path, tile=32).exit_status == 0
    assert captures(out)[["label", "plot", "user_fold", "split"]].to_dict("list") == {
        "label": ["healthy", "moderate"],
        "plot": [4, 5],
        "user_fold": ["'=x", "left"],
        "split": ["test", "train"],
    }
    assert (statuses(out)["scores.xlsx"], statuses(out)["13_Fm.tif"]) == ("used", "excluded")


def test_mismatches_are_named_with_the_nearest_spelling(source, out, sheet):
    path = sheet("sample,severity\nleaf01,12\nlaef02,40\n")
    summary = ingest("fluorcam", write_leaves(source, [1, 2]), out=out, sheet=path, tile=32)
    items = {notice.kind: notice.items for notice in summary.notices}
    assert items["unmatched_rows"] == ["row 3: laef02 (nearest: 'leaf02')"]
    assert items["unmatched_captures"] == ["leaf02 (nearest: 'laef02')"]
    assert captures(out).split["leaf02"] == "unassigned"


def test_each_day_needs_its_own_severity(source, out, sheet):
    write_leaf(source / "day1/leaf01", 1)
    write_leaf(source / "day2/leaf01", 2)
    with pytest.raises(IngestError, match="several folders"):
        ingest("fluorcam", source, out=out, sheet=sheet("sample,severity\nleaf01,12\n"))
    by_day = sheet("sample,day,severity\nleaf01,day1,2\nleaf01,day2,40\n")
    pattern = "(?P<day>[^/]+)/(?P<sample>[^/]+)$"
    ingest("fluorcam", source, out=out, sheet=by_day, sample_pattern=pattern, tile=32)
    assert captures(out).label.tolist() == ["healthy", "moderate"]
    assert captures(out).group_id.nunique() == 1


def test_a_capture_column_takes_file_names_and_names_the_leaf(source, out, sheet):
    path = sheet("capture,sample\nleaf01_Fm.tif,flag leaf\nleaf02,flag leaf\n")
    ingest("fluorcam", write_leaves(source, [1, 2]), out=out, sheet=path, tile=32)
    assert captures(out).sample_id.tolist() == ["flag leaf", "flag leaf"]
