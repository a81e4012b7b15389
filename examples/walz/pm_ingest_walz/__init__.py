"""An example plugin. This file stays light, since `pm-ingest --help` imports it."""

from pm_ingest.instruments.instrument import Instrument

INSTRUMENT = Instrument(
    summary="Walz Imaging-PAM frames to Fv/Fm tiles",
    recipe="pm_ingest_walz.adapter:WalzRecipe",
    adapter="pm_ingest_walz.adapter:WalzAdapter",
    simulator="pm_ingest_walz.simulator:simulate",
)
