"""Spreading batches of captures over an existing Dask cluster."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from prefect import get_run_logger

from pm_ingest import __version__
from pm_ingest.config.recipe import Recipe
from pm_ingest.errors import IngestError, UsageError
from pm_ingest.flows.logs import tidy_logs
from pm_ingest.flows.server import answers, configured_address
from pm_ingest.flows.tasks import as_task, named_task
from pm_ingest.instruments.capture import CapturePlan
from pm_ingest.instruments.source import SourceTree
from pm_ingest.stages.augment import augment_train
from pm_ingest.stages.cache import CachedWork
from pm_ingest.stages.job import Job
from pm_ingest.stages.process import Processed, process_captures
from pm_ingest.store.writing import scratch_path

Item = TypeVar("Item")
Result = TypeVar("Result")

_BATCHES_PER_THREAD = 3  # a task costs tens of milliseconds, but the last one should be short
_LARGEST_BATCH = 64
_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60  # for a first worker, or for a new one after the last was lost
_CHECK_SECONDS = 5


@dataclass
class Cluster:
    """Stands in for the two stages that can be divided."""

    client: Any
    address: str
    reaches_server: bool

    def process_captures(
        self, job: Job, source: SourceTree, plans: Sequence[CapturePlan]
    ) -> list[Processed]:
        def work(batch: Sequence[CapturePlan]) -> Callable[[], list[Processed]]:
            listing = source.only(path for plan in batch for path in plan.files.values())
            return partial(process_captures, job, listing, batch, workers=1)

        return [done for batch in self._map("process", work, plans) for done in batch]

    def augment_train(self, job: Job, train: Sequence[CachedWork]) -> dict[str, CachedWork]:
        def work(batch: Sequence[CachedWork]) -> Callable[[], dict[str, CachedWork]]:
            return partial(augment_train, job, batch, workers=1)

        batches = self._map("augment", work, train if job.recipe.augmentation else ())
        return {key: copies for batch in batches for key, copies in batch.items()}

    def _map(
        self,
        stage: str,
        work: Callable[[Sequence[Item]], Callable[[], Result]],
        items: Sequence[Item],
    ) -> list[Result]:
        from distributed import KilledWorker
        from distributed.comm.core import CommClosedError

        def spread() -> list[Result]:
            wanted = _BATCHES_PER_THREAD * max(1, sum(self.client.nthreads().values()))
            size = min(math.ceil(len(items) / wanted), _LARGEST_BATCH) or 1
            futures = []
            for start in range(0, len(items), size):
                batch = items[start : start + size]
                name = f"{stage} {start + 1}-{start + len(batch)}"
                call = named_task(name, _do) if self.reaches_server else _do
                futures.append(self.client.submit(call, work(batch), pure=False))
            return [self._result(future) for future in futures]

        try:
            # Batches that are tasks cannot sit within one, which would travel with each of them.
            return spread() if self.reaches_server else as_task(stage, spread)
        except KilledWorker:
            raise IngestError(
                f"Dask at {self.address}: one batch killed several workers in turn; give them "
                "more memory or fewer threads. Finished work is kept"
            ) from None
        except (CancelledError, CommClosedError):
            raise self._lost_scheduler() from None

    def _result(self, future: Any) -> Any:
        """Dask itself would wait for ever on a cluster that has no workers left."""
        while True:
            try:
                return future.result(timeout=_CHECK_SECONDS)
            except TimeoutError:
                if future.status == "error":  # the batch's own, as from a share
                    raise
            try:
                self.client.wait_for_workers(1, timeout=_WORKER_SECONDS)
            except TimeoutError:
                raise IngestError(
                    f"Dask at {self.address} has had no worker for {_WORKER_SECONDS} s; start one "
                    "and run again. Finished work is kept"
                ) from None
            except (OSError, AttributeError):  # a client that is reconnecting has no scheduler
                raise self._lost_scheduler() from None

    def _lost_scheduler(self) -> IngestError:
        return IngestError(
            f"Dask at {self.address}: lost the scheduler; run again. Finished work is kept"
        )


def _do(work: Callable[[], Result]) -> Result:
    tidy_logs()
    return work()


@contextmanager
def connect(address: str, recipe: Recipe) -> Iterator[Cluster]:
    """Connect, and check that the workers can do the job. The caller holds the dataset's lock."""
    try:
        from prefect_dask.client import PrefectDaskClient
    except ImportError:
        raise UsageError("--dask needs its extra: pip install 'pm-ingest[dask]'") from None
    try:
        client = PrefectDaskClient(  # type: ignore[no-untyped-call]
            address, timeout=_CONNECT_SECONDS, set_as_default=False
        )
    except OSError:
        raise IngestError(f"no Dask scheduler answers at {address}; start it") from None
    except ValueError as error:
        raise UsageError(f"--dask {address}: {error}; give tcp://HOST:PORT") from None
    with client:
        reaches_server = _check_workers(client, address, recipe)
        if not reaches_server:
            get_run_logger().info("Workers cannot reach this Prefect server; it shows no batches")
        yield Cluster(client, address, reaches_server)


def _check_workers(client: Any, address: str, recipe: Recipe) -> bool:
    """Return whether all can report to the Prefect server, which may be on loopback here."""
    try:
        client.wait_for_workers(1, timeout=_WORKER_SECONDS)
    except TimeoutError:
        raise IngestError(f"Dask at {address} has no worker; start one") from None
    shared = [recipe.source.resolve()]
    if not recipe.dry_run:
        # A new file tells the shared folder from a worker's own folder of the same name.
        shared.append(scratch_path(recipe.out.resolve()))
        shared[-1].touch()

    def version() -> str | None:  # travels as code, so it runs where pm-ingest is missing
        from importlib.metadata import distributions

        return next((found.version for found in distributions(name="pm-ingest")), None)

    for worker, found in client.run(version, on_error="ignore").items():
        if found != __version__:
            raise IngestError(
                f"Dask worker {worker} has pm-ingest {found or 'missing'}; "
                f"install pm-ingest[dask] {__version__} on every worker"
            )
    sights = client.run(_look_around, shared, configured_address(), on_error="ignore")
    for worker, (unseen, _) in sights.items():
        if unseen:
            folder = recipe.source if unseen[0] == shared[0] else recipe.out
            raise IngestError(f"Dask worker {worker} cannot see {folder}; mount it at that path")
    return bool(sights) and all(reaches for _, reaches in sights.values())


def _look_around(paths: list[Path], server: str | None) -> tuple[list[Path], bool]:
    return [path for path in paths if not path.exists()], bool(server and answers(server))
