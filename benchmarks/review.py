"""Time `review` in Chromium on 50,000 captures: a simulated trial whose rows are repeated."""

import argparse
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
from inputs import made
from playwright.sync_api import sync_playwright
from timing import seconds_of

from pm_ingest import ingest
from pm_ingest.instruments.registry import simulate, simulated_options

LEAVES = 100
IS_DRAWN = "() => !whole.hidden && whole.complete && whole.naturalWidth"


def write_dataset(folder, captures):
    source = folder / "source"
    simulate("fluorcam", source, count=LEAVES)
    ingest("fluorcam", source, out=folder / "dataset", **simulated_options(source))
    for name in ("captures", "tiles", "measurements", "files"):
        path = folder / f"dataset/versions/v0001/{name}.parquet"
        rows = pd.read_parquet(path, dtype_backend="pyarrow")
        if name == "measurements":
            rows = rows[rows.time_us.isna()]
        ids = rows.columns.intersection(["capture_id", "sample_id", "group_id", "content", "path"])
        copies = (
            rows.assign(**{column: f"trial{copy}/" + rows[column] for column in ids})
            for copy in range(captures // LEAVES)
        )
        pd.concat(copies).to_parquet(path, index=False)


def time_page(page, address):
    def open_page():
        page.goto(address, wait_until="commit")
        page.wait_for_selector("#gallery figure")

    def open_capture(action):
        return seconds_of(lambda: (action(), page.wait_for_function(IS_DRAWN)))

    start = time.perf_counter()
    print(f"the page opens in {seconds_of(open_page):.2f} s")
    page.wait_for_timeout(1000)  # as a person takes to choose one
    first = open_capture(lambda: page.dispatch_event("#gallery figure", "click"))
    print(f"the first capture, while findings are worked out: {first:.2f} s")
    page.wait_for_selector("#attention", timeout=120_000)
    print(f"findings are there after {time.perf_counter() - start:.1f} s")
    page.wait_for_selector("#channels", timeout=120_000)
    print(f"charts are there after {time.perf_counter() - start:.1f} s")
    later = [open_capture(lambda: page.keyboard.press("ArrowRight")) for _ in range(20)]
    print(f"the next capture: median {statistics.median(later):.2f} s, at most {max(later):.2f} s")
    page.keyboard.press("Escape")
    print(f"a search: {seconds_of(lambda: page.fill('[name=text]', 'trial49')):.2f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path, help="A folder in which inputs are kept")
    parser.add_argument("--captures", type=int, default=50_000)
    settings = parser.parse_args()
    folder = settings.scratch / f"review-{settings.captures}"
    dataset = made(folder, lambda folder: write_dataset(folder, settings.captures)) / "dataset"
    command = [sys.executable, "-m", "pm_ingest", "review", dataset, "--no-browser"]
    with sync_playwright() as driver:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        page, start = browser.new_page(), time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                address = server.stdout.readline().split()[-1]
                print(f"the command prints its address after {time.perf_counter() - start:.2f} s")
                time_page(page, address)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
