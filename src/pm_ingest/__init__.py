"""Versioned, leak-free training datasets from wheat powdery mildew imaging instruments."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pm_ingest.errors import DatasetError as DatasetError
    from pm_ingest.errors import IngestError as IngestError
    from pm_ingest.errors import UsageError as UsageError
    from pm_ingest.instruments.fluorcam.readers import read_fluorcam_frame as read_fluorcam_frame
    from pm_ingest.instruments.fluorcam.readers import read_fluorcam_table as read_fluorcam_table
    from pm_ingest.instruments.labelme.readers import read_labelme_mask as read_labelme_mask
    from pm_ingest.instruments.polar.readers import read_stokes as read_stokes
    from pm_ingest.samples.paired import open_paired as open_paired
    from pm_ingest.stages.merging.merge import merge as merge
    from pm_ingest.stages.pipeline import ingest as ingest
    from pm_ingest.stages.summary import Summary as Summary
    from pm_ingest.store.reader import Dataset as Dataset
    from pm_ingest.store.reader import open_dataset as open_dataset

__version__ = "0.2.0"

_HOMES = {
    "ingest": "pm_ingest.stages.pipeline",
    "Summary": "pm_ingest.stages.summary",
    "open_dataset": "pm_ingest.store.reader",
    "Dataset": "pm_ingest.store.reader",
    "open_paired": "pm_ingest.samples.paired",
    "merge": "pm_ingest.stages.merging.merge",
    "read_fluorcam_table": "pm_ingest.instruments.fluorcam.readers",
    "read_fluorcam_frame": "pm_ingest.instruments.fluorcam.readers",
    "read_stokes": "pm_ingest.instruments.polar.readers",
    "read_labelme_mask": "pm_ingest.instruments.labelme.readers",
    "IngestError": "pm_ingest.errors",
    "UsageError": "pm_ingest.errors",
    "DatasetError": "pm_ingest.errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    """Import on first use, so that `pm-ingest --help` need not load NumPy."""
    if name not in _HOMES:
        raise AttributeError(f"module 'pm_ingest' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
