"""Time `pm-ingest run`, on threads and on Dask, beside the one-shot command."""

import argparse
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from inputs import WORKLOADS, made, made_leaves
from timing import PM_INGEST, cost_of, medians


@contextmanager
def running(*command):
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        yield
    finally:
        process.terminate()
        process.wait()


@contextmanager
def dask_cluster():
    """A scheduler and two workers of one thread each, on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = str(listener.getsockname()[1])
    address, dask = f"tcp://127.0.0.1:{port}", (sys.executable, "-m", "dask")
    local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    worker = (*dask, "worker", address, "--nthreads", "1", "--no-nanny", *local)
    with running(*dask, "scheduler", "--port", port, *local), running(*worker), running(*worker):
        yield address


def compare(instrument, source, api, dask, rounds):
    recipe, out = source.with_name("flow.toml"), source.with_name("flow-out")
    recipe.write_text(f"instrument = '{instrument}'")
    flow = (PM_INGEST, "run", recipe, "--source", source, "--out", out)
    on_server = ("env", f"PREFECT_API_URL={api}", *flow)
    commands = {
        "one-shot command": (PM_INGEST, instrument, source, "--out", out),
        "run --no-report": (*on_server, "--no-report"),
        "run": on_server,
        "run --no-report --dask": (*on_server, "--no-report", "--dask", dask),
        "run --no-report, temporary server": (*flow, "--no-report"),
    }
    contestants = [partial(cost_of, *command, fresh=out) for command in commands.values()]
    medians(1, *contestants)  # workers import pm-ingest, and the temporary server sets itself up
    costs = medians(rounds, *contestants)
    for title, cost in zip(commands, costs, strict=True):
        print(f"  {title:<36}{cost} ({cost.seconds / costs[0].seconds:.2f}x)", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path, help="A folder in which inputs are kept")
    parser.add_argument("--instrument", choices=WORKLOADS, default="fluorcam")
    parser.add_argument("--leaves", type=int, help="For fluorcam: this many, in place of 94")
    parser.add_argument("--rounds", type=int, default=5)
    settings = parser.parse_args()
    with ExitStack() as stack:
        homes = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        os.environ.pop("PREFECT_API_URL", None)
        os.environ["PREFECT_HOME"] = str(homes / "running")
        from pm_ingest.flows.server import prefect_server

        origin = stack.enter_context(prefect_server(with_ui=True, port=0))
        os.environ |= {"PREFECT_HOME": str(homes / "temporary"), "PREFECT_LOGGING_LEVEL": "WARNING"}
        dask = stack.enter_context(dask_cluster())
        if settings.leaves:
            source = made_leaves(settings.scratch, settings.leaves)
        else:
            source = made(settings.scratch / settings.instrument, WORKLOADS[settings.instrument])
        compare(settings.instrument, source, f"{origin}/api", dask, settings.rounds)


if __name__ == "__main__":
    main()
