"""`pm-ingest serve`, and the servers that it and `run` start for themselves."""

import itertools
import os
import re
import signal
import sqlite3
from contextlib import ExitStack, closing, contextmanager

import httpx
import psutil
import pytest
from filelock import FileLock
from flows.processes import (
    PATIENCE,
    Server,
    descendants,
    environment,
    free_port,
    is_alive,
    posix_only,
    started,
    wait_until,
    write_recipe,
)
from kit import COMMAND, captures, latest, places, run, write_leaves


@pytest.fixture(scope="module")
def own_home(tmp_path_factory):
    return tmp_path_factory.mktemp("own-prefect")


@contextmanager
def serving(recipe, home):
    port, log = free_port(), recipe.with_suffix(".log")
    with started([*COMMAND, "serve", recipe, "--port", port], log, environment(home)) as process:
        server = Server(port)
        wait_until(lambda: f"UI: {server.origin}" in log.read_text() or process.poll() is not None)
        assert process.poll() is None
        yield process, server


@contextmanager
def stalled(dataset):
    """Keep runs busy, as another writer would."""
    dataset.mkdir(exist_ok=True)
    with FileLock(dataset / ".lock"):
        yield


def published(dataset):
    return len(captures(dataset)) if list(dataset.glob("versions/v*")) else 0


def run_processes(process):
    return [child for child in descendants(process) if "spawn_main" in " ".join(child.cmdline())]


@posix_only
def test_a_schedule_publishes_new_files_survives_faults_and_stops_cleanly(
    tmp_path, source, out, own_home
):
    write_leaves(source, range(10))
    recipe = write_recipe(tmp_path, "daily", "every = 2\nsettle = 1")
    with serving(recipe, own_home) as (process, server):
        wait_until(lambda: published(out) == 10)
        first = places(out)
        assert "<html" in httpx.get(server.origin, follow_redirects=True).text
        members = [psutil.Process(process.pid), *descendants(process)]
        sockets = [s for member in members if is_alive(member) for s in member.net_connections()]
        assert {s.laddr.ip for s in sockets if s.status == "LISTEN"} == {"127.0.0.1"}

        source.rename(tmp_path / "unmounted")
        (failed, *_) = wait_until(lambda: server.runs("daily", "FAILED"), pause=0.5)
        assert "mount it" in failed["state"]["message"]
        assert latest(out).name == "v0001"

        with stalled(out):
            write_leaves(tmp_path / "unmounted" / "day2", range(10, 15))
            (tmp_path / "unmounted").rename(source)
            skipped = {"state": {"type": {"any_": ["CANCELLED"]}}}
            so_far = len(server.find("flow_runs", flow_runs=skipped))
            wait_until(lambda: "Waiting for another run" in recipe.with_suffix(".log").read_text())
            wait_until(lambda: len(server.find("flow_runs", flow_runs=skipped)) > so_far + 1, 0.5)
            (busy,) = run_processes(process)
            busy.kill()
        wait_until(lambda: published(out) == 15)
        assert latest(out).name == "v0002"
        assert first.items() <= places(out).items()

        runs = server.runs("daily", "COMPLETED", "FAILED")
        assert len(runs) >= 2
        assert all(a["end_time"] <= b["start_time"] for a, b in itertools.pairwise(runs))
        family = descendants(process)
        process.terminate()
        assert process.wait(PATIENCE) == 0
        wait_until(lambda: not any(map(is_alive, family)))
    assert "Traceback" not in recipe.with_suffix(".log").read_text()


@posix_only
def test_a_killed_serve_blocks_no_later_one_and_ctrl_c_ends_a_busy_run(
    tmp_path, source, out, own_home
):
    write_leaves(source, range(3))
    recipe = write_recipe(tmp_path, "yearly", "cron = '0 3 1 7 *'\nsettle = 0")
    with stalled(out):
        with serving(recipe, own_home) as (process, server):
            wait_until(lambda: server.runs("yearly", "RUNNING"), pause=0.5)
            family = descendants(process)
            os.killpg(process.pid, signal.SIGKILL)
            wait_until(lambda: not any(map(is_alive, family)))
        with serving(recipe, own_home) as (process, server):
            wait_until(lambda: server.runs("yearly", "RUNNING"), pause=0.5)
            assert [run["state_type"] for run in server.runs("yearly")] == ["CRASHED", "RUNNING"]
            family = descendants(process)
            os.killpg(process.pid, signal.SIGINT)
            assert process.wait(PATIENCE) == 0
            wait_until(lambda: not any(map(is_alive, family)))
    assert "Traceback" not in recipe.with_suffix(".log").read_text()


@posix_only
def test_ctrl_c_while_a_run_is_starting_shows_no_traceback(tmp_path, source, own_home):
    recipe = write_recipe(tmp_path, "early", "every = 600")
    with serving(recipe, own_home) as (process, _):
        (starting,) = wait_until(lambda: run_processes(process), pause=0.02)
        wait_until(lambda: sum(starting.cpu_times()[:2]) > 0.2, pause=0.02)
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(PATIENCE) == 0
    said = recipe.with_suffix(".log").read_text()
    assert "Stopped." in said
    assert not re.search('Traceback|File "', said)


def test_a_run_that_loses_its_server_says_so(tmp_path, source, out, own_home):
    write_leaves(source, range(3))
    command, log = [*COMMAND, "run", write_recipe(tmp_path, "orphan")], tmp_path / "log"
    env = environment(own_home, PREFECT_CLIENT_MAX_RETRIES="0")
    with ExitStack() as stall:
        stall.enter_context(stalled(out))
        with started(command, log, env) as process:
            wait_until(lambda: "Waiting for another run" in log.read_text())
            descendants(process)[-1].kill()
            stall.close()
            wait_until(lambda: "Error: no Prefect server answers" in log.read_text())
    assert not re.search('Traceback|File "|EventsWorker', log.read_text())


def test_run_needs_nothing_set_up(tmp_path, source, out, own_home):
    write_leaves(source, range(3))
    done = run("run", write_recipe(tmp_path, "bare"), env=environment(own_home))
    assert (done.returncode, published(out)) == (0, 3)
    assert "http" not in done.stderr  # a temporary server has no UI to link to
    with closing(sqlite3.connect(own_home / "prefect.db")) as database:
        query = (
            "select task_run.name from task_run join flow_run on flow_run.id = flow_run_id "
            "where flow_run.name like 'bare %'"
        )
        assert {("discover",), ("publish",)} <= set(database.execute(query))


@posix_only
def test_sigterm_ends_a_run_and_its_temporary_server(tmp_path, source, out, own_home):
    command, log = [*COMMAND, "run", write_recipe(tmp_path, "ended")], tmp_path / "log"
    with stalled(out), started(command, log, environment(own_home)) as process:
        wait_until(lambda: "Waiting for another run" in log.read_text())
        (server,) = descendants(process)
        process.terminate()
        assert process.wait(PATIENCE) == 128 + signal.SIGTERM
        assert not is_alive(server)
    assert "Traceback" not in log.read_text()


@pytest.mark.parametrize(
    ("text", "copies", "expected"),
    [
        ("", 1, "has no schedule"),
        ("cron = 'at night'", 1, "is no schedule"),
        ("every = 60\nresplit = true", 1, "resplit is for one run"),
        ("every = 60", 2, "both write"),
    ],
)
def test_a_recipe_that_cannot_be_served_is_refused(tmp_path, own_home, text, copies, expected):
    recipes = [write_recipe(tmp_path, f"unfit{number}", text) for number in range(copies)]
    done = run("serve", *recipes, env=environment(own_home), timeout=PATIENCE)
    assert done.returncode == 2
    assert expected in done.stderr


@posix_only
def test_a_lab_s_own_server_gets_the_schedule_in_local_time_until_serve_stops(
    tmp_path, source, out, server, env
):
    write_leaves(source, range(3))
    recipe = write_recipe(tmp_path, "zoned", "cron = '0 20 * * *'\nsettle = 0")
    command = [*COMMAND, "serve", recipe, "--no-report"]

    def deployment():
        (found,) = server.find("deployments", deployments={"name": {"like_": "zoned"}})
        return found

    with started(command, tmp_path / "log", env | {"TZ": "Asia/Shanghai"}) as process:
        wait_until(lambda: server.runs("zoned", "COMPLETED"), pause=0.5)
        (schedule,) = deployment()["schedules"]
        assert schedule["schedule"]["timezone"] == "Asia/Shanghai"
        assert (deployment()["paused"], published(out)) == (False, 3)
        process.terminate()
        assert process.wait(PATIENCE) == 0
    assert deployment()["paused"]
