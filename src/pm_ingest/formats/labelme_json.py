"""The JSON that every generation of labelme, and X-AnyLabeling, writes."""

import binascii
from collections.abc import Sequence
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, ValidationError

from pm_ingest.config.limits import MAX_COORDINATE, MAX_SHAPES
from pm_ingest.errors import BadFile
from pm_ingest.formats.text import decode_text

Coordinate = Annotated[float, Field(ge=-MAX_COORDINATE, le=MAX_COORDINATE, allow_inf_nan=False)]


class _Unread(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Shape(_Unread):
    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)

    label: str
    points: list[tuple[Coordinate, Coordinate]]
    """(x, y), possibly outside the image."""
    shape_type: str | None = None
    mask: str | None = None
    difficult: Any = None
    """Only X-AnyLabeling writes this key."""


class ImageReference(BaseModel):
    """The little of a file that says where its picture is. Unknown keys are legal."""

    model_config = ConfigDict(defer_build=True)

    shapes: Sequence[_Unread]
    image_path: str | None = Field(None, alias="imagePath")
    image_data: bytes | None = Field(None, alias="imageData")


class Stamp(_Unread):
    """What a pre-label was made from. labelme keeps a key that it does not know."""

    frame: str
    """The id that its frame had."""
    picture: str
    """A checksum of the whole frame's picture."""
    files: str
    """A checksum of the frame's files."""
    size: int
    """Their bytes."""
    place: str | None = None
    corner: tuple[NonNegativeInt, NonNegativeInt] = (0, 0)
    """The row and column of its picture in the frame."""
    shapes: str = ""
    """A checksum of the shapes as they were written."""


class Annotation(ImageReference):
    """One whole file."""

    shapes: Annotated[list[Shape], Field(max_length=MAX_SHAPES)]
    height: int | None = Field(None, alias="imageHeight")
    width: int | None = Field(None, alias="imageWidth")
    version: Any = None
    flags: Any = None
    stamp: Stamp | None = Field(None, alias="pmIngest")

    @property
    def declared_shape(self) -> tuple[int, int] | None:
        """(rows, cols), which old files lack, and X-AnyLabeling may give as -1."""
        rows, cols = self.height or 0, self.width or 0
        return (rows, cols) if rows > 0 and cols > 0 else None

    def embedded_image(self) -> bytes | None:
        return decode_base64(self.image_data, "imageData") if self.image_data else None


class NotAnAnnotation(BadFile):
    """Sound JSON, but of some other kind."""


Model = TypeVar("Model", bound=ImageReference)


def read_annotation(data: bytes, encoding: str | None = None) -> Annotation:
    return _read(Annotation, data, encoding)


def read_image_reference(data: bytes, encoding: str | None = None) -> ImageReference:
    return _read(ImageReference, data, encoding)


def _read(model: type[Model], data: bytes, encoding: str | None) -> Model:
    # Detecting the encoding of megabytes of embedded image would take longer than all the rest.
    is_plain = data.isascii() and b"\0" not in data[:4]
    try:
        return model.model_validate_json(data if is_plain else decode_text(data, encoding))
    except ValidationError as error:
        problem = error.errors(include_input=False)[0]
        if problem["type"] == "json_invalid":
            raise BadFile(f"is cut short or damaged ({problem['msg']}); save it again") from None
        if problem["loc"] in ((), ("shapes",)) and problem["type"] in ("missing", "model_type"):
            raise NotAnAnnotation("is not a Labelme file: it has no `shapes`") from None
        place = ".".join(map(str, problem["loc"]))
        raise BadFile(f"{place}: {problem['msg']}; correct it in labelme") from None


def decode_base64(text: str | bytes, key: str) -> bytes:
    try:
        return binascii.a2b_base64(text)
    except ValueError:
        raise BadFile(f"its `{key}` is not base64; save it again") from None
