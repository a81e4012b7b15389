"""A frame of several leaves, and the capture that each of them makes."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, partial

import cv2
import numpy as np

from pm_ingest.imaging.arrays import BACKGROUND, IGNORE, LEAF, Array
from pm_ingest.imaging.channels import Channel
from pm_ingest.imaging.tiling import Window, bounding_window, foreground_of
from pm_ingest.imaging.trays.leaves import Leaves
from pm_ingest.instruments.capture import Capture, Layout, Placed

SEVERAL_LEAVES = "several_leaves"
SEARCH_SIDE = 1500
"""Leaves are sought and shown in a frame of about this length."""

_COARSE_SIDE = 500  # enough to say which leaf a piece of backdrop is nearest to
# The backdrop kept around a leaf, and the blur blanked around another: shares of the frame's side.
_MARGIN, _BLUR = 0.01, 0.002
_LEAST_MARGIN_PX, _LEAST_BLUR_PX = 8, 2
_WHITE_MULTIPLE = 1.6  # of the leaves' mean


@dataclass
class Tray:
    frame: Capture
    """The whole frame, whose mask covers all its leaves."""
    leaves: Leaves
    """Of the mask's shape."""
    tissue: Array
    """Of the mask's shape too: nonzero on any leaf, even one that has no place."""
    finish: Callable[[Capture], Capture] = lambda leaf: leaf
    """What the instrument does to a leaf once it is cut out, such as posing it."""
    picture: Array | None = None
    """uint8 RGB of the mask's shape, if it is at hand. Markings help to tell leaves apart."""
    as_found: "Tray | None" = None
    """Where single leaves were corrected: the tray before that, by which they keep their names."""
    cut_from: "Mapping[int, Tray]" = field(default_factory=dict)
    """By number: the reading of such a frame that suits each leaf."""
    own_flags: Mapping[int, Sequence[str]] = field(default_factory=dict)

    def window_of(self, number: int) -> Window:
        margin = max(_LEAST_MARGIN_PX, round(_MARGIN * max(self.tissue.shape)))
        return bounding_window(self.leaves.labels == number, margin)

    def capture_of(self, number: int, layout: Layout) -> Capture:
        """Leaf `number`, counted from 1, in a box of its own with all other leaves blanked."""
        if self.cut_from:
            return self.cut_from[number].capture_of(number, layout)
        window = self.window_of(number)
        own = self.leaves.labels[window] == number
        foreign = self._foreign(window, own, number)
        frame = self.frame
        mask = np.where(own | (frame.mask[window] == IGNORE), frame.mask[window], BACKGROUND)
        mask[foreign] = IGNORE
        leaf = Capture(
            mask,
            lambda part: frame.draw(shifted(part, window)),
            frame.content,
            frame.mask_origin,
            None if frame.foreground is None else np.where(own, frame.foreground[window], 0),
            frame.background_share,
            flags=[flag for flag in frame.flags if flag != SEVERAL_LEAVES],
            picture=self._whole_picture,
            in_frame=Placed(
                np.where(own, frame.placed.mask[window], BACKGROUND),
                (window[0].start, window[1].start),
                frame.mask.shape,
                frame.placed.frame_shape,
            ),
        )
        leaf.flags += self.own_flags.get(number, ())
        if frame.severity_pct is not None:
            leaf.severity_pct = severity_in(mask, layout)
        if frame.estimated_pct is not None:
            leaf.estimated_pct = severity_in(mask, layout)
        if frame.doubts is not None:
            leaf.uncertainty = uncertainty_of(
                resized_labels(frame.doubts, frame.mask.shape)[window], mask
            )
        leaf.measure = partial(plain_measures, mask, leaf.draw, layout.channels)
        if frame.narrow:
            frame.narrow(leaf, window)
        kept = (~foreign).view(np.uint8)

        def draw(part: Window) -> Array:
            image = np.ascontiguousarray(leaf.draw(part))
            return cv2.copyTo(image, kept[part], np.zeros_like(image)).reshape(image.shape)

        return self.finish(dataclasses.replace(leaf, draw=draw))

    @cached_property
    def _whole_picture(self) -> Callable[[], Array]:
        return cache(self.frame.picture or partial(picture_of, self.frame))

    def _foreign(self, window: Window, own: Array, number: int) -> Array:
        """Other tissue, and backdrop nearer to another leaf, where its dead tip may have faded."""
        reach = max(_LEAST_BLUR_PX, round(_BLUR * max(self.tissue.shape)))
        others = ((self.tissue[window] > 0) | (self.leaves.labels[window] > 0)) & ~own
        blurred = cv2.dilate(others.view(np.uint8), np.ones((2 * reach + 1,) * 2, np.uint8))
        step, coarse = self._coarse_nearest
        rows, cols = (np.arange(span.start, span.stop) // step for span in window)
        is_nearer_another = (coarse != number).take(rows, axis=0).take(cols, axis=1)
        foreign: Array = ((blurred > 0) | is_nearer_another) & ~own
        return foreign

    def nearest_leaf(self, rows: Array, cols: Array) -> Array:
        """The number of the leaf that is nearest to each of these pixels."""
        step, coarse = self._coarse_nearest
        nearest: Array = coarse[rows // step, cols // step]
        return nearest

    @cached_property
    def _coarse_nearest(self) -> tuple[int, Array]:
        step = step_for(self.tissue.shape, _COARSE_SIDE)
        labels = np.ascontiguousarray(self.leaves.labels[::step, ::step])
        _, nearest = cv2.distanceTransformWithLabels(
            (labels == 0).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
        )
        number_of = np.zeros(int(nearest.max()) + 1, np.uint16)
        number_of[nearest[labels > 0]] = labels[labels > 0]
        return step, number_of[nearest]


def step_for(shape: tuple[int, ...], side: int) -> int:
    """Take every so many pixels, and the longer side is at most `side`."""
    return -(-max(shape[:2]) // side)


def shifted(part: Window, window: Window, sign: int = 1) -> Window:
    """A part of `window`, in the frame's coordinates. A `sign` of -1 goes the other way."""
    rows, cols = (
        slice(span.start + sign * origin.start, span.stop + sign * origin.start)
        for span, origin in zip(part, window, strict=True)
    )
    return rows, cols


def resized_labels(labels: Array, shape: tuple[int, ...]) -> Array:
    if labels.shape == shape[:2]:
        return labels
    return cv2.resize(labels, shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)


def tissue_of(capture: Capture) -> Array:
    """uint8, nonzero on a capture's leaves."""
    return foreground_of(capture.mask) if capture.foreground is None else capture.foreground


def picture_of(frame: Capture) -> Array:
    """uint8 RGB: a frame's colours, or else its first channel in grey."""
    rows, cols = frame.mask.shape
    image = frame.draw(np.s_[0:rows, 0:cols])
    if image.dtype == np.uint8:
        return image
    values = np.ascontiguousarray(image[..., 0])
    white = _WHITE_MULTIPLE * cv2.mean(values, tissue_of(frame))[0] or 1
    return cv2.cvtColor(cv2.convertScaleAbs(values, alpha=255 / white), cv2.COLOR_GRAY2RGB)


def uncertainty_of(doubts: Array, mask: Array) -> float:
    """From 0 to 1, over the leaf. Where the model found none, 1."""
    leaf = foreground_of(mask)
    return cv2.mean(doubts, leaf)[0] / 255 if cv2.hasNonZero(leaf) else 1.0


def severity_in(mask: Array, layout: Layout) -> float | None:
    if len(layout.mask_classes) <= LEAF + 1:
        return None
    from pm_ingest.formats.labelme_masks import count_classes, severity_of

    classes = layout.mask_classes[1:]
    return severity_of(count_classes(mask, len(classes)), classes)


def plain_measures(
    mask: Array, draw: Callable[[Window], Array], channels: tuple[Channel, ...]
) -> dict[str, float]:
    """What can be said of a leaf of any instrument. Angles have no plain mean."""
    on_leaf = foreground_of(mask) > 0
    pixels = draw(np.s_[0 : on_leaf.shape[0], 0 : on_leaf.shape[1]])[on_leaf]
    means = {
        f"{channel.name}_mean": float(pixels[:, index].mean(dtype=np.float64))
        for index, channel in enumerate(channels)
        if channel.kind != "axis" and len(pixels)
    }
    return {"Size [pixels]": len(pixels)} | means
