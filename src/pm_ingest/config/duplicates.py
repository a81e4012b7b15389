"""Settings of the search for copies, for every instrument that reads photos."""

from typing import Annotated, Literal

from pydantic import BaseModel

from pm_ingest.config.recipe import ASSIGNMENT, Recipe, option


class DuplicateSettings(BaseModel):
    """Which photos count as one leaf."""

    model_config = Recipe.model_config

    duplicates: Annotated[Literal["group", "off"], ASSIGNMENT] = option(
        "group", None, "Keep flipped, turned, shrunk or re-saved copies with their source"
    )
    group_within: Annotated[float | None, ASSIGNMENT] = option(
        None, "SECONDS", "Keep photos taken this close in time within one split", ge=0
    )
