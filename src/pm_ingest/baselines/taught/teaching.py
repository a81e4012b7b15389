"""From annotated frames to a model, and to its score on leaves that it was not taught on."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
import torch

from pm_ingest.baselines.hardware import on_one_thread
from pm_ingest.baselines.metrics import confusion_matrix
from pm_ingest.baselines.progress import Progress
from pm_ingest.baselines.scoring import Outcome
from pm_ingest.baselines.taught.backbone import Backbone
from pm_ingest.baselines.taught.head import Head
from pm_ingest.baselines.taught.learning import train_head
from pm_ingest.baselines.taught.lessons import MOST_VIEWS, Lesson, lesson_of, views_of
from pm_ingest.baselines.taught.model import TaughtModel
from pm_ingest.baselines.taught.scene import Levels, overview_of, picture_of, surroundings_of
from pm_ingest.errors import IngestError
from pm_ingest.imaging.arrays import BACKGROUND, IGNORE, Array
from pm_ingest.store.records import CaptureRow

_VIEWS_IN_ALL = 60  # what the backbone has time for; many frames need no altered copies
_MOST_THREADS = 4  # each holds a frame
_SCORED_ROWS = 256  # at a time, so that no frame is held as 64-bit numbers

Item = TypeVar("Item")
Done = TypeVar("Done")


class Annotated(NamedTuple):
    image: Array
    mask: Array
    owners: Array
    """For each pixel, the position among the frame's leaves of the nearest one."""


@dataclass(frozen=True)
class AnnotatedFrame:
    leaves: Sequence[CaptureRow]
    read: Callable[[], Annotated]
    """Called again for scoring, so that only one frame at a time is in memory."""


class Teacher:
    """Looks at each frame once, and can then teach a head from any of their leaves."""

    def __init__(
        self,
        frames: Sequence[AnnotatedFrame],
        classes: int,
        levels: Levels,
        backbone: Backbone,
        *,
        steps: int,
        seed: int,
        progress: Progress,
    ) -> None:
        self._frames, self._classes, self._levels = frames, classes, levels
        self._backbone, self._steps, self._seed = backbone, steps, seed
        self._progress = progress
        self._lessons = self._side_by_side(self._study, range(len(frames)), "looking")

    @property
    def classes_seen(self) -> set[int]:
        return {
            int(number) for lesson in self._lessons for number in np.unique(lesson.classes.numpy())
        }

    def teach(self, folds: Sequence[set[str]]) -> tuple[TaughtModel, list[list[Outcome]]]:
        """The model of all leaves; and how each fold's groups fared with a head of the others."""
        (head, _), *held_out = self._side_by_side(self._trial, [set(), *folds], "learning")
        return TaughtModel(self._backbone, head, self._levels), [scored for _, scored in held_out]

    def _side_by_side(
        self, work: Callable[[Item], Done], items: Sequence[Item], title: str
    ) -> list[Done]:
        pool = ThreadPoolExecutor(min(torch.get_num_threads(), _MOST_THREADS))
        with on_one_thread():
            try:
                futures = [pool.submit(work, item) for item in items]
                return [future.result() for future in self._progress.bar(futures, title)]
            finally:
                pool.shutdown(cancel_futures=True)

    def _trial(self, groups: set[str]) -> tuple[Head, list[Outcome]]:
        """Teach without `groups`, and score their leaves as a saved model would mask them."""
        head, outcomes = self._head_without(groups), []
        for frame, lesson in zip(self._frames, self._lessons, strict=True):
            if scored := [at for at, leaf in enumerate(frame.leaves) if leaf.group_id in groups]:
                image, mask, owners = frame.read()
                around = surroundings_of(overview_of(image, self._levels))
                answer = head.segment(image, self._levels, around, lesson.views[0])
                for at in scored:
                    if (counted := (owners == at) & (mask != IGNORE)).any():
                        outcomes.append(self._outcome(frame.leaves[at], mask, *answer, counted))
        return head, outcomes

    def _study(self, number: int) -> Lesson:
        image, mask, owners = self._frames[number].read()
        random = np.random.default_rng([self._seed, number])
        count = int(np.clip(_VIEWS_IN_ALL // len(self._frames), 1, MOST_VIEWS))
        views = views_of(
            picture_of(overview_of(image, self._levels)), self._backbone, count, random
        )
        return lesson_of(image, mask, owners, self._levels, views, random)

    def _head_without(self, groups: set[str]) -> Head:
        lessons = []
        for frame, lesson in zip(self._frames, self._lessons, strict=True):
            kept = [at for at, leaf in enumerate(frame.leaves) if leaf.group_id not in groups]
            part = lesson if len(kept) == len(frame.leaves) else lesson.only(kept)
            if len(part.classes):
                lessons.append(part)
        if not lessons:
            raise IngestError("nearly every annotated pixel is marked ignore. Annotate more leaves")
        return train_head(lessons, self._classes, self._steps, self._seed)

    def _outcome(
        self, leaf: CaptureRow, mask: Array, answer: Array, uncertainty: Array, counted: Array
    ) -> Outcome:
        bands = [np.s_[top : top + _SCORED_ROWS] for top in range(0, len(mask), _SCORED_ROWS)]
        confusions = [
            confusion_matrix(mask[band][counted[band]], answer[band][counted[band]], self._classes)
            for band in bands
        ]
        doubt = float(uncertainty[counted & (answer != BACKGROUND)].sum()) / 255
        return Outcome(leaf.sample_id, leaf.capture_id, np.sum(confusions, axis=0), -1, None, doubt)
