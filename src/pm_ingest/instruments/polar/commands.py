"""`calibrate` and `preview`: the polarization camera's own commands."""

import dataclasses
import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click
from pydantic import BaseModel

from pm_ingest.config.command_line import given, options_of
from pm_ingest.config.validation import checked
from pm_ingest.errors import BadFile, IngestError, printable
from pm_ingest.instruments.polar.recipe import CalibrateSettings, PreviewSettings

if TYPE_CHECKING:
    from pm_ingest.instruments.polar.calibrating import CalibrationReport

_SOME_REJECTED = 3


def _options(model: type[BaseModel], *, without: str) -> list[click.Option]:
    """The command's own options, then those that it shares with `polar`."""
    fields = [item for item in model.model_fields.items() if item[0] != without]
    options = options_of(sorted(fields, key=lambda item: item[0] not in model.__annotations__))
    return [*options, click.Option(["--layout"], metavar="A,B,C,D", help="The same as --angles")]


@click.command(params=[*_options(CalibrateSettings, without="mosaics")])
def calibrate(**values: Any) -> None:
    """Calibrate a polarization camera from any of dark, flat and polarizer-sweep frames.

    Apply the result with `pm-ingest polar SOURCE --calibration camera.npz`.
    """
    from pm_ingest.instruments.polar.calibrating import calibrate_camera

    settings = checked(CalibrateSettings, given(values), as_options=True)
    report = calibrate_camera(settings)
    if settings.as_json:
        click.echo(json.dumps(dataclasses.asdict(report), indent=2))
    else:
        click.echo("\n".join(_report_lines(report)))


def _report_lines(report: "CalibrationReport") -> Iterator[str]:
    def ratio(value: float | None) -> str:
        return "too high to measure" if value is None else f"{value:.0f}:1"

    yield "Frames: " + ", ".join(f"{count} {name}" for name, count in report.frames.items())
    if report.dark_level is not None:
        yield f"Dark level: {report.dark_level:.2f} counts"
    if report.gain_spread is not None:
        yield f"Gain spread: {report.gain_spread:.2%}"
    if report.analysers:
        yield f"Residual: {report.residual:.2%} of the mean signal (rms)"
        yield f"Axis error: {report.axis_error_deg:.2f} degrees (rms)"
        yield f"Diattenuation: {report.diattenuation:.4f}"
        yield f"Extinction ratio: {ratio(report.extinction_ratio)}"
    for analyser in report.analysers:
        yield (
            f"  {analyser.angle_deg:3} degrees: axis error {analyser.axis_error_deg:+.2f}, "
            f"diattenuation {analyser.diattenuation:.4f}, "
            f"extinction ratio {ratio(analyser.extinction_ratio)}"
        )
    yield f"Defective pixels: {report.defective_pixels:,} of {report.pixels:,}"
    yield from (f"Warning: {warning}" for warning in report.warnings)
    yield f"Wrote {report.out}. Apply it with: pm-ingest polar SOURCE --calibration {report.out}"


@click.command(
    params=[
        click.Argument(["source"], metavar="FRAMES"),
        *_options(PreviewSettings, without="source"),
    ]
)
@click.pass_context
def preview(context: click.Context, /, **values: Any) -> None:
    """Write pictures of intensity, DoP and AoP that line up with each frame.

    FRAMES is one file, or a folder searched recursively. Annotate one picture of a frame in
    Labelme, and keep its JSON anywhere under the SOURCE of `pm-ingest polar`.

    To see the numbered leaves of trays, of any instrument, name it first:
    `pm-ingest preview photos SOURCE --leaves auto`.
    """
    from pm_ingest.instruments.polar.preview import write_previews

    settings = checked(PreviewSettings, given(values), as_options=True)
    written = rejected = 0
    for result in write_previews(settings):
        if isinstance(result, BadFile):
            click.echo(printable(f"Rejected {result}"), err=True)
            rejected += 1
        else:
            click.echo(printable(f"{result[0]}, and -dop, -aop"))
            written += 1
    if not written:
        raise IngestError(f"{settings.source}: every frame is rejected")
    click.echo(f"Wrote pictures of {written} of {written + rejected} captures")
    context.exit(_SOME_REJECTED if rejected else 0)
