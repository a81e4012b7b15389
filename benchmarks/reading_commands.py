"""Time `report`, `diff`, each export and `prune`, from one capture to ten times a paper's size."""

import argparse
import resource
import shutil
import time
from pathlib import Path

from inputs import SEED, made
from timing import PM_INGEST, cost_of

import pm_ingest
from pm_ingest.export import FORMATS
from pm_ingest.instruments.fluorcam.simulator import write_fluorcam_trial, write_sheet
from pm_ingest.instruments.labelme.simulator import write_annotated_photos
from pm_ingest.instruments.polar.simulator import write_polar_frames


def write_trial(folder, count, shape):
    write_sheet(folder / "sheet.xlsx", write_fluorcam_trial(folder, count, shape, SEED))


_FIRST_TILE, _SMALL_TILES = 96, {"tile": 64, "min_foreground": 0}
# Frames are smaller than the instruments', so that the inputs fit a laptop's disk.
WORKLOADS = {
    "one": ("fluorcam", lambda to: write_trial(to, 1, (1024, 1360)), {}),
    "fluorcam": ("fluorcam", lambda to: write_trial(to, 940, (512, 680)), {"min_foreground": 0}),
    "polar": ("polar", lambda to: write_polar_frames(to, 400, (512, 612), SEED), {}),
    "labelme": ("labelme", lambda to: write_annotated_photos(to, 320, (1512, 2016), SEED), {}),
    "many": ("fluorcam", lambda to: write_trial(to, 5000, (120, 160)), _SMALL_TILES),
}


def timed(title, *arguments, fresh=None):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    cost = cost_of(PM_INGEST, *arguments, fresh=fresh)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"  {title:<20}{cpu:6.2f} s of CPU; {cost}", flush=True)


def time_in_browser(page):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start = time.perf_counter()
        tab.goto(page.as_uri())
        loaded = time.perf_counter()
        tab.select_option("[name=split]", "train")
        tab.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        filtered = time.perf_counter()
    print(
        f"  Chromium loads it in {loaded - start:.2f} s, and filters in {filtered - loaded:.2f} s"
    )


def run(name, scratch):
    instrument, write, options = WORKLOADS[name]
    source = made(scratch / f"reading-{name}", write)
    dataset, out, page = (scratch / f"reading.{part}" for part in ("dataset", "out", "html"))
    options = options | {"out": dataset, "sheet": next(source.glob("sheet.xlsx"), None)}
    shutil.rmtree(dataset, ignore_errors=True)
    # The first version shares no shard with the second, which gives diff and prune the most to do.
    pm_ingest.ingest(instrument, source, **options | {"tile": _FIRST_TILE})
    built = pm_ingest.ingest(instrument, source, **options)
    print(f"{name}: {built.captures} captures, {built.tiles} tiles, {built.bytes / 1e6:.0f} MB")
    timed("report", "report", dataset, "--out", page)
    print(f"  The page has {page.stat().st_size / 1e6:.1f} MB")
    if shutil.which("chromium"):
        time_in_browser(page)
    timed("diff", "diff", dataset)
    for each in FORMATS:
        timed(f"export {each}", "export", dataset, "--format", each, "--out", out, fresh=out)
    timed("prune", "prune", dataset, "--keep", 1)
    for folder in (dataset, out):
        shutil.rmtree(folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path, help="a folder with 12 GB free")
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, default=WORKLOADS)
    settings = parser.parse_args()
    for workload in settings.only:
        run(workload, settings.scratch.resolve())
