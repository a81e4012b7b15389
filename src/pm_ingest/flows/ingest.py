"""The flow: one run of one recipe."""

import datetime
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, cast

from prefect import Flow, get_run_logger
from prefect.runtime import flow_run
from prefect.states import Completed

from pm_ingest.config.addresses import without_addresses
from pm_ingest.config.recipe import Recipe
from pm_ingest.errors import UsageError
from pm_ingest.flows.logs import tidy_logs
from pm_ingest.flows.outcome import describe, log_outcome, record_outcome
from pm_ingest.flows.stages import run_stages_as_tasks
from pm_ingest.flows.tasks import as_task
from pm_ingest.flows.watching import DEFAULT_SETTLE, look_at_source, remember_input
from pm_ingest.instruments.recipe_file import load_recipe
from pm_ingest.stages.pipeline import push_versions, run_locked
from pm_ingest.stages.summary import Refused, Summary
from pm_ingest.stages.telling import run_and_tell, tell_of_failure
from pm_ingest.store.versions import open_version


def _run_name() -> str:
    return f"{Path(flow_run.parameters['recipe']).stem} {datetime.datetime.now():%Y-%m-%d %H:%M:%S}"


class _DiscreetFlow(Flow[..., Summary]):
    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """What the server records of a run's parameters."""
        options = parameters.get("options")
        if isinstance(options, dict):
            hidden = {
                k: without_addresses(str(options[k])) for k in ("notify", "push") if k in options
            }
            parameters = parameters | {"options": options | hidden}
        return super().serialize_parameters(parameters)


@partial(_DiscreetFlow, name="pm-ingest", flow_run_name=_run_name, persist_result=False)
def ingest_flow(
    recipe: str | Path,
    options: dict[str, Any] | None = None,
    dask: str | None = None,
    scheduled: bool = False,
    report: bool = True,
) -> Summary:
    """Turn a recipe's source into the next version of its dataset.

    Args:
        recipe: A recipe file, or the name of a shipped recipe.
        options: Recipe keys to use in place of the file's, such as source and out.
        dask: The address of a Dask scheduler whose workers see the same files.
        scheduled: Let files settle (60 s by default), and stop early if none has changed.
        report: Write the HTML report of a new version.
    """
    tidy_logs()
    try:
        settings = load_recipe(recipe, options)
    except UsageError as error:
        if scheduled:  # someone has edited the recipe, and nobody is watching the log
            with suppress(UsageError):
                rest = load_recipe(recipe, options, only=("instrument", "source", "out", "notify"))
                tell_of_failure(rest, error, scheduled=True)
        raise
    if scheduled and settings.settle is None:
        settings = settings.model_copy(update={"settle": DEFAULT_SETTLE})
    run = partial(_run, settings, dask, scheduled, report)
    return _completed(run_and_tell(settings, run, scheduled=scheduled))


def _run(recipe: Recipe, dask: str | None, scheduled: bool, report: bool) -> Summary:
    state = as_task("look for changes", look_at_source, recipe) if scheduled else None
    if state and state.last_summary:
        log_outcome(state.last_summary)
        return state.last_summary
    try:
        summary = run_locked(recipe, partial(run_stages_as_tasks, dask=dask))
        if report and summary.status == "published":
            _try_report(recipe, summary)
        if recipe.push:
            as_task("push", push_versions, recipe, summary)
    except Refused as refusal:
        record_outcome(refusal.summary)
        raise
    record_outcome(summary)
    if state:
        remember_input(recipe, state, summary)
    return summary


def _completed(summary: Summary) -> Summary:
    """Prefect shows the state's name and message, and hands its data to the flow's caller."""
    name, message = describe(summary)
    return cast(Summary, Completed(name=name, message=message, data=summary))


def _try_report(recipe: Recipe, summary: Summary) -> None:
    def write() -> Path:
        from pm_ingest.report import write_report

        return write_report(open_version(recipe.out, summary.version))

    try:
        get_run_logger().info("Report: %s", as_task("report", write))
    except Exception as error:  # whatever went wrong, the version is published
        get_run_logger().warning("No report (%s); try `pm-ingest report` on the dataset", error)
