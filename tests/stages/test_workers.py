"""The command's workers, which are processes on Linux: they give the same, and never linger."""

import ast
import gc
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import psutil
import pytest
from kit import run, write_leaves

from pm_ingest import IngestError, ingest
from pm_ingest.instruments.photos.simulator import write_graded_photos
from pm_ingest.instruments.registry import simulate
from pm_ingest.instruments.source import scan_source
from pm_ingest.stages.workers import in_parallel
from pm_ingest.store.versions import version_numbers

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="workers are threads elsewhere")
# The command, with workers that take long enough to be caught at it.
SLOW_COMMAND = """
import time
from pm_ingest.stages import process
from pm_ingest.cli import main
work = process.process_capture
process.process_capture = lambda *args: time.sleep(0.5) or work(*args)
main()
"""


@contextmanager
def at_work(source, out):
    arguments = ["fluorcam", write_leaves(source, range(40)), "--out", out, "--workers", "2"]
    with subprocess.Popen(
        [sys.executable, "-c", SLOW_COMMAND, *arguments],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as command:
        while not list(out.glob("shards/*/*")):
            assert command.poll() is None
            time.sleep(0.01)
        workers = psutil.Process(command.pid).children()
        assert len(workers) == 2
        yield command, workers
    assert version_numbers(out) == []
    # This would wait for ever if a worker still held the lock.
    assert run("fluorcam", source, "--out", out, timeout=120).returncode == 0


def test_the_command_and_python_agree_on_results_and_rejections(source, tmp_path):
    write_leaves(source, range(6))
    (source / "leaf03_Fm.tif").write_bytes(b"II*\0")
    options = ["--tile", "32", "--augment", "geometric", "--workers", "3", "--json"]
    by_command = json.loads(run("fluorcam", source, "--out", tmp_path / "a", *options).stdout)
    by_python = ingest("fluorcam", source, out=tmp_path / "b", tile=32, augment="geometric")
    assert by_command["fingerprint"] == by_python.fingerprint
    assert by_command["rejected"] == by_python.rejected
    assert [row["path"] for row in by_python.faults] == ["leaf03_Fm.tif"]


def test_threads_ingest_copies_of_photos_from_python(source, out, monkeypatch):
    """On Windows, copies raced for their one shard, and BLAS's own threads crashed."""
    write_graded_photos(source, 8, (384, 512))
    for photo in list(source.rglob("*.jpg")):
        for copy in "ab":
            shutil.copy(photo, photo.with_stem(f"{photo.stem} {copy}"))
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    code = (
        "import pm_ingest, sys;"
        "print(pm_ingest.ingest('photos', sys.argv[1], out=sys.argv[2], workers=4).files)"
    )
    said = subprocess.check_output([sys.executable, "-c", code, source, out], timeout=120)
    assert sum(ast.literal_eval(said.decode()).values()) == 24
    assert version_numbers(out) == [1]


@linux_only
def test_workers_end_with_a_killed_command(source, out):
    with at_work(source, out) as (command, _):
        command.kill()
        # The pipe closes only when every process that inherited it has ended.
        assert command.communicate(timeout=60)[1] == ""


@linux_only
def test_a_killed_worker_fails_the_run_with_advice(source, out):
    with at_work(source, out) as (command, workers):
        workers[0].kill()
        message = command.communicate(timeout=60)[1]
        assert (command.returncode, "Traceback" in message) == (1, False)
        assert "fewer --workers" in message


@linux_only
def test_ctrl_c_stops_quietly(source, out):
    with at_work(source, out) as (command, workers):
        os.killpg(command.pid, signal.SIGINT)
        assert command.communicate(timeout=60)[1].strip() == "Aborted!"
        assert not any(worker.is_running() for worker in workers)


@pytest.mark.parametrize("instrument", ["fluorcam", "polar", "labelme"])
def test_a_slow_share_gives_the_same_dataset(instrument, source, tmp_path, monkeypatch):
    simulate(instrument, source, count=6, shape=(192, 256))
    (source / "notes.json").write_text("{}")
    (source / "notes.txt").write_text("Watered on Monday")
    local = ingest(instrument, source, out=tmp_path / "local")
    stat = os.stat
    monkeypatch.setattr(os, "stat", lambda *args, **more: time.sleep(0.001) or stat(*args, **more))
    assert scan_source(source).is_slow
    remote = ingest(instrument, source, out=tmp_path / "remote")
    assert (remote.fingerprint, remote.files) == (local.fingerprint, local.files)


@pytest.mark.parametrize("count", [0, 1, 201, 5003])
def test_work_in_batches_is_all_done_and_in_order(count):
    assert list(in_parallel(str, range(count), "", 2)) == list(map(str, range(count)))


def test_the_callers_garbage_collection_is_left_as_it_was(source, out):
    before = gc.get_threshold()
    ingest("fluorcam", write_leaves(source, [0]), out=out)
    with pytest.raises(IngestError):
        ingest("fluorcam", source / "absent", out=out)
    assert gc.get_threshold() == before
