"""Settings of where versions are sent, and who is told of runs."""

from pm_ingest.config.options import Settings


class SharingSettings(Settings):
    """What follows a run."""
