"""Find the photos that are copies of others.

Flipped, shrunk, brightened or re-saved copies are found by the whole frame, whatever it shows.
Turned, shifted or cropped ones are found by the markings of their leaf.
"""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.signature import GRID, SIGNATURE, VERSION
from pm_ingest.samples.copy_check import is_copy, orientations
from pm_ingest.samples.moved_copies import like_landmarks, same_markings

# Each photo is checked against this many of the earlier photos, those that resemble it most.
_SHORTLIST = 6
# Photos ranked at once. With the number of photos, this bounds the memory.
_BATCH = 256
# In grey levels. Below this, an overview shows only lighting and noise.
_LEAST_DETAIL = 4
_LEAST_CORRELATION = 0.8
# A symmetric outline fits about equally well in several orientations.
_ABOUT_EQUAL = 0.01


def find_copies(signatures: Sequence[bytes], known: int = 0) -> list[tuple[int, int]]:
    """Return sorted pairs (earlier, later) of indices into `signatures` that show one picture.

    The pairs connect each family of copies, but are not every pair within it. A featureless
    picture matches nothing, nor does a signature of another version. The first `known` have been
    compared among themselves already, so only pairs with a later index are sought.
    """
    if known >= len(signatures):
        return []
    blank = bytes(SIGNATURE.itemsize)
    readable = (
        one if len(one) == len(blank) and one[0] == VERSION else blank for one in signatures
    )
    photos = np.frombuffer(b"".join(readable), SIGNATURE)
    markings = photos["markings"]
    pairs = []
    family = np.arange(len(photos))

    def join(earlier: int, later: int) -> None:
        pairs.append((earlier, later))
        family[family == family[later]] = family[earlier]

    for earlier, later, way in _like_frames(photos["overview"], known):
        if family[earlier] != family[later] and is_copy(photos[earlier], photos[later], way):
            join(earlier, later)
    for earlier, later, move in like_landmarks(markings, known):
        if family[earlier] != family[later] and same_markings(
            markings[earlier], markings[later], move
        ):
            join(earlier, later)
    return sorted(pairs)


def _like_frames(overviews: Array, known: int) -> Iterator[tuple[int, int, int]]:
    """Yield (earlier, later, which of the later one's `orientations`), for likely copies."""
    details = np.zeros(overviews.shape, np.float32)
    for detail, overview in zip(details, overviews, strict=True):
        detail[:] = _detail(overview)
    usable = np.flatnonzero(details.any(axis=(1, 2)))
    descriptors = np.array([_descriptor(details[index]) for index in usable])
    for position, shortlist in _shortlists(descriptors, int(np.searchsorted(usable, known))):
        later, candidates = usable[position], usable[shortlist]
        turned = np.stack(orientations(details[later]))
        correlations = np.einsum("cij,oij->co", details[candidates], turned)
        least = np.maximum(_LEAST_CORRELATION, correlations.max(axis=1) - _ABOUT_EQUAL)
        for candidate, way in np.argwhere(correlations > least[:, None]):
            yield int(candidates[candidate]), int(later), int(way)


def _detail(overview: Array) -> Array:
    """An overview without its lighting, at unit length. All 0 if it is featureless."""
    grey = overview.astype(np.float32)
    detail: Array = grey - cv2.GaussianBlur(grey, (0, 0), 1.5)
    # The blur is one-sided at the frame, where a mere gradient would pass for detail.
    if np.abs(detail[2:-2, 2:-2]).max() < _LEAST_DETAIL:
        return np.zeros_like(detail)
    detail /= np.linalg.norm(detail)
    return detail


def _descriptor(detail: Array) -> Array:
    """Numbers that no flip or quarter turn changes: those only negate or transpose a DCT."""
    strength = np.abs(cv2.dct(detail))
    above_diagonal = np.tri(GRID, dtype=bool).T
    mixed = np.where(
        above_diagonal, np.maximum(strength, strength.T), np.minimum(strength, strength.T)
    )
    # Sums of small whole numbers are exact, so the ranking is the same with any thread count.
    descriptor: Array = np.round(1000 * mixed[:24, :24]).ravel()
    return descriptor


def _shortlists(descriptors: Array, first: int) -> Iterator[tuple[int, Array]]:
    """Yield each index from `first`, with the earlier ones that resemble it most, best first."""
    half_lengths = np.square(descriptors).sum(axis=-1) / 2
    for start in range(max(first, 1), len(descriptors), _BATCH):
        stop = start + _BATCH
        distances = half_lengths[:stop] - descriptors[start:stop] @ descriptors[:stop].T
        for later, row in enumerate(distances, start):
            to_earlier = row[:later]
            count = min(_SHORTLIST, later)
            near = np.flatnonzero(to_earlier <= np.partition(to_earlier, count - 1)[count - 1])
            yield later, near[np.argsort(to_earlier[near], kind="stable")[:count]]
