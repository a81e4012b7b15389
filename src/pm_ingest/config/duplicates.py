"""Settings of the search for copies, for every instrument that reads photos."""

from typing import Annotated, Literal

from pm_ingest.config.options import ASSIGNMENT, Settings, option


class DuplicateSettings(Settings):
    """Which photos count as one leaf."""

    duplicates: Annotated[Literal["group", "off"], ASSIGNMENT] = option(
        "group", None, "Keep flipped, turned, shrunk or re-saved copies with their source"
    )
    group_within: Annotated[float | None, ASSIGNMENT] = option(
        None, "SECONDS", "Keep photos taken this close in time within one split", ge=0
    )
