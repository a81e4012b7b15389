"""Settings of which leaf a capture shows, and of its split."""

import re
from typing import Annotated, Self

from pydantic import field_validator, model_validator

from pm_ingest.config.options import (
    ASSIGNMENT,
    RUN,
    Paths,
    Settings,
    Shares,
    option,
)


class SplitSettings(Settings):
    """What must stay together, and how it is shared out."""

    sample_pattern: Annotated[str | None, ASSIGNMENT] = option(
        None, "REGEX", "Searched in the capture id. Group `sample` names the leaf; others, columns"
    )
    group_by: Annotated[str | None, ASSIGNMENT] = option(
        None, "COLUMN", "Also keep each value of this column (a plot, say) within one split"
    )
    split: Annotated[Shares, ASSIGNMENT] = option(
        "8:1:1", "A:B:C", "Shares of train, val and test. 9:1 has no test set"
    )
    folds: Annotated[int, ASSIGNMENT] = option(
        5, "N", "Cross-validation folds over train and val", ge=0, le=1000
    )
    folds_by: Annotated[str | None, ASSIGNMENT] = option(
        None, "COLUMN", "Make one fold for each value of this column, such as a year"
    )
    seed: Annotated[int, ASSIGNMENT] = option(0, "N", "Seed of splits and augmentation")
    resplit: Annotated[bool, RUN] = option(False, None, "Forget earlier splits and start afresh")
    splits_from: Annotated[Paths, RUN] = option(
        (), "DATASET", "Give leaves the splits that they have in this dataset. May be repeated"
    )
    place_unshared: Annotated[bool, RUN] = option(
        False, None, "Give a split to the leaves that --splits-from lacks. By default they wait"
    )

    @field_validator("sample_pattern")
    @classmethod
    def _check_pattern(cls, pattern: str | None) -> str | None:
        try:
            if pattern is not None and not re.compile(pattern).groupindex:
                raise ValueError(r"needs a named group, as in '(?P<sample>leaf\d+)'")
        except (re.error, OverflowError, RecursionError) as error:
            raise ValueError(f"is not a regular expression: {error}") from None
        return pattern

    @model_validator(mode="after")
    def _check_folds(self) -> Self:
        if self.folds == 1:
            raise ValueError("folds must be 2 or more, or 0 for none")
        return self
