"""Time shuffled batches of 512 px tiles, beside a DataLoader, Hugging Face and WebDataset.

    python benchmarks/batches.py SCRATCH [--photos 120] [--rounds 3]

It needs torch, datasets and webdataset. The peers get the same tiles as raw bytes, their quickest
form. Each reader has its own process, and the best epoch after the first counts.
"""

import argparse
import itertools
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import pm_ingest

SIZE, SIDE = 32, 512
SHAPES = {"image": (SIDE, SIDE, 3), "mask": (SIDE, SIDE)}


def view(scratch):
    return pm_ingest.open_dataset(scratch / "dataset", "all")


def prepare(scratch, photos):
    import datasets
    import webdataset

    from pm_ingest.instruments.registry import simulate

    simulate("labelme", scratch / "source", count=photos, shape=(1024, 1536))
    options = {"tile": SIDE, "keep_background": 1, "duplicates": "off"}
    pm_ingest.ingest("labelme", scratch / "source", out=scratch / "dataset", **options)

    def rows():
        for tile in view(scratch):
            yield {name: tile[name].tobytes() for name in SHAPES} | {"cls": tile["label"]}

    datasets.Dataset.from_list(list(rows())).save_to_disk(scratch / "hf")
    with webdataset.ShardWriter(str(scratch / "web-%03d.tar"), maxcount=100, verbose=0) as sink:
        for number, row in enumerate(rows()):
            sink.write(row | {"__key__": str(number)})


def stacked(columns):
    return {
        name: np.stack([np.frombuffer(tile, np.uint8).reshape(shape) for tile in columns[name]])
        for name, shape in SHAPES.items()
    }


def batches(scratch):
    tiles, seeds = view(scratch), itertools.count()
    return lambda: tiles.batches(SIZE, shuffle=True, seed=next(seeds))


def data_loader(scratch):
    from torch.utils.data import DataLoader

    return DataLoader(view(scratch), SIZE, shuffle=True).__iter__


def hugging_face(scratch):
    import datasets

    tiles = datasets.load_from_disk(scratch / "hf")
    return lambda: map(stacked, tiles.shuffle(keep_in_memory=True).iter(SIZE))


def web_dataset(scratch):
    import webdataset

    shards = sorted(map(str, scratch.glob("web-*.tar")))
    tiles = webdataset.WebDataset(shards, shardshuffle=100).shuffle(200)
    groups = tiles.to_tuple(*SHAPES).batched(SIZE, collation_fn=None)
    return lambda: (
        stacked(dict(zip(SHAPES, zip(*group, strict=True), strict=True))) for group in groups
    )


READERS = {reader.__name__: reader for reader in (batches, data_loader, hugging_face, web_dataset)}


def time_reader(name, scratch, rounds):
    epoch, rates = READERS[name](scratch), []
    for _ in range(1 + rounds):
        start = time.perf_counter()
        count = sum(len(batch["image"]) for batch in epoch())
        rates.append(count / (time.perf_counter() - start))
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    print(max(rates[1:]), int(status["VmHWM"].split()[0]) / 1024)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--photos", type=int, default=120)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--reader", choices=READERS, help="Time this one alone")
    given = parser.parse_args()
    os.environ |= {"HF_HUB_OFFLINE": "1", "HF_DATASETS_DISABLE_PROGRESS_BARS": "1"}
    if given.reader:
        sys.exit(time_reader(given.reader, given.scratch, given.rounds))
    if not (given.scratch / "hf").exists():
        prepare(given.scratch, given.photos)
    print(f"{len(view(given.scratch))} tiles, in batches of {SIZE}")
    ours = None
    for name in READERS:
        answer = subprocess.check_output([sys.executable, *sys.argv, "--reader", name])
        rate, mib = map(float, answer.split())
        ours = ours or rate
        print(f"{name:<13}{rate:7.0f} tiles/s {mib:5.0f} MiB; ratio {ours / rate:.1f}")
