"""One capture's files as counts, with where on the sensor they came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from pm_ingest.config.limits import MAX_FRAME_PIXELS, check_pixels
from pm_ingest.config.profile import load_profile
from pm_ingest.errors import BadFile
from pm_ingest.formats.images import JPEG_START, PNG_START, TIFF_STARTS, decode_frame
from pm_ingest.imaging.arrays import Array
from pm_ingest.instruments.capture import CapturePlan
from pm_ingest.instruments.polar.count_scale import possible_bits, saturation_level
from pm_ingest.instruments.polar.mosaic_pattern import has_clear_pattern, lacks_pattern
from pm_ingest.instruments.polar.optics.stokes import Block, block_after
from pm_ingest.instruments.polar.planning import ANGLE_ROLES, MOSAIC, plan_frames
from pm_ingest.instruments.polar.plausibility import check_mosaic
from pm_ingest.instruments.polar.raw import CODINGS, decode_raw
from pm_ingest.instruments.polar.recipe import (
    WHAT_TO_EXPORT,
    FrameSettings,
    PolarProfile,
    pixel_format_named,
)
from pm_ingest.instruments.source import SourceFile, SourceTree, suffix_of
from pm_ingest.store.records import FileRow

_FROM_OPTIONS = ("pixel_format", "width", "height", "offset_x", "offset_y", "mirror")
_IF_DUMP_IS_WRONG = "If the dump does not describe this frame, --exclude the dump"


@dataclass
class Frame:
    pixels: Array
    """uint8 or uint16: a (rows, cols) mosaic, or (4, rows, cols) at 0, 45, 90 and 135 degrees."""
    peak: int
    bits: tuple[int, ...]
    """The depths that its counts could have."""
    saturation: int
    block: Block
    mirror: str
    offset: tuple[int, int] | None
    """Its first row and column on the sensor, if anything says so."""
    flags: list[str] = field(default_factory=list)

    @property
    def is_mosaic(self) -> bool:
        return self.pixels.ndim == 2

    @property
    def shape(self) -> tuple[int, int]:
        return self.pixels.shape[-2], self.pixels.shape[-1]


class FrameReader:
    """Takes each fact from the options, else the settings dump, else the profile."""

    def __init__(self, settings: FrameSettings, encoding: str | None = None) -> None:
        self.settings, self.encoding = settings, encoding
        self.profile = load_profile(PolarProfile, "polar", settings.profile)
        self.options = {k: v for k, v in settings if k in _FROM_OPTIONS and v is not None}

    def plan(self, source: SourceTree) -> tuple[list[CapturePlan], list[FileRow]]:
        return plan_frames(
            source, self.profile, all_mosaics=self.settings.mosaics, encoding=self.encoding
        )

    def read_from(self, source: SourceTree, plan: CapturePlan) -> Frame:
        if plan.rejection:
            raise plan.rejection
        return self.read(plan, {role: source.read(path) for role, path in plan.files.items()})

    def read(self, plan: CapturePlan, files: Mapping[str, SourceFile]) -> Frame:
        dump = plan.settings.get("dump", {})
        parts = [files[MOSAIC]] if MOSAIC in files else [files[role] for role in ANGLE_ROLES]
        is_raw = suffix_of(parts[0].path) == ".raw"
        images = [self._decode(file, dump, is_mosaic=MOSAIC in files) for file in parts]
        pixels = images[0] if MOSAIC in files else _stacked(images, parts)
        flags = []
        if not is_raw and not _has_size(dump, pixels.shape[-2:], may_be_half=MOSAIC not in files):
            dump, flags = {}, ["settings_dump_mismatch"]
        try:
            frame = self._frame(pixels, dump, is_raw)
            if not is_raw and not self.settings.mosaics:
                _require_fitting_pattern(frame)
        except BadFile as error:
            raise BadFile(error.reason, parts[0].path if MOSAIC in files else None) from None
        frame.flags += flags
        return frame

    def _decode(self, file: SourceFile, dump: dict[str, Any], *, is_mosaic: bool) -> Array:
        if suffix_of(file.path) == ".raw":
            return file.decode(partial(self._decode_raw, dump=dump, is_mosaic=is_mosaic))
        return file.decode(_decode_picture)

    def _decode_raw(self, data: bytes, dump: dict[str, Any], is_mosaic: bool) -> Array:
        if data.startswith((PNG_START, *(start + b"\x08\0\0\0" for start in TIFF_STARTS))):
            raise BadFile("is a PNG or TIFF file, not a bare buffer; give it that extension")
        facts = dump | self.options
        rows, cols = (
            facts.get("height", self.profile.height),
            facts.get("width", self.profile.width),
        )
        check_pixels(rows, cols, MAX_FRAME_PIXELS)
        if not is_mosaic and len(data) < rows * cols:
            rows, cols = rows // 2, cols // 2  # one pixel for each block
        pixel_format = self._declared_format(dump) or self.profile.pixel_format
        try:
            return decode_raw(data, (rows, cols), pixel_format)
        except BadFile as error:
            hint = f". Its settings dump was consulted. {_IF_DUMP_IS_WRONG}" if dump else ""
            raise BadFile(error.reason + hint) from None

    def _declared_format(self, dump: dict[str, Any]) -> str | None:
        name = (dump | self.options).get("pixel_format")
        try:
            return None if name is None else pixel_format_named(name)
        except ValueError as error:
            reason = f"its settings dump gives the format {name:.60}, which {error}"
            raise BadFile(f"{reason}. {_IF_DUMP_IS_WRONG}") from None

    def _frame(self, pixels: Array, dump: dict[str, Any], is_raw: bool) -> Frame:
        facts = dump | self.options
        declared = self._declared_format(dump) or (self.profile.pixel_format if is_raw else None)
        if pixels.ndim == 2:
            _require_mosaic(pixels, dump)
            assumes_mono8 = is_raw and not declared and pixels.itemsize == 1
            check_mosaic(pixels, size_is_assumed=is_raw, format_is_assumed=assumes_mono8)
        peak = int(pixels.max())
        bits = _bits(pixels, peak, declared, must_fit=is_raw or "pixel_format" in self.options)
        offset, mirror = (facts.get("offset_y", 0), facts.get("offset_x", 0)), facts.get("mirror")
        block = tuple(map(int, (self.settings.angles or self.profile.layout).split(",")))
        if pixels.ndim == 3 and mirror in ("left-right", "up-down"):
            pixels = pixels[[0, 3, 2, 1]]  # in a mirror, 45 degrees is 135
        return Frame(
            pixels,
            peak,
            bits,
            saturation_level(bits[-1], self.profile.saturation),
            block if self.settings.angles else block_after(block, offset, mirror or "none"),
            mirror or "none",
            offset if facts.keys() & {"offset_x", "offset_y"} else None,
        )


def _decode_picture(data: bytes) -> Array:
    if data.startswith(JPEG_START):
        raise BadFile(f"is a JPEG, whose compression mixes the four angles; {WHAT_TO_EXPORT}")
    pixels = decode_frame(data)
    if pixels.ndim == 3:
        raise BadFile(
            "has unequal colour channels, so it is a colour, Stokes or preview picture and not "
            f"the sensor's counts; {WHAT_TO_EXPORT}"
        )
    if pixels.dtype.kind != "u" or pixels.itemsize > 2:
        raise BadFile(f"holds {pixels.dtype} values, not 8- or 16-bit counts; {WHAT_TO_EXPORT}")
    return pixels


def _stacked(images: list[Array], files: list[SourceFile]) -> Array:
    kinds = [f"{' x '.join(map(str, image.shape[::-1]))} {image.dtype}" for image in images]
    for image, kind, file in zip(images, kinds, files, strict=True):
        if image.ndim == 3:
            raise BadFile("holds four angles, but is named as one; give --mosaics", file.path)
        if kind != kinds[0]:
            raise BadFile(f"is {kind}, but {files[0].path} of its set is {kinds[0]}", file.path)
    return np.stack(images)


def _has_size(dump: dict[str, Any], shape: tuple[int, ...], *, may_be_half: bool) -> bool:
    sizes = [shape, (2 * shape[0], 2 * shape[1])] if may_be_half else [shape]
    return any(
        dump.get("height", rows) == rows and dump.get("width", cols) == cols for rows, cols in sizes
    )


def _require_fitting_pattern(frame: Frame) -> None:
    if frame.is_mosaic and lacks_pattern(frame.pixels, frame.saturation):
        raise BadFile(
            "shows no mosaic pattern. If it is one polarizer angle, keep the four files together, "
            "named alike but for 0, 45, 90 and 135. If it is a mosaic of unpolarized light, "
            "give --mosaics"
        )
    if not frame.is_mosaic and all(map(has_clear_pattern, frame.pixels)):
        raise BadFile("is named as four angles, but each file shows a mosaic; give --mosaics")


def _require_mosaic(pixels: Array, dump: dict[str, Any]) -> None:
    rows, cols = pixels.shape
    if rows % 2 or cols % 2:
        raise BadFile(f"is {cols} x {rows} pixels, but a mosaic's sides are even; {WHAT_TO_EXPORT}")
    if "merging" in dump:
        raise BadFile(
            f"its settings dump has {dump['merging']} on, which mixes or drops angles; record "
            f"without it. {_IF_DUMP_IS_WRONG}"
        )


def _bits(pixels: Array, peak: int, declared: str | None, *, must_fit: bool) -> tuple[int, ...]:
    """A picture may have been converted on saving, so a dump's format need not fit it."""
    if pixels.itemsize == 1:
        return (8,)
    if declared and (bits := CODINGS[declared].bits) > 8 and peak < 2**bits:
        return (bits,)
    if declared and must_fit:
        raise BadFile(f"holds 16-bit values up to {peak:,}, not {declared}; check --pixel-format")
    return possible_bits(pixels, peak)
