"""A tray of wheat leaf segments, photographed over the days of an infection, with the truth."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from pm_ingest.imaging.arrays import Array
from pm_ingest.simulate.leaf_photo import WHITE_MILDEW, Colour

BLUE_CARD: Colour = (84, 150, 196)

_YELLOWED = np.array((176, 168, 62), np.float32)
_FILLED_SHARE = 0.72  # of the frame each way, which leaves room to shift and turn the tray


@dataclass(frozen=True)
class TrayPhoto:
    """A simulated photo of a tray and its known answers, all of one (rows, cols)."""

    rgb: Array
    """uint8, (rows, cols, 3)."""
    labels: Array
    """uint16: 0 off the leaves, and k on true leaf k, wherever the tray has moved it."""
    lesion_mask: Array
    """bool: where mildew hides at least half of the tissue's colour."""

    def severity_pct(self, leaf: int) -> float:
        """The share of true leaf `leaf` that lesions cover."""
        return 100 * float(self.lesion_mask[self.labels == leaf].mean())


def simulate_tray(
    seed: int,
    count: int = 8,
    day: float = 0,
    shape: tuple[int, int] = (600, 800),
    *,
    columns: int = 1,
    shift: tuple[float, float] = (0, 0),
    turn_deg: float = 0,
    removed: Collection[int] = (),
    final_severities_pct: Sequence[float] | None = None,
    yellowing: float = 0,
    shrinking: float = 0,
    backdrop_colour: Colour = BLUE_CARD,
) -> TrayPhoto:
    """Photograph `count` level segments, numbered from 1 in reading order, on `day`.

    `seed` decides the leaves, which are the same on every day. Mildew shows from about day 3, and
    by day 10 each leaf nears its final severity. The tray is turned clockwise about the frame's
    middle, then shifted by (rows, cols) pixels. `removed` leaves are absent. `yellowing` is from
    0 to 1, and `shrinking` is the share of their length and width that the leaves have lost.
    """
    finals = final_severities_pct
    if finals is not None and len(finals) != count:
        raise ValueError(f"{count} leaves need as many severities, not {len(finals)}")
    frame = np.array(shape[::-1])
    grid = np.array([columns, -(-count // columns)])
    cell = _FILLED_SHARE * frame / grid
    to_photo: Array = cv2.getRotationMatrix2D((frame / 2).tolist(), -turn_deg, 1)
    to_photo[:, 2] += shift[::-1]

    rgb: Array = np.full((*shape, 3), backdrop_colour, np.uint8)
    labels, lesion_mask = np.zeros(shape, np.uint16), np.zeros(shape, bool)
    for leaf in range(1, count + 1):
        if leaf in removed:
            continue
        rng = np.random.default_rng([seed, leaf])
        final_pct = rng.uniform(5, 60)
        severity_pct = _progress(day) * (final_pct if finals is None else finals[leaf - 1])
        length = cell[0] * rng.uniform(0.6, 0.88)
        width = min(cell[1] * 0.55, cell[0] / 9) * rng.uniform(0.7, 1)
        colours, cover, lesions = _segment(
            rng, round(length), round(width), severity_pct, yellowing
        )

        row, col = divmod(leaf - 1, columns)
        place = np.array([col, row]) - (grid - 1) / 2 + rng.uniform(-0.05, 0.05, 2)
        middle = np.array(cover.shape[::-1]) / 2
        tilt_deg = np.degrees(rng.uniform(-0.15, 0.15) * width / length)
        to_tray = cv2.getRotationMatrix2D(middle.tolist(), tilt_deg, 1 - shrinking)
        to_tray[:, 2] += frame / 2 + place * cell - middle
        move = to_photo @ np.vstack([to_tray, [0, 0, 1]])
        on_leaf = cv2.warpAffine(cover, move, shape[::-1]) > 127
        labels[on_leaf] = leaf
        rgb[on_leaf] = cv2.warpAffine(colours, move, shape[::-1])[on_leaf]
        lesion_mask |= on_leaf & (cv2.warpAffine(lesions, move, shape[::-1]) > 127)

    noise = np.random.default_rng([seed, 0, round(100 * day)]).integers(-3, 4, rgb.shape, np.int8)
    rgb = cv2.add(cv2.GaussianBlur(rgb, (3, 3), 0.5), noise, dtype=cv2.CV_8U)
    return TrayPhoto(rgb, labels, lesion_mask)


def _progress(day: float) -> float:
    """The share of its final severity that a leaf has reached: a logistic curve from 0."""
    return max(0, 1.1 / (1 + float(np.exp(0.8 * (5.5 - day)))) - 0.1)


def _segment(
    rng: np.random.Generator, length: int, width: int, severity_pct: float, yellowing: float
) -> tuple[Array, Array, Array]:
    """A level segment's colours, and its outline and lesions as 0 or 255."""
    rows, cols = 2 * width + 4, length + 4

    def bumps(down: int, along: int) -> Array:
        coarse = rng.standard_normal((down, along), dtype=np.float32)
        return cv2.resize(coarse, (cols, rows), interpolation=cv2.INTER_CUBIC)

    along = np.linspace(-1, 1, cols)
    taper = 1 - rng.uniform(0.05, 0.45) * ((1 + rng.choice([-1, 1]) * along) / 2) ** 2
    midrib = rows / 2 + rng.uniform(-0.15, 0.15) * width * (2 * along**2 - 1)
    across = (np.arange(rows)[:, None] - midrib) / (width / 2 * taper * (1 + 0.02 * bumps(1, 8)))
    cover = np.abs(across) <= 1
    cover[:, :2] = cover[:, -2:] = False

    green = rng.uniform(92, 135) * np.array([rng.uniform(0.55, 0.75), 1, rng.uniform(0.3, 0.55)])
    veins = 0.04 * np.cos(across * rng.uniform(8, 14)) + 0.1 * np.exp(-((across / 0.12) ** 2))
    colours = (1 + veins + 0.06 * bumps(4, 14))[..., None] * (
        green + yellowing * (_YELLOWED - green)
    )

    # One field, cut ever lower, makes pustules that stay put and spread.
    infection = bumps(8, 40) + 0.45 * bumps(2, 6)
    lesions = np.zeros_like(cover)
    if severity_pct > 0:
        level = np.quantile(infection[cover], 1 - severity_pct / 100)
        lesions = cover & (infection >= level)
        opacity = np.clip(0.5 + 1.2 * (infection - level), 0, 0.88)
        colours += opacity[..., None] * (np.array(WHITE_MILDEW) - colours)
    full = np.uint8(255)
    return np.clip(colours, 0, 255).astype(np.uint8), cover * full, lesions * full
