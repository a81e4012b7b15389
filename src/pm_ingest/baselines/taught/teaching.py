"""From annotated frames to a model, and to its score on leaves that it was not taught on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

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
_SCORED_ROWS = 256  # at a time, so that no frame is held as 64-bit numbers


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
        self._shown = progress.shown
        random = np.random.default_rng(seed)
        self._lessons = [self._study(frame, random) for frame in progress.bar(frames, "looking")]

    @property
    def classes_seen(self) -> set[int]:
        return {number for lesson in self._lessons for number in lesson.classes.unique().tolist()}

    def model(self) -> TaughtModel:
        head = self._head_without(set(), Progress(self._shown))
        return TaughtModel(self._backbone, head, self._levels)

    def held_out(self, groups: set[str], title: str) -> list[Outcome]:
        """Teach without `groups`, and score their leaves as a saved model would mask them."""
        progress = Progress(self._shown, f"{title}, ")
        head, outcomes = self._head_without(groups, progress), []
        for frame, lesson in zip(self._frames, self._lessons, strict=True):
            if scored := [at for at, leaf in enumerate(frame.leaves) if leaf.group_id in groups]:
                image, mask, owners = frame.read()
                around = surroundings_of(overview_of(image, self._levels))
                answer = head.segment(image, self._levels, around, lesson.views[0])
                for at in scored:
                    counted = (owners == at) & (mask != IGNORE)
                    outcomes.append(self._outcome(frame.leaves[at], mask, *answer, counted))
        return outcomes

    def _study(self, frame: AnnotatedFrame, random: np.random.Generator) -> Lesson:
        image, mask, owners = frame.read()
        count = int(np.clip(_VIEWS_IN_ALL // len(self._frames), 1, MOST_VIEWS))
        views = views_of(
            picture_of(overview_of(image, self._levels)), self._backbone, count, random
        )
        return lesson_of(image, mask, owners, self._levels, views, random)

    def _head_without(self, groups: set[str], progress: Progress) -> Head:
        lessons = []
        for frame, lesson in zip(self._frames, self._lessons, strict=True):
            kept = [at for at, leaf in enumerate(frame.leaves) if leaf.group_id not in groups]
            part = lesson if len(kept) == len(frame.leaves) else lesson.only(kept)
            if len(part.classes):
                lessons.append(part)
        if not lessons:
            raise IngestError("nearly every annotated pixel is marked ignore. Annotate more leaves")
        return train_head(lessons, self._classes, self._steps, self._seed, progress)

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
