"""Recognise a leaf by its markings, in a copy that is turned by any angle, shifted or cropped."""

from collections.abc import Iterator

import cv2
import numpy as np

from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.markings import LANDMARK_LENGTH, LANDMARKS, pattern_of, view_of
from pm_ingest.imaging.rgb import disc

# Each photo is laid over this many earlier ones at most: those with the likest landmarks.
_SHORTLIST = 4
_LEAST_LANDMARK_CORRELATION = 0.65
_LEAST_ROUGH_CORRELATION = 0.4
_LEAST_CORRELATION = 0.76
_BEARINGS = np.radians(np.arange(0, 180, 15))
_FAINTEST_SLOPE = 0.03  # so that two blank patterns do not agree
_COVERED = 0.9  # of a pixel
# Of the larger view, and in pixels: a little pattern can agree by chance.
_LEAST_SHARED, _LEAST_SHARED_PIXELS = 0.5, 250
_ALIGNMENT_BLURS = 7, 1  # pixels: roughly first, then finely
_ALIGNMENT_STEPS = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.002)
# Only landmarks that share a bin are compared, which spares nearly all of the pairs. Like ones
# share theirs about half of the time, so they are binned in several ways.
_BINNINGS, _DIRECTIONS = 6, 128
_BATCH = 256  # landmarks ranked at once, which bounds the memory


def like_landmarks(markings: Array, known: int) -> Iterator[tuple[int, int, Array]]:
    """Yield (earlier, later, the 2x3 map from the later view to the earlier), for likely copies."""
    surroundings = markings["surroundings"]
    nearest, likeness = _nearest_earlier(surroundings.reshape(-1, surroundings.shape[-1]), known)
    for later in range(known, len(markings)):
        for own in np.argsort(-likeness[later], kind="stable")[:_SHORTLIST]:
            if likeness[later, own] > _LEAST_LANDMARK_CORRELATION * LANDMARK_LENGTH**2:
                earlier, other = divmod(int(nearest[later, own]), LANDMARKS)
                frames = markings["frames"][[later, earlier], [own, other]].astype(np.float32)
                from_later = np.vstack([cv2.invertAffineTransform(frames[0]), [0, 0, 1]])
                yield earlier, later, (frames[1] @ from_later).astype(np.float32)


def _nearest_earlier(landmarks: Array, known: int) -> tuple[Array, Array]:
    """By photo and landmark: the likest landmark of an earlier photo, and how like it is."""
    nearest, likeness = np.zeros(len(landmarks), int), np.zeros(len(landmarks))
    for members in _bins(landmarks):
        photos = members // LANDMARKS
        # Sums of small whole numbers are exact, so the ranking is the same with any thread count.
        values = landmarks[members].astype(np.float32)
        for start in range(int(np.searchsorted(photos, known)), len(members), _BATCH):
            stop = start + _BATCH
            scores = values[start:stop] @ values[:stop].T
            recent = max(start - LANDMARKS, 0)
            scores[:, recent:][photos[recent:stop] >= photos[start:stop, None]] = 0
            own, best = members[start:stop], scores.argmax(axis=1)
            best_scores = scores[np.arange(len(own)), best]
            nearest[own] = np.where(best_scores > likeness[own], members[best], nearest[own])
            likeness[own] = np.maximum(likeness[own], best_scores)
    return nearest.reshape(-1, LANDMARKS), likeness.reshape(-1, LANDMARKS)


def _bins(landmarks: Array) -> Iterator[Array]:
    """Rising indices of the landmarks that lie closest to one of some arbitrary, fixed lines."""
    used = np.flatnonzero(landmarks.any(axis=1))
    batches = np.array_split(used, len(used) // _BATCH + 1)
    # Unlike NumPy's newer generators, this one gives the same numbers in every release.
    signs = np.random.RandomState(0).choice([-1, 1], (_BINNINGS, landmarks.shape[1], _DIRECTIONS))
    for directions in signs.astype(np.float32):
        bins = np.concatenate([np.abs(landmarks[b] @ directions).argmax(axis=1) for b in batches])
        order = np.argsort(bins, kind="stable")
        for members in np.split(used[order], np.flatnonzero(np.diff(bins[order])) + 1):
            if len(members) > 1:
                yield members


def same_markings(earlier: Array, later: Array, to_earlier: Array) -> bool:
    return _agreement(view_of(earlier), view_of(later), to_earlier) > _LEAST_CORRELATION


def _agreement(earlier: Array, later: Array, to_earlier: Array) -> float:
    """The lowest correlation of two views' patterns, once the map between them has been refined."""
    fixed, moving = (pattern_of(view, view > 0) for view in (later, earlier))
    everywhere = np.ones_like(earlier)
    try:
        for blur in _ALIGNMENT_BLURS:
            fit, to_earlier = cv2.findTransformECC(
                fixed, moving, to_earlier, cv2.MOTION_AFFINE, _ALIGNMENT_STEPS, everywhere, blur
            )
            if fit < _LEAST_ROUGH_CORRELATION:
                return 0
    except cv2.error:  # how OpenCV says that they cannot be aligned
        return 0
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    moved, cover = (
        cv2.warpAffine(layer.astype(np.float32), to_earlier, later.shape[::-1], flags=flags)
        for layer in (earlier, earlier > 0)
    )
    shared = (cover > _COVERED) & (later > 0)
    larger = max(np.count_nonzero(earlier), np.count_nonzero(later))
    if shared.sum() < max(_LEAST_SHARED * larger, _LEAST_SHARED_PIXELS):
        return 0
    views = moved / np.maximum(cover, _COVERED), later
    # A midrib or a fold agrees between any two leaves, but only across itself. A copy agrees in
    # every direction.
    one, other = (_slopes(pattern_of(view, shared), shared) for view in views)
    spreads = [np.mean(slopes**2, axis=0) + _FAINTEST_SLOPE**2 for slopes in (one, other)]
    return float(np.min(np.mean(one * other, axis=0) / np.sqrt(spreads[0] * spreads[1])))


def _slopes(pattern: Array, inside: Array) -> Array:
    """For the pixels well `inside`, the slope in each of `_BEARINGS`: (pixels, bearings)."""
    deep = cv2.erode(inside.astype(np.uint8), disc(1), borderValue=(0,)) > 0
    down, across = (slope[deep, None] for slope in np.gradient(pattern))
    slopes: Array = across * np.cos(_BEARINGS) + down * np.sin(_BEARINGS)
    return slopes
