"""The part that is learned: from a pixel, its surroundings and its patch, to its class."""

import itertools
import math

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from pm_ingest.baselines.taught.scene import FEATURES_PER_CHANNEL, Levels
from pm_ingest.imaging.arrays import BACKGROUND, LEAF, Array

_WIDTH = 32
_WINDOW, _SURVEY_STEP = 96, 8  # in pixels: a window's work fits into the processor's cache
_SURE = 0.9
_SPECK = 0.02  # of the largest leaf


class Head(nn.Module):
    mean: Tensor
    whitening: Tensor

    def __init__(self, backbone_width: int, channels: int, classes: int) -> None:
        super().__init__()
        features = FEATURES_PER_CHANNEL * channels
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("whitening", torch.eye(features))
        self.context = nn.Sequential(
            nn.Linear(backbone_width, 2 * _WIDTH), nn.GELU(), nn.Linear(2 * _WIDTH, _WIDTH)
        )
        self.local = nn.Linear(features, _WIDTH, bias=False)
        self.decide = nn.Sequential(
            nn.ReLU(inplace=True),
            nn.Linear(_WIDTH, _WIDTH),
            nn.ReLU(inplace=True),
            nn.Linear(_WIDTH, classes),
        )

    def forward(self, features: Tensor, context: Tensor) -> Tensor:
        """Logits, from pixels' features and `self.context` of their patches, a row for each."""
        weights = self.whitening @ self.local.weight.T
        logits: Tensor = self.decide(torch.addmm(context, features - self.mean, weights))
        return logits

    @torch.no_grad()
    def favour_lesions(self, log_odds: float) -> None:
        self.get_parameter("decide.3.bias")[LEAF + 1 :] += log_odds

    @torch.inference_mode()
    def segment(
        self, image: Array, levels: Levels, surroundings: Array, patches: Tensor
    ) -> tuple[Array, Array]:
        """Each pixel's class, and its uncertainty from 0 to 255.

        A sparse survey finds the windows that are surely backdrop. In all others, every pixel is
        judged at the frame's full resolution, so that the smallest colony is seen.
        """
        device, shape = self.mean.device, image.shape[:2]
        context = self.context(patches.to(device, torch.float32))
        around = torch.from_numpy(surroundings).to(device)

        def chances_in(rows: slice, cols: slice) -> Array:
            own = torch.from_numpy(levels.of(image[rows, cols])).to(device)
            features = torch.cat([own, _stretched(around, shape, rows, cols)], dim=2)
            logits = self(
                features.flatten(0, 1), _stretched(context, shape, rows, cols).flatten(0, 1)
            )
            chances: Array = logits.T.contiguous().softmax(dim=0).cpu().numpy()
            return chances.reshape(-1, *own.shape[:2])

        step = max(1, min(_SURVEY_STEP, min(shape) // _WINDOW))
        bands = range(0, shape[0], step * _WINDOW)
        survey = np.vstack(
            [
                chances_in(slice(top, top + step * _WINDOW, step), slice(0, None, step))[BACKGROUND]
                for top in bands
            ]
        )
        may_be_leaf = cv2.dilate((survey < _SURE).view(np.uint8), np.ones((3, 3), np.uint8))
        mask, uncertainty = np.zeros((2, *shape), np.uint8)
        for top, left in itertools.product(*(range(0, side, _WINDOW) for side in shape)):
            window = np.s_[top : top + _WINDOW, left : left + _WINDOW]
            surveyed = tuple(
                slice(side.start // step, math.ceil(side.stop / step)) for side in window
            )
            if may_be_leaf[surveyed].any():
                mask[window], uncertainty[window] = _verdicts(chances_in(*window))
        return _without_specks(mask), uncertainty


def _stretched(grid: Tensor, shape: tuple[int, ...], rows: slice, cols: slice) -> Tensor:
    """Part of a (rows, cols, depth) grid, as if all of it were resized bilinearly to `shape`."""
    down, top = _shares(rows, shape[0], grid.shape[0])
    across, left = _shares(cols, shape[1], grid.shape[1])
    part = grid[top : top + down.shape[1], left : left + across.shape[1]]
    widened = across.to(grid.device) @ part
    return (down.to(grid.device) @ widened.flatten(1)).reshape(len(down), len(across), -1)


def _shares(pixels: slice, length: int, cells: int) -> tuple[Tensor, int]:
    """For each pixel, the shares of the nearby cells in it; and which cell is the first."""
    centres = (np.arange(*pixels.indices(length)) + 0.5) * cells / length - 0.5
    centres = centres.clip(0, cells - 1)
    nearby = np.arange(math.floor(centres[0]), math.ceil(centres[-1]) + 1)
    shares = (1 - np.abs(centres[:, None] - nearby)).clip(0).astype(np.float32)
    return torch.from_numpy(shares), int(nearby[0])


def _verdicts(chances: Array) -> tuple[Array, Array]:
    """Leaf or not comes first: a pixel torn between leaf and lesion is no backdrop."""
    best, best_chance = np.ones(chances.shape[1:], np.uint8), chances[1]
    for number, chance in enumerate(chances[2:], 2):  # several times quicker than argmax
        best[chance > best_chance] = number
        best_chance = np.maximum(chance, best_chance)
    best[chances[BACKGROUND] > 0.5] = BACKGROUND
    return best, np.rint(255 * (1 - chances.max(axis=0)))


def _without_specks(mask: Array) -> Array:
    """Crumbs on the backdrop are no leaves. Lesions on a leaf stay, however small."""
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    areas = [cv2.contourArea(outline) for outline in outlines]
    least = _SPECK * max(areas, default=0)
    specks = [outline for outline, area in zip(outlines, areas, strict=True) if area < least]
    return cv2.drawContours(mask, specks, -1, (BACKGROUND,), cv2.FILLED)
