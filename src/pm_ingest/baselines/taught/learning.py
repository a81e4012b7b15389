"""Training the head. It takes seconds, because the backbone's work is done beforehand."""

import threading
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from pm_ingest.baselines.taught.head import Head
from pm_ingest.baselines.taught.lessons import Lesson, random_gains, values_at
from pm_ingest.baselines.taught.scene import FEATURES_PER_CHANNEL
from pm_ingest.baselines.training import rate_share

STEPS = 800
_LEARNING_RATE, _WEIGHT_DECAY = 0.01, 0.05
_FRAMES_PER_STEP, _PIXELS_PER_FRAME = 4, 2048
_DROPPED_SHARE = 0.3  # of the backbone's features in each step, so that no few are relied on
# This share of pixels must do without the backbone, or the head learns where each lesion lay.
_WITHOUT_CONTEXT = 0.5
_NOISE_LEVEL = 0.01  # differences below this are not magnified by whitening
_DICE_WEIGHT = 0.5
# In log odds. New leaves have lesions unlike any that were drawn, so more are missed than made up.
_LESION_FAVOUR = 1.0
_SEEDING = threading.Lock()  # folds learn side by side, and PyTorch has one generator


def train_head(lessons: Sequence[Lesson], classes: int, steps: int, seed: int) -> Head:
    """On the CPU, where steps this small are quickest and can be repeated exactly."""
    random = np.random.default_rng(seed)
    channels = lessons[0].features.shape[1] // FEATURES_PER_CHANNEL
    with _SEEDING, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        head = Head(lessons[0].views[0].shape[2], channels, classes)
    head.mean, head.whitening = _whitening(lessons)
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = _LEARNING_RATE * rate_share(step, steps)
        chosen = random.permutation(max(len(lessons), _FRAMES_PER_STEP))[:_FRAMES_PER_STEP]
        parts = [_part_of(lessons[index % len(lessons)], head, random) for index in chosen]
        features, context, truth, weights = map(torch.cat, zip(*parts, strict=True))
        optimiser.zero_grad()
        torch.autograd.backward(_loss(head(features, context), truth, weights))
        optimiser.step()
    head.zero_grad()
    head.favour_lesions(_LESION_FAVOUR)
    return head.eval()


def _whitening(lessons: Sequence[Lesson]) -> tuple[Tensor, Tensor]:
    """Lesions differ from leaf by small shifts of colour, which this makes as plain as light."""
    features = torch.cat([lesson.features[:: len(lessons)] for lesson in lessons]).double()
    variances, axes = torch.linalg.eigh(torch.cov(features.T, correction=0))
    return features.mean(dim=0).float(), (axes / (variances + _NOISE_LEVEL**2).sqrt()).float()


def _part_of(lesson: Lesson, head: Head, random: np.random.Generator) -> tuple[Tensor, ...]:
    """Some pixels of one view: their features, context, classes and weights."""
    rows = torch.from_numpy(random.integers(len(lesson.classes), size=_PIXELS_PER_FRAME))
    patches = lesson.views[random.integers(len(lesson.views))]
    is_kept = random.random(patches.shape[2]) > _DROPPED_SHARE
    scales = torch.from_numpy(is_kept / (1 - _DROPPED_SHARE)).float()
    context = values_at(head.context(patches.float().mul_(scales)), lesson.places[rows])
    context = context * torch.from_numpy(random.random((len(rows), 1)) >= _WITHOUT_CONTEXT)
    gains = random_gains(lesson.features.shape[1] // FEATURES_PER_CHANNEL, random)
    features = lesson.features[rows] * torch.from_numpy(np.tile(gains, FEATURES_PER_CHANNEL))
    return features, context, lesson.classes[rows], lesson.weights[rows] * len(lesson.classes)


def _loss(logits: Tensor, truth: Tensor, weights: Tensor) -> Tensor:
    """Cross-entropy keeps the areas true. Dice makes a rare class count as much as a common one."""
    log_chances = logits.T.contiguous().log_softmax(dim=0)
    true = nn.functional.one_hot(truth, len(log_chances)).T * (weights / weights.sum())
    predicted = log_chances.exp() * (weights / weights.sum())
    is_present = true.sum(dim=1) > 0
    hits = (log_chances.exp() * true).sum(dim=1)[is_present]
    dice = 2 * hits / (true + predicted).sum(dim=1)[is_present]
    return -(log_chances * true).sum() + _DICE_WEIGHT * (1 - dice).mean()
