"""A fluorescence trial with known answers, saved as FluorCam saves it."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import tifffile

from pm_ingest.imaging.arrays import Array
from pm_ingest.simulate.leaf_photo import simulate_leaf_photo

STAGES = ("heading", "flowering", "grain-filling")
TOMI2_SHAPE = (1024, 1360)
_PLOTS, _LEAVES_PER_PLOT = 8, 4
_NOT_SAMPLED = {("heading", 6, 3), ("heading", 6, 4)}  # as in the paper, one plot is incomplete
_READ_NOISE, _BACKDROP = 12, 60  # counts
# Healthy tissue, then mildewed: Fm in counts, and the three ratios.
_TISSUES = {"Fm": (20_000, 7_000), "QY_max": (0.81, 0.42), "Rfd": (2.4, 0.9), "Y(NO)": (0.24, 0.45)}


@dataclass(frozen=True)
class FluorescingLeaf:
    """One leaf's frames, and what is true of it."""

    frames: dict[str, Array]
    """uint16 Fo, Fm, Fp and Ft_Lss."""
    mask: Array
    qy_max: Array
    """Per pixel, before noise."""
    severity_pct: float


@dataclass(frozen=True)
class TrialLeaf:
    """One row of the trial's sample sheet."""

    sample: str
    stage: str
    plot: int
    severity: float


def simulate_fluorescing_leaf(
    seed: int, severity_pct: float, shape: tuple[int, int] = TOMI2_SHAPE
) -> FluorescingLeaf:
    random = np.random.default_rng([seed, 2])
    photo = simulate_leaf_photo(seed, severity_pct, shape)
    on_leaf = photo.leaf_mask.view(bool)
    infected = cv2.GaussianBlur(photo.lesion_mask.astype(np.float32), (0, 0), 0.8)[on_leaf]
    vigour = dict(zip(_TISSUES, random.normal(1, (0.1, 0.02, 0.15, 0.12)), strict=True))
    fm, qy_max, rfd, y_no = (
        vigour[name] * (healthy + infected * (mildewed - healthy))
        for name, (healthy, mildewed) in _TISSUES.items()
    )
    fm *= photo.rgb[..., 1][on_leaf] ** 0.2 / 2.6  # veins and uneven light
    fp = fm * np.minimum(y_no * (1 + rfd), 1)  # no light gives more than the saturating pulse
    signals = {"Fo": fm * (1 - qy_max), "Fm": fm, "Fp": fp, "Ft_Lss": fm * y_no}
    frames = {}
    for name, signal in signals.items():
        counts = _BACKDROP + _READ_NOISE * random.standard_normal(shape, np.float32)
        counts[on_leaf] += signal - _BACKDROP + random.normal(0, 0.5 * np.sqrt(signal))
        frames[name] = np.clip(np.rint(counts), 0, 65535).astype(np.uint16)
    true_qy_max = np.zeros(shape, np.float32)
    true_qy_max[on_leaf] = qy_max
    return FluorescingLeaf(frames, photo.leaf_mask, true_qy_max, photo.severity_pct)


def simulate(folder: Path, count: int = 94, shape: tuple[int, int] = (512, 680)) -> None:
    write_sheet(folder / "severity.xlsx", write_fluorcam_trial(folder, count, shape))


def write_fluorcam_trial(
    folder: Path,
    count: int = 94,
    shape: tuple[int, int] = TOMI2_SHAPE,
    seed: int = 0,
    *,
    tables: bool = True,
) -> list[TrialLeaf]:
    """Write `<stage>/<leaf>_<frame>.tif`, and each stage's numeric and kinetics exports.

    A larger `count` adds leaves to those of a smaller one.
    """
    leaves = list(itertools.islice(_design(seed), count))
    means: dict[str, dict[str, dict[str, float]]] = {}
    for index, leaf in enumerate(leaves):
        simulated = simulate_fluorescing_leaf(seed * 100_000 + index, leaf.severity, shape)
        (folder / leaf.stage).mkdir(parents=True, exist_ok=True)
        for name, frame in simulated.frames.items():
            tifffile.imwrite(folder / leaf.stage / f"{leaf.sample}_{name}.tif", frame)
        means.setdefault(leaf.stage, {})[leaf.sample] = _area_means(simulated)
    for stage, areas in means.items() if tables else ():
        _write_numeric_export(folder / stage / "numeric.TXT", areas)
        _write_kinetics_export(folder / stage / "kinetics.TXT", areas)
    return leaves


def write_sheet(path: Path, leaves: Sequence[TrialLeaf]) -> None:
    """Write the sample sheet, as xlsx."""
    import openpyxl

    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet("Severity")
    sheet.append(["Sample", "Stage", "Plot", "Severity (%)"])
    for leaf in leaves:
        sheet.append([leaf.sample, leaf.stage, leaf.plot, leaf.severity])
    workbook.save(path)


def _design(seed: int) -> Iterator[TrialLeaf]:
    """Leaves are cut, so each stage has its own. Mildew rises with the stage, and by plot."""
    random = np.random.default_rng([seed, 3])
    for first_plot in itertools.count(1, _PLOTS):
        plots = range(first_plot, first_plot + _PLOTS)
        for number, plot in itertools.product(range(1, _LEAVES_PER_PLOT + 1), plots):
            for age, stage in enumerate(STAGES):
                if (stage, plot, number) not in _NOT_SAMPLED:
                    typical = (2.5, 14, 42)[age] * (0.7 + 0.085 * (plot % _PLOTS))
                    severity = round(min(typical * random.lognormal(0, 0.35), 90), 1)
                    yield TrialLeaf(f"S{age + 1}P{plot}L{number}", stage, plot, severity)


def _area_means(leaf: FluorescingLeaf) -> dict[str, float]:
    """Numeric exports hold ratios of the areas' means."""
    means = {name: cv2.mean(frame, leaf.mask)[0] for name, frame in leaf.frames.items()}
    fo, fm, fp, ft = means.values()
    ratios = {"QY_max": (fm - fo) / fm, "Rfd_Lss": (fp - ft) / ft, "Y_NO_Lss": ft / fm}
    return {"Size [pixels]": cv2.countNonZero(leaf.mask)} | means | ratios


def _write_numeric_export(path: Path, areas: Mapping[str, Mapping[str, float]]) -> None:
    parameters = next(iter(areas.values()))
    rows = [[name, *(f"{means[name]:.2f}" for means in areas.values())] for name in parameters]
    _write_export(path, "FluorCam7 Numeric Avg Export File", [["", *areas], *rows])


def _write_kinetics_export(path: Path, areas: Mapping[str, Mapping[str, float]]) -> None:
    """Fo in the dark, a saturating pulse at 5 s, and from 10 s the decline from Fp."""

    def signal(means: Mapping[str, float], seconds: float) -> float:
        if seconds < 10:
            return means["Fm"] if 5 <= seconds < 6 else means["Fo"]
        return means["Ft_Lss"] + (means["Fp"] - means["Ft_Lss"]) * math.exp((10 - seconds) / 12)

    rows = [
        [str(seconds * 10**6), *(f"{signal(means, seconds):.3f}" for means in areas.values())]
        for seconds in range(1, 81)
    ]
    _write_export(path, "FluorCam7 Kinetics Export File", [["[us]", *areas], *rows])


def _write_export(path: Path, title: str, rows: Sequence[Sequence[str]]) -> None:
    lines = [title, "-" * len(title), *("\t".join(row) for row in rows), ""]
    path.write_bytes("\r\n".join(lines).encode("cp1252"))
