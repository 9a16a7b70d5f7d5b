"""Running tasks on an existing Dask cluster. Its workers need gastudy installed, but no shared disk."""

import math
import pickle
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

from threadpoolctl import threadpool_limits

from gastudy.errors import InputError
from gastudy.study.execution.versions import NUMERICAL_PACKAGES, package_versions
from gastudy.study.execution.workers import (
    TASKS_PER_WORKER,
    WORKER_DIED,
    Notify,
    Replies,
    Reply,
    Task,
    TaskFailure,
    keep_busy,
)

if TYPE_CHECKING:
    from distributed import Client, Future

CONNECT_SECONDS = 10
# Long enough for a worker that died to be started again.
SECONDS_WITHOUT_WORKERS = 60
_POLL_SECONDS = 1


@contextmanager
def connect(address: str) -> Iterator["Client"]:
    """A client of the scheduler at `address`, whose workers have the same packages as this machine."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask. Install it with: pip install distributed") from None
    try:
        if not address.strip():
            # Dask would start a cluster of its own, with a dashboard open to the network.
            raise ValueError("the address is empty")
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"--scheduler {address}: cannot reach a Dask scheduler there ({error}). Start it and give its address, "
            "as in tcp://127.0.0.1:8786, or leave --scheduler out to run on this machine."
        ) from None
    with client:
        _check_versions(client, address)
        yield client


def run_on_cluster(
    client: "Client", work: Callable[[Task], Reply], tasks: Iterable[Task], notify: Notify
) -> Replies[Task, Reply | TaskFailure]:
    """Run the tasks on the cluster, yielding each as it ends."""
    from distributed import KilledWorker

    address = client.scheduler.address
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        # Sent once, as a task: unlike scattered data, the scheduler can rebuild it when a worker dies.
        shared_work = client.submit(pickle.loads, pickle.dumps(work), pure=False)
    monitor = _ClusterMonitor(client, notify)

    def submit(task: Task) -> "Future":
        return client.submit(_do_task, shared_work, task, pure=False)

    def slots() -> int:
        return TASKS_PER_WORKER * monitor.n_threads()

    def reply_of(future: "Future") -> Reply | TaskFailure:
        try:
            return future.result()
        except KilledWorker:
            return WORKER_DIED

    try:
        yield from keep_busy(deque(tasks), submit, slots, reply_of)
    except InputError:
        raise
    except Exception as error:
        cause = "the connection was lost" if isinstance(error, CancelledError) else f"{type(error).__name__}: {error}"
        raise InputError(
            f"--scheduler {address}: the cluster stopped working ({cause}). Check that the "
            "scheduler is up and that its workers have gastudy installed."
        ) from None


class _ClusterMonitor:
    """Follows the size of the cluster, and gives up on one that has no workers."""

    def __init__(self, client: "Client", notify: Notify) -> None:
        self._client = client
        self._notify = notify
        self._n_threads = 0
        self._last_asked = -math.inf
        self._last_had_workers = time.monotonic()
        self._is_waiting = False
        self._checked_workers: set[str] = set()

    def n_threads(self) -> int:
        """The workers' threads in all. The scheduler is asked only now and then."""
        now = time.monotonic()
        if now - self._last_asked < _POLL_SECONDS:
            return self._n_threads
        threads_by_worker = self._client.nthreads()
        self._last_asked = now
        address = self._client.scheduler.address

        # Workers may join at any time, as a batch system starts them.
        if not self._checked_workers.issuperset(threads_by_worker):
            self._checked_workers = _check_versions(self._client, address)

        self._n_threads = sum(threads_by_worker.values())
        if self._n_threads:
            self._last_had_workers = now
            self._is_waiting = False
        elif now - self._last_had_workers > SECONDS_WITHOUT_WORKERS:
            raise InputError(f"--scheduler {address}: the cluster has no workers. Start some.")
        elif not self._is_waiting:
            self._notify(f"The cluster has no workers. Waiting {SECONDS_WITHOUT_WORKERS} s for one.")
            self._is_waiting = True
        return self._n_threads


def _check_versions(client: "Client", address: str) -> set[str]:
    """Refuse workers whose numerical packages differ from this machine's. Return the workers that were checked."""
    here = package_versions()
    fix = "Install the same versions on every machine."
    try:
        versions_by_worker = client.run(package_versions)
    except Exception as error:
        raise InputError(f"--scheduler {address}: a worker cannot load gastudy ({error}). {fix}") from None
    for worker, there in versions_by_worker.items():
        for name in NUMERICAL_PACKAGES:
            if there[name] != here[name]:
                raise InputError(
                    f"--scheduler {address}: worker {worker} has {name} {there[name]} and this machine has "
                    f"{here[name]}, so their results could differ. {fix}"
                )
    return set(versions_by_worker)


def _do_task(work: Callable[[Task], Reply], task: Task) -> Reply:
    _use_one_thread()
    return work(task)


@cache
def _use_one_thread() -> None:
    """Limit BLAS for good: the limit holds for the whole process, and another thread may be fitting."""
    threadpool_limits(1)
