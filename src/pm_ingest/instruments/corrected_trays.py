"""A tray under a person's or a model's mask, and with single leaves of it drawn again."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from pm_ingest.errors import BadFile
from pm_ingest.imaging.arrays import BACKGROUND, LEAF, Array
from pm_ingest.imaging.tiling import foreground_of
from pm_ingest.imaging.trays.leaves import Leaves
from pm_ingest.instruments.drawn_masks import EMPTY, Drawn, read_drawn, roles_of_leaves
from pm_ingest.instruments.leaf_finder import LeafFinder
from pm_ingest.instruments.masking import Masking
from pm_ingest.instruments.scene import GivenMask, Scene
from pm_ingest.instruments.source import SourceFile
from pm_ingest.instruments.tray import Tray, resized_labels

PLACES = "places"
"""In a plan's settings: the published names of its leaves, in the order in which they are found."""

_LEAST_SPARED = 0.5  # of a leaf, where its neighbour is drawn again


def masked_tray(
    masking: Masking,
    scene: Scene,
    files: Mapping[str, SourceFile],
    finder: LeafFinder,
    places: Sequence[str] | None,
) -> Tray:
    outline = None if finder.numbers is None else (finder.numbers > 0).view(np.uint8)
    given, flags = masking.choose(scene, files, outline)
    tray = scene.tray(given, finder)
    masking.credited(tray.frame, given, flags)
    redrawn: dict[int, Drawn] = {}
    for role in roles_of_leaves(files):
        drawn = read_drawn(role, files[role], masking.settings, masking.encoding, scene.shape)
        if drawn and EMPTY not in drawn.flags:
            number, drawn = _placed(drawn, role, files[role].path, scene, tray, places)
            if redrawn.setdefault(number, drawn) is not drawn:
                reason = "is drawn on the same leaf as another correction; keep one of them"
                raise BadFile(reason, files[role].path)
    return _with_leaves_redrawn(masking, scene, tray, given, redrawn) if redrawn else tray


def _placed(
    drawn: Drawn, role: str, path: str, scene: Scene, tray: Tray, places: Sequence[str] | None
) -> tuple[int, Drawn]:
    """The number of the leaf that it corrects, and the drawing as large as the tray's mask."""
    labels, (rows, cols) = tray.leaves.labels, drawn.mask.shape
    names = list(
        places if places and len(places) == len(tray.leaves.places) else tray.leaves.places
    )
    place = role.partition("/")[2]
    named = names.index(place) + 1 if place in names else 0
    if drawn.corner or drawn.mask.shape == scene.shape:
        whole: Array = np.zeros(scene.shape, np.uint8)
        top, left = drawn.corner or (0, 0)
        if whole[top : top + rows, left : left + cols].shape != (rows, cols):
            raise BadFile("reaches beyond its frame; export its pre-label again", path)
        whole[top : top + rows, left : left + cols] = drawn.mask
        whole = resized_labels(whole, labels.shape)
    else:
        whole = np.zeros(labels.shape, np.uint8)
        if not named or whole[window := tray.window_of(named)].shape != (rows, cols):
            raise BadFile(
                f"is {cols} x {rows} pixels, the size of neither leaf {place} nor its frame; "
                "draw on the picture that `pm-ingest export --format labelme` writes",
                path,
            )
        whole[window] = drawn.mask
    # Where it lies outranks its name, since another search may number the leaves otherwise.
    under = np.bincount(labels[foreground_of(whole) > 0], minlength=len(names) + 1)[1:]
    if not (number := int(under.argmax()) + 1 if under.any() else named):
        raise BadFile("lies on none of its frame's leaves; number them in <frame>_mask.png", path)
    return number, drawn._replace(mask=whole)


def _with_leaves_redrawn(
    masking: Masking, scene: Scene, found: Tray, given: GivenMask | None, redrawn: dict[int, Drawn]
) -> Tray:
    """Each leaf is cut from a reading of the frame that suits it, so the others stay the same."""
    labels, mask = found.leaves.labels.copy(), found.frame.placed.mask.copy()
    flags: dict[int, Sequence[str]] = {}
    for number, drawn in redrawn.items():
        was_own = found.leaves.labels == number
        whole = masking.on_leaf(drawn, was_own) if drawn.lacks_leaf else None
        own, flags[number] = (whole.mask, whole.flags) if whole else (drawn.mask, drawn.flags)
        mask[labels == number], labels[labels == number] = BACKGROUND, 0
        np.copyto(mask, own, where=own > 0)
        labels[foreground_of(own) > 0] = number
    _require_others_spared(found.leaves, labels, redrawn)
    leaves, mask = Leaves(labels, found.leaves.places), resized_labels(mask, scene.shape)

    def read_under(whole: GivenMask) -> Tray:
        tray = scene.tray(whole, LeafFinder(known=leaves))
        masking.credited(tray.frame, whole, [])
        return replace(tray, own_flags=flags)

    others = replace(found, leaves=leaves)
    cut_from = dict.fromkeys(range(1, len(leaves.places) + 1), others)
    outlined = [number for number, drawn in redrawn.items() if drawn.is_outline]
    if outlined:
        tray = read_under(masking.in_outline(_outline_of(mask), given))
        cut_from |= dict.fromkeys(outlined, tray)
    if len(outlined) < len(redrawn):
        tray = read_under(masking.as_given(mask))
        cut_from |= dict.fromkeys(redrawn.keys() - outlined, tray)
    return replace(tray, cut_from=cut_from, as_found=found)


def _require_others_spared(found: Leaves, labels: Array, redrawn: Mapping[int, Drawn]) -> None:
    before, after = (
        np.bincount(each.ravel(), minlength=len(found.places) + 1)
        for each in (found.labels, labels)
    )
    for number, place in enumerate(found.places, start=1):
        if after[number] <= (0 if number in redrawn else _LEAST_SPARED * before[number]):
            raise BadFile(
                f"another leaf's correction covers much of leaf {place}. Draw one leaf in each "
                "file or, to join or part leaves, number them in <frame>_mask.png"
            )


def _outline_of(mask: Array) -> Array:
    return np.where(foreground_of(mask) > 0, np.uint8(LEAF), mask)
