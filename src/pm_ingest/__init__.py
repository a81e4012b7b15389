"""Versioned, leak-free training datasets from wheat powdery mildew imaging instruments."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pm_ingest.errors import DatasetError, IngestError, UsageError
    from pm_ingest.stages.pipeline import ingest
    from pm_ingest.stages.summary import Summary
    from pm_ingest.store.reader import Dataset, open_dataset

__version__ = "0.1.0"
__all__ = [
    "Dataset",
    "DatasetError",
    "IngestError",
    "Summary",
    "UsageError",
    "ingest",
    "open_dataset",
]

_HOMES = {
    "ingest": "stages.pipeline",
    "Summary": "stages.summary",
    "Dataset": "store.reader",
    "open_dataset": "store.reader",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `pm-ingest --help` need not load NumPy."""
    if name not in __all__:
        raise AttributeError(f"module 'pm_ingest' has no attribute {name!r}")
    return getattr(importlib.import_module(f"pm_ingest.{_HOMES.get(name, 'errors')}"), name)
