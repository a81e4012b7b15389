"""The five stages as a Prefect flow: `from pm_ingest.flows import ingest_flow`."""

import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pm_ingest.flows.ingest import ingest_flow

__all__ = ["ingest_flow"]

# Prefect reports usage to its maker unless told otherwise. It does so as it is imported and as a
# flow is defined, and takes DO_NOT_TRACK from the environment alone, so this cannot wait.
os.environ.setdefault("DO_NOT_TRACK", "1")
os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
os.environ.setdefault("PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY", "false")
os.environ.setdefault("PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS", "false")


def __getattr__(name: str) -> Any:
    """Import on first use, so that the server's process need not load the pipeline."""
    if name not in __all__:
        raise AttributeError(f"module 'pm_ingest.flows' has no attribute {name!r}")
    from pm_ingest.flows.ingest import ingest_flow

    return ingest_flow
