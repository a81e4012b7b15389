"""Time what users meet: a network share, threads, more workers, and one more leaf among many."""

import argparse
import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import cv2
import tifffile
from inputs import SEED, WORKLOADS, WRITERS, made, made_leaves
from timing import PM_INGEST, cost_of, medians

HERE = Path(__file__).parent
BYTES_A_SECOND = 100e6


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def share(scratch, rounds):
    out = scratch / "out"
    for instrument, write in WORKLOADS.items():
        source = made(scratch / instrument, write)
        command = sys.executable, HERE / "slow_share.py", instrument, source, out
        (cost,) = medians(rounds, partial(cost_of, *command, fresh=out))
        transfer = size_of(source) / BYTES_A_SECOND
        print(f"{instrument}: {cost}; transfer {transfer:.1f} s ({cost.seconds / transfer:.2f}x)")


def new_day(scratch, rounds):
    """With the tables, settings dumps and annotations that go with each day."""
    source, out = scratch / "days", scratch / "out"
    os.environ["PM_INGEST_CACHE"] = str(out / "users-cache")
    for instrument, write in WRITERS.items():
        for folder in (source, out):
            shutil.rmtree(folder, ignore_errors=True)
        command = [sys.executable, HERE / "slow_share.py", instrument, source, out, "0.001"]
        for number in (1, 2, 3):
            day = source / f"day{number}"
            write(day, 6, seed=SEED + number)
            # The first run only sees the new files, and the second finds them settled.
            read = sum(int(subprocess.check_output(command)) for _ in range(2))
        print(f"{instrument}: runs read {read / 1e3:.0f} kB; day 3 has {size_of(day) / 1e3:.0f} kB")


def threads(scratch, rounds):
    out = scratch / "out"
    for instrument, write in WORKLOADS.items():
        source = made(scratch / instrument, write)
        call = (
            f"import pm_ingest; pm_ingest.ingest({instrument!r}, {str(source)!r}, out={str(out)!r})"
        )
        commands = {"ingest()": (sys.executable, "-c", call)}
        for workers in (1, *range(2, cv2.getNumberOfCPUs() + 1, 2)):
            commands[f"--workers {workers}"] = (
                PM_INGEST,
                instrument,
                source,
                "--out",
                out,
                "--workers",
                workers,
            )
        costs = medians(rounds, *(lambda c=c: cost_of(*c, fresh=out) for c in commands.values()))
        print(
            instrument,
            *(f"{name}: {cost}" for name, cost in zip(commands, costs, strict=True)),
            sep="; ",
        )


def one_more(scratch, rounds):
    source, out = made_leaves(scratch, 5000, (120, 160)), scratch / "out"
    for path in source.glob("*/extra_*"):
        path.unlink()
    command = PM_INGEST, "fluorcam", source, "--out", out
    build = cost_of(*command, fresh=out)
    for path in source.glob("day0/leaf0_*"):
        tifffile.imwrite(
            path.with_name(path.name.replace("leaf0", "extra")), tifffile.imread(path) + 1
        )
    again = cost_of(*command)
    print(
        f"one more leaf among 5,000: {again}; build {build} ({again.seconds / build.seconds:.0%})"
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (share, new_day, threads, one_more)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "scratch", type=Path, help="A folder with 16 GB free; inputs are kept there"
    )
    parser.add_argument("--only", nargs="+", choices=parts)
    parser.add_argument("--rounds", type=int, default=5)
    settings = parser.parse_args()
    for name in settings.only or parts:
        parts[name](settings.scratch, settings.rounds)
