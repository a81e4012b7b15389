"""From calibration frames to a calibration, and a report on the sensor."""

import math
from dataclasses import dataclass, field

import numpy as np

from pm_ingest.errors import BadFile, IngestError
from pm_ingest.imaging.arrays import Array
from pm_ingest.instruments.polar.calibration_file import Calibration, save_calibration
from pm_ingest.instruments.polar.calibration_frames import CalibrationFrames, Series
from pm_ingest.instruments.polar.names import sweep_angle
from pm_ingest.instruments.polar.optics.fitting import (
    SweepFit,
    fit_correction,
    fit_sweep,
    hot_pixels,
    sweep_design,
    typical,
)
from pm_ingest.instruments.polar.optics.stokes import Block, block_planes
from pm_ingest.instruments.polar.recipe import CalibrateSettings

_WORST_CONDITION = 10
_WORST_FRAME_RESIDUAL = 0.08  # of the mean signal; a frame named 5 degrees wrong gives 0.15
_WORST_AXIS_DEG = 10
_LEAST_DIATTENUATION = 0.5
_LEAST_LIGHT = 0.01  # of the full scale
_MOST_DEFECTIVE = 0.05
_MOST_FLAT_DOP = 0.05


@dataclass
class Analyser:
    """The pixels of one nominal angle. Each figure is their median."""

    angle_deg: int
    axis_error_deg: float
    diattenuation: float
    extinction_ratio: float | None
    """None where it is too high for these frames to show."""


@dataclass
class CalibrationReport:
    """A figure is None where the frames that it needs were not given."""

    out: str
    frames: dict[str, int]
    pixels: int
    defective_pixels: int
    dark_level: float | None = None
    """Counts."""
    gain_spread: float | None = None
    """Standard deviation of the gains, whose mean is near 1."""
    residual: float | None = None
    """Root mean square of reading minus fit, as a share of the mean signal."""
    axis_error_deg: float | None = None
    """Root mean square over the pixels."""
    diattenuation: float | None = None
    extinction_ratio: float | None = None
    analysers: list[Analyser] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def calibrate_camera(settings: CalibrateSettings) -> CalibrationReport:
    """Write `settings.out`, or raise `IngestError` if the frames cannot give a sound one."""
    frames = CalibrationFrames(settings)
    folders = {"dark": settings.dark, "flat": settings.flat, "sweep": settings.sweep}
    series = {name: frames.series(folder) for name, folder in folders.items() if folder}
    degrees = _sweep_angles(series["sweep"], settings) if "sweep" in series else None
    dark, flat = (
        frames.mean(series[name]) if name in series else None for name in ("dark", "flat")
    )
    sweep = fit_sweep(degrees, frames.each(series["sweep"]), dark) if degrees else None
    recorded = frames.recorded(only_dark=series.keys() == {"dark"})

    full_scale, dark_level = 2 ** recorded.bits[0] - 1, 0 if dark is None else typical(dark)
    if flat is not None:
        _require_light("--flat", typical(flat) - dark_level, full_scale)
    if sweep:
        _require_light("--sweep", typical(sweep.mean), full_scale)
        _require_good_fit(sweep, series["sweep"])
    analysers = _analysers(sweep, recorded.block) if sweep else []
    suspect = frames.saturated if dark is None else frames.saturated | hot_pixels(dark, full_scale)
    correction = fit_correction(recorded.block, dark, flat, sweep, suspect)
    is_sound = ~correction.defective
    report = CalibrationReport(
        str(settings.out),
        {name: len(found.plans) for name, found in series.items()},
        is_sound.size,
        int(np.count_nonzero(correction.defective)),
        dark_level=None if dark is None else dark_level,
        analysers=analysers,
        warnings=_warnings(recorded.block, dark, flat, sweep),
    )
    if report.defective_pixels > _MOST_DEFECTIVE * report.pixels:
        raise IngestError(
            f"{report.defective_pixels / report.pixels:.0%} of the pixels look defective, so the "
            "frames are at fault: darks must show no light, and the others an even, blank field"
        )
    if correction.gain is not None:
        report.gain_spread = float(correction.gain[is_sound].std())
    if sweep:
        _describe_sweep(report, sweep, recorded.block, is_sound)
    save_calibration(Calibration(correction, recorded), settings.out)
    return report


def _sweep_angles(series: Series, settings: CalibrateSettings) -> list[float]:
    degrees = []
    for plan in series.plans:
        angle = sweep_angle(plan.capture_id)
        if angle is None or abs(angle) > 720:
            reason = "its name does not end in the polarizer's angle; name it as in angle_10.png"
            raise BadFile(reason, series.path_of(plan))
        degrees.append(settings.sweep_zero + (-angle if settings.clockwise else angle))
    strengths = np.linalg.svd(sweep_design(degrees), compute_uv=False)
    if len(strengths) < 3 or strengths[0] > _WORST_CONDITION * strengths[2]:
        raise IngestError(
            f"{settings.sweep}: a sweep needs three or more angles, spread over half a turn, "
            "such as every 10 degrees from 0 to 170"
        )
    return degrees


def _require_light(option: str, level: float, full_scale: int) -> None:
    if level < _LEAST_LIGHT * full_scale:
        raise IngestError(
            f"{option}: its frames stand {level:.1f} counts above the dark level, too few to "
            "measure gains by; check the folders, or record them with more light"
        )


def _require_good_fit(sweep: SweepFit, series: Series) -> None:
    """Noise averages out over a frame. A wrong name or a change of light does not."""
    misfits = np.abs(sweep.residuals.mean(axis=2)).max(axis=1)
    if misfits.max() > _WORST_FRAME_RESIDUAL:
        raise BadFile(
            f"lies {misfits.max():.0%} off Malus's law, the most in this sweep; check that names "
            "give the angle in degrees, and that the light and exposure never changed",
            series.path_of(series.plans[int(misfits.argmax())]),
        )


def _axis_error_deg(cos: Array | float, sin: Array | float, nominal: int) -> Array:
    error: Array = (np.degrees(np.arctan2(sin, cos)) / 2 - nominal + 90) % 180 - 90
    return error


def _extinction_ratio(diattenuation: float) -> float | None:
    return (1 + diattenuation) / (1 - diattenuation) if diattenuation < 0.9999 else None


def _analysers(sweep: SweepFit, block: Block) -> list[Analyser]:
    analysers = []
    for angle, cos, sin in zip(
        block, block_planes(sweep.cos), block_planes(sweep.sin), strict=True
    ):
        diattenuation = typical(np.hypot(cos, sin))
        error = float(_axis_error_deg(typical(cos), typical(sin), angle))
        analysers.append(Analyser(angle, error, diattenuation, _extinction_ratio(diattenuation)))
    analysers.sort(key=lambda analyser: analyser.angle_deg)
    if (weakest := min(analyser.diattenuation for analyser in analysers)) < _LEAST_DIATTENUATION:
        raise IngestError(
            f"--sweep: its frames hardly follow the angle (diattenuation {weakest:.2f}); check "
            "that the polarizer fills the view and was turned, and give --dark"
        )
    if max(abs(analyser.axis_error_deg) for analyser in analysers) > _WORST_AXIS_DEG:
        raise IngestError(_explain_axes(analysers))
    return analysers


def _explain_axes(analysers: list[Analyser]) -> str:
    found = [(analyser.angle_deg + analyser.axis_error_deg) % 180 for analyser in analysers]
    is_reversed = math.sin(math.radians(2 * (found[1] - found[0]))) < 0
    direction = "the other way round (--clockwise)" if is_reversed else "the right way round"
    return (
        "--sweep: the pixels of 0, 45, 90 and 135 degrees respond most at "
        f"{', '.join(f'{angle:.0f}' for angle in found)}, which runs {direction}. If the "
        "polarizer's 0 is not horizontal, give --sweep-zero; if the frames are cropped or "
        "mirrored, give --offset-x, --offset-y or --mirror"
    )


def _describe_sweep(
    report: CalibrationReport, sweep: SweepFit, block: Block, is_sound: Array
) -> None:
    planes = zip(block, *map(block_planes, (sweep.cos, sweep.sin, is_sound)), strict=True)
    errors = [_axis_error_deg(cos[ok], sin[ok], angle) for angle, cos, sin, ok in planes]
    report.axis_error_deg = math.sqrt(np.square(np.concatenate(errors)).mean())
    report.residual = math.sqrt(np.square(sweep.residuals).mean())
    report.diattenuation = typical(np.hypot(sweep.cos, sweep.sin))
    report.extinction_ratio = _extinction_ratio(report.diattenuation)


def _warnings(
    block: Block, dark: Array | None, flat: Array | None, sweep: SweepFit | None
) -> list[str]:
    warnings = []
    if dark is None:
        warnings.append("Without --dark, any black level is taken for unpolarized light")
    if flat is not None and not sweep:
        level = dict(zip(block, map(typical, block_planes(flat)), strict=True))
        dop = 2 * math.hypot(level[0] - level[90], level[45] - level[135]) / sum(level.values())
        if dop > _MOST_FLAT_DOP:
            warnings.append(
                f"The flat reads a DoP of {dop:.2f}. If its light was polarized, this calibration "
                "adds that error to every frame; use unpolarized light, or add --sweep"
            )
    return warnings
