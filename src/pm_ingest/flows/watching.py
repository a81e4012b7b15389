"""A scheduled run's first look at the source, which is cheap and often all that is needed."""

import json
import time
from dataclasses import dataclass
from pathlib import Path

from pm_ingest import __version__
from pm_ingest.config.recipe import Recipe
from pm_ingest.instruments.source import require_source
from pm_ingest.stages.corrections.folder import scan_inputs, with_corrections_in_force
from pm_ingest.stages.earlier_options import left_out_options
from pm_ingest.stages.settling import sizes_and_times, unsettled_files
from pm_ingest.stages.summary import Summary
from pm_ingest.store.checksums import checksum_of_values
from pm_ingest.store.versions import latest_version, parse_dataset, version_numbers
from pm_ingest.store.writing import writer_lock

DEFAULT_SETTLE = 60.0


@dataclass(frozen=True)
class SourceState:
    checksum: str | None
    """A checksum of the settings and all names, sizes and times. None while any file waits."""
    last_summary: Summary | None = None
    """What the last run said, if it had the same input and its version is still the latest."""


def look_at_source(recipe: Recipe) -> SourceState:
    require_source(recipe.source)
    state = _look(recipe)
    settle = recipe.settle or 0
    # On a nightly schedule, files first seen now would otherwise wait until tomorrow.
    if state.checksum is None and (recipe.every is None or recipe.every > settle):
        time.sleep(settle)
        return _look(recipe)
    return state


def remember_input(recipe: Recipe, state: SourceState, summary: Summary) -> None:
    """Note that this input gave this version. A torn or missing note costs one full run."""
    if state.checksum and summary.status in ("published", "up_to_date"):
        _note(recipe).parent.mkdir(exist_ok=True)
        said = summary.to_dict() | {"status": "up_to_date", "notices": []}
        _note(recipe).write_text(json.dumps({state.checksum: said}))


def _note(recipe: Recipe) -> Path:
    return recipe.out / "cache" / "last_run.json"


def _look(recipe: Recipe) -> SourceState:
    root = recipe.out.resolve()
    if recipe.dry_run or root == recipe.source.resolve():  # the lock would write there
        return SourceState("")
    with writer_lock(root):
        latest = latest_version(root)
        source = scan_inputs(with_corrections_in_force(recipe, latest))
        if unsettled_files(recipe, source):
            return SourceState(None)
    followed = left_out_options(recipe, latest).get("splits_from", recipe.splits_from)
    borrowed = [version_numbers(parse_dataset(dataset)[0]) for dataset in followed]
    seen = checksum_of_values(
        __version__, recipe.settings(), recipe.push, sizes_and_times(recipe, source), borrowed
    )
    try:
        said = Summary(**json.loads(_note(recipe).read_bytes())[seen])
    except (FileNotFoundError, ValueError, LookupError, TypeError):
        return SourceState(seen)
    stands = latest and latest.manifest.fingerprint == said.fingerprint and not recipe.repair
    return SourceState(seen, said if stands else None)
