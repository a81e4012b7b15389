"""The photos adapter: each photo is a capture, and gives one image."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from pm_ingest.errors import BadFile
from pm_ingest.formats.photo_colours import to_srgb
from pm_ingest.formats.photos import Photo, open_photo, orient
from pm_ingest.imaging.arrays import LEAF, Array
from pm_ingest.imaging.signature import photo_signature
from pm_ingest.imaging.tiling import foreground_of
from pm_ingest.instruments.adapter import Adapter
from pm_ingest.instruments.capture import (
    Capture,
    CapturePlan,
    CaptureReading,
    Discovery,
    photo_layout,
)
from pm_ingest.instruments.leaf_finder import LeafFinder
from pm_ingest.instruments.photos.leaf_isolation import isolate_leaf, isolate_opaque_leaf
from pm_ingest.instruments.photos.leaf_pose import pose_leaf, pose_scale
from pm_ingest.instruments.photos.lesions import find_lesions
from pm_ingest.instruments.photos.planning import plan_photos
from pm_ingest.instruments.photos.recipe import PhotosRecipe
from pm_ingest.instruments.photos.scene import scene_flags
from pm_ingest.instruments.source import SourceFile, SourceTree
from pm_ingest.instruments.tray import SEARCH_SIDE, Tray, resized_labels
from pm_ingest.store.checksums import checksum_of_arrays
from pm_ingest.store.records import Notice

_WORKING_SIDE = 1500  # enough for a leaf two thirds as long as the photo to fill 1024 pixels
_TRAY_SIDE = 2000  # the same for leaves half as long as the photo


def _one_photo(file: SourceFile) -> Photo:
    photo = open_photo(file.data)
    if (pages := photo.count_pages()) > 1:
        raise BadFile(f"holds {pages} pictures; save each as a file of its own")
    return photo


class PhotosAdapter(Adapter):
    recipe: PhotosRecipe
    revision = 2

    def discover(self, source: SourceTree, choices: Mapping[str, Any]) -> Discovery:
        lesion = ["lesion"] if self.recipe.estimate_severity else []
        return plan_photos(source, self.recipe, photo_layout(("background", "leaf", *lesion)))

    def read(
        self, plan: CapturePlan, files: Mapping[str, SourceFile], choices: Mapping[str, Any]
    ) -> Capture:
        photo = _one_photo(files["photo"])
        pixels = photo.visible(_WORKING_SIDE)
        rgb = orient(pixels, photo.orientation)
        mask = self._leaf(photo, rgb)
        leaf_pixels, measured = cv2.countNonZero(mask), {}
        is_all_leaf = self.recipe.leaf_mask == "none"
        flags = [] if is_all_leaf else scene_flags(rgb, mask)
        if self.recipe.estimate_severity and leaf_pixels:
            lesions = self._lesions(to_srgb(rgb, photo.icc_profile), mask)
            measured["severity_estimated"] = 100 * int(np.count_nonzero(lesions)) / leaf_pixels
            mask = mask + lesions
        image, mask = self._framed(photo, rgb, mask)
        image = to_srgb(image, photo.icc_profile)
        if self.recipe.remove_background and leaf_pixels:
            image = cv2.copyTo(image, foreground_of(mask), np.zeros_like(image))
        labels_itself = self.recipe.label_from_estimate
        return Capture(
            mask,
            lambda window: image[window],
            checksum_of_arrays(photo.stored(_WORKING_SIDE)),
            mask_origin="estimated" if self.recipe.estimate_severity else "automatic",
            is_one_tile=True,
            source_shape=photo.upright_shape,
            measure=lambda: measured,
            flags=flags if leaf_pixels else ["no_leaf"],
            severity_pct=measured.get("severity_estimated") if labels_itself else None,
            signature=photo_signature(pixels),
            taken_at=photo.taken_at,
        )

    def read_tray(
        self,
        plan: CapturePlan,
        files: Mapping[str, SourceFile],
        choices: Mapping[str, Any],
        finder: LeafFinder,
    ) -> Tray:
        from pm_ingest.imaging.trays.tissue import find_tissue

        photo = _one_photo(files["photo"])
        pixels = photo.visible(_TRAY_SIDE if any(self.recipe.tile) else 0)
        rgb = to_srgb(orient(pixels, photo.orientation), photo.icc_profile)
        scale = min(1, SEARCH_SIDE / max(rgb.shape))
        way = (
            cv2.INTER_LINEAR if scale > 0.5 else cv2.INTER_AREA
        )  # which is slow, but skips nothing
        small = cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=way)
        is_given = finder.numbers is not None or self.recipe.leaf_mask == "none"
        tissue = np.ones(small.shape[:2], np.uint8) if is_given else find_tissue(small)
        leaves = finder.in_tissue(tissue)
        mask = (leaves.labels > 0).astype(np.uint8)
        tissue = resized_labels(mask if is_given else tissue, rgb.shape)
        if self.recipe.estimate_severity:  # the healthiest leaves are the standard for all
            mask = mask + self._lesions(small, mask)
        frame = Capture(
            resized_labels(mask, rgb.shape),
            lambda window: rgb[window],
            checksum_of_arrays(photo.stored(_TRAY_SIDE)),
            mask_origin="estimated" if self.recipe.estimate_severity else "automatic",
            signature=photo_signature(pixels),
            taken_at=photo.taken_at,
        )
        leaves.labels = resized_labels(leaves.labels, rgb.shape)
        return Tray(frame, leaves, tissue, self._posed, rgb)

    def _posed(self, leaf: Capture) -> Capture:
        """One leaf of a tray, as a photo of it alone would be stored."""
        (rows, cols), mask, measured = leaf.mask.shape, leaf.mask, {}
        if self.recipe.estimate_severity:
            lesion_pixels, leaf_pixels = (
                np.count_nonzero(mask == LEAF + 1),
                cv2.countNonZero(foreground_of(mask)),
            )
            measured["severity_estimated"] = 100 * int(lesion_pixels) / leaf_pixels
        image = leaf.draw(np.s_[0:rows, 0:cols])
        if any(self.recipe.tile):
            image, mask = pose_leaf(image, mask, self.recipe.tile)
        if self.recipe.remove_background:
            image = cv2.copyTo(image, foreground_of(mask), np.zeros_like(image))
        labels_itself = self.recipe.label_from_estimate
        return replace(
            leaf,
            mask=mask,
            draw=lambda window: image[window],
            is_one_tile=True,
            source_shape=(rows, cols),
            measure=lambda: measured,
            severity_pct=measured.get("severity_estimated") if labels_itself else None,
        )

    def _lesions(self, srgb: Array, mask: Array) -> Array:
        colours = [list(bytes.fromhex(colour)) for colour in self.recipe.healthy_colours or ()]
        return find_lesions(srgb, mask, colours or None, self.recipe.lesion_threshold)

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
        scale = pose_scale(mask, self.recipe.tile)
        if scale > 1 and mask.shape != photo.upright_shape:
            rgb = photo.upright(round(scale * max(mask.shape)))
        return pose_leaf(rgb, mask, self.recipe.tile)

    def review(self, readings: Sequence[CaptureReading], choices: dict[str, Any]) -> list[Notice]:
        if not self.recipe.estimate_severity:
            return []
        message = (
            "Severity is estimated from colour: look at the lesions with `pm-ingest report`. "
            "`pm-ingest export --format sheet` writes it as a sample sheet"
        )
        return [Notice(kind="estimated_severity", message=message)]
