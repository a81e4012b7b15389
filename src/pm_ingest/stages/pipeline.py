"""The five stages, run in order on this machine."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from pm_ingest.config.recipe import Recipe
from pm_ingest.errors import IngestError, UsageError, explain_os_error
from pm_ingest.instruments.registry import make_recipe
from pm_ingest.instruments.source import require_source
from pm_ingest.stages.augment import augment_train, with_copies
from pm_ingest.stages.discover import discover
from pm_ingest.stages.process import process_captures
from pm_ingest.stages.publish import publish
from pm_ingest.stages.settling import StillWaiting
from pm_ingest.stages.split import split_captures
from pm_ingest.stages.summary import Refused, Summary
from pm_ingest.stages.telling import run_and_tell
from pm_ingest.store.records import Notice
from pm_ingest.store.versions import version_numbers
from pm_ingest.store.writing import writer_lock

_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def ingest(instrument: str, source: str | Path, **options: Any) -> Summary:
    """Turn `source` into the next version of a dataset, as `pm-ingest <instrument>` does.

    `options` are the command's, spelt as in a recipe: `out=`, `sheet=`, `group_by=`. Raises
    `IngestError` if nothing could be published, or if `push` failed.
    """
    return run_recipe(make_recipe({"instrument": instrument, "source": source, **options}))


def run_stages(recipe: Recipe) -> Summary:
    survey = discover(recipe)
    processed = process_captures(survey.job, survey.source, survey.to_process)
    assignment = split_captures(survey, processed)
    augmented = augment_train(survey.job, with_copies(recipe, assignment))
    return publish(survey, assignment, augmented)


def run_recipe(recipe: Recipe) -> Summary:
    return run_and_tell(recipe, lambda: push_versions(recipe, run_locked(recipe, run_stages)))


def push_versions(recipe: Recipe, summary: Summary) -> Summary:
    """Also when nothing is new, since the last run's push may have failed."""
    if recipe.push and summary.version and not recipe.dry_run:
        from pm_ingest.store.transfer import copy_dataset

        try:
            with _io_errors_explained():
                transfer = copy_dataset(recipe.out, recipe.push)
        except IngestError as error:
            reason = f"version {summary.version} is published, but was not pushed: {error}"
            raise Refused(reason, summary) from None
        summary.notices.append(Notice(kind="pushed", message=str(transfer)))
    return summary


def run_locked(recipe: Recipe, stages: Callable[[Recipe], Summary]) -> Summary:
    """Run the stages under the dataset's lock. A flow passes its own `stages`, made of tasks."""
    if recipe.source.resolve() == recipe.out.resolve():
        raise UsageError(f"--out is the source, {recipe.source}; give the dataset its own folder")
    try:
        with _io_errors_explained(), _few_collections():
            require_source(recipe.source)
            with nullcontext() if recipe.dry_run else writer_lock(recipe.out.resolve()):
                return stages(recipe)
    except StillWaiting:
        return Summary(str(recipe.out), "waiting", max(version_numbers(recipe.out), default=None))


@contextmanager
def _few_collections() -> Iterator[None]:
    """Rows are many objects and no cycles. Searching them would take a fifth of a large rerun."""
    usual, *older = gc.get_threshold()
    if not 0 < usual < _OBJECTS_BETWEEN_COLLECTIONS:
        yield
        return
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS, *older)
    try:
        yield
    finally:
        gc.set_threshold(usual, *older)


@contextmanager
def _io_errors_explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise IngestError(f"{explain_os_error(error)}. Finished work is kept") from error
