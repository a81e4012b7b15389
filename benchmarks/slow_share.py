"""Runs an ingest on threads, as if SOURCE lay on a network share:

python slow_share.py INSTRUMENT SOURCE OUT [SETTLE]

Each open, read, listing and question about a file waits 5 ms, and all reads share 100 MB/s.
It prints the bytes that were read.
"""

import builtins
import io
import os
import sys
import threading
import time

import pm_ingest

LATENCY_SECONDS, BYTES_A_SECOND = 0.005, 100e6
instrument, source, out, *settle = sys.argv[1:]
source = os.path.realpath(source)
link, transferred = threading.Lock(), []
busy_until = 0.0


def is_remote(path):
    return isinstance(path, str | os.PathLike) and os.fspath(path).startswith(source)


def delayed(call):
    def wait_and_call(path, *arguments, **options):
        if is_remote(path):
            time.sleep(LATENCY_SECONDS)
        return call(path, *arguments, **options)

    return wait_and_call


class RemoteFile(io.FileIO):
    def readall(self):
        return self._carried(super().readall())

    def readinto(self, buffer):
        count = super().readinto(buffer)
        return len(self._carried(buffer[:count]))

    @staticmethod
    def _carried(data):
        global busy_until
        time.sleep(LATENCY_SECONDS)
        with link:
            busy_until = arrival = max(busy_until, time.monotonic()) + len(data) / BYTES_A_SECOND
            transferred.append(len(data))
        time.sleep(max(0, arrival - time.monotonic()))
        return data


def open_anywhere(path, *arguments, local_open=open, **options):
    if is_remote(path):
        return io.BufferedReader(RemoteFile(path))
    return local_open(path, *arguments, **options)


io.open = builtins.open = delayed(open_anywhere)
os.stat, os.scandir = delayed(os.stat), delayed(os.scandir)
pm_ingest.ingest(instrument, source, out=out, settle=float(settle[0]) if settle else None)
print(sum(transferred))
