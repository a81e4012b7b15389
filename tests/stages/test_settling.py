"""Files that are still being copied are neither ingested nor rejected."""

import json
import os
import shutil
import types
from dataclasses import dataclass, field
from pathlib import Path

import pytest

import pm_ingest
from pm_ingest.instruments.fluorcam.simulator import write_fluorcam_trial, write_sheet
from pm_ingest.instruments.labelme.simulator import write_annotated_photos
from pm_ingest.instruments.photos.simulator import write_graded_photos
from pm_ingest.instruments.polar.simulator import write_polar_frames
from pm_ingest.stages import discover, settling
from pm_ingest.store.records import CaptureRow, FileRow, MeasurementRow, TileRow
from pm_ingest.store.versions import open_version, version_numbers

SHAPE = (192, 256)
FRAMES = ("Fo", "Fm", "Fp", "Ft_Lss")
LEAF = "heading/S1P1L1"


@dataclass
class Lab:
    """A watched folder, and a clock that moves only when told to."""

    source: Path
    out: Path
    instrument: str = "fluorcam"
    options: dict = field(default_factory=dict)
    now: float = 2e9

    def run(self, after=0):
        self.now += after
        options = {"out": self.out, "settle": 60, "tile": 64} | self.options
        return pm_ingest.ingest(self.instrument, self.source, **options)

    def run_settled(self):
        self.run()
        return self.run(after=60)

    def rows(self, kind, version=None):
        return open_version(self.out, version).rows(kind)

    def statuses(self, path):
        return {row.status for row in self.rows(FileRow) if row.path == path}

    def add_leaf(self, name, frames=FRAMES):
        """A leaf of its own content, from outside the watched folder."""
        spare = self.source.parent / "spare"
        write_fluorcam_trial(spare, 1, SHAPE, seed=sum(name.encode()), tables=False)
        for frame in frames:
            shutil.copy(spare / f"{LEAF}_{frame}.tif", self.source / f"{name}_{frame}.tif")

    def one_shot_fingerprint(self):
        options = {"tile": 64} | self.options | {"out": self.out.with_name("one-shot")}
        return pm_ingest.ingest(self.instrument, self.source, **options).fingerprint


@pytest.fixture
def empty_lab(tmp_path, monkeypatch):
    lab = Lab(tmp_path / "source", tmp_path / "dataset")
    lab.source.mkdir()
    monkeypatch.setattr(settling, "time", types.SimpleNamespace(time=lambda: lab.now))
    return lab


@pytest.fixture
def lab(empty_lab):
    """Six leaves with their tables, published as version 1."""
    write_fluorcam_trial(empty_lab.source, 6, SHAPE)
    assert empty_lab.run_settled().version == 1
    return empty_lab


def cut_short(path):
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 2])
    return whole


def test_old_times_do_not_make_a_file_settled(empty_lab):
    write_fluorcam_trial(empty_lab.source, 3, SHAPE)
    for path in empty_lab.source.rglob("*.*"):
        os.utime(path, (1e9, 1e9))
    first = empty_lab.run()
    assert (first.status, first.exit_status) == ("waiting", 1)
    assert empty_lab.run(after=59).status == "waiting"
    assert version_numbers(empty_lab.out) == []
    done = empty_lab.run(after=1)
    assert (done.status, done.captures) == ("published", 3)
    assert done.fingerprint == empty_lab.one_shot_fingerprint()


def test_a_half_copied_capture_waits_while_a_whole_one_is_published(lab):
    lab.add_leaf("heading/whole")
    lab.add_leaf("heading/half", FRAMES[:3])
    lab.run()
    whole = cut_short(lab.source / "heading/half_Fp.tif")
    summary = lab.run(after=60)
    assert (summary.version, summary.captures, summary.rejected) == (2, 7, [])
    assert lab.statuses("heading/half_Fo.tif") == lab.statuses("heading/half_Fp.tif") == {"waiting"}
    assert [n.items for n in summary.notices if n.kind == "waiting"] == [["heading/half"]]

    lab.add_leaf("heading/half", ["Ft_Lss"])
    (lab.source / "heading/half_Fp.tif").write_bytes(whole)
    assert lab.run(after=60).status == "up_to_date"
    assert lab.run(after=60).captures == 8


def test_a_capture_waits_for_a_file_that_is_copied_under_another_name(lab):
    lab.add_leaf("heading/new", FRAMES[:3])
    lab.run()
    (lab.source / "heading/new_Ft_Lss.tif.part").write_bytes(b"II*")
    summary = lab.run(after=60)
    assert (summary.status, summary.rejected) == ("up_to_date", [])


def test_a_file_that_stays_broken_is_rejected_in_the_end(lab):
    lab.add_leaf("heading/new")
    cut_short(lab.source / "heading/new_Fm.tif")
    assert lab.run().rejected == []
    assert lab.run(after=60).exit_status == 3
    assert lab.statuses("heading/new_Fm.tif") == {"rejected"}


@pytest.mark.parametrize("name", [f"{LEAF}_Fm.tif", "heading/numeric.TXT", "heading/kinetics.TXT"])
@pytest.mark.parametrize("disturb", [cut_short, Path.unlink, lambda path: path.write_bytes(b"")])
def test_copying_a_published_file_again_makes_no_version(lab, name, disturb):
    whole = (lab.source / name).read_bytes()
    disturb(lab.source / name)
    during = lab.run(after=5)
    assert (during.status, during.captures, during.rejected) == ("up_to_date", 6, [])
    (lab.source / name).write_bytes(whole)
    assert lab.run(after=5).status == lab.run(after=60).status == "up_to_date"
    assert version_numbers(lab.out) == [1]


def test_a_waiting_capture_keeps_its_rows_through_several_versions(empty_lab):
    lab = empty_lab
    write_sheet(lab.source / "sheet.xlsx", write_fluorcam_trial(lab.source, 6, SHAPE))
    lab.options = {"sheet": lab.source / "sheet.xlsx", "augment": "geometric", "split": "1"}
    lab.run_settled()
    for version, name in ((2, "heading/one"), (3, "heading/two")):
        lab.add_leaf(name)
        lab.run()
        cut_short(lab.source / f"{LEAF}_Fm.tif")
        assert lab.run(after=60).version == version
        assert lab.statuses(f"{LEAF}_Fm.tif") == {"waiting"}
        for kind in (CaptureRow, TileRow, MeasurementRow):
            before, now = ([r for r in lab.rows(kind, v) if r[0] == LEAF] for v in (1, version))
            assert before
            assert now == before


@pytest.mark.parametrize("name", ["heading/bad_Fm.tif", "heading/bad.xlsx"])
def test_touching_a_rejected_file_makes_no_version(lab, name):
    lab.add_leaf("heading/bad")
    (lab.source / name).write_bytes(b"PK\3\4 not what its name says")
    assert name in [row["path"] for row in lab.run_settled().rejected]
    versions = version_numbers(lab.out)
    os.utime(lab.source / name, (1e9, 1e9))
    assert lab.run().status == lab.run(after=60).status == "up_to_date"
    assert version_numbers(lab.out) == versions


def test_half_copied_captures_have_no_say_in_the_channels(empty_lab):
    (empty_lab.source / "day").mkdir()
    empty_lab.add_leaf("day/whole")
    empty_lab.run()
    for name in ("day/a", "day/b", "day/c"):
        empty_lab.add_leaf(name, ["Fo", "Fm"])
    assert empty_lab.run(after=60).channels == ["qy_max", "rfd", "y_no"]


def test_an_area_stays_published_while_its_frames_arrive(empty_lab):
    lab, aside = empty_lab, empty_lab.source.parent
    write_fluorcam_trial(lab.source, 6, SHAPE)
    for frame in FRAMES:
        (lab.source / f"{LEAF}_{frame}.tif").rename(aside / frame)
    lab.run_settled()
    for frame in FRAMES:
        (aside / frame).rename(lab.source / f"{LEAF}_{frame}.tif")
    assert lab.run().status == "up_to_date"
    assert lab.run(after=60).version == 2
    assert LEAF in [row.capture_id for row in lab.rows(CaptureRow)]


@pytest.mark.parametrize("tables", ["numeric.TXT", "kinetics.TXT", "*.TXT"])
@pytest.mark.parametrize("disturb", [cut_short, lambda path: path.write_bytes(b"")])
def test_areas_without_frames_keep_their_state_while_a_table_changes(empty_lab, tables, disturb):
    sheet = empty_lab.source / "sheet.xlsx"
    write_sheet(sheet, write_fluorcam_trial(empty_lab.source, 6, SHAPE))
    empty_lab.options = {"sheet": sheet}
    for frame in empty_lab.source.glob("heading/*.tif"):
        frame.unlink()
    empty_lab.run_settled()
    for table in empty_lab.source.glob(f"heading/{tables}"):
        disturb(table)
    assert empty_lab.run().status == "up_to_date"


def test_a_renamed_folder_goes_from_one_whole_state_to_the_next(lab):
    lab.options = {"drop_missing": True}
    (lab.source / "heading").rename(lab.source / "day1")
    assert lab.run().status == "up_to_date"
    assert (lab.run(after=60).version, len(lab.rows(CaptureRow))) == (2, 6)


def test_frames_on_their_way_elsewhere_leave_no_area_behind(lab):
    for frame in FRAMES:
        (lab.source / f"{LEAF}_{frame}.tif").unlink()
    assert lab.run().status == "up_to_date"


def test_a_capture_that_stays_gone_is_refused(lab):
    shutil.rmtree(lab.source / "heading")
    assert lab.run().status == "up_to_date"
    with pytest.raises(pm_ingest.IngestError, match="gone"):
        lab.run(after=60)


def test_an_empty_mount_point_fails_at_once_and_costs_no_second_wait(lab):
    lab.options = {"drop_missing": True}
    lab.source.rename(lab.source.with_name("away"))
    lab.source.mkdir()
    with pytest.raises(pm_ingest.IngestError, match="empty"):
        lab.run()
    lab.source.rmdir()
    lab.source.with_name("away").rename(lab.source)
    assert "waiting" not in lab.run().files


def test_everything_waits_for_a_half_saved_sheet(lab):
    sheet = lab.source.parent / "sheet.csv"
    sheet.write_text("sample,severity\nS1P1L1,4")
    lab.options = {"sheet": sheet}
    summary = lab.run()
    assert (summary.status, summary.version, summary.exit_status) == ("waiting", 1, 0)
    sheet.write_text("sample,severity\nS1P1L1,45\n")
    lab.run_settled()
    assert [row.label for row in lab.rows(CaptureRow) if row.capture_id == LEAF] == ["moderate"]


def test_a_table_that_grows_as_it_is_read_does_not_fail_the_run(lab, monkeypatch):
    table, scan = lab.source / "heading/numeric.TXT", discover.scan_inputs

    def scan_then_grow(*arguments):
        listing = scan(*arguments)
        table.write_bytes(table.read_bytes() + b"1")
        return listing

    cut_short(table)
    monkeypatch.setattr(discover, "scan_inputs", scan_then_grow)
    summary = lab.run()
    assert (summary.status, summary.rejected) == ("up_to_date", [])


def test_a_log_that_never_settles_holds_nothing_back(lab):
    lab.add_leaf("heading/new")
    for line in range(2):
        (lab.source / "instrument.log").write_text("line\n" * (line + 1))
        summary = lab.run(after=60)
    assert (summary.captures, lab.statuses("instrument.log")) == (7, {"waiting"})


def test_old_tiles_are_not_mixed_with_new_settings(lab):
    cut_short(lab.source / f"{LEAF}_Fm.tif")
    lab.options = {"tile": 32}
    assert lab.run().status == "waiting"


@pytest.mark.parametrize("notes", ["", "{}", "[[1]]", "7", json.dumps([["a", 1, "x"]])])
def test_damaged_notes_cost_only_a_wait(lab, notes):
    (lab.out / "cache/seen.json").write_text(notes)
    assert lab.run().status == "waiting"
    assert lab.run(after=60).status == "up_to_date"


def test_a_clock_set_back_does_not_prolong_the_wait(lab):
    lab.run(after=-86_400)
    assert "waiting" not in lab.run(after=60).files


@pytest.mark.parametrize(
    ("instrument", "write"),
    [
        ("polar", write_polar_frames),
        ("labelme", write_annotated_photos),
        ("photos", write_graded_photos),
    ],
)
def test_any_file_of_any_instrument_can_be_copied_again(empty_lab, instrument, write):
    lab = empty_lab
    lab.instrument = instrument
    write(lab.source, 3, SHAPE)
    assert lab.run_settled().captures == 3
    for path in sorted(path for path in lab.source.rglob("*") if path.is_file()):
        whole = cut_short(path)
        summary = lab.run()
        assert (summary.status, summary.rejected) == ("up_to_date", []), path
        path.write_bytes(whole)
        assert lab.run_settled().status == "up_to_date"


def test_a_scheduled_run_reads_only_the_frames_that_are_new_or_changed(lab, monkeypatch):
    read, read_bytes = [], Path.read_bytes
    lab.add_leaf("heading/new")
    os.utime(lab.source / f"{LEAF}_Fo.tif", (1e9, 1e9))
    monkeypatch.setattr(Path, "read_bytes", lambda path: read.append(path) or read_bytes(path))
    summary = lab.run_settled()
    assert {path.stem.partition("_")[0] for path in read if path.suffix == ".tif"} == {
        "new",
        "S1P1L1",
    }
    assert (summary.captures, summary.fingerprint) == (7, lab.one_shot_fingerprint())


@pytest.mark.parametrize("cache", ["whole", "damaged", "unwritable"])
@pytest.mark.parametrize(
    ("instrument", "write"),
    [
        ("fluorcam", write_fluorcam_trial),
        ("polar", write_polar_frames),
        ("labelme", write_annotated_photos),
    ],
)
def test_old_tables_and_annotations_are_not_fetched_again(
    empty_lab, monkeypatch, instrument, write, cache
):
    lab, folder = empty_lab, empty_lab.source.with_name("cache")
    lab.instrument = instrument
    monkeypatch.setenv("PM_INGEST_CACHE", str(folder))
    if cache == "unwritable":
        folder.touch()
    write(lab.source / "day1", 3, SHAPE)
    lab.run_settled()
    used = {lab.source / row.path for row in lab.rows(FileRow) if row.status == "used"}
    consulted = {path for path in used if path.suffix.lower() in (".txt", ".json")}
    assert consulted
    for copy in folder.glob("*/files/*") if cache == "damaged" else ():
        cut_short(copy)

    write(lab.source / "day2", 3, SHAPE, seed=5)
    read, read_bytes = set(), Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda path: read.add(path) or read_bytes(path))
    summary = lab.run_settled()
    assert read & used == (set() if cache == "whole" else consulted)
    assert (summary.version, summary.fingerprint) == (2, lab.one_shot_fingerprint())
