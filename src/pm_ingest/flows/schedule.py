"""Running recipes on their schedules, as Prefect deployments."""

import asyncio
import datetime
import re
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import UUID

import httpx
from prefect.client.orchestration import PrefectClient, get_client
from prefect.client.schemas.actions import GlobalConcurrencyLimitUpdate
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import (
    ConcurrencyLimitConfig,
    ConcurrencyLimitStrategy,
    StateType,
)
from prefect.runner import Runner
from prefect.schedules import Cron, Interval, Schedule
from prefect.states import Crashed
from prefect.types.entrypoint import EntrypointType

from pm_ingest.config.recipe import Recipe
from pm_ingest.errors import UsageError
from pm_ingest.flows.ingest import ingest_flow
from pm_ingest.flows.time_zone import local_zone_name
from pm_ingest.store.checksums import checksum_of_values

_LONGEST_INTERVAL = 366 * 86_400
_POLL_SECONDS = 5
_PAUSE_SECONDS = 5
# A run that falls due while another is under way is cancelled, so that none pile up.
_ONE_AT_A_TIME = ConcurrencyLimitConfig(
    limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW
)


@dataclass(frozen=True)
class Served:
    """A recipe that can run unattended."""

    name: str
    recipe: Recipe
    schedule: Schedule
    parameters: dict[str, Any]
    """Of the flow, which reads the recipe anew for each run."""

    @property
    def deployment_name(self) -> str:
        """Its own on a shared server too, where each computer must get only its own runs."""
        whose = checksum_of_values(socket.gethostname(), str(self.recipe.out.resolve()))
        return re.sub(r"[^\w-]+", "-", f"{Path(self.name).stem}-{whose[:6]}")

    @property
    def timing(self) -> str:
        if self.schedule.interval:
            return f"every {self.schedule.interval.total_seconds():g} s"
        return f"at cron {self.schedule.cron} ({self.schedule.timezone})"


def schedule_of(name: str, recipe: Recipe) -> Schedule:
    for key in ("resplit", "dry_run"):
        if getattr(recipe, key):
            raise UsageError(f"{name}: {key} is for one run, not for every; use `pm-ingest run`")
    if recipe.every:
        if recipe.every > _LONGEST_INTERVAL:
            raise UsageError(f"{name}: every is in seconds, and must be under a year")
        return Interval(datetime.timedelta(seconds=max(recipe.every, 1)))
    if not recipe.cron:
        raise UsageError(
            f'{name}: has no schedule; add every = 600 (seconds) or cron = "0 20 * * *", '
            "or give --every or --cron"
        )
    try:
        return Cron(recipe.cron, timezone=local_zone_name())
    except ValueError:
        raise UsageError(
            f"{name}: cron {recipe.cron!r} is no schedule; give minute, hour, day, month and "
            'weekday, as in "0 20 * * 1-5"'
        ) from None


def serve_recipes(served: Sequence[Served], on_start: Callable[[], None]) -> None:
    """Run each recipe now and then on its schedule, until Ctrl-C or SIGTERM."""
    asyncio.run(_serve(served, on_start))


async def _serve(served: Sequence[Served], on_start: Callable[[], None]) -> None:
    shortest = min(one.recipe.every or _POLL_SECONDS for one in served)
    runner = Runner(
        query_seconds=min(max(shortest, 1), _POLL_SECONDS),
        prefetch_seconds=0,  # a run fetched early would hold its dataset's turn
        limit=None,
        pause_on_shutdown=False,  # it would try for a minute to reach a server that is down
    )
    deployments = []
    async with get_client() as client:
        for one in served:
            deployment = await runner.aadd_flow(
                ingest_flow,
                name=one.deployment_name,
                schedule=one.schedule,
                paused=False,
                concurrency_limit=_ONE_AT_A_TIME,
                parameters=one.parameters,
                entrypoint_type=EntrypointType.MODULE_PATH,
            )
            await _clear_leftovers(client, deployment)
            await client.create_flow_run_from_deployment(deployment)
            deployments.append(deployment)
        on_start()
        try:
            await runner.start()
        finally:
            with suppress(TimeoutError, httpx.HTTPError):
                pauses = asyncio.gather(*map(client.pause_deployment, deployments))
                await asyncio.wait_for(pauses, _PAUSE_SECONDS)


async def _clear_leftovers(client: PrefectClient, deployment: UUID) -> None:
    """After a kill or a power cut, the server still believes that the last run is under way."""
    unfinished = [StateType.PENDING, StateType.RUNNING, StateType.CANCELLING]
    query = {"deployment_id": {"any_": [deployment]}, "state": {"type": {"any_": unfinished}}}
    for run in await client.read_flow_runs(flow_run_filter=FlowRunFilter.model_validate(query)):
        state: Any = Crashed(message="`pm-ingest serve` ended during this run")
        await client.set_flow_run_state(run.id, state, force=True)
    if limit := (await client.read_deployment(deployment)).global_concurrency_limit:
        free = GlobalConcurrencyLimitUpdate(active_slots=0)
        await client.update_global_concurrency_limit(limit.name, free)
