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
        "approximate": "Values were read back from pseudo-colour, so they are approximate. "
        "Export the frames or the numeric table from FluorCam, if you can.",
        "fo_above_fm": "Fo exceeds Fm on part of the leaf. "
        "Check whether the two frames were swapped, and rename them.",
        "outlier": "Its size, brightness or QY_max is unlike the others', beyond disease. "
        "Compare it with its neighbours, and exclude it if it was imaged wrongly.",
        "weak_pulse": "The saturating pulse gave less than the light before it. "
        "Check the flash, and take the leaf again or exclude it.",
        "missing_pixels": "A frame has no number for part of the leaf, which is masked as ignore. "
        "Export the frame again, or exclude the capture if the part is large.",
        "impossible_pixels": "Frames disagree on part of the leaf, which is masked as ignore. "
        "If the leaf moved between frames, take it again or exclude it.",
        "qy_max_mismatch": "QY_max from the frames disagrees with the exported table. "
        "Check the outline, and that the table's column belongs to this leaf.",
        "scale_clipped": "Many values lie at an end of the colour scale. "
        "Export it again with a wider colour scale, and give that as --range.",
    },
)
