"""One call for a polarization frame, for use outside a dataset."""

from pathlib import Path
from typing import Any

from pm_ingest.config.validation import checked
from pm_ingest.errors import IngestError
from pm_ingest.imaging.arrays import Array
from pm_ingest.instruments.polar.calibration_file import CalibrationFile
from pm_ingest.instruments.polar.frames import FrameReader
from pm_ingest.instruments.polar.image import PolarImage
from pm_ingest.instruments.polar.recipe import PreviewSettings
from pm_ingest.instruments.source import scan_source


def read_stokes(path: str | Path, **options: Any) -> Array:
    """Read one polarization frame: a mosaic, or a folder of four angle files.

    Returns float32 (rows, cols, 3), top row first: S0, S1 and S2 in the camera's counts.
    S1 is I0 - I90 and S2 is I45 - I135, with angles counter-clockwise from horizontal.

    `options` are those of `pm-ingest polar` on reading frames, such as `pixel_format`, `demosaic`
    and `calibration`. No median filter is applied, unless `median` asks for one.

        s0, s1, s2 = np.moveaxis(pm_ingest.read_stokes("leaf07.raw"), -1, 0)
        dop = np.hypot(s1, s2) / s0
    """
    settings = checked(PreviewSettings, {"source": path, "median": 0, **options})
    reader, source = FrameReader(settings), scan_source(settings.source)
    plans, _ = reader.plan(source)
    if len(plans) != 1:
        raise IngestError(f"{path}: holds {len(plans)} polarization frames; name one")
    frame = reader.read_from(source, plans[0])
    correction = None
    if settings.calibration:
        correction = CalibrationFile(settings.calibration).load().correction_for(frame)
    image = PolarImage(frame, settings, ("s0", "s1", "s2"), correction)
    return image.draw((slice(0, image.shape[0]), slice(0, image.shape[1])))
