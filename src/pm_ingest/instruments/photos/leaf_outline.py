"""Correct a leaf's outline by its shape, where colour cannot tell leaf from backdrop."""

import cv2
import numpy as np

from pm_ingest.imaging.arrays import Array
from pm_ingest.imaging.outlines import label_pieces
from pm_ingest.imaging.rgb import disc

# A leaf this many times longer than wide is a grass blade, whose margins are smooth.
_BLADE_ELONGATION = 5
# A blade's margin curves inward no more tightly than this radius, in blade widths.
_TIGHTEST_CURVE = 25
# Bays shallower than this share of the blade's width are the margin's own waviness.
_SHALLOWEST_BAY = 0.1
# Widths, as shares of the leaf's, at which a stalk is looked for.
_NECKS = (0.06, 0.1)
# What hangs on a stalk is clutter if it has less than this share of the leaf's area.
_LARGEST_CLUTTER = 0.05
_LARGEST_SPECK = 0.003
# Mildew lets some green through. A gap is backdrop if its tint is within this of the backdrop's
# nearby, and its brightness is in this range of it, shadows included. Both are logarithms.
_BACKDROP_TINT, _BACKDROP_SHADE = 0.025, (-0.7, 0.06)
_SMALLEST_GAP = 20  # pixels; fewer have no colour of their own


def restore_white_lesions(rgb: Array, leaf: Array, in_photo: Array) -> Array:
    """Add to `leaf` those of its gaps that show something other than the backdrop."""
    filled = _fill_gaps(leaf, in_photo)
    gaps, areas = label_pieces(filled & (1 - leaf))
    outside = in_photo > cv2.dilate(filled, disc(2))
    for label in np.flatnonzero(areas >= _SMALLEST_GAP).tolist():
        left, top, cols, rows = cv2.boundingRect((gaps == label).view(np.uint8))
        for reach in (len(leaf) // 8, len(leaf)):  # a hole may lie far from any backdrop
            near = np.s_[max(top - reach, 0) : top + rows + reach, left : left + cols]
            if outside[near].any():
                gap = gaps[near] == label
                if _looks_like_backdrop(rgb[near][gap], rgb[near][outside[near]]):
                    filled[near][gap] = 0
                break
    return filled


def _looks_like_backdrop(gap: Array, backdrop: Array) -> bool:
    change = np.log(_typical(gap) / _typical(backdrop))
    shade = change.mean()
    is_untinted = np.linalg.norm(change - shade) < _BACKDROP_TINT
    return bool(is_untinted and _BACKDROP_SHADE[0] < shade < _BACKDROP_SHADE[1])


def _typical(colours: Array) -> Array:
    middle: Array = np.sort(colours, axis=0, kind="stable")[len(colours) // 2] + 1.0
    return middle


def _fill_gaps(leaf: Array, in_photo: Array) -> Array:
    """Fill the holes of a uint8 0/1 mask and, for a blade, the bays and gaps in its margins.

    The leaf must lie horizontal. `in_photo` is 0 where the mask reaches beyond the photo. Broad
    leaves keep their bays, which are usually real.
    """
    outlines, _ = cv2.findContours(leaf * in_photo, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    leaf = cv2.drawContours(np.zeros_like(leaf), outlines, -1, (1,), cv2.FILLED)
    seen = np.flatnonzero(leaf.any(axis=0))
    if len(seen) < 16:
        return leaf
    top = leaf.argmax(axis=0)[seen]
    bottom = len(leaf) - 1 - leaf[::-1].argmax(axis=0)[seen]
    width = float(np.quantile(bottom - top + 1, 0.9))
    broad = seen[bottom - top + 1 > width / 4]  # a stalk does not make a leaf a blade
    if np.ptp(broad) < _BLADE_ELONGATION * width:
        return leaf

    # Margins are measured from the blade's own bend, or the inside of the bend would be a bay.
    span = np.arange(seen[0], seen[-1] + 1)
    # Bitten columns, and those that the frame cuts, say little about where the middle is.
    clear = cv2.erode(in_photo, disc(2))
    trust = (bottom - top + 1.0) ** 2 * (0.05 + (clear[top, seen] & clear[bottom, seen]))
    bend = np.polynomial.Polynomial.fit(seen, (top + bottom) / 2, 3, w=trust)
    radius = _TIGHTEST_CURVE * width
    upper = bend(span) - _bridge_dips(seen, bend(seen) - top, radius)
    lower = bend(span) + _bridge_dips(seen, bottom - bend(seen), radius)
    rows, along = np.arange(len(leaf), dtype=float)[:, None], np.s_[:, span[0] : span[-1] + 1]
    bays = np.zeros_like(leaf)
    bays[along] = (rows >= upper) & (rows <= lower) & (leaf[along] == 0)

    depth = max(3, round(_SHALLOWEST_BAY * width))
    deep = cv2.erode(bays, np.ones((depth, 1), np.uint8))
    around_deep = cv2.dilate(deep, np.ones((3 * depth, 6 * depth), np.uint8))
    restored: Array = np.maximum(leaf, bays * around_deep)
    return restored


def drop_clutter(leaf: Array, in_photo: Array) -> Array:
    """Remove small things that enter from the frame and hang on by a neck, like a held stalk.

    Loose specks go too: a shadow may be as green as that here and there.
    """
    outlines, _ = cv2.findContours(leaf, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    least = _LARGEST_SPECK * cv2.countNonZero(leaf)
    specks = [outline for outline in outlines if cv2.contourArea(outline) < least]
    leaf = cv2.drawContours(leaf.copy(), specks, -1, (0,), cv2.FILLED)
    for share in _NECKS:
        leaf = _cut_at_necks(leaf, in_photo, share)
    return leaf


def _cut_at_necks(leaf: Array, in_photo: Array, share: float) -> Array:
    depth = cv2.distanceTransform(leaf * in_photo, cv2.DIST_L2, 3)
    neck = share * float(depth.max())
    bodies, areas = label_pieces((depth > neck).view(np.uint8))
    if len(areas) < 3:
        return leaf
    near_frame = cv2.distanceTransform(in_photo, cv2.DIST_L2, 3) < neck + 2
    is_clutter = np.isin(np.arange(len(areas)), bodies[near_frame]) & (
        areas < _LARGEST_CLUTTER * areas.max()
    )
    is_clutter[0] = False
    if not is_clutter.any():
        return leaf
    from_clutter = cv2.distanceTransform((~is_clutter[bodies]).astype(np.uint8), cv2.DIST_L2, 3)
    _, pieces = cv2.connectedComponents(leaf & in_photo & (from_clutter > 1.5 * neck))
    kept = np.unique(pieces[(bodies > 0) & (pieces > 0)])
    return np.isin(pieces, kept).astype(np.uint8)


def _bridge_dips(x: Array, height: Array, radius: float) -> Array:
    """The track, at every whole x, of a wheel of `radius` rolled over the points (x, height)."""
    # Subtracting the wheel's parabola turns this into the upper side of a convex hull.
    span = np.arange(x[0], x[-1] + 1)
    sag = (span - span.mean()) ** 2 / (2 * radius)
    lowered = height - sag[x - x[0]]
    floor = lowered.min() - 1
    points = np.column_stack([[*x, x[0], x[-1]], [*lowered, floor, floor]]).astype(np.float32)
    corners: Array = np.sort(cv2.convexHull(points, returnPoints=False).ravel())
    corners = corners[corners < len(x)]
    track: Array = np.interp(span, x[corners], lowered[corners]) + sag
    return track
