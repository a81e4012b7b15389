"""The five stages, each as a Prefect task."""

import errno
import os
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, TypeVar

from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State
from prefect.states import Completed

from pm_ingest.build.augment import augment_train
from pm_ingest.build.discover import discover
from pm_ingest.build.process import process_captures
from pm_ingest.build.publish import publish
from pm_ingest.build.settling import StillWaiting
from pm_ingest.build.split import split_captures
from pm_ingest.build.summary import Summary
from pm_ingest.config.recipe import Recipe
from pm_ingest.flows.cluster import Cluster, connect

Result = TypeVar("Result")

RETRY_DELAYS = [1.0, 5.0, 20.0]
_MOST_SURVEYS = 3
_PASSING = {
    errno.EAGAIN,
    errno.EHOSTDOWN,
    errno.EHOSTUNREACH,
    errno.EIO,
    errno.ENETDOWN,
    errno.ENETRESET,
    errno.ENETUNREACH,
    errno.ESTALE,
}
# A file in use or locked; a share that is busy, has dropped, or has timed out.
_PASSING_ON_WINDOWS = {32, 33, 53, 54, 59, 64, 121}


def is_passing(error: object) -> bool:
    """Whether the same read or write may work in a moment, as after a hiccup of a share."""
    return isinstance(error, OSError) and (
        isinstance(error, ConnectionError | TimeoutError)
        or error.errno in _PASSING
        or getattr(error, "winerror", None) in _PASSING_ON_WINDOWS
        # All that open() says of a file that a virus scanner or a copy holds.
        or (os.name == "nt" and error.errno == errno.EACCES)
    )


def as_task(name: str, function: Callable[..., Result], *arguments: Any) -> Result:
    """Call `function` as a task, which is retried after a passing I/O error."""

    # A closure, since Prefect would search every record of the arguments for futures.
    @task(
        name=name,
        task_run_name=name,
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=len(RETRY_DELAYS),
        retry_delay_seconds=RETRY_DELAYS,
        retry_condition_fn=lambda task, task_run, state: is_passing(state.data),
    )
    def call() -> Result | State[None]:
        try:
            return function(*arguments)
        except StillWaiting:  # no failure, so the UI should not show one
            return Completed(name="Waiting", message="Files are still changing")

    state = call(return_state=True)
    if state.name == "Waiting":
        raise StillWaiting
    result: Result = state.result()  # type: ignore[assignment]
    return result


def run_stages_as_tasks(recipe: Recipe, dask: str | None = None) -> Summary:
    with connect(dask, recipe) if dask else nullcontext() as cluster:
        for _ in range(_MOST_SURVEYS - 1):
            try:
                return _run_once(recipe, cluster)
            except OSError as error:
                if error.errno != errno.EBUSY:
                    raise
                # Retrying the one task would compare the file with the same stale listing.
                get_run_logger().info("Starting over, since %r has changed", error.filename)
        return _run_once(recipe, cluster)


def _run_once(recipe: Recipe, cluster: Cluster | None) -> Summary:
    process = cluster.process_captures if cluster else process_captures
    augment = cluster.augment_train if cluster else augment_train
    survey = as_task("discover", discover, recipe)
    processed = as_task("process", process, survey.job, survey.source, survey.to_process)
    assignment = as_task("split", split_captures, survey, processed)
    augmented = as_task("augment", augment, survey.job, assignment.train)
    return as_task("publish", publish, survey, assignment, augmented)
