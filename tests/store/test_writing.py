"""Writing into folders and onto disks that are not ours alone."""

import errno
import os
import stat
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from kit import captures, write_leaves
from threadpoolctl import threadpool_info, threadpool_limits

from pm_ingest import IngestError, ingest
from pm_ingest.stages.workers import in_parallel
from pm_ingest.store.shards import is_intact, write_shard
from pm_ingest.store.writing import move_into_place, scratch_path, sync_file, writer_lock


@pytest.mark.parametrize("refusal", ["EINVAL", "ENOTSUP", "EACCES", "ENOSYS", "EBADF"])
def test_a_mount_that_syncs_no_folder_gets_its_version(source, out, monkeypatch, refusal):
    def fsync(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(getattr(errno, refusal), "not on this mount")

    monkeypatch.setattr(os, "fsync", fsync)
    assert ingest("fluorcam", write_leaves(source, [1]), out=out).status == "published"


def test_only_our_own_leftovers_are_deleted(out):
    (out / "tmp/download.partial").mkdir(parents=True)
    mine = [out / "tmp/x.partial", out / "tmp/download.partial/a.tif", out / "b.partial"]
    for path in (*mine, leftover := scratch_path(out)):
        path.write_text("half")
    with writer_lock(out):
        pass
    assert [path.read_text() for path in mine] == ["half"] * 3
    assert not leftover.exists()


def test_a_failed_run_hides_no_folder_from_later_ones(source, out):
    write_leaves(source / "day1", [1])
    write_leaves(source / "day2", [2, 3])
    broken = source / "day2/leaf03_Fm.tif"
    broken.write_bytes(b"")
    with pytest.raises(IngestError):
        ingest("fluorcam", source, out=source / "day1", strict=True)
    ingest("fluorcam", source, out=out)
    assert list(captures(out).index) == ["day1/leaf01", "day2/leaf02"]


def test_threads_may_write_and_sync_one_shard_at_once(out):
    together = threading.Barrier(4)

    def write(number):
        tile = np.full((256, 256), number // 4, np.uint8)
        together.wait(timeout=60)
        shard = write_shard(out, 1, [tile], [tile], compress=False)
        sync_file(out / shard.shard)
        return shard

    with writer_lock(out), ThreadPoolExecutor(4) as pool:
        shards = set(pool.map(write, range(120)))
    assert [is_intact(out, shard) for shard in shards] == [True] * 30


def test_a_rename_waits_for_a_reader_to_finish(tmp_path):
    """Only Windows makes it wait."""
    (tmp_path / "old").write_text("old")
    (tmp_path / "new").write_text("new")
    closing = threading.Timer(0.2, (tmp_path / "old").open().close)
    closing.start()
    move_into_place(tmp_path / "new", tmp_path / "old")
    closing.join()
    assert (tmp_path / "old").read_text() == "new"


def test_blas_has_one_thread_within_workers_only():
    def threads(_=None):
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2, "blas"):
        before = threads()
        assert set().union(*in_parallel(threads, range(4), "", 2)) <= {1}
        assert threads() == before


def test_importing_the_store_leaves_zipfile_as_it_was():
    code = "import zipfile, zlib, pm_ingest.store.shards; print(zipfile.crc32 is zlib.crc32)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "True"
