"""Photos of one wheat leaf on a plain backdrop, with the true leaf and lesion masks."""

from dataclasses import dataclass

import cv2
import numpy as np
import simplejpeg

from pm_ingest.imaging.arrays import LEAF, Array

PHONE_SHAPE = (3024, 4032)
SEVERITY_BY_GRADE = {"0": 0.0, "1": 3.0, "3": 10.0, "5": 20.0, "7": 38.0, "9": 62.0}

Colour = tuple[int, int, int]

WHITE_PAPER: Colour = (236, 235, 231)
WHITE_MILDEW: Colour = (226, 227, 216)
YELLOW_RUST: Colour = (214, 178, 52)
BROWN_BLOTCH: Colour = (116, 76, 42)

_SMALLEST_SIDE_PX = 32


@dataclass(frozen=True)
class LeafPhoto:
    """A simulated photo and its known answers, all of one (rows, cols)."""

    rgb: Array
    """uint8, (rows, cols, 3)."""
    leaf_mask: Array
    """uint8: 1 on the leaf, lesions included, and 0 elsewhere."""
    lesion_mask: Array
    """bool: where a lesion hides at least half of the tissue's colour."""

    @property
    def severity_pct(self) -> float:
        """The share of the visible leaf that lesions cover."""
        return 100 * int(self.lesion_mask.sum()) / int(self.leaf_mask.sum())


def simulate_leaf_photo(
    seed: int,
    severity_pct: float = 10.0,
    shape: tuple[int, int] = (768, 1024),
    *,
    scene_seed: int | None = None,
    angle_deg: float | None = None,
    crosses_frame: bool = False,
    lesion_colour: Colour = WHITE_MILDEW,
    backdrop_colour: Colour = WHITE_PAPER,
) -> LeafPhoto:
    """Photograph a leaf of which `severity_pct` is lesion, as an image of `shape` (rows, cols).

    `seed` decides the leaf: colour, veins, pustules and the fine points of its outline.
    `scene_seed` (by default the same) decides its size and pose, the paper and the light, so
    leaves that share it are look-alikes. `angle_deg` fixes the long axis, clockwise from
    horizontal. With `crosses_frame`, both ends of the leaf lie outside the photo.
    """
    if not 0 <= severity_pct <= 100:
        raise ValueError(f"severity_pct must be from 0 to 100, not {severity_pct}")
    if min(shape) < _SMALLEST_SIDE_PX:
        raise ValueError(f"shape must be at least {_SMALLEST_SIDE_PX} each way, not {shape}")
    leaf_rng = np.random.default_rng([seed, 0])
    scene_rng = np.random.default_rng([seed if scene_seed is None else scene_seed, 1])

    to_photo, blade_shape = _place_blade(scene_rng, shape, angle_deg, crosses_frame)

    def into_photo(blade_layer: Array) -> Array:
        return cv2.warpAffine(blade_layer, to_photo, shape[::-1])

    across, cover = _blade_outline(leaf_rng, blade_shape, bend=scene_rng.uniform(-0.5, 0.5))
    photo_cover = into_photo(cover)
    on_leaf = photo_cover >= 0.5
    tissue = _healthy_tissue(leaf_rng, across)

    lesion_mask = np.zeros(shape, bool)
    if severity_pct > 0:
        # Cutting one random field at a quantile gives the wanted severity to the pixel.
        infection = _infection_field(leaf_rng, blade_shape)
        seen = into_photo(infection)[on_leaf]
        level = float(np.quantile(seen, 1 - severity_pct / 100))
        lesion_mask[on_leaf] = seen >= level
        powder = 0.88 + 0.05 * _random_field(leaf_rng, blade_shape, (60, 500))
        opacity = np.minimum(np.maximum(0.5 + 1.2 * (infection - level), 0), powder)
        tissue += opacity[..., None] * (np.array(lesion_colour, np.float32) - tissue)

    rgb = _backdrop(scene_rng, backdrop_colour, photo_cover, blade_shape[0])
    touched = photo_cover > 0
    share = photo_cover[touched][:, None]
    leaf_colours = into_photo(np.clip(tissue, 0, 255).astype(np.uint8))[touched]
    rgb[touched] = share * leaf_colours + (1 - share) * rgb[touched]
    light = np.clip(0.93 + 0.04 * _random_field(scene_rng, shape, (3, 3)), 0.8, 1.02)
    rgb = cv2.multiply(rgb, cv2.merge([light] * 3), dtype=cv2.CV_8U)
    sensor_noise = leaf_rng.integers(-3, 4, rgb.shape, dtype=np.int8)
    rgb = cv2.add(rgb, sensor_noise, dtype=cv2.CV_8U)
    return LeafPhoto(rgb, on_leaf.astype(np.uint8) * LEAF, lesion_mask)


def _random_field(
    rng: np.random.Generator, shape: tuple[int, ...], cells: tuple[int, int]
) -> Array:
    """Smooth noise of deviation near 1, with about `cells` bumps down and across."""
    coarse = rng.standard_normal(cells, dtype=np.float32)
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def _place_blade(
    rng: np.random.Generator, shape: tuple[int, int], angle_deg: float | None, crosses_frame: bool
) -> tuple[Array, tuple[int, int]]:
    """Choose the canvas on which the blade is drawn lying flat, and its map into the photo."""
    drawn_angle = rng.uniform(0, 360)
    angle = np.radians(drawn_angle if angle_deg is None else angle_deg)
    cos, sin = np.cos(angle), np.sin(angle)
    frame = np.array(shape[::-1])
    room = 1 / max(abs(cos) / frame[0], abs(sin) / frame[1])
    length = room * rng.uniform(0.72, 0.86) * (1.8 if crosses_frame else 1)
    width = max(length / rng.uniform(11, 17), 3)
    canvas = (round(3 * width), round(length))
    turn = np.array([[cos, -sin], [sin, cos]])
    centre = frame * rng.uniform(0.47, 0.53, 2)
    return np.column_stack([turn, centre - turn @ np.array(canvas[::-1]) / 2]), canvas


def _blade_outline(
    rng: np.random.Generator, shape: tuple[int, int], bend: float
) -> tuple[Array, Array]:
    """Each pixel's place across the blade (-1 to 1, margin to margin), and its leaf cover."""
    rows, cols = shape
    width = rows / 3
    along = np.linspace(0, 1, cols, dtype=np.float32)[None, :]
    taper = np.minimum(0.7 + 1.2 * along, 1) * (1 - along**4)
    waviness = 1 + 0.015 * _random_field(rng, (1, cols), (1, 12))
    half_width = np.maximum(width / 2 * taper * waviness, 1e-3)
    midrib = rows / 2 + bend * width * (2 * (2 * along - 1) ** 2 - 1)
    offset = np.arange(rows, dtype=np.float32)[:, None] - midrib
    cover = np.clip(half_width - np.abs(offset) + 0.5, 0, 1)
    cover[:, :2] = cover[:, -2:] = 0  # keeps the ends clear of the canvas's black surround
    return np.clip(offset / half_width, -1, 1), cover.astype(np.float32)


def _healthy_tissue(rng: np.random.Generator, across: Array) -> Array:
    green = rng.uniform(92, 135)
    colour = green * np.array([rng.uniform(0.55, 0.75), 1, rng.uniform(0.3, 0.55)])
    veins = 0.05 * np.cos(across * rng.uniform(18, 28) + rng.uniform(0, 2 * np.pi))
    midrib = 0.16 * np.exp(-((across / 0.07) ** 2))
    mottle = 0.04 * _random_field(rng, across.shape, (9, 30))
    tissue: Array = ((1 + veins + midrib + mottle)[..., None] * colour).astype(np.float32)
    return tissue


def _infection_field(rng: np.random.Generator, shape: tuple[int, int]) -> Array:
    """High where pustules form: spots drawn out along the veins, in clusters, with ragged rims."""
    spots = _random_field(rng, shape, (18, 60))
    clusters = _random_field(rng, shape, (4, 7))
    rims = _random_field(rng, shape, (54, 260))
    field: Array = spots + 0.45 * clusters + 0.15 * rims
    return field


def _backdrop(rng: np.random.Generator, colour: Colour, cover: Array, canvas_rows: int) -> Array:
    """Faintly grained paper under a tinted lamp, with the leaf's soft shadow."""
    rows, cols = cover.shape
    # Grain and shadow are smooth, so a small picture holds them at a fraction of the cost.
    step = max(1, canvas_rows // 60)
    small = cv2.resize(cover, (cols // step, rows // step))
    leaf_width = canvas_rows / 3 / step
    shift = np.column_stack([np.eye(2), rng.uniform(-0.18, 0.18, 2) * leaf_width])
    shadow = cv2.GaussianBlur(
        cv2.warpAffine(small, shift, small.shape[::-1]), (0, 0), 0.1 * leaf_width
    )
    grain = 0.005 * _random_field(rng, small.shape, (90, 120))
    shade = 1 + grain - rng.uniform(0.15, 0.4) * shadow
    tinted = np.array(colour) * rng.uniform(0.98, 1.02, 3)
    paper = cv2.merge([cv2.convertScaleAbs(shade, alpha=channel) for channel in tinted])
    return cv2.resize(paper, (cols, rows))


def as_jpeg(rgb: Array) -> bytes:
    """As a phone would save it."""
    return bytes(simplejpeg.encode_jpeg(rgb, 90, colorsubsampling="420"))
