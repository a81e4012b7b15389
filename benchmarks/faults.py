"""Kill an ingest at 200 random moments, then race writers, a pruner and a reader: faults.py SCRATCH

tests/stages/test_faults.py is the quick part of this.
"""

import random
import shutil
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from inputs import made, write_many_leaves
from timing import PM_INGEST, seconds_of

from pm_ingest import DatasetError, ingest, open_dataset
from pm_ingest.store.verify import verify_version
from pm_ingest.store.versions import open_version, version_numbers

SCRATCH = Path(sys.argv[1])
FIRST, OUT = SCRATCH / "faults-first", SCRATCH / "faults-out"
SOURCE = made(SCRATCH / "faults", lambda folder: write_many_leaves(folder, 60, (384, 512)))
INGEST = [PM_INGEST, "fluorcam", SOURCE, "--out", OUT, "--augment", "geometric"]


def run(*command):
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)


def start_from_version_1():
    shutil.rmtree(OUT, ignore_errors=True)
    shutil.copytree(FIRST, OUT)


def assert_whole():
    assert not [p for n in version_numbers(OUT) for p in verify_version(open_version(OUT, n))]


def kill_at_random_moments(count):
    start_from_version_1()
    whole_run = seconds_of(lambda: run(*INGEST))
    start_up = seconds_of(lambda: run(PM_INGEST, "fluorcam", "--help"))
    clean, moments, found = open_version(OUT).manifest.fingerprint, random.Random(0), Counter()
    for _ in range(count):
        start_from_version_1()
        with subprocess.Popen(INGEST, stdout=subprocess.DEVNULL) as process:
            time.sleep(moments.uniform(start_up, whole_run))
            process.kill()
        assert_whole()
        summary = ingest("fluorcam", SOURCE, out=OUT, augment="geometric")
        assert (summary.fingerprint, summary.version) == (clean, 2)
        assert_whole()
        found[summary.status, "work kept" if summary.reused > 10 else "no work yet"] += 1
    print(f"{count} kills, no damage. The next run: {dict(found)}")


def race(rounds):
    start_from_version_1()
    tiles = pruned = 0
    with ThreadPoolExecutor(3) as pool:
        racers = [
            pool.submit(lambda side=side: [run(*INGEST, "--tile", side + n) for n in range(rounds)])
            for side in (100, 140)
        ]
        racers.append(
            pool.submit(
                lambda: [run(PM_INGEST, "prune", OUT, "--keep", 2) for _ in range(3 * rounds)]
            )
        )
        while not all(racer.done() for racer in racers):
            number = version_numbers(OUT)[-1]
            try:
                tiles += sum(1 for _ in open_dataset(OUT, "all", version=number))
            except DatasetError:
                assert number not in version_numbers(OUT)
                pruned += 1
        for racer in racers:
            racer.result()
    assert_whole()
    assert version_numbers(OUT)[-1] == 1 + 2 * rounds
    print(f"Race: no damage; {tiles} tiles read; {pruned} times, the reader's version was pruned")


if __name__ == "__main__":
    shutil.rmtree(FIRST, ignore_errors=True)
    ingest("fluorcam", SOURCE, out=FIRST, augment="geometric", exclude="leaf??_*")
    kill_at_random_moments(200)
    race(15)
