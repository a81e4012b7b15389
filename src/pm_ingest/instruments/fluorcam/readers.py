"""One call for each kind of FluorCam file, for use outside a dataset."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pm_ingest.config.profile import load_profile
from pm_ingest.errors import BadFile
from pm_ingest.imaging.arrays import Array
from pm_ingest.instruments.fluorcam.frames import read_frame
from pm_ingest.instruments.fluorcam.names import Vocabulary
from pm_ingest.instruments.fluorcam.recipe import FluorcamProfile
from pm_ingest.instruments.fluorcam.tables import read_areas
from pm_ingest.instruments.source import read_file

if TYPE_CHECKING:
    import pandas as pd


def read_fluorcam_table(path: str | Path, *, encoding: str | None = None) -> "pd.DataFrame":
    """Read a numeric or kinetics export, as text or as a workbook.

    Returns a row for each `area`, and for kinetics for each `time_us` (microseconds) too. A column
    `part` names the worksheet or round, where the file has several. The other columns are float64
    parameters under their usual names, such as `QY_max`: ratios have no unit, and signals are in
    the camera's counts.

        table = pm_ingest.read_fluorcam_table("plate1.TXT")
        table.set_index("area").QY_max
    """
    import pandas as pd

    vocabulary = Vocabulary(load_profile(FluorcamProfile, "fluorcam", None))
    file = read_file(path)
    areas = file.decode(lambda data: read_areas(data, vocabulary, Path(path).stem, encoding))
    if not areas:
        raise BadFile("holds no FluorCam parameter", file.path)
    rows: list[dict[str, object]] = []
    for area in areas:
        whose = {"part": area.part, "area": area.name} if area.part else {"area": area.name}
        if area.values:
            rows.append({**whose, **area.values})
        by_time: dict[int, dict[str, float]] = {}
        for curve in area.curves:
            for time, value in zip(curve.times_us.tolist(), curve.values.tolist(), strict=True):
                by_time.setdefault(time, {})[curve.parameter] = value
        rows += [{**whose, "time_us": time, **values} for time, values in by_time.items()]
    return pd.DataFrame(rows)


def read_fluorcam_frame(path: str | Path) -> Array:
    """Read one frame from `.fimg`, `.dumm`, TIFF, PNG or BMP.

    Returns (rows, cols), top row first. Camera frames are uint8 or uint16 counts. Parameter images
    are float32 in the parameter's own unit, and NaN where the file holds no number.

        fm = pm_ingest.read_fluorcam_frame("leaf07_Fm.tif")
    """
    frame = read_file(path).decode(lambda data: read_frame(data, Path(path).suffix.lower()))
    if frame.missing is None:
        return frame.pixels.copy()
    return np.where(frame.missing, np.float32("nan"), frame.pixels)
