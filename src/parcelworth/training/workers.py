"""Where jobs run: on this machine's threads, or on a Dask cluster."""

import os
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from threadpoolctl import threadpool_limits

from parcelworth.errors import InputError, import_extra

CONNECT_SECONDS = 8
WORKER_SECONDS = 30
Progress = Callable[[str, int, int], None]  # what is being done, steps finished, steps in all


def quietly(task: str, done: int, total: int) -> None:
    """Show no progress."""


@dataclass(frozen=True)
class Workers:
    executor: Executor
    count: int
    share: Callable[[Any], Any] = lambda data: data  # sends data to each worker, once
    progress: Progress = quietly

    def stream(self, work: Callable[..., Any], shared: Any, jobs: Iterable[Any]) -> Iterator[Any]:
        """`work(shared, job)` for each job, in order, with few jobs in hand at a time."""
        handle = self.share(shared)
        pending: deque[Future[Any]] = deque()
        for job in jobs:
            pending.append(self.executor.submit(work, handle, job))
            if len(pending) > self.count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    def run(self, task: str, work: Callable[..., Any], shared: Any, jobs: list[Any]) -> list[Any]:
        """Like `stream`, for a few long jobs whose progress is worth showing."""
        handle = self.share(shared)
        futures = [self.executor.submit(work, handle, job) for job in jobs]
        self.progress(task, 0, len(jobs))
        for future in futures:
            future.add_done_callback(
                lambda _: self.progress(task, sum(f.done() for f in futures), len(jobs))
            )
        return [future.result() for future in futures]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def use_one_thread() -> threadpool_limits:
    """Jobs run side by side on one thread each, so no result depends on the number of cores."""
    import scipy.linalg  # noqa: F401  (its own BLAS must be loaded before it can be limited)

    return threadpool_limits(1, user_api="blas")


@contextmanager
def open_workers(cluster: str | None = None, progress: Progress = quietly) -> Iterator[Workers]:
    """`cluster` is a Dask scheduler's address, or "local" to start one on this machine."""
    with ExitStack() as stack:
        stack.enter_context(use_one_thread())
        if hasattr(signal, "siginterrupt"):
            # polars' own handler would make Ctrl-C wait for the fit under way.
            signal.siginterrupt(signal.SIGINT, True)
        if cluster is None:
            threads = ThreadPoolExecutor(cores())
            stack.callback(threads.shutdown, wait=False, cancel_futures=True)
            yield Workers(threads, cores(), progress=progress)
        else:
            client = _connect(cluster, stack)

            def share(data: Any) -> Any:
                return client.scatter([data], broadcast=True, hash=False)[0]

            count = sum(client.nthreads().values())
            yield Workers(client.get_executor(pure=False), count, share, progress)


def _connect(cluster: str, stack: ExitStack) -> Any:
    dask = import_extra("distributed", "cluster")
    address = cluster
    if cluster == "local":
        alone = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": 0}
        address = stack.enter_context(
            dask.LocalCluster(n_workers=cores(), threads_per_worker=1, **alone)
        )
    try:
        client = stack.enter_context(dask.Client(address, timeout=CONNECT_SECONDS))
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answered at {cluster}. Check the address, start one with "
            "`dask scheduler`, or leave out --cluster to run on this machine."
        ) from error
    try:
        client.wait_for_workers(1, timeout=WORKER_SECONDS)
    except TimeoutError as error:
        raise InputError(
            f"The scheduler at {cluster} has no workers. Start some with `dask worker {cluster}`."
        ) from error
    # Dask's memory manager would otherwise drop the copies that outlive a lost worker.
    if client.amm.running():
        client.amm.stop()
        stack.callback(client.amm.start)
    client.run(_prepare_worker)
    return client


def _prepare_worker() -> None:
    use_one_thread()
