"""Score sheets in their keepers' own layouts, and the options that their refusals print."""

import datetime
import io
import re
import shlex
import zipfile

import openpyxl
import pytest
import xlwt
from kit import SAMPLES, captures, manifest, needs_samples, run, write_leaf, write_leaves

from pm_ingest import IngestError, ingest
from pm_ingest.config.sheets import SheetSettings
from pm_ingest.samples.identify import identify
from pm_ingest.samples.identity import Identity
from pm_ingest.samples.sheet import read_sheet


@pytest.fixture
def book(tmp_path):
    def write(rows, *merged, **other_worksheets):
        workbook = openpyxl.Workbook()
        worksheets = {"Sheet": rows} if rows else {}
        workbook.remove(workbook.active)
        for name, lines in (worksheets | other_worksheets).items():
            worksheet = workbook.create_sheet(name)
            for line in lines:
                worksheet.append(line)
        for cells in merged:
            workbook.worksheets[0].merge_cells(cells)
        workbook.save(tmp_path / "s.xlsx")
        return tmp_path / "s.xlsx"

    return write


def read(path, **options):
    return [row.values for row in read_sheet(path, SheetSettings(**options)).rows]


def applied(path, capture_ids, pattern=None, left_out=(), **options):
    """Each capture's values, and the notices."""
    leaves = [Identity(name, name.rpartition("/")[2]) for name in capture_ids]
    notices = identify(leaves, pattern, read_sheet(path, SheetSettings(**options)), left_out)
    return {leaf.capture_id: leaf.values for leaf in leaves}, {n.kind: n.items for n in notices}


def column(values, name="severity"):
    return [each.get(name) for each in values.values()]


def first_answer(message):
    """The options of a refusal's first answer, as a shell parts them."""
    line = re.search(r": (--.*)", message)[1]
    assert not re.search(r"['$`\\!%]", line)  # one shell or another would change these
    return shlex.split(line)


def by_pasting(path, capture_ids, **options):
    for _ in range(5):
        try:
            return applied(path, capture_ids, **options)[0]
        except IngestError as error:
            words = first_answer(str(error))
            pairs = zip(words[::2], words[1::2], strict=True)
            options |= {flag[2:].replace("-", "_"): value for flag, value in pairs}
    raise AssertionError(f"still refused with {options}")


def rewritten(path, change):
    with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)))
    return path


def test_merged_cells_fill_their_range(book, tmp_path):
    rows = [["capture", "sample", "severity"], ["Block 1"], ["a", "A", 12], ["b", None, 20]]
    expected = [
        {"capture": "a", "sample": "A", "severity": 12},
        {"capture": "b", "sample": "A", "severity": 20},
    ]
    assert read(book(rows, "A2:C2", "B3:B4")) == expected
    old = xlwt.Workbook()
    worksheet = old.add_sheet("s", cell_overwrite_ok=True)
    for line, row in enumerate([rows[0], *rows[2:]]):
        for index, cell in enumerate(row):
            worksheet.write(line, index, cell)
    worksheet.write_merge(1, 2, 1, 1, "A")
    old.save(tmp_path / "s.xls")
    assert read(tmp_path / "s.xls") == expected


@pytest.mark.parametrize(
    ("headings", "merged"),
    [
        ([["sample", "severity"]], ["B1:D1"]),
        ([["sample", "severity"]], []),
        ([["sample", "severity", "severity", "severity"]], []),
        ([["sample", "Severity 1", "Severity 2", "Severity 3"]], []),
        ([["sample", "severity"], [None, "Ann", "Bo", "Cy"]], ["A1:A2", "B1:D1"]),
        ([["sample", "severity"], [None, 1, 2, 3]], []),
        ([[None, "Severity"], ["sample", "Ann", "Bo", "Cy"]], ["B1:D1"]),
        ([[None, "Severity"], ["sample", "Rater A", "Rater B", "Rater C"]], []),
    ],
)
def test_several_raters_are_asked_about_and_averaged(book, headings, merged):
    path = book([*headings, ["a", 2, 22, 45], ["b", 10, None, 30]], *merged)
    with pytest.raises(IngestError, match="--across raters"):
        read(path)
    assert by_pasting(path, ["a", "b"]) == {"a": {"severity": 23}, "b": {"severity": 20}}


@pytest.mark.parametrize(
    ("headings", "folders"),
    [
        (["day 3", "day 10"], ["d03", "d10"]),
        ([3, 10], ["3dpi", "10dpi"]),
        (["3 d.p.i.", "10 d.p.i."], ["trial/Tag 3", "trial/Tag 10"]),
        (["24 h", "1 week"], ["day1", "day7"]),
        ([datetime.date(2024, 5, 3), datetime.date(2024, 5, 10)], ["May 3", "5月10日"]),
        (["7/4", "25/4"], ["2024-04-07", "2024-04-25_morning"]),
        (["5/3/24", "5/17/24"], ["20240503", "20240517"]),
        (["T0", "T1"], ["t0", "t1"]),
    ],
)
def test_each_days_column_reaches_that_days_folder(book, headings, folders):
    path = book(
        [[None, None, "Severity"], ["sample", "plot", *headings], ["D3", 4, 15, 40]], "C1:D1"
    )
    ids = [f"{folder}/D3" for folder in [*folders, "day99"]]
    values, _ = applied(path, ids, across="day")
    assert column(values) == [15, 40, None]
    assert column(values, "plot") == ["4"] * 3


def test_days_from_a_pattern_and_days_that_match_nothing(book):
    path = book([["sample", "Severity day 1", "Severity day 2"], ["a", 15, 40]])
    options = {"across": "day", "sheet_columns": "severity=Severity*"}
    values, _ = applied(path, ["a_1", "a_2"], r"(?P<sample>.)_(?P<day>\d)", **options)
    assert values == {"a_1": {"day": "1", "severity": 15}, "a_2": {"day": "2", "severity": 40}}
    values, _ = applied(path, ["a_d1", "a_d2"], r"(?P<sample>.)_", **options)
    assert column(values) == [15, 40]
    with pytest.raises(IngestError, match="no capture is of the day"):
        applied(path, ["May 3/a"], **options)
    assert column(by_pasting(path, ["May 3/a"])) == [40]


@pytest.mark.parametrize(
    ("heading", "days"),
    [
        ("day", [1, 2]),
        ("DPI", ["1", "2"]),
        ("when", ["d1", "d2"]),
        ("调查日期", ["第1天", "第2天"]),
    ],
)
def test_a_column_of_days_needs_no_option(book, heading, days):
    path = book([["sample", heading, "severity"], ["a", days[0], 15], ["a", days[1], 40]])
    assert column(applied(path, ["day1/a", "day2/a"])[0]) == [15, 40]
    values, notices = applied(path, ["day2/a"])
    assert (column(values), notices["unmatched_days"]) == ([40], ["row 2: a"])


def test_across_alone_finds_columns_that_are_plainly_scores(book):
    ids = ["d1/a", "d2/a"]
    path = book([["sample", "plot", "day 1", "day 2"], ["a", 4, 15, 40]])
    assert column(applied(path, ids, across="day")[0]) == [15, 40]
    assert column(by_pasting(path, ids, sheet_columns="severity=day 2")) == [None, 40]
    path = book([["sample", "plot", "severity Ann", "severity Bo"], ["a", 4, 15, 40]])
    assert column(applied(path, ["a"], across="raters")[0]) == [27.5]


def test_a_sheet_without_scores_may_have_a_row_for_each_day(book):
    path = book([["sample", "Days after inoculation", "tray"], ["a", 1, "x"], ["a", 2, "y"]])
    values, _ = applied(path, ["d1/a", "d2/a"], sheet_columns="severity=none")
    assert column(values, "tray") == ["x", "y"]


def test_a_date_that_is_no_folders_is_only_a_note(book):
    path = book([["sample", "date", "severity"], ["a", datetime.date(2024, 5, 4), 15]])
    assert column(applied(path, ["2024-05-03/a"])[0]) == [15]


def test_a_date_that_reads_two_ways_is_refused(book):
    path = book([["sample", "date", "severity"], ["a", "03/05/24", 15]])
    with pytest.raises(IngestError, match="does not single one out"):
        applied(path, ["2024-05-03/a", "2024-03-05/a"])


def test_worksheets_are_days_or_one_is_chosen(book):
    first, second = ([["sample", "severity"], ["a", score]] for score in (15, 40))
    path = book(None, **{"Day 1": first, "Day 2": second})
    assert column(applied(path, ["d1/a", "d2/a"])[0]) == [15, 40]
    path = book(None, **{"raw 100%": first, "checked": second})
    assert column(by_pasting(path, ["a"])) == [15]
    assert read(path, worksheet="Checked") == [{"sample": "a", "severity": 40}]
    with pytest.raises(IngestError, match="--worksheet checked"):
        read(path, worksheet="final")


@pytest.mark.parametrize("scores", [(1, 9), (0, 2, 4), (2, 3.5), (10,), (1, 3, 6, 8, 12)])
def test_small_whole_numbers_raise_the_unit_question(book, scores):
    rows = [[f"leaf{n}", score] for n, score in enumerate(scores)]
    with pytest.raises(IngestError, match="--severity-unit rating"):
        read(book([["sample", "severity"], *rows]))
    assert [row["severity"] for row in read(book([["sample", "severity %"], *rows]))] == [*scores]


def test_ratings_are_the_labels_and_give_no_percentage(book, source, out):
    path = book([["Leaf", "IT", "IT"], ["leaf00", 9, 9], ["leaf01", 2, 3], ["leaf02", 1, None]])
    options = {"sheet_columns": {"sample": "leaf", "severity": "it"}, "across": "raters"}
    write_leaves(source, range(3))
    ingest("fluorcam", source, out=out, sheet=path, severity_unit="rating", tile=32, **options)
    assert captures(out).label.tolist() == ["9", "3", "1"]
    assert captures(out).severity_pct.isna().all()
    assert manifest(out)["labels"] == ["1", "3", "9"]


@pytest.mark.parametrize("heading", ["%_Inf", 'Befall, "oben"', "cover $ [a]", "x=y"])
def test_an_unknown_score_column_is_asked_for(book, heading):
    path = book([["sample", heading], ["a", 11.5]])
    with pytest.raises(IngestError, match='no scores, add: --sheet-columns "severity=none"'):
        read(path)
    assert read(path, sheet_columns="severity=none") == [{"sample": "a", heading.lower(): "11.5"}]
    with pytest.raises(IngestError) as refusal:
        read(path)
    _, named = first_answer(re.search("If the scores are.*", str(refusal.value))[0])
    assert read(path, sheet_columns=named) == [{"sample": "a", "severity": 11.5}]


def test_printed_options_work_on_the_command_line(book, source, out):
    write_leaf(source / "May 3/a", 1)
    write_leaf(source / "May 10/a", 2)
    path = book([["Leaf no.", "PM % 3-May", "PM % 10-May"], ["a", 2, 40]])
    command = ["fluorcam", source, "--out", out, "--sheet", path, "--tile", 32]
    for _ in range(2):
        command += first_answer(run(*command).stderr)
    assert run(*command).returncode == 0
    assert dict(captures(out).severity_pct) == {"May 3/a": 2, "May 10/a": 40}


def test_chinese_headings_and_an_encoding(tmp_path):
    path = tmp_path / "s.csv"
    path.write_text("样品编号,严重度(%),剔除\n叶片1,5,否\n", "gbk")
    assert read(path, encoding="gbk") == [{"sample": "叶片1", "severity": 5}]
    with pytest.raises(IngestError, match=r"is not utf-8 text.*--encoding"):
        read(path, encoding="utf-8")
    with pytest.raises(ValueError, match="no known encoding"):
        SheetSettings(encoding="hex")
    path.write_text("sample,severity\n叶片1,50\n", "gbk")  # by chance, valid UTF-8 too
    notices = identify([Identity("叶片1", "叶片1")], None, read_sheet(path, SheetSettings()))
    assert "--encoding gbk" in notices[0].message


def test_only_clear_marks_exclude(book):
    marks = {"1.0": True, "0.0": False, "0,0": False, "X": True, "No": False, "-": False, 1: True}
    rows = [[f"leaf{n}", mark] for n, mark in enumerate([*marks, False])]
    found = read(book([["sample", "exclude"], *rows]))
    assert ["exclude" in row for row in found] == [*marks.values(), False]
    path = book([["sample", "severity", "exclude"], ["a", 20, "maybe"]])
    with pytest.raises(IngestError, match="row 2: exclude is 'maybe'"):
        read(path)
    assert by_pasting(path, ["a"]) == {"a": {"severity": 20, "user_exclude": "maybe"}}


def test_only_totals_are_dropped_as_totals(book):
    rows = [["average", "a", 20], ["Mean", None, 20], [None, "Total", 120]]
    found = read(book([["vigour", "sample", "severity"], *rows]))
    assert found == [{"vigour": "average", "sample": "a", "severity": 20}]


def test_a_second_table_is_not_read_as_more_rows(book):
    rows = [["sample", "rep", "severity"], ["a", 1, 20], [], ["b", 1, 30], []]
    path = book([*rows, ["Means", "Rep 1", "Rep 2"], ["a", 55, 66]])
    values, notices = applied(path, ["a", "b"])
    assert column(values) == [20, 30]
    assert notices == {"unread_cells": ["row 6 and below: another table"]}


@pytest.mark.parametrize(("stored", "severity"), [(b"", None), (b"0", None), (b"24", 24)])
def test_formulas_are_read_by_their_stored_values(book, stored, severity):
    path = book([["sample", "severity"], ["a", "=12*2"]])
    rewritten(path, lambda xml: re.sub(rb"<v ?/>|<v></v>", b"<v>%s</v>" % stored, xml))
    if severity:
        assert read(path) == [{"sample": "a", "severity": severity}]
    else:
        with pytest.raises(IngestError, match=r"row 2, severity: the formula =12\*2 has no stored"):
            read(path)


def test_strict_open_xml(book):
    usual = rb"http://schemas.openxmlformats.org/(spreadsheetml|officeDocument)/2006/"
    path = book([["sample", "severity"], ["a", 20]])
    rewritten(path, lambda xml: re.sub(usual, rb"http://purl.oclc.org/ooxml/\1/", xml))
    assert read(path) == [{"sample": "a", "severity": 20}]


def test_an_excluded_leafs_row_is_not_unmatched(book):
    path = book([["sample", "severity"], ["leaf01", 20], ["leaf02", 30], ["leaf0", 40]])
    _, notices = applied(path, ["day1/leaf01"], left_out=["day1/leaf02_Fm.tif"])
    assert [item.split(" (")[0] for item in notices["unmatched_rows"]] == ["row 4: leaf0"]


@needs_samples
@pytest.mark.parametrize(
    ("name", "options", "ratings"),
    [
        ("hermitage-2010", {}, {"2010-03-25/1": "2", "7 April/1": "3", "week 13/6": "5"}),
        ("hermitage-2010", {"worksheet": "For analysis"}, {"9wap/5": "2", "13wap/5": "5"}),
        ("kingaroy-2011", {}, {"week9/1": "3", "week11/1": "7", "week14/13": "6"}),
        ("kingaroy-2011", {"worksheet": "pmKing 2011"}, {"2011-04-06/1": "3", "May 12/1": "8"}),
        ("trial-2019", {}, {"2019-04-15/4": "3.5", "April 23/4": "4", "20190501/7": "4"}),
    ],
)
def test_real_workbooks_by_pasting_what_their_refusals_print(name, options, ratings):
    values = by_pasting(SAMPLES / f"score-sheets/{name}.xlsx", ratings, **options)
    assert column(values, "label") == list(ratings.values())
