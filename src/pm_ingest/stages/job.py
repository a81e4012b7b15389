"""What every worker needs to know."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
import psutil

from pm_ingest.config.recipe import Recipe
from pm_ingest.instruments.adapter import Adapter
from pm_ingest.instruments.capture import Layout
from pm_ingest.instruments.leaf_finder import LeafFinder
from pm_ingest.stages.workers import Item, Result, in_parallel

if TYPE_CHECKING:
    from pm_ingest.baselines.segmenter import Segmenter

_MOST_DEFAULT_WORKERS = 16
_WORKERS_WAITING_FOR_A_SHARE = 1  # so that a file is always on its way
_MOST_WITH_A_MODEL = 2  # which keeps 12 MP photos under 1.5 GiB


@dataclass(frozen=True)
class Job:
    """Small enough to send to every worker."""

    adapter: Adapter
    root: Path
    layout: Layout
    choices: dict[str, Any]
    pixel_settings: str
    """A checksum of everything but its files that a capture's tiles depend on."""
    finder: LeafFinder | None = None
    """Where frames are cut."""
    segmenter: "Segmenter | None" = None
    source_is_slow: bool = False

    @property
    def recipe(self) -> Recipe:
        return self.adapter.recipe

    def default_workers(self) -> int:
        affordable = psutil.virtual_memory().available // 2 // self.adapter.memory_per_capture
        most = _MOST_WITH_A_MODEL if self.segmenter else _MOST_DEFAULT_WORKERS
        waiting = _WORKERS_WAITING_FOR_A_SHARE if self.source_is_slow else 0
        return max(1, min(cv2.getNumberOfCPUs() + waiting, int(affordable), most))

    def map(
        self,
        work: Callable[[Item], Result],
        items: Sequence[Item],
        title: str,
        workers: int | None = None,
    ) -> Iterator[Result]:
        workers = workers or self.recipe.workers or self.default_workers()
        # Threads share one copy of a model, and PyTorch may hang in a forked process.
        return in_parallel(work, items, title, workers, in_threads=self.segmenter is not None)
