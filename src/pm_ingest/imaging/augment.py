"""Altering a tile for training, with its mask."""

from collections.abc import Sequence

import cv2
import numpy as np
import xxhash

from pm_ingest.config.augmentation import Augmentation
from pm_ingest.errors import UsageError
from pm_ingest.imaging.arrays import IGNORE, Array
from pm_ingest.imaging.channels import Channel
from pm_ingest.imaging.colour_jitter import jitter_colours
from pm_ingest.imaging.directions import check_turnable, turn_directions
from pm_ingest.imaging.tiling import foreground_of

_QUARTER_TURNS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}
_MOST_LEAF_LOST = 0.01
_LEAF_SAMPLES_ACROSS = 64
_PARTS_OF_A_MOVE = (1, 0.7, 0.5, 0.35, 0.25, 0.15, 0.1, 0.05, 0)


def check_augmentation(
    augmentation: Augmentation, channels: Sequence[Channel], photographic: bool
) -> None:
    """Refuse an augmentation that would give values that no instrument could have measured."""
    if augmentation.changes_colour and not photographic:
        names = ", ".join(channel.name for channel in channels)
        raise UsageError(
            f"colour augmentation would falsify the physical channels {names}; "
            "use the preset `geometric`"
        )
    check_turnable(channels, any_angle=augmentation.rotation != (0, 0))


def tile_generator(*identity: object) -> np.random.Generator:
    """Random numbers that depend on this tile alone, and on no other in the dataset."""
    return np.random.default_rng(xxhash.xxh3_128_intdigest(repr(identity).encode()))


def augment_tile(
    image: Array,
    mask: Array,
    channels: Sequence[Channel],
    augmentation: Augmentation,
    random: np.random.Generator,
    pose: int | None = None,
) -> tuple[Array, Array, str]:
    """Return an altered (rows, cols, channels) image, its mask, and what was done.

    `pose` counts through the flips and turns, the unchanged tile last; by default it is random.
    """
    done = []
    flipped, quarter_turns = bool(random.random() < augmentation.flip), 0
    if augmentation.flips_and_turns:
        # A quarter turn would change the shape of an oblong tile.
        turns = (0, 1, 2, 3) if mask.shape[0] == mask.shape[1] else (0, 2)
        # At even chances, flips are counted through as turns are, so that all copies differ.
        flips = (True, False) if augmentation.flip == 0.5 else (flipped,)
        poses = [(flip, turn) for flip in flips for turn in reversed(turns)]
        changed = [one for one in poses if one != (False, 0)]
        chosen = random.integers(len(poses)) if pose is None else pose % len(changed)
        flipped, quarter_turns = poses[chosen]
    if flipped:
        image, mask = cv2.flip(image, 1), cv2.flip(mask, 1)
        done.append("flip")
    if quarter_turns:
        image, mask = _turn(image, quarter_turns), _turn(mask, quarter_turns)
        done.append(f"turn={90 * quarter_turns}")
    if augmentation.changes_colour:
        image = jitter_colours(image, augmentation, random, done)

    angle, scale = random.uniform(*augmentation.rotation), random.uniform(*augmentation.scale)
    shift = random.uniform(*augmentation.shift, size=2)
    if augmentation.keeps_leaf:
        angle, scale, shift = _within_frame(mask, angle, scale, shift)
    if angle or scale != 1 or shift.any():
        image, mask = _warp(image, mask, angle, scale, shift)
        done.append(f"rotation={angle:.1f} scale={scale:.3f} shift={shift[0]:.3f},{shift[1]:.3f}")
    image = image.reshape(*mask.shape, len(channels))  # OpenCV drops an axis of length 1
    image = turn_directions(image, channels, flipped, 90 * quarter_turns + angle)
    return image, mask, " ".join(done) or "none"


def _turn(array: Array, quarter_turns: int) -> Array:
    if array.ndim == 3 and array.shape[2] > 4:  # more than OpenCV, which is faster, can turn
        return np.ascontiguousarray(np.rot90(array, quarter_turns))
    return cv2.rotate(array, _QUARTER_TURNS[quarter_turns])


def _within_frame(
    mask: Array, angle: float, scale: float, shift: Array
) -> tuple[float, float, Array]:
    """Lessen each move in turn, until the leaf stays in the tile."""
    step = max(1, min(mask.shape) // _LEAF_SAMPLES_ACROSS)
    rows, cols = np.nonzero(foreground_of(np.ascontiguousarray(mask[::step, ::step])))
    points = np.stack([cols * step, rows * step, np.ones_like(rows)])

    def fits(angle: float, scale: float, shift: Array) -> bool:
        x, y = np.rint(_matrix(mask.shape, angle, scale, shift) @ points)
        outside = (x < 0) | (x >= mask.shape[1]) | (y < 0) | (y >= mask.shape[0])
        return bool(np.count_nonzero(outside) <= _MOST_LEAF_LOST * outside.size)

    still = np.zeros(2)
    scales = (1 + part * (scale - 1) for part in _PARTS_OF_A_MOVE)
    scale = next(less for less in scales if fits(0, less, still))
    angle *= next(part for part in _PARTS_OF_A_MOVE if fits(part * angle, scale, still))
    shift = shift * next(part for part in _PARTS_OF_A_MOVE if fits(angle, scale, part * shift))
    return angle, scale, shift


def _matrix(shape: tuple[int, ...], angle: float, scale: float, shift: Array) -> Array:
    rows, cols = shape
    matrix: Array = cv2.getRotationMatrix2D(((cols - 1) / 2, (rows - 1) / 2), angle, scale)
    matrix[:, 2] += shift[1] * cols, shift[0] * rows
    return matrix


def _warp(
    image: Array, mask: Array, angle: float, scale: float, shift: Array
) -> tuple[Array, Array]:
    rows, cols = mask.shape
    matrix = _matrix(mask.shape, angle, scale, shift)
    # Blending would invent physical values at the leaf's edge and across the wrap of an angle.
    blend = cv2.INTER_LINEAR if image.dtype == np.uint8 else cv2.INTER_NEAREST
    return (
        cv2.warpAffine(image, matrix, (cols, rows), flags=blend),
        cv2.warpAffine(mask, matrix, (cols, rows), flags=cv2.INTER_NEAREST, borderValue=(IGNORE,)),
    )
