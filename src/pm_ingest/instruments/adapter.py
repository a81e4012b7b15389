"""What the pipeline asks of an instrument."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from pm_ingest.config.annotations import AnnotationSettings
from pm_ingest.config.recipe import Recipe
from pm_ingest.instruments.capture import Capture, CapturePlan, CaptureReading, Discovery
from pm_ingest.instruments.drawn_masks import is_correction
from pm_ingest.instruments.masking import Masking
from pm_ingest.instruments.scene import Scene, scene_of
from pm_ingest.instruments.source import SourceFile, SourceTree
from pm_ingest.store.records import Notice


class Adapter(ABC):
    """An instrument, set up by one recipe. It must pickle small: it travels to Dask workers."""

    revision: ClassVar[int] = 1
    """Raise this when the same files would give other results, so that caches are not reused."""
    memory_per_capture: ClassVar[int] = 200 * 2**20

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        drawing = recipe if isinstance(recipe, AnnotationSettings) else AnnotationSettings()
        self.masking = Masking(drawing, encoding=recipe.encoding)
        """The pipeline completes this once it has discovered the captures."""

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

    def open(
        self, plan: CapturePlan, files: Mapping[str, SourceFile], choices: Mapping[str, Any]
    ) -> Scene:
        """The frame, ready for a person's mask or a model's. By default, as `read` gives it."""
        own = {role: file for role, file in files.items() if not is_correction(role)}
        return scene_of(self.read(plan, own, choices), self.masking.layout.channels)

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


class SceneAdapter(Adapter):
    """For an instrument whose values, measurements or pose depend on the mask."""

    @abstractmethod
    def open(
        self, plan: CapturePlan, files: Mapping[str, SourceFile], choices: Mapping[str, Any]
    ) -> Scene:
        """As `read`, but leave the mask open."""

    def read(
        self, plan: CapturePlan, files: Mapping[str, SourceFile], choices: Mapping[str, Any]
    ) -> Capture:
        return self.masking.capture(self.open(plan, files, choices), files)
