"""A person's `<capture>_mask.png`."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from pm_ingest.errors import BadFile
from pm_ingest.imaging.arrays import LEAF, Array
from pm_ingest.instruments.capture import CapturePlan
from pm_ingest.instruments.fluorcam.recipe import FluorcamRecipe
from pm_ingest.instruments.source import SourceFile, SourceTree

MARKS_LESIONS = "marks_lesions"


class GivenMask(NamedTuple):
    mask: Array | None = None
    """uint8 class ids, or None to find the leaf."""
    origin: str = "automatic"
    severity_pct: float | None = None
    flags: tuple[str, ...] = ()


def marks_lesions(source: SourceTree, plans: Sequence[CapturePlan], recipe: FluorcamRecipe) -> bool:
    """Whether any mask has a class beyond leaf. If none has, they give no severity."""
    for plan in plans:
        if "mask" in plan.files and recipe.leaf_mask == "auto":
            from pm_ingest.formats.mask_files import read_mask

            with contextlib.suppress(BadFile):  # it rejects its capture when that is read
                drawn = read_mask(source.read(plan.files["mask"]).data, recipe)
                if any(drawn.class_pixels[LEAF + 1 :]):
                    return True
    return False


def given_mask(
    files: Mapping[str, SourceFile],
    shape: tuple[int, ...],
    recipe: FluorcamRecipe,
    find_leaf: Callable[[], Array],
) -> GivenMask:
    """`find_leaf` gives the 0/1 leaf to lay under a mask of lesions alone."""
    if recipe.leaf_mask == "none":
        return GivenMask(np.full(shape, LEAF, np.uint8))
    if "mask" not in files:
        return GivenMask()
    # It loads Pillow, which frames alone do not need.
    from pm_ingest.formats.mask_files import counted, lacks_leaf, read_mask

    drawn = files["mask"].decode(partial(read_mask, settings=recipe))
    if drawn.mask.shape != shape:
        sizes = "is {1} x {0} pixels, but its frames are {3} x {2}".format(
            *drawn.mask.shape, *shape
        )
        raise BadFile(sizes, files["mask"].path)
    if "empty_annotation" in drawn.flags:
        return GivenMask(flags=("empty_annotation",))
    if lacks_leaf(drawn, recipe):
        drawn = counted(cv2.max(drawn.mask, find_leaf()), recipe)
        drawn.flags.append("automatic_leaf")
    return GivenMask(drawn.mask, "annotated", drawn.severity_pct, tuple(drawn.flags))
