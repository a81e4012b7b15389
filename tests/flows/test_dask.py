"""`--dask`, against a real scheduler with two workers."""

import json
import subprocess
import sys
from contextlib import ExitStack

import pytest
from flows.processes import PATIENCE, environment, free_port, started, wait_until, write_recipe
from kit import latest, manifest, run, table, write_leaves
from trays.tray_kit import write_tray

import pm_ingest

AUGMENTED = "augment = 'geometric'\ncopies = 2"


@pytest.fixture
def cluster(tmp_path, home):
    """The scheduler's address, a client, and the workers' processes by name."""
    distributed = pytest.importorskip("distributed")
    port, env = free_port(), environment(home)
    address = f"tcp://127.0.0.1:{port}"
    dask = [sys.executable, "-m", "dask"]
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:
        command = [*dask, "scheduler", "--port", port, *local]
        stack.enter_context(started(command, tmp_path / "scheduler.log", env))
        workers = {}
        for name in ("one", "two"):
            command = [*dask, "worker", address, "--name", name, "--nthreads", 1, "--no-nanny"]
            workers[name] = stack.enter_context(started(command + local, tmp_path / name, env))
        client = stack.enter_context(
            distributed.Client(address, timeout=PATIENCE, set_as_default=False)
        )
        client.wait_for_workers(2, timeout=PATIENCE)
        yield address, client, workers


def test_dask_makes_the_same_dataset_even_if_a_worker_dies(
    tmp_path, source, out, server, env, cluster
):
    address, client, workers = cluster
    write_leaves(source, range(40))
    (source / "leaf07_Fm.tif").write_bytes(b"")
    recipe, expected = write_recipe(tmp_path, "spread", AUGMENTED), tmp_path / "one-shot"
    pm_ingest.ingest("fluorcam", source, out=expected, tile=32, augment="geometric", copies=2)

    def assert_same(dataset):
        assert manifest(dataset)["fingerprint"] == manifest(expected)["fingerprint"]
        for name in ("tiles", "shards", "files"):
            assert table(dataset, name).equals(table(expected, name))
        assert run("verify", dataset).returncode == 0

    done = run("run", recipe, "--dask", address, "--no-report", env=env)
    assert done.returncode == 3, done.stderr
    assert_same(out)
    assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    (flow_run,) = server.runs("spread")
    wait_until(lambda: "process 1-7" in [task["name"] for task in server.of(flow_run, "task_runs")])

    # The doomed worker dies as it is about to put its first shard in place.
    def die_on_next_shard():
        import os

        from pm_ingest.store import shards

        shards.move_into_place = lambda *paths: os._exit(9)

    client.run(die_on_next_shard, workers=list(client.nthreads())[:1])
    again = tmp_path / "again"
    done = run("run", recipe, "--dask", address, "--no-report", "--out", again, env=env)
    assert done.returncode == 3, done.stderr
    assert {worker.poll() for worker in workers.values()} == {None, 9}
    assert_same(again)
    assert list(again.glob("tmp/*")) == []


def test_workers_on_other_computers(tmp_path, source, out, env, cluster):
    """They may lack the dataset's folder, and cannot reach a server on this one's loopback."""
    address, client, _ = cluster
    write_leaves(source, range(4))
    command = ["run", write_recipe(tmp_path, "remote"), "--dask", address, "--no-report", "--json"]

    def cut_off():
        from pm_ingest.flows import cluster

        cluster.answers = lambda address: False

    client.run(cut_off)
    done = run(*command, env=env)
    assert json.loads(done.stdout)["captures"] == 4
    assert "cannot reach this Prefect server" in done.stderr

    def unmount(folder):
        import pathlib

        pathlib.Path.exists = lambda path: folder not in path.parents

    client.run(unmount, out.resolve())
    done = run(*command, env=env)
    assert done.returncode == 1
    assert f"cannot see {out}" in json.loads(done.stdout)["error"]
    assert latest(out).name == "v0001"


def test_a_cluster_that_loses_every_worker_fails_the_run(tmp_path, source, out, env, cluster):
    address, client, _ = cluster
    write_leaves(source, range(4))

    def die_on_next_shard():
        import os

        from pm_ingest.store import shards

        shards.move_into_place = lambda *paths: os._exit(9)

    client.run(die_on_next_shard)
    impatient = (
        "from pm_ingest.flows import cluster; from pm_ingest.cli import main;"
        "cluster._WORKER_SECONDS = cluster._CHECK_SECONDS = 2; main()"
    )
    arguments = ["run", write_recipe(tmp_path, "deserted"), "--dask", address]
    command = [sys.executable, "-c", impatient, *arguments]
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=PATIENCE)
    assert (done.returncode, list(out.glob("versions/*"))) == (1, [])
    assert "has had no worker for 2 s" in done.stderr


def test_an_address_that_is_none(tmp_path, source, env):
    pytest.importorskip("distributed")
    done = run("run", write_recipe(tmp_path, "nowhere"), "--dask", "cluster://", env=env)
    assert done.returncode == 2
    assert done.stderr.splitlines()[-1].endswith("give tcp://HOST:PORT")


def test_dask_cuts_trays_as_one_machine_does(tmp_path, source, out, server, env, cluster):
    for day in (1, 2):
        write_tray(source / f"day{day}/tray1", day=day, turned=day == 2)
    recipe, expected = write_recipe(tmp_path, "trays", "leaves = '3x2'"), tmp_path / "one-shot"
    pm_ingest.ingest("fluorcam", source, out=expected, tile=32, leaves="3x2")
    done = run("run", recipe, "--dask", cluster[0], "--no-report", env=env)
    assert done.returncode == 0, done.stderr
    assert manifest(out)["fingerprint"] == manifest(expected)["fingerprint"]
