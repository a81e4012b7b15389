"""Doing the same work to many captures at once."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TextIO, TypeVar

import cv2
import numpy as np
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from pm_ingest.errors import IngestError

Item = TypeVar("Item")
Result = TypeVar("Result")

_QUEUED_PER_WORKER = 32
_BATCHES_PER_WORKER, _LARGEST_BATCH = 100, 16

_may_fork = False
_progress_stream: TextIO | None = None
_inherited: list[Callable[[int], Any]] = []


def prefer_processes() -> None:
    """Fork workers where that is safe: on Linux, in a program that has no threads of its own.

    Threads spend a third of their time waiting for one another, but start at once on any system.
    """
    global _may_fork
    _may_fork = sys.platform == "linux"
    tqdm.monitor_interval = 0  # or it would start a thread


def show_progress_on(stream: TextIO) -> None:
    """For a command whose standard error no longer leads straight to the terminal."""
    global _progress_stream
    _progress_stream = stream


def in_parallel(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    title: str,
    workers: int,
    *,
    in_threads: bool = False,
) -> Iterator[Result]:
    """Apply `work`, yielding in order while the workers go on."""
    # Handing over costs as much as a capture that is already done, so many go at once.
    size = min(_LARGEST_BATCH, 1 + len(items) // (_BATCHES_PER_WORKER * workers))
    starts = range(0, len(items), size)

    def do_batch(start: int) -> list[Result]:
        return [work(item) for item in items[start : start + size]]

    with (
        _libraries_on_one_thread(),
        _pool(do_batch, min(workers, len(starts)), in_threads) as submit,
        tqdm(
            desc=title,
            total=len(items),
            file=_progress_stream,
            leave=False,
            disable=None,
            delay=0.5,
        ) as bar,
    ):
        pending: deque[Any] = deque()
        for start in starts:
            pending.append(submit(start))
            while len(pending) > (0 if start == starts[-1] else _QUEUED_PER_WORKER * workers):
                results = pending.popleft().result()
                yield from results
                bar.update(len(results))


@contextmanager
def _libraries_on_one_thread() -> Iterator[None]:
    """The captures are the parallel work. On Windows, BLAS's threads can crash beside ours."""
    opencv_threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        cv2.setNumThreads(opencv_threads)


@contextmanager
def _pool(
    work: Callable[[int], Any], workers: int, in_threads: bool
) -> Iterator[Callable[[int], Any]]:
    # Once glibc has freed a block this large, it reuses smaller ones, and does not fetch each
    # frame's memory afresh from the system. The block is never touched, so it costs nothing.
    np.empty(30 * 2**20, np.uint8)
    pool: Executor
    if _may_fork and workers > 1 and not in_threads:
        pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start, (work,))
        work = _do_inherited
    else:
        pool = ThreadPoolExecutor(max(workers, 1))
    try:
        yield lambda index: pool.submit(work, index)
    except BrokenExecutor:
        raise IngestError(
            "a worker was killed, perhaps for lack of memory; try fewer --workers. "
            "Finished work is kept"
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start(work: Callable[[int], Any]) -> None:
    _inherited.append(work)
    gc.freeze()  # searching the parent's objects would copy their memory
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to answer
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _do_inherited(index: int) -> Any:
    return _inherited[0](index)


def _exit_with_parent() -> None:
    """A worker that outlived a killed run would keep the dataset's lock."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
