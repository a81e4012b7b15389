"""Each capture is two greyscale TIFFs: `NAME_Fo.tif` and `NAME_Fm.tif`."""

import posixpath
import re
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from pm_ingest.config.options import Fraction, option
from pm_ingest.config.recipe import Recipe
from pm_ingest.errors import BadFile
from pm_ingest.formats.images import decode_frame
from pm_ingest.imaging.channels import Channel
from pm_ingest.instruments.adapter import Adapter
from pm_ingest.instruments.capture import Capture, CapturePlan, Discovery, Layout
from pm_ingest.instruments.source import SourceFile, SourceTree
from pm_ingest.store.checksums import checksum_of_arrays

FV_FM = Channel("fv_fm", "ratio", range=(0, 1), is_zero_off_leaf=True)


class WalzRecipe(Recipe):
    """Turn the Fo and Fm frames of a Walz Imaging-PAM into tiles of Fv/Fm."""

    instrument: Literal["walz"] = "walz"
    leaf_level: Fraction = option(0.1, "F", "Leaf is where Fm exceeds this share of its maximum")


class WalzAdapter(Adapter):
    recipe: WalzRecipe

    def discover(self, source: SourceTree, choices: Mapping[str, Any]) -> Discovery:
        plans: dict[str, CapturePlan] = {}
        for path in source.files:
            if found := re.fullmatch(r"(?i)(.+)_(fo|fm)\.tiff?", path):
                plan = CapturePlan(found[1], sample_id=posixpath.basename(found[1]))
                plans.setdefault(found[1], plan).files[found[2].lower()] = path
        for plan in plans.values():
            if len(plan.files) < 2:
                plan.rejection = BadFile("needs both an _Fo and an _Fm frame")
        return Discovery(Layout((FV_FM,)), list(plans.values()))

    def read(
        self, plan: CapturePlan, files: Mapping[str, SourceFile], choices: Mapping[str, Any]
    ) -> Capture:
        fo, fm = (files[role].decode(decode_frame).astype(np.float32) for role in ("fo", "fm"))
        if fo.shape != fm.shape or fm.ndim != 2:
            raise BadFile("its two frames must be greyscale, and of one size")
        leaf = (fm > self.recipe.leaf_level * fm.max()) & (fm >= fo)
        if not leaf.any():
            raise BadFile("no leaf fluoresces in it")
        fv_fm = np.divide(fm - fo, fm, out=np.zeros_like(fm), where=leaf)
        return Capture(
            mask=leaf.astype(np.uint8),
            draw=lambda window: fv_fm[window][..., None],
            content=checksum_of_arrays(fo, fm),
            measure=lambda: {"Fv/Fm": float(fv_fm[leaf].mean())},
        )
