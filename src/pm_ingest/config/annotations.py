"""Settings of drawn annotations, for every instrument that reads them."""

from typing import Literal, Self

from pydantic import field_validator, model_validator

from pm_ingest.config.options import Names, Pairs, Settings, option


class AnnotationSettings(Settings):
    """How drawn shapes become a mask."""

    classes: Names = option(
        "leaf,spore", "A,B,...", "Mask classes from id 1. A shape never paints over a later class"
    )
    label_map: Pairs = option({}, "LABEL=CLASS,...", "Read other labels as one of the classes")
    draw_order: Literal["class", "file"] = option(
        "class", None, "`file` paints shapes in the file's order, as labelme does"
    )

    @field_validator("classes")
    @classmethod
    def _check_count(cls, classes: tuple[str, ...]) -> tuple[str, ...]:
        if len(classes) > 254:
            raise ValueError("a mask holds at most 254 classes")
        return classes

    @model_validator(mode="after")
    def _check_label_map(self) -> Self:
        known = [name.casefold() for name in (*self.classes, "_background_", "__ignore__")]
        for label, target in self.label_map.items():
            if target.strip().casefold() not in known:
                raise ValueError(f"label_map {label}={target}: {target!r} is not among the classes")
        return self
