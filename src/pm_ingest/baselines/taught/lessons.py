"""An annotated frame, boiled down to what the head learns from."""

from collections.abc import Collection
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from pm_ingest.baselines.taught.backbone import PATCHES, Backbone
from pm_ingest.baselines.taught.scene import Levels, overview_of, surroundings_of
from pm_ingest.imaging.arrays import IGNORE, Array

_PIXELS_PER_STRATUM = 10_000
_EDGE = 0.005  # of the frame's longer side
_FLIPS = ((), (0, 1), (1,), (0,))
MOST_VIEWS = len(_FLIPS)
_LEAST_PATCHES = 0.6  # of those that the backbone usually gets
_BRIGHTNESS_SPREAD, _CAST_SPREAD = 0.1, 0.04


@dataclass(frozen=True)
class Lesson:
    """Pixels drawn from one frame. All tensors but `views` have a row for each."""

    views: list[Tensor]
    """The backbone's patches: first of the frame as it is, then of altered copies."""
    places: Tensor
    """Across and down, from -1 to 1."""
    features: Tensor
    classes: Tensor
    weights: Tensor
    """The share of the frame that the pixel stands for."""
    owners: Tensor
    """The number of the leaf that it lies on, or nearest to."""

    def only(self, leaves: Collection[int]) -> "Lesson":
        kept = torch.isin(self.owners, torch.tensor(list(leaves), dtype=self.owners.dtype))
        rows = self.places, self.features, self.classes, self.weights, self.owners
        return Lesson(self.views, *(values[kept] for values in rows))


def views_of(
    picture: Array, backbone: Backbone, count: int, random: np.random.Generator
) -> list[Tensor]:
    """Patches of a flipped copy are flipped back, so that all views share the frame's places."""
    views = [backbone(picture)]
    for axes in _FLIPS[1:count]:
        altered = (np.flip(picture, axes) * random_gains(3, random)).clip(0, 1)
        patches = round(PATCHES * random.uniform(_LEAST_PATCHES, 1))
        views.append(backbone(np.ascontiguousarray(altered), patches).flip(axes))
    return [view.half().cpu() for view in views]


def random_gains(channels: int, random: np.random.Generator) -> Array:
    """Another exposure, under another lamp."""
    logarithms = random.normal(0, _BRIGHTNESS_SPREAD) + random.normal(0, _CAST_SPREAD, channels)
    gains: Array = np.exp(logarithms).astype(np.float32)
    return gains


def draw_pixels(mask: Array, random: np.random.Generator) -> tuple[Array, Array, Array]:
    """Rows, columns and weights: as many from each class's edges as from its inside.

    So a colony of ten pixels is drawn whole, and the weights keep the areas true.
    """
    side = 2 * round(_EDGE * max(mask.shape)) + 1
    is_edge = cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, np.ones((side, side), np.uint8)) > 0
    drawn, weights = [], []
    for number in np.flatnonzero(cv2.calcHist([mask], [0], None, [IGNORE], [0, IGNORE])):
        is_of_class = mask == int(number)
        for stratum in (is_of_class & is_edge, is_of_class & ~is_edge):
            if len(pixels := np.flatnonzero(stratum)):
                count = min(len(pixels), _PIXELS_PER_STRATUM)
                drawn.append(random.choice(pixels, count, replace=False))
                weights.append(np.full(count, len(pixels) / count / mask.size, np.float32))
    rows, cols = np.unravel_index(np.concatenate(drawn), mask.shape)
    return rows, cols, np.concatenate(weights)


def values_at(grid: Tensor, places: Tensor) -> Tensor:
    """From a (rows, cols, depth) grid over the frame, bilinearly: a row for each place."""
    sampled = nn.functional.grid_sample(
        grid.permute(2, 0, 1)[None], places[None, None], padding_mode="border", align_corners=False
    )
    return sampled[0, :, 0].T


def lesson_of(
    image: Array,
    mask: Array,
    owners: Array,
    levels: Levels,
    views: list[Tensor],
    random: np.random.Generator,
) -> Lesson:
    rows, cols, weights = draw_pixels(mask, random)
    across_and_down = (np.stack([cols, rows], axis=1) + 0.5) / mask.shape[::-1]
    places = torch.from_numpy(2 * across_and_down - 1).float()
    around = values_at(torch.from_numpy(surroundings_of(overview_of(image, levels))), places)
    features = torch.cat([torch.from_numpy(levels.of(image[rows, cols])), around], dim=1)
    classes, leaves = (
        torch.from_numpy(plane[rows, cols].astype(np.int64)) for plane in (mask, owners)
    )
    return Lesson(views, places, features, classes, torch.from_numpy(weights), leaves)
