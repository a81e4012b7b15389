"""The photos adapter: each photo is a capture, and gives one image."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import cv2
import numpy as np

from pm_ingest.errors import BadFile
from pm_ingest.formats.photo_colours import to_srgb
from pm_ingest.formats.photos import Photo, open_photo, orient
from pm_ingest.imaging.arrays import LEAF, Array
from pm_ingest.imaging.signature import photo_signature
from pm_ingest.imaging.tiling import foreground_of
from pm_ingest.instruments.adapter import SceneAdapter
from pm_ingest.instruments.capture import (
    Capture,
    CapturePlan,
    CaptureReading,
    Discovery,
    Placed,
    photo_layout,
)
from pm_ingest.instruments.leaf_finder import LeafFinder
from pm_ingest.instruments.photos.leaf_isolation import isolate_leaf, isolate_opaque_leaf
from pm_ingest.instruments.photos.leaf_pose import pose_leaf, pose_scale
from pm_ingest.instruments.photos.lesions import find_lesions
from pm_ingest.instruments.photos.planning import plan_photos
from pm_ingest.instruments.photos.recipe import PhotosRecipe
from pm_ingest.instruments.photos.scene import scene_flags
from pm_ingest.instruments.scene import GivenMask, Scene
from pm_ingest.instruments.source import SourceFile, SourceTree
from pm_ingest.instruments.tray import SEARCH_SIDE, Tray, resized_labels, severity_in
from pm_ingest.store.checksums import checksum_of_arrays
from pm_ingest.store.records import Notice

_WORKING_SIDE = 1500  # enough for a leaf two thirds as long as the photo to fill 1024 pixels
_TRAY_SIDE = 2000  # the same for leaves half as long as the photo


def _one_photo(file: SourceFile) -> Photo:
    photo = open_photo(file.data)
    if (pages := photo.count_pages()) > 1:
        raise BadFile(f"holds {pages} pictures; save each as a file of its own")
    return photo


class PhotosAdapter(SceneAdapter):
    recipe: PhotosRecipe
    revision = 2

    def discover(self, source: SourceTree, choices: Mapping[str, Any]) -> Discovery:
        classes = self.recipe.classes if self.recipe.estimate_severity else self.recipe.classes[:1]
        return plan_photos(source, self.recipe, photo_layout(("background", *classes)))

    def open(
        self, plan: CapturePlan, files: Mapping[str, SourceFile], choices: Mapping[str, Any]
    ) -> Scene:
        photo = _one_photo(files["photo"])
        return Scene(
            photo.upright_shape,
            partial(self._capture, photo),
            photo.upright_srgb,
            photo.upright_srgb,
            lambda: self._leaf(photo, photo.upright(_WORKING_SIDE)),
            partial(self._tray, photo),
            photo=photo,
        )

    def _capture(self, photo: Photo, given: GivenMask | None) -> Capture:
        pixels = photo.visible(_WORKING_SIDE)
        rgb = orient(pixels, photo.orientation)
        unposed = given.mask if given else self._leaf(photo, rgb)
        has_leaf = cv2.hasNonZero(foreground_of(unposed))
        flags = [] if given or self.recipe.leaf_mask == "none" else scene_flags(rgb, unposed)
        if self._estimates(given) and has_leaf:
            unposed = resized_labels(unposed, rgb.shape)
            unposed = unposed + self._lesions(to_srgb(rgb, photo.icc_profile), unposed)
        image, mask = self._framed(photo, rgb, unposed)
        image = to_srgb(image, photo.icc_profile)
        if self.recipe.remove_background and has_leaf:
            image = cv2.copyTo(image, foreground_of(mask), np.zeros_like(image))
        return Capture(
            mask,
            lambda window: image[window],
            checksum_of_arrays(photo.stored(_WORKING_SIDE)),
            mask_origin="estimated" if self._estimates(given) else "automatic",
            is_one_tile=True,
            source_shape=photo.upright_shape,
            flags=flags if has_leaf else ["no_leaf"],
            signature=photo_signature(pixels),
            taken_at=photo.taken_at,
            estimated_pct=self._estimate(unposed),
            picture=lambda: rgb,
            in_frame=Placed.whole(unposed, photo.upright_shape),
        )

    def _estimates(self, given: GivenMask | None) -> bool:
        return self.recipe.estimate_severity and (given is None or given.is_outline)

    def _estimate(self, mask: Array) -> float | None:
        return severity_in(mask, self.masking.layout) if self.recipe.estimate_severity else None

    def _tray(self, photo: Photo, given: GivenMask | None, finder: LeafFinder) -> Tray:
        from pm_ingest.imaging.trays.tissue import find_tissue

        pixels = photo.visible(_TRAY_SIDE if any(self.recipe.tile) else 0)
        rgb = to_srgb(orient(pixels, photo.orientation), photo.icc_profile)
        scale = min(1, SEARCH_SIDE / max(rgb.shape))
        way = (
            cv2.INTER_LINEAR if scale > 0.5 else cv2.INTER_AREA
        )  # which is slow, but skips nothing
        small = cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=way)
        if given:
            tissue = foreground_of(resized_labels(given.mask, rgb.shape))
        elif self.recipe.leaf_mask == "none":
            tissue = np.ones(small.shape[:2], np.uint8)
        else:
            tissue = find_tissue(small)
        leaves = finder.in_tissue(tissue)
        mask: Array = (leaves.labels > 0).astype(np.uint8)
        if self._estimates(given):  # the healthiest leaves are the standard for all
            lesions = self._lesions(small, resized_labels(mask, small.shape))
            mask = mask + (resized_labels(lesions, mask.shape) & mask)
        elif given:
            mask = cv2.max(resized_labels(given.mask, rgb.shape), mask)
        mask = resized_labels(mask, rgb.shape)
        frame = Capture(
            mask,
            lambda window: rgb[window],
            checksum_of_arrays(photo.stored(_TRAY_SIDE)),
            mask_origin="estimated" if self._estimates(given) else "automatic",
            signature=photo_signature(pixels),
            taken_at=photo.taken_at,
            estimated_pct=self._estimate(mask),
            in_frame=Placed.whole(mask, photo.upright_shape),
        )
        leaves.labels, tissue = (
            resized_labels(each, rgb.shape) for each in (leaves.labels, tissue)
        )
        return Tray(frame, leaves, tissue, self._posed, rgb)

    def _posed(self, leaf: Capture) -> Capture:
        """One leaf of a tray, as a photo of it alone would be stored."""
        (rows, cols), mask = leaf.mask.shape, leaf.mask
        image = leaf.draw(np.s_[0:rows, 0:cols])
        if any(self.recipe.tile):
            image, mask = pose_leaf(image, mask, self.recipe.tile)
        if self.recipe.remove_background:
            image = cv2.copyTo(image, foreground_of(mask), np.zeros_like(image))
        return replace(
            leaf,
            mask=mask,
            draw=lambda window: image[window],
            is_one_tile=True,
            source_shape=(rows, cols),
            measure=dict,
        )

    def _lesions(self, srgb: Array, mask: Array) -> Array:
        colours = [list(bytes.fromhex(colour)) for colour in self.recipe.healthy_colours or ()]
        leaf = (mask == LEAF).view(np.uint8)
        return find_lesions(srgb, leaf, colours or None, self.recipe.lesion_threshold).view(
            np.uint8
        )

    def _leaf(self, photo: Photo, rgb: Array) -> Array:
        is_all_leaf = self.recipe.leaf_mask == "none"
        if photo.opaque is None:
            return np.ones(rgb.shape[:2], np.uint8) if is_all_leaf else isolate_leaf(rgb)
        opaque = orient(photo.opaque, photo.orientation)
        return opaque if is_all_leaf else isolate_opaque_leaf(rgb, opaque)

    def _framed(self, photo: Photo, rgb: Array, mask: Array) -> tuple[Array, Array]:
        """The image to store, from a larger decode where `rgb` has too little detail."""
        if not any(self.recipe.tile):
            size = photo.upright_shape[::-1]
            return photo.upright(), cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT)
        side = round(pose_scale(mask, self.recipe.tile) * max(mask.shape))
        if side > max(rgb.shape) and rgb.shape[:2] != photo.upright_shape:
            rgb = photo.upright(side)
        return pose_leaf(rgb, mask, self.recipe.tile)

    def review(self, readings: Sequence[CaptureReading], choices: dict[str, Any]) -> list[Notice]:
        if not self.recipe.estimate_severity or self.masking.model_finds_lesions:
            return []
        message = (
            "Severity is estimated from colour: look at the lesions with `pm-ingest report`. "
            "`pm-ingest export --format sheet` writes it as a sample sheet"
        )
        return [Notice(kind="estimated_severity", message=message)]
