import openpyxl
import pytest
from kit import captures, run
from trays.tray_kit import cut, write_tray

from pm_ingest.errors import IngestError

LONG = [(tray, place, day) for tray in (1, 2) for place in range(1, 7) for day in (3, 7)]
SCORES = {f"day{d}/tray{t}/{p}": 10 * t + p + d for t, p, d in LONG}


@pytest.fixture
def trial(source, out, tmp_path):
    for tray in (1, 2):
        for day in (3, 7):
            write_tray(source / f"day{day}/tray{tray}", tray, day)

    def with_sheet(text, **options):
        (tmp_path / "sheet.csv").write_text(text, encoding="utf-8")
        summary = cut(source, out, sheet=tmp_path / "sheet.csv", **options)
        assert not [n for n in summary.notices if n.kind.startswith("unmatched")]
        return captures(out)

    return with_sheet


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("tray,place,day,severity", "tray{t},{p},{d},{s}"),
        ("Trial 4\n\nPlate;Leaf;DPI;Severity (%)", "{t};0{p};{d};{s}"),
        ("Tray,Position,Day,Severity", "Tray {t},{p}.0,day {d},{s}"),
        ("sample,place,day,severity", "tray{t},{p},{d},{s}"),
        ("sample,day,severity", "tray{t}/{p},{d},{s}"),
        ("capture,severity", "day{d}/tray{t}/{p},{s}"),
        ("file,place,severity", "day{d}/tray{t}_Fm.tif,{p},{s}"),
        ("frame_id,place_id,severity", "day{d}/tray{t},{p},{s}"),
        ("capture,sample,tray,place_id,severity", "day{d}/tray{t}/{p},tray{t}/{p},tray{t},{p},{s}"),
        ("tray,place,sample,day,severity", "tray{t},{p},L{t}{p},{d},{s}"),
    ],
)
def test_scores_reach_their_leaf_and_day(trial, header, row):
    lines = [row.format(t=t, p=p, d=d, s=10 * t + p + d) for t, p, d in LONG]
    rows = trial("\n".join([header, *lines]))
    assert dict(rows.severity_pct) == SCORES
    assert rows.sample_id["day7/tray2/3"] == "tray2/3"


def test_a_column_for_each_day(trial):
    lines = [f"tray{t},{p},{10 * t + p + 3},{10 * t + p + 7}" for t, p, _ in LONG[::2]]
    text = "\n".join(["tray,place,day 3,day 7", *lines])
    rows = trial(text, across="day", sheet_columns="severity=day*")
    assert dict(rows.severity_pct) == SCORES


def test_a_row_about_a_tray_speaks_of_all_its_leaves(trial):
    rows = trial("tray,isolate\ntray1,mock\ntray2,inoculated\n", sheet_columns="severity=none")
    assert set(zip(rows.tray, rows.isolate, strict=True)) == {
        ("tray1", "mock"),
        ("tray2", "inoculated"),
    }


def test_a_score_without_its_tray_is_refused(trial):
    with pytest.raises(IngestError, match="`tray` column"):
        trial("place,day,severity\n1,3,20\n")


def test_the_sheet_may_say_which_frames_are_one_tray(source, out, tmp_path):
    write_tray(source / "IMG_17", day=1)
    write_tray(source / "IMG_52", day=2, removed=[1])
    (tmp_path / "sheet.csv").write_text("capture,tray\nIMG_17,west\nIMG_52,west\n")
    cut(source, out, sheet=tmp_path / "sheet.csv")
    assert captures(out).sample_id["IMG_52/2"] == "west/2"


@pytest.mark.parametrize(
    "text",
    [
        "Kanzler,Asosan\nChul,Ulka\nHope,Axminster\n",
        ",1,2\nA,Kanzler,Asosan\nB,Chul,Ulka\nC,Hope,Axminster\n",
        "tray1,1,2\nA,a1,b\nB,c,d\nC,e,f\n\ntray2,1,2\nA,Kanzler,Asosan\nB,Chul,Ulka\nC,Hope,Ax\n",
        "Tray 1\na1,b\nc,d\ne,f\n\nTray 2\nKanzler,Asosan\nChul,Ulka\nHope,Axminster\n",
    ],
)
@pytest.mark.parametrize(("leaves", "place"), [("3x2", "B2"), ("auto", "4")])
def test_a_plate_map_names_the_leaves(trial, text, leaves, place):
    assert trial(text, leaves=leaves)["name"][f"day7/tray2/{place}"] == "Ulka"


def test_a_plate_map_of_another_size_is_refused(trial):
    with pytest.raises(IngestError, match="4 names, but tray1 has 6"):
        trial("Kanzler,Asosan\nChul,Ulka\n")


def test_the_demo_has_a_tray_trial(tmp_path):
    assert run("demo", "trays", "--out", tmp_path).returncode == 0
    rows = captures(tmp_path / "datasets/trays")
    assert (len(rows), rows.sample_id.nunique()) == (96, 24)
    assert rows.label.notna().all()
    assert not rows["flags"].map(len).any()
    assert set(rows[rows.tile_count > 0].split) == {"train", "val", "test"}


def test_a_list_with_other_headings_is_no_plate_map(trial):
    with pytest.raises(IngestError, match="--sheet-columns"):
        trial("Pot,Score\nx1,10\nx2,20\n")


def test_a_workbook_may_hold_a_map_beside_its_scores(trial, source, out, tmp_path):
    book = openpyxl.Workbook()
    for row in [
        ("tray", "place", "day", "severity"),
        *((t, p, d, 10 * t + p + d) for t, p, d in LONG),
    ]:
        book.active.append(row)
    plate_map = book.create_sheet("Plate map")
    for row in ("ab", "cd", "ef"):
        plate_map.append(list(row))
    book.save(tmp_path / "trial.xlsx")
    cut(source, out, sheet=tmp_path / "trial.xlsx")
    assert dict(captures(out).severity_pct) == SCORES
    assert captures(out)["name"]["day3/tray2/3"] == "c"
