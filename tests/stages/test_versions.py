"""Same input, same dataset; and nothing vanishes, moves or drifts silently."""

import errno
import os
import shutil
from pathlib import Path

import pytest
import tifffile
from kit import captures, manifest, places, statuses, write_leaf, write_leaves, write_scores

from pm_ingest import IngestError, ingest


@pytest.fixture
def build(source, out):
    write_leaves(source, range(10))
    return lambda **options: ingest("fluorcam", source, **{"out": out, "tile": 32} | options)


def test_ignored_files_times_and_the_cache_do_not_make_a_version(build, source, out):
    first = build()
    (source / "notes.docx").write_text("notes")
    (source / "._leaf01_Fm.tif").write_text("metadata")
    os.utime(source / "leaf01_Fm.tif", (0, 0))
    shutil.rmtree(out / "cache")
    again = build()
    assert (again.status, again.fingerprint, again.reused) == ("up_to_date", first.fingerprint, 0)


def test_a_change_is_noticed_at_equal_size_and_time(build, source):
    first, path = build(), source / "leaf03_Fo.tif"
    before = path.stat()
    tifffile.imwrite(path, tifffile.imread(path) + 1)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
    second = build()
    assert (second.version, second.reused) == (2, 9)
    assert second.fingerprint != first.fingerprint


def test_renaming_removing_restoring_and_adding_move_nothing(build, source, out, tmp_path):
    build()
    first = places(out)
    leaf = next(name for name, (split, _) in first.items() if split == "test")
    for path in source.glob(f"{leaf}_*"):
        path.rename(source / path.name.replace(leaf, "renamed"))
    assert build().reused == 10
    assert places(out)["renamed"] == first[leaf]
    for path in source.glob("renamed_*"):
        path.rename(tmp_path / path.name)
    with pytest.raises(IngestError, match=r"gone.*renamed.*--drop-missing"):
        build()
    write_leaves(source, range(10, 25))
    build(drop_missing=True)
    for path in tmp_path.glob("renamed_*"):
        path.rename(source / path.name.replace("renamed", leaf))
    build()
    assert first.items() <= places(out).items()


def test_relabelling_reuses_the_pixels_and_keeps_splits_and_label_ids(build, out, tmp_path):
    build(sheet=write_scores(tmp_path / "s.csv", dict.fromkeys(range(10), 12)))
    first = places(out)
    summary = build(sheet=write_scores(tmp_path / "s.csv", dict.fromkeys(range(10), 60)))
    assert (summary.version, summary.reused, places(out)) == (2, 10, first)
    assert manifest(out)["labels"] == ["healthy", "mild", "moderate"]
    with pytest.raises(IngestError, match="lost their labels"):
        build()


def test_a_published_capture_that_is_now_damaged_stops_the_run(build, source):
    build()
    (source / "leaf01_Fm.tif").write_bytes(b"II*\0")
    with pytest.raises(IngestError, match="now rejected: leaf01"):
        build()
    assert build(drop_missing=True).exit_status == 3


def test_strict_publishes_nothing(build, source, out):
    (source / "leaf01_Fm.tif").write_bytes(b"")
    with pytest.raises(IngestError, match="--strict"):
        build(strict=True)
    assert not (out / "versions").exists()


def test_an_io_error_fails_the_run_and_rejects_nothing(build, out, monkeypatch):
    read_bytes = Path.read_bytes

    def unreadable(path):
        if path.name == "leaf07_Fm.tif":
            raise OSError(errno.EACCES, "Permission denied", str(path))
        return read_bytes(path)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "read_bytes", unreadable)
        with pytest.raises(IngestError, match=r"leaf07_Fm\.tif: Permission denied"):
            build()
    assert not (out / "versions").exists()
    assert build().reused >= 7


def test_a_file_that_changes_in_mid_run_fails_the_run(build, source, monkeypatch):
    read_bytes = Path.read_bytes

    def still_copying(path):
        if path.name == "leaf00_Fm.tif":
            (source / "leaf09_Fm.tif").write_bytes(b"II*\0 half a file")
        return read_bytes(path)

    monkeypatch.setattr(Path, "read_bytes", still_copying)
    with pytest.raises(IngestError, match="changed during the run"):
        build(workers=1)


def test_changed_settings_are_printed(build):
    build()
    (notice,) = (n for n in build(tile=24).notices if n.kind == "settings_changed")
    assert notice.items == ["tile: [32, 32] -> [24, 24]"]


def test_resplit_starts_afresh(build, out):
    build()
    first = places(out)
    build(seed=5)
    assert places(out) == first
    build(seed=5, resplit=True)
    assert places(out) != first


def test_splits_from_another_dataset(build, out, tmp_path):
    build(seed=3)
    build(out=tmp_path / "other", splits_from=out)
    assert places(tmp_path / "other") == places(out)
    write_leaf(tmp_path / "strangers/L1", 77)
    with pytest.raises(IngestError, match="shares no sample"):
        ingest("fluorcam", tmp_path / "strangers", out=tmp_path / "third", splits_from=out)


def test_identical_pixels_and_one_name_in_two_folders_share_a_group(build, source, out):
    write_leaf(source / "twin", 1)
    write_leaf(source / "day2/leaf02", 99)
    kinds = {notice.kind for notice in build().notices}
    groups = captures(out).group_id
    assert (groups["twin"], groups["day2/leaf02"]) == (groups["leaf01"], groups["leaf02"])
    assert {"duplicates", "same_name"} <= kinds


def test_group_by_keeps_a_plot_together(build, source, out):
    write_leaves(source, range(10, 40))
    build(sample_pattern=r"leaf(?P<plot>\d)", group_by="plot")
    assert captures(out).groupby("plot").split.nunique().tolist() == [1, 1, 1, 1]
    assert set(captures(out).split) == {"train", "val", "test"}


def test_a_dataset_inside_the_source_and_excluded_files_are_left_alone(build, source):
    write_leaf(source / "trials/old/leaf99", 99)
    inside = source / "datasets/first"
    build(out=inside, exclude="old")
    assert statuses(inside)["trials/old/leaf99_Fm.tif"] == "excluded"
    assert build(exclude="old").files == {"excluded": 4, "used": 40}


def test_a_dry_run_writes_nothing_and_foretells_the_result(build, out):
    foretold = build(dry_run=True)
    assert not out.exists()
    summary = build()
    assert (foretold.fingerprint, foretold.bytes) == (summary.fingerprint, summary.bytes)
    assert summary.bytes == sum(path.stat().st_size for path in out.glob("shards/*/*.npz"))
    assert {row["capture_id"]: row["split"] for row in foretold.mapping} == dict(
        captures(out).split
    )
