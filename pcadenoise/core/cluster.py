"""Sending tasks to a Dask cluster in place of the thread pool."""

import logging
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.core.tasks import Task, run_alone, scheduler, setting, shipped
from pcadenoise.core.threads import thread_count

CONNECT_SECONDS = 10
WORKER_SECONDS = 60  # how long a cluster may take to show its first worker
TASKS_AHEAD = 3  # per worker thread: enough to hide the network, few enough to bound the client's memory
LOOPBACK = "127.0.0.1"


@contextmanager
def use_cluster(address: str = "local") -> Iterator[Any]:
    """Work on the Dask cluster at `address` inside the block, which gets its client.

    Workers read and write Zarr stores themselves. The tiles of any other format travel through this process.

    Parameters
    ----------
    address : str
        The scheduler's. "local" starts a cluster on loopback.

    Examples
    --------
    >>> with pca.use_threads(1), pca.use_cluster("local"):
    ...     pca.fit(np.eye(32), patch=4).count
    64
    """
    try:
        import dask
        import distributed
    except ModuleNotFoundError as error:
        raise PcaDenoiseError("a cluster needs an extra: pip install 'pcadenoise[dask]'") from error

    with ExitStack() as stack:
        # Tasks carry their own tile, so that they outlive a lost worker.
        stack.enter_context(dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 GB"}))
        try:
            cluster = stack.enter_context(_local_cluster()) if address == "local" else address
            client = stack.enter_context(distributed.Client(cluster, timeout=CONNECT_SECONDS))
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except (OSError, ValueError) as error:
            raise PcaDenoiseError(f"no Dask cluster with workers answers at {address}: {error}") from error
        stack.enter_context(setting(scheduler, lambda tasks: _on_cluster(client, tasks)))
        yield client


def _local_cluster() -> Any:
    from distributed import LocalCluster

    return LocalCluster(
        n_workers=thread_count(),
        threads_per_worker=1,
        host=LOOPBACK,
        dashboard_address=f"{LOOPBACK}:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL,
    )


def _on_cluster(client: Any, tasks: Iterable[Task]) -> Iterator[Any]:
    from distributed import KilledWorker

    ahead = TASKS_AHEAD * max(1, sum(client.nthreads().values()))
    pending: deque[Any] = deque()
    try:
        for task in tasks:
            pending.append(client.submit(run_alone, task.with_reads(shipped), pure=False))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except KilledWorker as error:
        raise PcaDenoiseError("one task ended several workers in a row; give each more memory") from error
