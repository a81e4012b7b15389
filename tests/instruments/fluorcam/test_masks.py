"""Dim tissue stays in the leaf; what else glows, and what no leaf gives, stays out."""

import cv2
import numpy as np
import pytest
import tifffile
from kit import assembled, captures, manifest, measured, reasons

from pm_ingest import ingest

HEALTHY = {"Fo": 600, "Fm": 3000, "Fp": 2400, "Ft_Lss": 900}
SICK = {"Fo": 450, "Fm": 750, "Fp": 700, "Ft_Lss": 600}
ROWS, COLS = np.mgrid[:200, :300]


def oval(half_length=120, half_width=40):
    return ((COLS - 150) / half_length) ** 2 + ((ROWS - 100) / half_width) ** 2 < 1


def box(half_length, half_width):
    return (np.abs(COLS - 150) < half_length) & (np.abs(ROWS - 100) < half_width)


def dead(counts):
    return dict.fromkeys(HEALTHY, counts)


def painted(*layers):
    """Noiseless frames of (region, counts by frame) layers, the last on top."""
    frames = {name: np.zeros(ROWS.shape) for name in HEALTHY}
    for region, counts in layers:
        for name, frame in frames.items():
            frame[region] = counts[name]
    return frames


def save(source, frames, name="leaf", blur=0, zoom=1):
    random = np.random.default_rng(list(name.encode()))
    for parameter, clean in frames.items():
        light = cv2.GaussianBlur(clean, (0, 0), blur) if blur else clean
        light = light.repeat(zoom, axis=0).repeat(zoom, axis=1)
        noisy = light + random.normal(20, 3, light.shape)
        kind = np.float32 if np.isnan(noisy).any() else np.uint16
        tifffile.imwrite(source / f"{name}_{parameter}.tif", noisy.astype(kind))


def found(source, out, **options):
    summary = ingest("fluorcam", source, out=out, tile=0, **options)
    assert not summary.rejected
    return assembled(out, "leaf")


def overlap(mask, truth):
    return (truth & (mask == 1)).sum() / (truth | (mask == 1)).sum()


LEAF, BLADE = oval(), oval(140, 14)
DISEASED = {
    "tip": (LEAF, LEAF & (COLS < 200)),
    "most": (LEAF, LEAF & (COLS < 90)),
    "middle": (LEAF, LEAF & (np.abs(COLS - 150) > 30)),
    "margin": (LEAF, LEAF & (ROWS < 115)),
    "island": (LEAF, oval(40, 20)),
    "island in a piece": (box(100, 40), box(50, 20)),
    "tip of a blade": (BLADE, BLADE & (COLS < 190)),
}


@pytest.mark.parametrize("tissue", [SICK, dead(90), dead(18)], ids=str)
@pytest.mark.parametrize("where", DISEASED)
def test_dim_tissue_belongs_to_the_leaf(source, out, where, tissue):
    leaf, green = DISEASED[where]
    frames = painted((leaf, tissue), (green, HEALTHY))
    save(source, frames)
    assert overlap(found(source, out)[1], leaf) > 0.98
    true_yield = (1 - (frames["Fo"] + 20) / (frames["Fm"] + 20))[leaf].mean()
    assert measured(out, "leaf", "computed")["QY_max"] == pytest.approx(true_yield, abs=0.04)
    assert not list(captures(out)["flags"]["leaf"])


def with_scatter(frames):
    return {name: f + 0.05 * cv2.GaussianBlur(f, (0, 0), 12) for name, f in frames.items()}


@pytest.mark.parametrize("zoom", [1, 3])
@pytest.mark.parametrize("tip", [HEALTHY, dead(50)], ids=["green", "dead"])
def test_scattered_light_is_not_leaf(source, out, tip, zoom):
    frames = painted((LEAF, tip), (LEAF & (COLS < 200), HEALTHY))
    save(source, with_scatter(frames), blur=0.6, zoom=zoom)
    assert overlap(found(source, out)[1][::zoom, ::zoom], LEAF) > 0.94


@pytest.mark.parametrize("leaf", [oval(70, 30), oval(80, 10)], ids=["broad", "blade"])
@pytest.mark.parametrize(
    ("card", "glow"), [(box(100, 85), 40), (box(100, 85), 300), (box(60, 90) & (ROWS > 100), 40)]
)
def test_a_glowing_card_is_not_leaf(source, out, card, leaf, glow):
    save(source, painted((card, dead(glow)), (leaf, HEALTHY)))
    assert overlap(found(source, out)[1], leaf) > 0.97


@pytest.mark.parametrize("frame", ["Fo", "Fm"])
@pytest.mark.parametrize("fault", ["halo", "dim halo", "moved"])
def test_pixels_that_only_some_frames_have_are_left_out(source, out, fault, frame):
    frames, shared = painted((LEAF, HEALTHY)), LEAF
    if fault == "moved":
        frames[frame] = np.roll(frames[frame], 5, axis=0)
        shared = LEAF & np.roll(LEAF, 5, axis=0)
    else:
        frames[frame][oval(125, 45) & ~LEAF] = HEALTHY[frame] / (2 if fault == "halo" else 15)
    save(source, frames)
    image, mask = found(source, out)
    assert overlap(mask, shared) > 0.995
    assert np.abs(image[mask == 1] - [2400 / 3020, 1500 / 920, 920 / 3020]).max() < 0.05


@pytest.mark.parametrize("leaf_mask", ["auto", "none"])
@pytest.mark.parametrize(
    ("counts", "cause"),
    [
        *(({name: 0}, f"{name} is unlit") for name in HEALTHY),
        ({"Fo": 3000, "Fm": 600}, "above Fm"),
        ({"Fp": 900, "Ft_Lss": 2400}, "above Fp"),
        ({"Fm": 950}, "above Fm"),
    ],
)
def test_frames_that_no_leaf_gives_are_rejected(source, out, counts, cause, leaf_mask):
    save(source, painted((LEAF, HEALTHY)), "good")
    save(source, painted((LEAF, HEALTHY | counts)))
    assert cause in reasons(ingest("fluorcam", source, out=out, leaf_mask=leaf_mask))
    assert list(captures(out).index) == ["good"]


def test_a_failed_pulse_in_the_light_is_rejected(source, out):
    save(source, painted((LEAF, HEALTHY)) | {"Fm_Lss": LEAF * 1500.0}, "good")
    save(source, painted((LEAF, HEALTHY)) | {"Fm_Lss": LEAF * 780.0})
    assert "above Fm_Lss" in reasons(ingest("fluorcam", source, out=out, channels="qy_lss,npq"))


@pytest.mark.parametrize(
    ("frame", "value", "flag"),
    [
        ("Fo", np.nan, "missing_pixels"),
        ("Fm", np.nan, "missing_pixels"),
        ("Ft_Lss", 0, "impossible_pixels"),
        ("Fo", 5000, "fo_above_fm"),
    ],
)
def test_pixels_without_a_possible_value_are_ignore(source, out, frame, value, flag):
    frames, hole = painted((LEAF, HEALTHY)), box(12, 8)
    frames[frame][hole] = value
    save(source, frames)
    assert np.array_equal(found(source, out)[1], np.where(hole, 255, LEAF))
    assert measured(out, "leaf", "computed")["QY_max"] == pytest.approx(2400 / 3020, abs=0.001)
    assert flag in captures(out)["flags"]["leaf"]


def test_an_outlier_is_named_with_its_value_and_disease_is_none(source, out):
    for number in range(8):
        save(source, painted((LEAF, HEALTHY)), f"leaf{number}")
    save(source, painted((LEAF, SICK)), "sick")
    save(source, painted((LEAF, dead(200))), "dead")
    save(source, painted((oval(40, 20), HEALTHY)), "small")
    save(source, painted((LEAF, {name: 4 * n + 60 for name, n in HEALTHY.items()})), "bright")
    summary = ingest("fluorcam", source, out=out)
    assert summary.flags == {"outlier": ["bright", "small"]}
    (details,) = (" | ".join(n.items) for n in summary.notices if n.kind == "outlier")
    assert "bright: Fm is 12,0" in details
    assert "4.00 times the median of 3,0" in details
    assert "small: Size [pixels] is 2,4" in details


@pytest.mark.parametrize("leaf_id", [1, 0], ids=["whole", "lesions alone"])
def test_a_masks_values_are_class_ids(source, out, leaf_id):
    save(source, painted((LEAF, HEALTHY)))
    ids = np.select([box(5, 5), box(20, 10), LEAF], [255, 2, 1]).astype(np.uint8)
    cv2.imwrite(str(source / "leaf_mask.png"), np.where(ids == 1, leaf_id, ids))
    assert np.array_equal(found(source, out)[1], ids)
    assert manifest(out)["mask_classes"] == ["background", "leaf", "spore"]
    lesion, healthy = np.count_nonzero(ids == 2), np.count_nonzero(ids == 1)
    assert captures(out).severity_pct["leaf"] == pytest.approx(100 * lesion / (lesion + healthy))


@pytest.mark.parametrize(
    ("name", "picture"),
    [
        ("leaf_mask.png", LEAF.astype(np.uint8)),
        ("leaf_mask.png", LEAF * np.uint8(255)),
        ("leaf_mask.png", LEAF * np.uint16(65535)),
        ("leaf_mask.png", cv2.GaussianBlur(LEAF * np.uint8(255), (0, 0), 1)),
        ("leaf_mask.jpg", LEAF * np.uint8(255)),
    ],
    ids=["ones", "white", "16 bits", "soft", "jpeg"],
)
def test_an_outline_is_leaf_and_gives_no_severity(source, out, name, picture):
    save(source, painted((box(140, 60), HEALTHY)))
    cv2.imwrite(str(source / name), picture)
    assert overlap(found(source, out)[1], LEAF) > 0.995
    assert captures(out).severity_pct.isna().all()
    assert manifest(out)["mask_classes"] == ["background", "leaf"]
