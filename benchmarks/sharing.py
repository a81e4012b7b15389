"""Time push beside rclone, and the commands that read a bucket, on a local SeaweedFS.

    python benchmarks/sharing.py SCRATCH [--leaves 94 940] [--rounds 3]

`weed` and `rclone` must be on the PATH; conda-forge has both.
"""

import argparse
import os
import shutil
import socket
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import s3fs
from timing import PM_INGEST, cost_of, medians

from pm_ingest.instruments.registry import simulate

HOST, S3_PORT = "127.0.0.1", 18333
SETTINGS = {
    "AWS_ENDPOINT_URL": f"http://{HOST}:{S3_PORT}",
    "AWS_ACCESS_KEY_ID": "benchmark",
    "AWS_SECRET_ACCESS_KEY": "benchmark",
    "AWS_EC2_METADATA_DISABLED": "true",
    "RCLONE_S3_PROVIDER": "SeaweedFS",
    "RCLONE_S3_ENDPOINT": f"http://{HOST}:{S3_PORT}",
    "RCLONE_S3_ACCESS_KEY_ID": "benchmark",
    "RCLONE_S3_SECRET_ACCESS_KEY": "benchmark",
    "RCLONE_LOG_LEVEL": "ERROR",
}
EPOCH = """
import sys, pm_ingest
for batch in pm_ingest.open_dataset(sys.argv[1], "all").batches(32, shuffle=True): pass
"""


@contextmanager
def seaweed(folder):
    folder.mkdir(parents=True)
    options = {
        "dir": folder,
        "ip": HOST,
        "ip.bind": HOST,
        "master.telemetry": "false",
        "master.port": 19333,
        "master.volumeSizeLimitMB": 2000,
        "volume.port": 18080,
        "volume.max": 30,
        "filer.port": 18888,
        "s3": "true",
        "s3.port": S3_PORT,
        "s3.port.iceberg": 0,
    }
    command = ["weed", "server", *(f"-{name}={value}" for name, value in options.items())]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None and not is_listening():
                time.sleep(0.2)
            s3fs.S3FileSystem().mkdir("bench")
            yield
        finally:
            server.kill()
    shutil.rmtree(folder)


def is_listening():
    with socket.socket() as probe:
        return probe.connect_ex((HOST, S3_PORT)) == 0


def measure(scratch, leaves, rounds):
    source, dataset = scratch / f"source{leaves}", scratch / f"dataset{leaves}"
    if not dataset.exists():
        simulate("fluorcam", source, count=leaves, shape=(256, 340))
        cost_of(PM_INGEST, "fluorcam", source, "--out", dataset)
    size = sum(path.stat().st_size for path in dataset.glob("shards/*/*"))
    print(f"{leaves} leaves, {size / 1e6:.0f} MB")
    urls, only = [], ["--include", "/{shards,versions}/**"]

    def push():
        urls.append(f"s3://bench/{uuid.uuid4().hex}")
        return cost_of(PM_INGEST, "push", dataset, urls[-1])

    def rclone():
        return cost_of("rclone", "copy", dataset, f":s3:bench/{uuid.uuid4().hex}", *only)

    rclone()  # whichever goes first waits for the new server to grow
    ours, theirs = medians(rounds, push, rclone)
    print(f"  first push: {ours}; rclone: {theirs}; {ours.seconds / theirs.seconds:.2f} times")
    url, cache, pulled = urls[-1], scratch / "cache", scratch / "pulled"
    print("  push with nothing new:", cost_of(PM_INGEST, "push", dataset, url))
    print("  pull:", cost_of(PM_INGEST, "pull", url, pulled, fresh=pulled))
    for command in ("info", "verify", "cite"):
        print(f"  {command}:", cost_of(PM_INGEST, command, url, fresh=cache))
    print("  first epoch:", cost_of(sys.executable, "-c", EPOCH, url, fresh=cache))
    print("  second epoch:", cost_of(sys.executable, "-c", EPOCH, url), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--leaves", type=int, nargs="+", default=[94, 940])
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ |= SETTINGS | {"PM_INGEST_CACHE": str(arguments.scratch / "cache")}
    with seaweed(arguments.scratch / f"store-{uuid.uuid4().hex}"):
        for count in arguments.leaves:
            measure(arguments.scratch, count, arguments.rounds)
