"""What every worker needs to know, and the thread pool that they run on."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import cv2
import numpy as np
import psutil
from tqdm import tqdm

from pm_ingest.adapters.adapter import Adapter
from pm_ingest.adapters.capture import Layout
from pm_ingest.config.recipe import Recipe

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_DEFAULT_WORKERS = 16


@dataclass(frozen=True)
class Job:
    """Small enough to send to every worker."""

    adapter: Adapter
    root: Path
    layout: Layout
    settled: dict[str, Any]
    pixel_settings: str
    """A checksum of everything but its files that a capture's tiles depend on."""

    @property
    def recipe(self) -> Recipe:
        return self.adapter.recipe

    def default_workers(self) -> int:
        affordable = psutil.virtual_memory().available // 2 // self.adapter.memory_per_capture
        return max(1, min(cv2.getNumberOfCPUs(), int(affordable), _MOST_DEFAULT_WORKERS))

    def map(
        self,
        work: Callable[[Item], Result],
        items: Sequence[Item],
        title: str,
        workers: int | None = None,
    ) -> Iterator[Result]:
        """Apply `work` on threads, yielding in order while the workers go on."""
        workers = workers or self.recipe.workers or self.default_workers()
        pending: deque[Future[Result]] = deque()
        opencv_threads = cv2.getNumThreads()
        cv2.setNumThreads(1)  # the captures are the parallel work
        # Once glibc has freed a block this large, it reuses smaller ones, and does not fetch each
        # frame's memory afresh from the system. The block is never touched, so it costs nothing.
        np.empty(30 * 2**20, np.uint8)
        pool = ThreadPoolExecutor(workers)
        try:
            with tqdm(desc=title, total=len(items), leave=False, disable=None, delay=0.5) as bar:
                for submitted, item in enumerate(items, start=1):
                    pending.append(pool.submit(work, item))
                    while len(pending) > (32 * workers if submitted < len(items) else 0):
                        yield pending.popleft().result()
                        bar.update()
        finally:
            pool.shutdown(cancel_futures=True)
            cv2.setNumThreads(opencv_threads)
