"""Kill ingests and merges, then race writers, a pruner and a reader: faults.py SCRATCH [KILLS]

tests/stages/test_faults.py is the quick part of this.
"""

import itertools
import random
import shutil
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import tifffile
from inputs import made, write_many_leaves
from timing import PM_INGEST, seconds_of

from pm_ingest import DatasetError, IngestError, ingest, merge, open_dataset
from pm_ingest.store.decisions import Decision, record_decision
from pm_ingest.store.verify import verify_version
from pm_ingest.store.versions import open_version, version_numbers

SCRATCH = Path(sys.argv[1])
FIRST, OUT = SCRATCH / "faults-first", SCRATCH / "faults-out"
FIRST_TRAYS = SCRATCH / "faults-trays-first"
SOURCE = made(SCRATCH / "faults", lambda folder: write_many_leaves(folder, 60, (384, 512)))
INGEST = [PM_INGEST, "fluorcam", SOURCE, "--out", OUT, "--augment", "geometric"]


def run(*command):
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)


def start_from_version_1(first=FIRST):
    shutil.rmtree(OUT, ignore_errors=True)
    shutil.copytree(first, OUT)


def assert_whole(root=OUT):
    assert not [p for n in version_numbers(root) for p in verify_version(open_version(root, n))]


def kill_at_random_moments(name, command, first, count):
    """`command` makes version 2 of the dataset `first`."""
    start_from_version_1(first)
    whole_run = seconds_of(lambda: run(*command))
    start_up = seconds_of(lambda: run(*command[:2], "--help"))
    clean, moments, found = open_version(OUT).manifest.fingerprint, random.Random(0), Counter()
    for _ in range(count):
        start_from_version_1(first)
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            time.sleep(moments.uniform(start_up, whole_run))
            process.kill()
        assert_whole()
        found[f"version {version_numbers(OUT)[-1]}"] += 1
        run(*command)
        assert (open_version(OUT).manifest.fingerprint, version_numbers(OUT)) == (clean, [1, 2])
        assert_whole()
    print(f"{name}: {count} kills, no damage. They left {dict(found)}")


def first_version_of_trays():
    """Day 1, with a sheet of days across, a decision and a drawn mask. Returns the next run."""
    trays, sheet = made(SCRATCH / "faults-trays", write_trays), SCRATCH / "faults-scores.csv"
    places = itertools.product(range(8), range(1, 5))
    rows = (f"tray{tray};{place};0,5;{7 * place};{20 * place}\n" for tray, place in places)
    sheet.write_text("Trial 3\n\ntray;place;day1;day2;day3\n" + "".join(rows))
    shutil.rmtree(FIRST_TRAYS, ignore_errors=True)
    (FIRST_TRAYS / "corrections/day1").mkdir(parents=True)
    (FIRST_TRAYS / "corrections/decisions.csv").write_text("capture,exclude\nday1/tray0/2,yes\n")
    drawn = cv2.erode(leaves_on(1), np.ones((5, 5), np.uint8))
    cv2.imwrite(str(FIRST_TRAYS / "corrections/day1/tray1_mask.png"), 255 * drawn)
    command = [PM_INGEST, "fluorcam", trays, "--leaves", "4", "--sheet", sheet, "--across", "day"]
    run(*command, "--out", FIRST_TRAYS, "--tile", 64, "--exclude", "day[23]")
    return [*command, "--out", OUT]


def kill_trays_and_merges(count):
    """New days arrive for corrected trays, and a part of a merged dataset grows."""
    kill_at_random_moments("Trays", [*first_version_of_trays(), "--tile", "64"], FIRST_TRAYS, count)

    merged = SCRATCH / "faults-merged-first"
    shutil.rmtree(merged, ignore_errors=True)
    parts = [SCRATCH / "faults-a", SCRATCH / "faults-b"]
    for part, others in zip(parts, ("leaf??_*", "leaf[0-9]_*"), strict=True):
        shutil.rmtree(part, ignore_errors=True)
        ingest("fluorcam", SOURCE, out=part, exclude=others)
    merge(parts, merged)
    ingest("fluorcam", SOURCE, out=parts[0], augment="geometric")
    kill_at_random_moments("Merges", [PM_INGEST, "merge", *parts, "--out", OUT], merged, count)


def leaves_on(tray):
    leaves = np.zeros((240, 320), np.uint8)
    for place in range(4):
        leaves[20 + 55 * place : 50 + 55 * place, 20 : 160 + 40 * ((place + tray) % 4)] = 1
    return leaves


def write_trays(folder):
    random = np.random.default_rng(0)
    for tray, day in itertools.product(range(8), (1, 2, 3)):
        (folder / f"day{day}").mkdir(exist_ok=True)
        for name, level in (("Fo", 600), ("Fm", 3000)):
            frame = random.poisson(20 + level * leaves_on(tray).astype(float)).astype(np.uint16)
            tifffile.imwrite(folder / f"day{day}/tray{tray}_{name}.tif", frame)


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


def race_with_trays(rounds):
    """Two writers and a pruner, while a person records decisions and a merge reads the dataset."""
    command, merged = first_version_of_trays(), SCRATCH / "faults-merged"
    start_from_version_1(FIRST_TRAYS)
    shutil.rmtree(merged, ignore_errors=True)
    decided, outcomes = {}, Counter()
    with ThreadPoolExecutor(3) as pool:
        racers = [
            pool.submit(lambda: [run(*command, "--tile", 64) for _ in range(rounds)]),
            pool.submit(lambda: [run(*command, "--tile", 64) for _ in range(rounds)]),
            pool.submit(
                lambda: [run(PM_INGEST, "prune", OUT, "--keep", 1) for _ in range(3 * rounds)]
            ),
        ]
        for number in itertools.count():
            capture = f"day1/tray{2 + number % 6}/{1 + number % 4}"
            decided[capture] = number % 97
            record_decision(OUT / "corrections", capture, Decision(severity=decided[capture]))
            try:
                outcomes[merge([FIRST_TRAYS, OUT], merged).status] += 1
            except IngestError as error:
                outcomes[f"refused ({str(error)[-60:]})"] += 1
            if all(racer.done() for racer in racers):
                break
        for racer in racers:
            racer.result()
    run(*command, "--tile", 64)
    merge([FIRST_TRAYS, OUT], merged)
    for root in (OUT, merged):
        assert_whole(root)
    severities = open_dataset(OUT, "all").captures.set_index("capture_id").severity_pct
    assert severities[list(decided)].to_dict() == decided
    print(f"Race with trays: no damage, and no decision lost. Merges: {dict(outcomes)}")


if __name__ == "__main__":
    shutil.rmtree(FIRST, ignore_errors=True)
    ingest("fluorcam", SOURCE, out=FIRST, augment="geometric", exclude="leaf??_*")
    kills = int(sys.argv[2]) if len(sys.argv) > 2 else 200
    kill_at_random_moments("Leaves", INGEST, FIRST, kills)
    kill_trays_and_merges(kills)
    race(max(2, kills // 13))
    race_with_trays(max(2, kills // 5))
