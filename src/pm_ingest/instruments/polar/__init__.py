"""Micro-polarizer cameras, such as the LUCID PHX050S-P."""

from pm_ingest.instruments.instrument import Command, Instrument

INSTRUMENT = Instrument(
    summary="Micro-polarizer frames to Stokes, DoP and AoP tiles",
    recipe="pm_ingest.instruments.polar.recipe:PolarRecipe",
    adapter="pm_ingest.instruments.polar.adapter:PolarAdapter",
    simulator="pm_ingest.instruments.polar.simulator:simulate",
    methods="pm_ingest.instruments.polar.methods:methods",
    report_section="pm_ingest.instruments.polar.report_section:section",
    profile="pm_ingest.instruments.polar.recipe:PolarProfile",
    commands={
        "calibrate": Command(
            "Calibrate a polarization camera", "pm_ingest.instruments.polar.commands:calibrate"
        ),
        "preview": Command(
            "Write pictures of a tray's leaves, or of polarization frames",
            "pm_ingest.instruments.polar.commands:preview",
        ),
    },
    flags={
        "count_scale_assumed": "The frame is so dim that its bit depth is uncertain. "
        "Put the camera's settings beside the frames, or take it with more light.",
        "no_cloth": "No black cloth was found, so the whole frame counts as leaf. "
        "Draw the leaf's outline, unless the leaf does fill the frame.",
        "not_annotated": "Not annotated though others are, so its leaf is masked as ignore. "
        "Annotate it in Labelme, or exclude it.",
        "settings_dump_mismatch": "The camera settings describe another size, and were not used. "
        "Replace the file by the settings of these frames, or remove it.",
    },
)
