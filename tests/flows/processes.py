"""Real servers and commands on loopback, which never outlive their test."""

import os
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx
import psutil
import pytest

PATIENCE = 240
posix_only = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")


def environment(home, **settings):
    """Nothing of the developer's own Prefect setup."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("PREFECT", "DO_NOT_TRACK"))}
    return kept | {"PREFECT_HOME": str(home), "PYTHONUTF8": "1"} | settings


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, pause=0.1):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {condition}"
        time.sleep(pause)
    return result


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def descendants(process):
    return psutil.Process(process.pid).children(recursive=True)


@contextmanager
def started(command, log, env):
    with log.open("ab") as output:
        process = subprocess.Popen(
            list(map(str, command)), env=env, stdout=output, stderr=output, start_new_session=True
        )
    try:
        yield process
    finally:
        if process.poll() is None:
            for member in (*descendants(process), process):
                with suppress(psutil.NoSuchProcess):
                    member.kill()
        process.wait()
        print(log.read_text(encoding="utf-8")[-6000:])  # shown if the test fails


class Server:
    """Prefect's REST API, read without importing Prefect."""

    def __init__(self, port):
        self.origin = f"http://127.0.0.1:{port}"
        self.api = f"{self.origin}/api"

    def is_up(self):
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.api}/health").is_success
        return False

    def find(self, kind, **filters):
        answer = httpx.post(f"{self.api}/{kind}/filter", json=filters, timeout=PATIENCE)
        return answer.raise_for_status().json()

    def runs(self, recipe, *state_types):
        """Those that have begun, oldest first."""
        query = {"name": {"like_": f"{recipe} "}}
        found = self.find("flow_runs", flow_runs=query, sort="START_TIME_ASC")
        return [run for run in found if not state_types or run["state_type"] in state_types]

    def of(self, run, kind):
        query = {"flow_run_id": {"any_": [run["id"]]}}
        return self.find(kind, **{kind: query})


def write_recipe(folder, name, text=""):
    path = folder / f"{name}.toml"
    start = "instrument = 'fluorcam'\nsource = 'source'\nout = 'dataset'\ntile = 32\n"
    path.write_text(start + text, encoding="utf-8")
    return path
