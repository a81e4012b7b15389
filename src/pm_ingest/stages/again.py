"""The recipe that makes a dataset's next version as its last one was made."""

import os
from pathlib import Path
from typing import Any

from pm_ingest.config.recipe import Recipe
from pm_ingest.errors import IngestError
from pm_ingest.instruments.registry import make_recipe, recipe_class
from pm_ingest.stages.earlier_options import followed_by
from pm_ingest.store.versions import Version

# Each was asked of one run, and may move or lose captures if it is repeated unasked.
_ONE_OFF = ("resplit", "drop_missing", "repair", "dry_run", "place_unshared", "settle")
_OF_THAT_RUN = ("workers", "json", "every", "cron")


def recipe_of(version: Version, **options: Any) -> Recipe:
    """With absolute paths, and `options` in place of its keys."""
    require_own_source(version)
    root, instrument = version.root.resolve(), version.manifest.instrument
    fields = recipe_class(instrument).model_fields
    keys = {
        key: value
        for key, value in version.manifest.recipe.items()
        if key in fields and key not in (*_ONE_OFF, *_OF_THAT_RUN)
    }

    for key, value in keys.items():
        if value and fields[key].annotation in (Path, Path | None):
            keys[key] = Path(os.path.normpath(root / value))
    keys["splits_from"] = followed_by(version, root)
    return make_recipe(keys | {"instrument": instrument, "out": root} | options)


def require_own_source(version: Version) -> None:
    if "merged" in version.manifest.recipe:
        raise IngestError(
            f"{version.root} was merged from other datasets, and has no source of its own. "
            "Decisions and corrections belong in those parts: make them there, and merge again"
        )
