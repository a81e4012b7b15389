"""Whole or absent: real killed and racing processes, and writes that fail."""

import errno
import json
import os
import random
import subprocess
import sys
import time

import pytest
from kit import COMMAND, run, table, write_leaves

from pm_ingest import DatasetError, IngestError, ingest, open_dataset
from pm_ingest.store.verify import verify_version
from pm_ingest.store.versions import open_version, version_numbers

# Dies without any clean-up, as if killed, at the given call of `os.fsync` or `os.replace`.
DYING_RUN = """
import itertools, os, sys
calls = itertools.count(1)
def fatal(call):
    return lambda *args: os._exit(9) if next(calls) == int(sys.argv[1]) else call(*args)
os.fsync, os.replace = fatal(os.fsync), fatal(os.replace)
import pm_ingest
pm_ingest.ingest("fluorcam", sys.argv[2], out=sys.argv[3], tile=32, augment="geometric")
"""
OPTIONS = {"tile": 32, "augment": "geometric"}
ARGUMENTS = ["--tile", "32", "--augment", "geometric", "--json"]


def assert_whole(out):
    for number in version_numbers(out):
        assert verify_version(open_version(out, number)) == []


@pytest.fixture
def clean(source, out, tmp_path):
    """Version 1 is published, and more leaves have come. Returns version 2's fingerprint."""
    for dataset in (out, tmp_path / "clean"):
        ingest("fluorcam", write_leaves(source, range(3)), out=dataset, **OPTIONS)
    write_leaves(source, range(3, 8))
    return ingest("fluorcam", source, out=tmp_path / "clean", **OPTIONS).fingerprint


@pytest.mark.slow
def test_a_run_that_dies_at_any_step_harms_nothing(source, out, clean):
    deaths = 0
    for step in (1, 2, 3, 5, 8, 10, 4, 7, 14, 20, 26, 27, 28, 29, 30, 31, 32, 33):
        command = [sys.executable, "-c", DYING_RUN, str(step), source, out]
        status = subprocess.run(command, check=False).returncode
        assert status in (0, 9)
        assert_whole(out)
        deaths += status == 9
        if status == 0:
            break
    summary = ingest("fluorcam", source, out=out, **OPTIONS)
    assert deaths >= 8
    assert (summary.fingerprint, summary.version, summary.reused) == (clean, 2, 8)
    assert not list(out.glob("tmp/*"))


def test_killed_at_random_moments(source, out, clean):
    moments = random.Random(0)
    for _ in range(5):
        leftovers = set(out.glob("tmp/*"))
        command = [*COMMAND, "fluorcam", source, "--out", out, *ARGUMENTS]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None and not set(out.glob("tmp/*")) - leftovers:
                time.sleep(0.001)
            time.sleep(moments.uniform(0, 0.02))
            process.kill()
        assert_whole(out)
    assert ingest("fluorcam", source, out=out, **OPTIONS).fingerprint == clean


def test_racing_writers_publish_one_version(source, out, clean):
    command = [*COMMAND, "fluorcam", source, "--out", out, *ARGUMENTS]
    racers = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(3)]
    results = [json.loads(racer.communicate()[0]) for racer in racers]
    assert sorted(result["status"] for result in results) == ["published", *["up_to_date"] * 2]
    assert {(result["version"], result["fingerprint"]) for result in results} == {(2, clean)}
    assert_whole(out)


@pytest.mark.parametrize("failing_call", [1, 4, 9, 12])
def test_a_disk_that_fills_up_harms_nothing(source, out, clean, monkeypatch, failing_call):
    calls, fsync = iter(range(1, 1000)), os.fsync

    def full(descriptor):
        if next(calls) == failing_call:
            raise OSError(errno.ENOSPC, "No space left on device")
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(IngestError, match="free some space"):
        ingest("fluorcam", source, out=out, **OPTIONS)
    assert version_numbers(out) == [1]
    assert ingest("fluorcam", source, out=out, **OPTIONS).fingerprint == clean
    assert_whole(out)


def test_a_write_that_the_system_cuts_short(source, out, clean):
    resource = pytest.importorskip("resource", reason="Windows cannot limit the size of files")

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    quiet = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    result = run(
        "fluorcam", source, "--out", out, *ARGUMENTS, preexec_fn=limit_file_size, env=quiet
    )
    assert (result.returncode, "Traceback" in result.stderr) == (1, False)
    assert ingest("fluorcam", source, out=out, **OPTIONS).fingerprint == clean
    assert_whole(out)


@pytest.mark.parametrize("damage", ["deleted", "truncated", "flipped"])
def test_a_damaged_shard_is_found_and_rebuilt(source, out, damage):
    first = ingest("fluorcam", write_leaves(source, range(3)), out=out, **OPTIONS)
    shard = out / table(out, "tiles").shard[0]
    data, before = bytearray(shard.read_bytes()), shard.stat()
    data[1000] ^= 1
    shard.unlink()
    if damage != "deleted":
        shard.write_bytes(data[: 500 if damage == "truncated" else None])
        os.utime(shard, ns=(before.st_atime_ns, before.st_mtime_ns))
    if damage != "flipped":
        with pytest.raises(DatasetError, match="missing or damaged"):
            open_dataset(out, "all")[0]
    (problem,) = verify_version(open_version(out))
    assert shard.name in problem
    again = ingest("fluorcam", source, out=out, repair=damage == "flipped", **OPTIONS)
    assert (again.status, again.fingerprint) == ("up_to_date", first.fingerprint)
    assert_whole(out)
