"""The five stages, each as a Prefect task."""

import errno
from contextlib import nullcontext
from functools import partial

from prefect import get_run_logger

from pm_ingest.config.recipe import Recipe
from pm_ingest.flows.cluster import Cluster, connect
from pm_ingest.flows.tasks import as_task
from pm_ingest.stages.augment import augment_train, with_copies
from pm_ingest.stages.discover import discover
from pm_ingest.stages.process import process_captures
from pm_ingest.stages.publish import publish
from pm_ingest.stages.split import split_captures
from pm_ingest.stages.summary import Summary

_MOST_SURVEYS = 3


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
    survey = as_task("discover", discover, recipe)
    process = cluster.process_captures if cluster else partial(as_task, "process", process_captures)
    processed = process(survey.job, survey.source, survey.to_process)
    assignment = as_task("split", split_captures, survey, processed)
    augment = cluster.augment_train if cluster else partial(as_task, "augment", augment_train)
    augmented = augment(survey.job, with_copies(recipe, assignment))
    return as_task("publish", publish, survey, assignment, augmented)
