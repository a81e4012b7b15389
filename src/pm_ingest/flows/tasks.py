"""Plain functions as Prefect tasks, which are retried after passing I/O errors only."""

import errno
import os
from collections.abc import Callable
from typing import Any, TypeVar, cast

from prefect import Task, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State
from prefect.states import Completed

from pm_ingest.stages.settling import StillWaiting

Result = TypeVar("Result")

RETRY_DELAYS = [1.0, 5.0, 20.0]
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


def named_task(name: str, function: Callable[..., Result]) -> Task[..., Result]:
    return task(
        name=name,
        task_run_name=name,
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=len(RETRY_DELAYS),
        retry_delay_seconds=RETRY_DELAYS,
        retry_condition_fn=lambda task, task_run, state: is_passing(state.data),
    )(function)


def as_task(name: str, function: Callable[..., Result], *arguments: Any) -> Result:
    """Call `function` as a task, here and now."""

    # A closure, since Prefect would search every record of the arguments for futures.
    def call() -> Result | State[None]:
        try:
            return function(*arguments)
        except StillWaiting:  # no failure, so the UI should not show one
            return Completed(name="Waiting", message="Files are still changing")

    state = named_task(name, call)(return_state=True)
    if state.name == "Waiting":
        raise StillWaiting
    return cast(Result, state.result())
