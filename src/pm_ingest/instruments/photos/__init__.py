"""Photos of one leaf on a plain backdrop."""

from pm_ingest.instruments.instrument import Instrument

INSTRUMENT = Instrument(
    summary="Graded single-leaf photos to one RGB image each",
    recipe="pm_ingest.instruments.photos.recipe:PhotosRecipe",
    adapter="pm_ingest.instruments.photos.adapter:PhotosAdapter",
    simulator="pm_ingest.instruments.photos.simulator:simulate",
    methods="pm_ingest.instruments.photos.methods:methods",
)
