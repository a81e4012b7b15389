"""Leaves that are imaged on several days: early labels, and the progress export."""

import pandas as pd
import pytest
from kit import captures, run, write_leaf

from pm_ingest import IngestError, ingest
from pm_ingest.export import export_dataset

SEVERITY = {"a": {2: 0, 4: 10.5, 10: 40.5}, "b": {2: 0, 4: 0, 10: 2.5}}


@pytest.fixture
def build(source, out, tmp_path):
    rows = ["sample,day,severity,genotype"]
    for number, (leaf, by_day) in enumerate(SEVERITY.items()):
        for day, severity in by_day.items():
            write_leaf(source / f"day{day}/{leaf}", 20 * number + day, Fo=2000 + 100 * day)
            rows.append(f"{leaf},{day},{severity},={leaf.upper()}")
    (tmp_path / "s.csv").write_text("\n".join([*rows, "a,14,4,=A", "b,14,20.5,=B"]))
    options = {"out": out, "sheet": tmp_path / "s.csv", "tile": 0}
    return lambda **more: ingest("fluorcam", source, **options | more)


@pytest.mark.parametrize(
    ("label_at", "labels"),
    [
        (4, ["mild", "healthy"]),
        ("day 10", ["moderate", "healthy"]),
        ("14", ["healthy", "mild"]),
        ("last", ["healthy", "mild"]),
    ],
)
def test_every_capture_takes_the_label_of_one_time(build, out, label_at, labels):
    build(time="day", label_at=label_at)
    rows = captures(out)
    assert rows.groupby("sample_id").label.agg(set).tolist() == [{label} for label in labels]
    assert rows.severity_pct["day4/a"] == 10.5


def test_leaves_wait_for_a_time_that_has_not_come(build, out):
    build(time="day", label_at=21)
    assert set(captures(out).split) == {"unassigned"}


def test_folders_give_the_time_where_no_column_does(build, out):
    build(time="dpi", sheet=None)
    assert captures(out).dpi["day10/a"] == "day10"


def test_a_column_that_is_no_time_is_refused(build):
    with pytest.raises(IngestError, match="all numbers or all dates"):
        build(time="genotype")


@pytest.mark.parametrize("name", ["progress.csv", "progress.xlsx"])
def test_progress_export(build, out, tmp_path, name):
    build(time="day", label_at="last")
    assert run("export", out, "--format", "progress", "--out", tmp_path / "p").returncode == 0
    read = pd.read_csv if name.endswith("csv") else pd.read_excel
    leaves = read(tmp_path / "p" / name).set_index("sample_id")
    assert leaves.audpc.tolist() == [2 * 10.5 / 2 + 6 * 51 / 2, 6 * 2.5 / 2]
    assert leaves.audps["a"] == 163.5 + 40.5 / 2 * 4
    assert leaves.final_severity.tolist() == [40.5, 2.5]
    assert leaves.time_to_first_symptoms.tolist() == [4, 10]
    # QY_max falls in a line from 0.78 to 0.70 over eight days.
    assert leaves.area_under_QY_max["a"] == pytest.approx(8 * 0.74, abs=0.01)
    assert leaves.genotype["a"].lstrip("'") == "=A"


def test_progress_needs_times(source, out, tmp_path):
    write_leaf(source / "a")
    ingest("fluorcam", source, out=out)
    with pytest.raises(IngestError, match="no capture has a time"):
        export_dataset(out, "progress", tmp_path / "p")
