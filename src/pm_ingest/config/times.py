"""Settings of leaves that are imaged again and again."""

from typing import Annotated, Any, Self

from pydantic import field_validator, model_validator

from pm_ingest.config.options import ASSIGNMENT, Settings, option


class TimeSettings(Settings):
    """What orders a leaf's captures, and whose label they take."""

    time: Annotated[str | None, ASSIGNMENT] = option(
        None,
        "COLUMN",
        "Numbers or dates that order a leaf's captures. Folders named by day fill it",
    )
    label_at: Annotated[str | None, ASSIGNMENT] = option(
        None, "TIME|last", "Give all captures of a leaf the label that it has at this time"
    )

    @field_validator("label_at", mode="before")
    @classmethod
    def _as_text(cls, time: Any) -> Any:
        """A recipe may give a bare number or date."""
        return None if time is None else str(time)

    @model_validator(mode="after")
    def _check_time(self) -> Self:
        if self.label_at and not self.time:
            raise ValueError("label_at needs the column of times, as in --time day")
        return self
