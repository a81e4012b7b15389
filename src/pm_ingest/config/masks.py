"""Settings of the masks that people draw, and of those that a model predicts."""

from pathlib import Path
from typing import Annotated

from pm_ingest.config.options import RUN, Settings, option


class MaskSettings(Settings):
    """What takes the place of the automatic masks."""

    # What these folders hold counts toward the dataset, and their paths do not.
    corrections: Annotated[Path | None, RUN] = option(
        None, "DIR", "Corrected masks, and decisions.csv. Default: <dataset>/corrections"
    )
    segmenter: Annotated[Path | None, RUN] = option(
        None, "MODEL", "Mask what is not annotated with a model from `pm-ingest teach`"
    )
    label_from_estimate: bool = option(
        False, None, "Label captures that have no other label by their estimated severity"
    )
