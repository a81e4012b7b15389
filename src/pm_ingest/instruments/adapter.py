"""What the pipeline asks of an instrument."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from pm_ingest.config.recipe import Recipe
from pm_ingest.instruments.capture import Capture, CapturePlan, CaptureReading, Discovery
from pm_ingest.instruments.leaf_finder import LeafFinder
from pm_ingest.instruments.source import SourceFile, SourceTree
from pm_ingest.instruments.tray import Tray, tissue_of
from pm_ingest.store.records import Notice


class Adapter(ABC):
    """An instrument, set up by one recipe. It must pickle small: it travels to Dask workers."""

    revision: ClassVar[int] = 1
    """Raise this when the same files would give other results, so that caches are not reused."""
    memory_per_capture: ClassVar[int] = 200 * 2**20
    mask_role: ClassVar[str | None] = None
    """The role in which `read` takes a person's mask picture, if it does."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe

    def outside_settings(self) -> dict[str, Any]:
        """The content, as JSON values, of the files that settings name, such as a profile."""
        return {}

    @abstractmethod
    def discover(self, source: SourceTree, choices: Mapping[str, Any]) -> Discovery:
        """Sort files into captures. `choices` is the last version's `Discovery.choices`."""

    @abstractmethod
    def read(
        self, plan: CapturePlan, files: Mapping[str, SourceFile], choices: Mapping[str, Any]
    ) -> Capture:
        """Read one capture from its files, given by role, or raise `BadFile`.

        It runs on several threads at once. Results are cached by the files' bytes, so they must
        not depend on ids or paths.
        """

    def read_tray(
        self,
        plan: CapturePlan,
        files: Mapping[str, SourceFile],
        choices: Mapping[str, Any],
        finder: LeafFinder,
    ) -> Tray:
        """Read a frame that is to be cut. By default, its leaves are sought in `read`'s mask."""
        frame = self.read(plan, files, choices)
        tissue = tissue_of(frame)
        return Tray(frame, finder.in_tissue(tissue), tissue)

    def review(self, readings: Sequence[CaptureReading], choices: dict[str, Any]) -> list[Notice]:
        """Compare the captures, read or rejected: add flags or rejections, or make more choices.

        Where frames are cut, these are the whole frames, and have no `computed` values.
        """
        return []

    def join_to_leaves(
        self, leaves: Mapping[str, Sequence[CaptureReading]], others: Sequence[CapturePlan]
    ) -> dict[str, str]:
        """Give leaves, listed by frame, the values of those `others` that have no pixels.

        Returns the id of each plan that has joined a leaf, with that leaf's.
        """
        return {}

    def review_leaves(self, readings: Sequence[CaptureReading]) -> list[Notice]:
        """Where frames are cut: compare their leaves, and add flags."""
        return []
