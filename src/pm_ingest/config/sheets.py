"""Settings of the sample sheet, and of other text files."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import field_validator

from pm_ingest.config.options import (
    ASSIGNMENT,
    RUN,
    Pairs,
    option,
)
from pm_ingest.config.trays import TraySettings

ScaleName = Literal["three-level", "gbt-17980"]
SeverityUnit = Literal["percent", "fraction", "grade", "rating"]


class SheetSettings(TraySettings):
    """How scores are read, and turned into labels."""

    sheet: Annotated[Path | None, RUN] = option(
        None, "FILE", "Sample sheet (xlsx or CSV) with a `sample` or `capture` column"
    )
    sheet_columns: Annotated[Pairs, ASSIGNMENT] = option(
        {},
        "ROLE=HEADING,...",
        "Which columns are sample, capture, severity, label... A heading may be a glob, or `none`",
    )
    worksheet: Annotated[str | None, ASSIGNMENT] = option(
        None, "NAME", "The one worksheet to read", coerce_numbers_to_str=True
    )
    across: Annotated[str | None, ASSIGNMENT] = option(
        None,
        "raters|COLUMN",
        "Several severity columns are averaged, or are each one value of COLUMN, such as day",
    )
    severity_unit: Annotated[SeverityUnit | None, ASSIGNMENT] = option(
        None, None, "Unit of the sheet's scores. A `rating`, on your own scale, is the label"
    )
    scale: Annotated[ScaleName, ASSIGNMENT] = option(
        "gbt-17980", None, "Turns severity into a label"
    )
    encoding: Annotated[str | None, ASSIGNMENT] = option(
        None, "NAME", "Of text files, such as gbk, where detection fails"
    )

    @property
    def label_scale(self) -> ScaleName | None:
        """None where the labels are the user's own ratings, to which no percentage leads."""
        return None if self.severity_unit == "rating" else self.scale

    @field_validator("sheet_columns", mode="before")
    @classmethod
    def _read_roles(cls, value: Any) -> Any:
        """A heading may hold commas. A role that is named twice in one text gets both headings."""
        texts = [value] if isinstance(value, str) else value
        if not isinstance(texts, list | tuple):
            return value
        roles: dict[str, str] = {}
        for text in texts:
            headings: dict[str, list[str]] = {}
            for pair in re.split(r",(?=[^,=]+=)", str(text).strip(", ")):
                role, equals, heading = pair.partition("=")
                if not equals or not role.strip():
                    raise ValueError("give ROLE=HEADING pairs, such as sample=Plot,severity=Score")
                headings.setdefault(role.strip(), []).append(heading.strip())
            roles |= {role: "|".join(each) for role, each in headings.items()}
        return roles

    @field_validator("sheet_columns")
    @classmethod
    def _lower_roles(cls, roles: dict[str, str]) -> dict[str, str]:
        return {role.lower(): heading or "none" for role, heading in roles.items()}

    @field_validator("across")
    @classmethod
    def _check_across(cls, column: str | None) -> str | None:
        column = (column or "").strip().lower()
        if column in ("sample", "capture", "severity", "label", "split", "exclude"):
            raise ValueError("give `raters`, or what the columns stand for, such as `day`")
        return "raters" if column == "rater" else column or None

    @field_validator("encoding")
    @classmethod
    def _check_encoding(cls, name: str | None) -> str | None:
        try:
            "text".encode("utf-8" if name is None else name)
        except (LookupError, ValueError):
            raise ValueError("is no known encoding; try utf-8, gbk, big5 or cp1252") from None
        return name
