"""Timing whole commands, for the benchmarks. Linux only."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package is compiled only once
PM_INGEST = Path(sys.executable).with_name("pm-ingest")
# A child's peak memory starts from its parent's, so a small process starts each command.
_LAUNCHER = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[2:]).pid, 0)
with open(sys.argv[1], "w") as file:
    print(time.perf_counter() - start, usage.ru_maxrss, file=file)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Cost(NamedTuple):
    seconds: float
    mib: float
    """Peak memory of all its processes together, with shared pages counted once."""

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.mib:.0f} MiB"


def cost_of(*command, fresh=None):
    """Run a command once, after deleting the folder `fresh` and letting the disk catch up."""
    if fresh:
        shutil.rmtree(fresh, ignore_errors=True)
    os.sync()
    with tempfile.NamedTemporaryFile("r") as result:
        launch = [sys.executable, "-S", "-c", _LAUNCHER, result.name, *map(str, command)]
        with subprocess.Popen(launch, stdout=subprocess.DEVNULL) as launcher:
            together = max(_memory_samples(launcher), default=0)
        if launcher.returncode:
            raise subprocess.CalledProcessError(launcher.returncode, command)
        seconds, largest_kib = map(float, result.read().split())
    return Cost(seconds, max(together / 2**20, largest_kib / 2**10))


def _memory_samples(launcher):
    """Few enough that taking them does not slow the command."""
    while launcher.poll() is None:
        with suppress(psutil.NoSuchProcess):
            processes = psutil.Process(launcher.pid).children(recursive=True)
            yield sum(process.memory_full_info().pss for process in processes)
        time.sleep(0.25)


def medians(rounds, *contestants):
    """Let the contestants take turns, so that a busy moment falls on all alike."""
    costs = [[contestant() for contestant in contestants] for _ in range(rounds)]
    return [
        Cost(statistics.median(cost.seconds for cost in own), max(cost.mib for cost in own))
        for own in zip(*costs, strict=True)
    ]


def seconds_of(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
