"""Photos with Labelme JSON."""

from pm_ingest.instruments.instrument import Instrument

INSTRUMENT = Instrument(
    summary="Photos with Labelme JSON to RGB and class-mask tiles",
    recipe="pm_ingest.instruments.labelme.recipe:LabelmeRecipe",
    adapter="pm_ingest.instruments.labelme.adapter:LabelmeAdapter",
    simulator="pm_ingest.instruments.labelme.simulator:simulate",
    methods="pm_ingest.instruments.labelme.methods:methods",
    flags={
        "embedded_picture_used": "The picture inside the JSON was used, not the photo's file. "
        "Check that it is the right photo, or put the photo beside the JSON.",
        "image_name_mismatch": "The JSON names one photo, but is itself named like another. "
        "Check that the outlines fit this photo, and rename the JSON if not.",
    },
)
