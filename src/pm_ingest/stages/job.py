"""What every worker needs to know."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import psutil

from pm_ingest.config.recipe import Recipe
from pm_ingest.instruments.adapter import Adapter
from pm_ingest.instruments.capture import Layout
from pm_ingest.instruments.leaf_finder import LeafFinder
from pm_ingest.stages.workers import Item, Result, in_parallel

_MOST_DEFAULT_WORKERS = 16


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
        workers = workers or self.recipe.workers or self.default_workers()
        return in_parallel(work, items, title, workers)
