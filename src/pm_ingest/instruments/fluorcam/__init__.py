"""PSI FluorCam: frames, pseudo-colour pictures and tables."""

from pm_ingest.instruments.instrument import Instrument

INSTRUMENT = Instrument(
    summary="FluorCam exports to QY_max, Rfd and Y(NO) tiles",
    recipe="pm_ingest.instruments.fluorcam.recipe:FluorcamRecipe",
    adapter="pm_ingest.instruments.fluorcam.adapter:FluorcamAdapter",
    simulator="pm_ingest.instruments.fluorcam.simulator:simulate",
    methods="pm_ingest.instruments.fluorcam.methods:methods",
    report_section="pm_ingest.instruments.fluorcam.report_section:section",
    profile="pm_ingest.instruments.fluorcam.recipe:FluorcamProfile",
    flags={
        "approximate": "Values were read back from pseudo-colour, so they are approximate.",
        "fo_above_fm": "Fo exceeds Fm on part of the leaf: were the frames swapped?",
        "outlier": "Its size, brightness or QY_max is unlike the others', beyond disease.",
        "weak_pulse": "The saturating pulse gave less than the light before it: check the flash.",
        "missing_pixels": "A frame has no number for part of the leaf, which is masked as ignore.",
        "impossible_pixels": "Frames disagree on part of the leaf, which is masked as ignore.",
        "qy_max_mismatch": "QY_max from the frames disagrees with the exported table.",
        "scale_clipped": "Many values lie at an end of the colour scale.",
    },
)
