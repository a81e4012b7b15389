"""Time every command on full-size frames: one capture, a paper's, and ten times a paper's."""

import argparse
import shutil
import sys
from functools import partial
from pathlib import Path

import numpy as np
import simplejpeg
from inputs import WORKLOADS, made, made_leaves
from timing import PM_INGEST, cost_of

from pm_ingest.export import FORMATS

PAPER = {"fluorcam": 94, "polar": 40, "labelme": 32, "photos": 24}
SIZES = ("one", "paper", "tenfold")
READING = {
    "An epoch of `batches`": "for _ in open_dataset(path, 'all').batches(8, shuffle=True): pass",
    "An epoch of `open_paired`": "for _ in open_paired({'a': path, 'b': path}, 'train'): pass",
}
OPENING = "import sys; from pm_ingest import open_dataset, open_paired; path = sys.argv[1]"


def write_days(source, days, most, folder):
    """A paper's captures on each day, a little brighter each time so that no shard is shared."""
    files = sorted(path for path in source.rglob("*") if path.is_file())
    stems = sorted({path.stem for path in files})[:most]
    for day in range(days):
        (folder / f"day{day}").mkdir()
        for path in (path for path in files if path.stem in stems):
            data = path.read_bytes()
            if path.suffix == ".raw":
                data = np.frombuffer(data, np.uint8).clip(0, 240) + np.uint8(day)
            elif path.suffix.lower() == ".jpg":
                rgb = simplejpeg.decode_jpeg(data).clip(0, 245) + np.uint8(day)
                data = simplejpeg.encode_jpeg(rgb, 90, colorsubsampling="420")
            (folder / f"day{day}" / path.name).write_bytes(data)


def source_of(scratch, instrument, size):
    days, count = (10 if size == "tenfold" else 1), (1 if size == "one" else PAPER[instrument])
    if instrument == "fluorcam":
        return made_leaves(scratch, days * count)
    paper = made(scratch / instrument, WORKLOADS[instrument])
    return made(scratch / f"{instrument}-{size}", partial(write_days, paper, days, count))


def costs(scratch, instrument, size):
    source, sheet = source_of(scratch, instrument, size), scratch / "breadth.csv"
    dataset, out = scratch / "breadth", scratch / "breadth-out"
    names = {
        (path.parent.name, path.stem.removesuffix("_Fm"))
        for path in source.glob("*/*")
        if path.suffix != ".json" and (instrument != "fluorcam" or path.stem.endswith("_Fm"))
    }
    rows = (f"{day}/{name},{n % 40 + 0.5}\n" for n, (day, name) in enumerate(sorted(names)))
    sheet.write_text("capture,severity (%)\n" + "".join(rows))
    ingest = instrument, source, "--out", dataset, "--sheet", sheet
    yield "ingest", cost_of(PM_INGEST, *ingest, fresh=dataset)
    yield "unchanged rerun", cost_of(PM_INGEST, *ingest)
    for command in ("verify", "info", "cite", "report"):
        yield f"`{command}`", cost_of(PM_INGEST, command, dataset)
    for name in FORMATS:
        export = "export", dataset, "--format", name, "--out", out
        yield f"`export --format {name}`", cost_of(PM_INGEST, *export, fresh=out)
    merge = "merge", f"a={dataset}", f"b={dataset}", "--out", out
    yield "`merge` with itself", cost_of(PM_INGEST, *merge, fresh=out)
    yield "`push` to a folder", cost_of(PM_INGEST, "push", dataset, out, fresh=out)
    shutil.rmtree(out)
    for title, code in READING.items():
        yield title, cost_of(sys.executable, "-c", f"{OPENING}\n{code}", dataset)
    yield "ingest, split afresh", cost_of(PM_INGEST, *ingest, "--seed", 1, "--resplit")
    yield "`diff`", cost_of(PM_INGEST, "diff", dataset)
    yield "`prune`", cost_of(PM_INGEST, "prune", dataset, "--keep", 1)
    shutil.rmtree(dataset)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path, help="A folder with 50 GB free")
    parser.add_argument("--only", nargs="+", choices=PAPER, default=PAPER)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    settings = parser.parse_args()
    for instrument in settings.only:
        for size in settings.sizes:
            for title, cost in costs(settings.scratch.resolve(), instrument, size):
                print(
                    f"{instrument}\t{size}\t{title}\t{cost.seconds:.1f}\t{cost.mib:.0f}", flush=True
                )
