"""The Labelme adapter: each JSON file is a capture."""

import dataclasses
import posixpath
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import cv2
import numpy as np

from pm_ingest.errors import BadFile, some_of
from pm_ingest.formats.labelme_canvas import Canvas, embedded_canvas, original_of, photo_canvas
from pm_ingest.formats.labelme_json import (
    Annotation,
    NotAnAnnotation,
    read_annotation,
    read_image_reference,
)
from pm_ingest.formats.labelme_masks import (
    DrawnMask,
    class_ids,
    draw_mask,
    label_facts,
    label_key,
)
from pm_ingest.formats.labelme_shapes import is_drawable
from pm_ingest.formats.mask_files import counted
from pm_ingest.formats.photo_colours import to_srgb
from pm_ingest.formats.photos import PHOTO_SUFFIXES, Photo, open_photo, orient, orient_window
from pm_ingest.formats.prelabels import is_untouched
from pm_ingest.imaging.arrays import BACKGROUND, IGNORE, LEAF, Array
from pm_ingest.imaging.signature import photo_signature
from pm_ingest.imaging.tiling import Window
from pm_ingest.instruments.adapter import SceneAdapter
from pm_ingest.instruments.capture import (
    Capture,
    CapturePlan,
    CaptureReading,
    Discovery,
    photo_layout,
)
from pm_ingest.instruments.drawn_masks import MASK_ENDING
from pm_ingest.instruments.labelme.labels import label_notices, read_with_known_labels, readings
from pm_ingest.instruments.labelme.pairing import PhotoFinder
from pm_ingest.instruments.labelme.recipe import LabelmeRecipe
from pm_ingest.instruments.leaf_finder import LeafFinder, paint_numbers
from pm_ingest.instruments.scene import GivenMask, Scene, tray_of
from pm_ingest.instruments.source import SourceFile, SourceTree, stem_of, suffix_of
from pm_ingest.instruments.tray import Tray, step_for, tissue_of
from pm_ingest.store.checksums import checksum_of_arrays
from pm_ingest.store.records import FileRow, Notice

_PICTURE_SIDE = 1400  # enough for the overview of a leaf that fills half of the photo


class LabelmeAdapter(SceneAdapter):
    recipe: LabelmeRecipe
    revision = 2

    def discover(self, source: SourceTree, choices: Mapping[str, Any]) -> Discovery:
        _add_companions(source)
        annotations, photos = source.ending_in((".json",)), source.ending_in(PHOTO_SUFFIXES)
        finder = PhotoFinder(photos, annotations)
        found = Discovery(photo_layout(("background", *self.recipe.classes)), [])
        planned = source.each(lambda p: _plan(source, p, finder, self.recipe.encoding), annotations)
        found.plans = [each for each in planned if isinstance(each, CapturePlan)]
        found.other_files = [each for each in planned if isinstance(each, FileRow)]
        paired = {plan.files.get("photo") for plan in found.plans}
        bare = [path for path in photos if path not in paired]
        reason = "not yet annotated: no JSON was drawn on it"
        found.other_files += [FileRow(path, status="ignored", reason=reason) for path in bare]
        stems = Counter([*map(stem_of, bare), *(plan.capture_id for plan in found.plans)])
        for path in (path for path in bare if not path.casefold().endswith(MASK_ENDING)):
            name = path if stems[stem_of(path)] > 1 else stem_of(path)
            found.bare.append(CapturePlan(name, posixpath.basename(stem_of(path)), {"photo": path}))
        return found

    def open(
        self, plan: CapturePlan, files: Mapping[str, SourceFile], choices: Mapping[str, Any]
    ) -> Scene:
        if "annotation" in files:
            annotation = files["annotation"].decode(
                lambda data: read_with_known_labels(
                    data, self.masking.settings, self.recipe.encoding
                )
            )
            canvas, facts = self._canvas(annotation, files.get("photo"))
        else:
            photo = files["photo"].decode(lambda data: open_photo(data).decoded())
            annotation, canvas, facts = None, Canvas(photo, drawn_upright=True), {}
        photo = canvas.photo

        def capture(given: GivenMask | None) -> Capture:
            if given:
                return self._capture(photo, counted(given.mask, self.masking.settings), facts)
            if not annotation:
                raise BadFile("has no annotation but an empty one; draw the leaf")
            drawn = files["annotation"].decode(lambda _: self._drawn(annotation, canvas))
            return self._capture(photo, drawn, facts | label_facts(annotation.shapes))

        def cut(given: GivenMask | None, finder: LeafFinder) -> Tray:
            frame = dataclasses.replace(capture(given), narrow=self._count_classes)
            if given or not annotation:
                return tray_of(frame, finder)
            return self._cut_as_drawn(frame, annotation, canvas, finder)

        upright, is_annotated = photo.upright_srgb, annotation is not None
        return Scene(photo.upright_shape, capture, upright, upright, None, cut, is_annotated, photo)

    def _cut_as_drawn(
        self, frame: Capture, annotation: Annotation, canvas: Canvas, finder: LeafFinder
    ) -> Tray:
        """Each leaf polygon is a leaf, and owns the spores on it and those nearest to it."""
        ids, tissue = class_ids(self.masking.settings), tissue_of(frame)
        drawable = filter(is_drawable, annotation.shapes)
        outlines = [shape for shape in drawable if ids[label_key(shape.label)] == LEAF]
        if not outlines:
            raise BadFile(f"has no {self.recipe.classes[0]!r} shape to cut out; outline each leaf")
        labels = paint_numbers(outlines, canvas.shape)
        labels = labels if canvas.drawn_upright else orient(labels, canvas.photo.orientation)
        tray = Tray(frame, finder.among(labels), tissue)
        rows, cols = np.divmod(np.flatnonzero((tissue > LEAF) & (labels == 0)), labels.shape[1])
        tray.leaves.labels[rows, cols] = tray.nearest_leaf(rows, cols)
        return tray

    def _count_classes(self, leaf: Capture, window: Window) -> None:
        leaf.measure = partial(
            self._measured, counted(leaf.mask, self.masking.settings).class_pixels
        )

    def _measured(self, class_pixels: list[int]) -> dict[str, float]:
        return {
            f"{name}_pixels": float(count)
            for name, count in zip(self.masking.settings.classes, class_pixels[1:], strict=True)
        }

    def _drawn(self, annotation: Annotation, canvas: Canvas) -> DrawnMask:
        drawn = draw_mask(annotation.shapes, canvas.shape, self.masking.settings)
        if drawn.lacks_leaf:  # then the leaf is somewhere in the background
            drawn.mask[drawn.mask == BACKGROUND] = IGNORE
        if not canvas.drawn_upright:
            drawn.mask = orient(drawn.mask, canvas.photo.orientation)
        return drawn

    def _capture(self, photo: Photo, drawn: DrawnMask, facts: dict[str, Any]) -> Capture:
        pixels, is_own = photo.visible(), "labels" in facts
        flags = ["no_leaf"] if drawn.flags and not is_own else list(drawn.flags)
        step = step_for(pixels.shape, _PICTURE_SIDE)

        def picture() -> Array:
            size = tuple(-(-side // step) for side in pixels.shape[1::-1])
            small = cv2.resize(pixels, size, interpolation=cv2.INTER_NEAREST)
            return orient(small, photo.orientation)

        return Capture(
            drawn.mask,
            lambda window: to_srgb(
                orient_window(pixels, photo.orientation, window), photo.icc_profile
            ),
            checksum_of_arrays(photo.stored()),
            mask_origin="annotated",
            background_share=self.recipe.keep_background,
            measure=partial(self._measured, drawn.class_pixels),
            flags=[*flags, "embedded_picture_used"] if "photo" in facts else flags,
            severity_pct=drawn.severity_pct if is_own else None,
            signature=photo_signature(pixels),
            taken_at=photo.taken_at,
            facts=facts,
            picture=picture,
        )

    def _canvas(
        self, annotation: Annotation, file: SourceFile | None
    ) -> tuple[Canvas, dict[str, Any]]:
        """The picture to tile, and why it is not the photo's file, if there is one."""
        embedded = annotation.embedded_image()
        if embedded is None:
            assert file  # or discovery would have rejected it
            photo = file.decode(lambda data: open_photo(data).decoded())
            return photo_canvas(photo, annotation, self.recipe.drawn_on), {}
        seen = embedded_canvas(open_photo(embedded), annotation)
        if file is None:
            return seen, {}
        try:
            photo = open_photo(file.data).decoded()
        except BadFile as error:
            return seen, {"photo": ["rejected", error.reason]}
        if original := original_of(seen, photo):
            return original, {}
        return seen, {"photo": ["ignored", "not the picture that is embedded in its JSON"]}

    def review(self, readings: Sequence[CaptureReading], choices: dict[str, Any]) -> list[Notice]:
        for found in readings:
            if "photo" in found.facts and "photo" in found.plan.files:
                status, reason = found.facts["photo"]
                found.unused.append(FileRow(found.plan.files["photo"], None, None, status, reason))
        files = [found.rejection.details if found.rejection else found.facts for found in readings]
        return label_notices([facts for facts in files if "sizes" in facts], self.masking.settings)


def _add_companions(source: SourceTree) -> None:
    """Where SOURCE is one JSON or one photo, its partner lies beside it."""
    if not source.single_file:
        return
    (path,) = source.files
    stems, is_json = {stem_of(path).casefold()}, suffix_of(path) == ".json"
    if is_json:
        try:
            written = source.read(path).decode(read_image_reference).image_path or ""
            stems.add(stem_of(posixpath.basename(written.replace("\\", "/"))).casefold())
        except BadFile:
            return
    wanted = PHOTO_SUFFIXES if is_json else (".json",)
    source.add_companions(
        lambda name: stem_of(name).casefold() in stems and suffix_of(name) in wanted
    )


def _plan(
    source: SourceTree, path: str, finder: PhotoFinder, encoding: str | None
) -> CapturePlan | FileRow:
    capture_id = stem_of(path)
    plan = CapturePlan(capture_id, posixpath.basename(capture_id), {"annotation": path})
    reference = None
    if encoding:
        plan.settings["encoding"] = encoding
    try:
        file = source.read(path)
        plan.consulted[path] = file.checksum
        reference = file.decode(lambda data: next(readings(read_image_reference, data, encoding)))
        if b'"pmIngest"' in file.data and is_untouched(file.decode(read_annotation)):
            raise NotAnAnnotation("a pre-label that nobody has changed, or ticked as checked")
    except NotAnAnnotation as error:
        return FileRow(path, status="ignored", reason=error.reason)
    except BadFile as error:
        plan.rejection = BadFile(error.reason, path)
    photos, doubt = finder.find(path, reference.image_path if reference else None)
    if doubt and reference and not reference.image_data:
        reason = f"names the photo {photos[0]}, but {doubt}; correct its imagePath or its name"
        plan.rejection = BadFile(reason, path)
    elif len(photos) == 1:
        plan.flags = ("image_name_mismatch",) if doubt else ()
        plan.files["photo"] = photos[0]
    elif reference and not reference.image_data:
        cause = f"could be {some_of(photos)}" if photos else "is neither under SOURCE nor embedded"
        reason = f"its photo {reference.image_path!r} {cause}; put it beside the JSON"
        plan.rejection = BadFile(reason, path)
    return plan
