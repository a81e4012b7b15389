import csv
from concurrent.futures import ThreadPoolExecutor

import pytest

from pm_ingest.errors import BadFile, IngestError
from pm_ingest.store import decisions
from pm_ingest.store.decisions import Decision, read_decisions, record_decision


def cells(folder, delimiter=","):
    with (folder / "decisions.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter=delimiter))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("capture,exclude,label,severity\na,yes,,\n叶b,no,mild,12.5\nc,,,\n", "utf-8"),
        ("Checked by Li\n\nCapture ID;Exclude;LABEL;Severity (%)\na;X\n\n叶b;;mild;12,5", "gbk"),
        ("severity\tlabel\tcapture\texcluded\r\n\t\ta\tTRUE\r\n12.5%\tmild\t叶b\t0\r\n", "utf-16"),
    ],
)
def test_it_is_read_as_people_save_it(tmp_path, text, encoding):
    (tmp_path / "decisions.csv").write_bytes(text.encode(encoding))
    expected = {"a": Decision(exclude=True), "叶b": Decision(label="mild", severity=12.5)}
    assert read_decisions(tmp_path, encoding) == expected
    record_decision(tmp_path, "d", Decision(severity=1.125), encoding=encoding)
    assert read_decisions(tmp_path, encoding) == expected | {"d": Decision(severity=1.125)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("capture,exclude\na,maybe\n", "row 2, exclude: 'maybe'"),
        ("capture,severity\na,5\nb,lots\n", "row 3, severity: 'lots'"),
        ("capture,severity\na,120\n", "row 2: severity 120"),
        ("capture,label\na,1\na,3\n", "row 3: 'a' has another decision"),
        ("capture,label\n,1\n", "row 2: names no capture"),
        ("leaf,label\na,1\n", "no column headed capture"),
        ("capture,label,Label\na,1,3\n", "two columns are headed label"),
    ],
)
def test_a_fault_is_named_and_the_file_left_alone(tmp_path, text, message):
    (tmp_path / "decisions.csv").write_text(text)
    with pytest.raises(BadFile, match=f"decisions.csv.*{message}"):
        record_decision(tmp_path, "z", Decision(exclude=True))
    assert (tmp_path / "decisions.csv").read_text() == text


@pytest.mark.parametrize("text", ["=1+1", "'=1", "@a", "-x", "-1", "'-1", "'a", 'a,"b";c', "NA"])
def test_text_stays_text(tmp_path, text):
    decision = Decision(label=text, content="ab12")
    record_decision(tmp_path, text, decision)
    assert read_decisions(tmp_path) == {text: decision}
    assert not any(cell.startswith(("=", "@", "-x")) for cell in cells(tmp_path)[1])


def test_own_columns_rows_and_separator_outlast_a_rename_and_an_undo(tmp_path):
    (tmp_path / "decisions.csv").write_text("note;capture;label\ntorn;old;3\n-2,5;;\n")
    record_decision(tmp_path, "new", Decision(severity=2.5, content="c1"), renamed={"old": "new"})
    record_decision(tmp_path, "other", Decision(accepted=True))
    assert cells(tmp_path, ";")[1] == ["torn", "new", "", "", "2,5", "", "c1"]
    for capture in ("new", "other"):
        record_decision(tmp_path, capture, Decision())
    assert read_decisions(tmp_path) == {}
    assert [row[:2] for row in cells(tmp_path, ";")[1:]] == [["torn", "new"], ["-2,5", ""]]


def test_writers_at_once_lose_nothing(tmp_path):
    names = [f"leaf{number}" for number in range(12)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: record_decision(tmp_path, name, Decision(True)), names))
    assert read_decisions(tmp_path).keys() == set(names)


def test_a_failed_write_changes_nothing(tmp_path, monkeypatch):
    record_decision(tmp_path, "a", Decision(exclude=True))

    def refuse(path):
        raise PermissionError

    monkeypatch.setattr(decisions, "sync_file", refuse)
    with pytest.raises(IngestError, match="open in Excel"):
        record_decision(tmp_path, "b", Decision(exclude=True))
    assert list(read_decisions(tmp_path)) == ["a"]
    assert not list(tmp_path.glob("*.partial"))
