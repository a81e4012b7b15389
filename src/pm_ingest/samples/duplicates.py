"""Find the photos that are flipped, turned, shrunk, brightened or re-saved copies of others."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.signature import GRID, SIGNATURE
from pm_ingest.samples.copy_check import is_copy, orientations

# Each photo is checked against this many of the earlier photos, those that resemble it most.
_SHORTLIST = 6
# Photos ranked at once. With the number of photos, this bounds the memory.
_BATCH = 256
# In grey levels. Below this, an overview shows only lighting and noise.
_LEAST_DETAIL = 4
_LEAST_CORRELATION = 0.8


def find_copies(signatures: Sequence[bytes], known: int = 0) -> list[tuple[int, int]]:
    """Return sorted pairs (earlier, later) of indices into `signatures` that show one picture.

    The pairs connect each family of copies, but are not every pair within it. A featureless
    picture matches nothing. The first `known` have been compared among themselves already, so
    only pairs whose later index is at least `known` are returned.
    """
    blank = bytes(SIGNATURE.itemsize)
    signatures = [one if len(one) == len(blank) else blank for one in signatures]
    photos = np.frombuffer(b"".join(signatures), SIGNATURE)
    details = np.zeros((len(photos), GRID, GRID), np.float32)
    for detail, overview in zip(details, photos["overview"], strict=True):
        detail[:] = _detail(overview)
    usable = np.flatnonzero(details.any(axis=(1, 2)))

    pairs = []
    family = np.arange(len(photos))
    for position, shortlist in _shortlists(details[usable]):
        later, candidates = usable[position], usable[shortlist]
        if later < known:
            continue
        turned = np.stack(orientations(details[later]))
        correlations = np.einsum("cij,oij->co", details[candidates], turned)
        for earlier, correlation in zip(candidates, correlations, strict=True):
            if family[earlier] == family[later]:
                continue
            # A symmetric outline fits about equally well in several orientations.
            likely = np.flatnonzero(correlation > max(_LEAST_CORRELATION, correlation.max() - 0.01))
            if any(is_copy(photos[earlier], photos[later], int(way)) for way in likely):
                pairs.append((int(earlier), int(later)))
                family[family == family[later]] = family[earlier]
    return sorted(pairs)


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


def _shortlists(details: Array) -> Iterator[tuple[int, Array]]:
    """Yield each index but the first, with the earlier ones that resemble it most, best first."""
    descriptors = np.array([_descriptor(detail) for detail in details])
    half_lengths = np.square(descriptors).sum(axis=-1) / 2
    for start in range(1, len(details), _BATCH):
        stop = start + _BATCH
        distances = half_lengths[:stop] - descriptors[start:stop] @ descriptors[:stop].T
        for later, row in enumerate(distances, start):
            to_earlier = row[:later]
            count = min(_SHORTLIST, later)
            near = np.flatnonzero(to_earlier <= np.partition(to_earlier, count - 1)[count - 1])
            yield later, near[np.argsort(to_earlier[near], kind="stable")[:count]]
