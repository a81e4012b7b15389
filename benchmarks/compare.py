"""Time pm-ingest beside each peer, on the same inputs and two cores, and print the ratios."""

import argparse
import os
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
from inputs import WORKLOADS, made, made_leaves
from PIL import Image
from timing import PM_INGEST, cost_of, medians, seconds_of

import pm_ingest

HERE = Path(__file__).parent
PEERS = ["plantcv==4.11.*", "polanalyser==3.*", "labelme==7.9.*"]


def peers_python(settings):
    """The peers get an environment of their own: labelme is GPL, and needs Python 3.12."""

    def install(folder):
        subprocess.run([settings.python, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "-q", *PEERS], check=True)

    return made(settings.scratch / "peers", install) / "bin/python"


def ingest_beside_peer(instrument, settings):
    source, out = (
        made(settings.scratch / instrument, WORKLOADS[instrument]),
        settings.scratch / "out",
    )
    peer = peers_python(settings), HERE / f"peers/{instrument}_peer.py"

    def floor():
        sizes = [path.stat().st_size for path in out.glob("shards/*/*")]
        return cost_of(
            sys.executable, HERE / "floor.py", source, out, sum(sizes), len(sizes), fresh=out
        )

    ours, least, theirs = medians(
        settings.rounds,
        lambda: cost_of(PM_INGEST, instrument, source, "--out", out, fresh=out),
        floor,
        lambda: cost_of(*peer, source, out, fresh=out),
    )
    print(
        f"{instrument}: {ours}; "
        f"peer {theirs.seconds:.2f} s ({theirs.seconds / ours.seconds:.1f}x); "
        f"floor {least.seconds:.2f} s (within {ours.seconds / least.seconds:.1f}x)"
    )


class PngTiles:
    def __init__(self, folder, count):
        self.folder, self.count = folder, count

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        paths = {name: self.folder / f"{index}-{name}.png" for name in ("image", "mask")}
        return {name: np.array(Image.open(path)) for name, path in paths.items()}


def reader(settings):
    from torch.utils.data import DataLoader

    source, out = (
        made(settings.scratch / "labelme", WORKLOADS["labelme"]),
        settings.scratch / "tiles",
    )
    pm_ingest.ingest("labelme", source, out=out)
    tiles = pm_ingest.open_dataset(out, "all")

    def write_pngs(folder):
        for index, tile in enumerate(tiles):
            for name in ("image", "mask"):
                Image.fromarray(tile[name]).save(folder / f"{index}-{name}.png")

    pngs = PngTiles(made(settings.scratch / "pngs", write_pngs), len(tiles))
    order = random.Random(0).choices(range(len(tiles)), k=2000)
    for way, read in {
        "alone": lambda view: sum(1 for index in order if view[index]),
        "in a DataLoader": lambda view: sum(
            1 for _ in DataLoader(view, 16, sampler=order, num_workers=2)
        ),
    }.items():
        ours, theirs = (seconds_of(lambda: read(view)) for view in (tiles, pngs))  # noqa: B023
        print(
            f"reader, {way}: {len(order) / ours:.0f} tiles/s; "
            f"PNG {len(order) / theirs:.0f} ({theirs / ours:.1f}x)"
        )


def rerun(settings):
    source = made_leaves(settings.scratch, 1000)
    command = PM_INGEST, "fluorcam", source, "--out", settings.scratch / "out"
    build = cost_of(*command, fresh=command[-1])
    ours, least = medians(
        settings.rounds,
        lambda: cost_of(*command),
        lambda: cost_of(sys.executable, HERE / "floor.py", source),
    )
    print(
        f"rerun of 1,000: {ours} (build {build}); only reading {least.seconds:.2f} s "
        f"(within {ours.seconds / least.seconds:.1f}x, start-up included)"
    )


def start_up(settings):
    for words in (["--help"], ["fluorcam", "--help"]):
        (cost,) = medians(settings.rounds, lambda: cost_of(PM_INGEST, *words))  # noqa: B023
        print(f"{' '.join(words)}: {cost}")


def main():
    others = {"reader": reader, "rerun": rerun, "help": start_up}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "scratch", type=Path, help="A folder with 16 GB free; inputs are kept there"
    )
    parser.add_argument("--only", nargs="+", choices=[*WORKLOADS, *others])
    parser.add_argument(
        "--python", default=sys.executable, help="Python 3.12 or later, for the peers"
    )
    parser.add_argument("--rounds", type=int, default=5)
    settings = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    sys.stdout.reconfigure(line_buffering=True)
    for name in settings.only or [*WORKLOADS, *others]:
        others[name](settings) if name in others else ingest_beside_peer(name, settings)


if __name__ == "__main__":
    main()
