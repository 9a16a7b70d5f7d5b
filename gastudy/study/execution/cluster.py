"""Running tasks on an existing Dask cluster. Its workers need gastudy installed, but no shared disk."""

import pickle
import time
import warnings
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

from threadpoolctl import threadpool_limits

from gastudy.errors import InputError
from gastudy.study.execution.versions import NUMERICAL_PACKAGES, package_versions
from gastudy.study.execution.workers import WORKER_DIED, Notify, Replies, Reply, Work, keep_busy

CONNECT_SECONDS = 10
SECONDS_WITHOUT_WORKERS = 60
_POLL_SECONDS = 1


@contextmanager
def connect(address: str) -> Iterator[Any]:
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


def run_on_cluster(client: Any, work: Work, tasks: Iterable[Any], notify: Notify) -> Replies:
    """Run the tasks on the cluster, yielding each as it ends."""
    from distributed import KilledWorker

    address = client.scheduler.address
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        # Sent once, as a task: unlike scattered data, the scheduler can rebuild it when a worker dies.
        shared_work = client.submit(pickle.loads, pickle.dumps(work), pure=False)
    watch = _Watch(client, notify)

    def result(future: Any) -> Reply:
        try:
            return future.result()
        except KilledWorker:
            return WORKER_DIED

    try:
        submit = partial(client.submit, _do, shared_work, pure=False)
        yield from keep_busy(deque(tasks), submit, lambda: 2 * watch.threads(), result)
    except InputError:
        raise
    except Exception as error:
        cause = "the connection was lost" if isinstance(error, CancelledError) else f"{type(error).__name__}: {error}"
        raise InputError(
            f"--scheduler {address}: the cluster stopped working ({cause}). Check that the "
            "scheduler is up and that its workers have gastudy installed."
        ) from None


class _Watch:
    """Follows the size of the cluster, and gives up on one that has no workers."""

    def __init__(self, client: Any, notify: Notify) -> None:
        self.client, self.notify = client, notify
        self.count, self.asked = -1, -float("inf")
        self.last_staffed = time.monotonic()
        self.checked: set[str] = set()

    def threads(self) -> int:
        now = time.monotonic()
        if now - self.asked < _POLL_SECONDS:
            return self.count
        workers, self.asked = self.client.nthreads(), now
        # Workers may join at any time, as a batch system starts them.
        if not self.checked.issuperset(workers):
            self.checked = _check_versions(self.client, self.client.scheduler.address)
        count = sum(workers.values())
        if count:
            self.last_staffed = now
        elif now - self.last_staffed > SECONDS_WITHOUT_WORKERS:
            raise InputError(f"--scheduler {self.client.scheduler.address}: the cluster has no workers. Start some.")
        elif self.count:
            self.notify(f"The cluster has no workers. Waiting {SECONDS_WITHOUT_WORKERS} s for one.")
        self.count = count
        return count


def _check_versions(client: Any, address: str) -> set[str]:
    """Returns the workers that were checked."""
    here = package_versions()
    fix = "Install the same versions on every machine."
    try:
        by_worker = client.run(package_versions)
    except Exception as error:
        raise InputError(f"--scheduler {address}: a worker cannot load gastudy ({error}). {fix}") from None
    for worker, there in by_worker.items():
        for name in NUMERICAL_PACKAGES:
            if there[name] != here[name]:
                raise InputError(
                    f"--scheduler {address}: worker {worker} has {name} {there[name]} and this machine has "
                    f"{here[name]}, so their results could differ. {fix}"
                )
    return set(by_worker)


def _do(work: Work, task: Any) -> Reply:
    _use_one_thread()
    return work(task)


@cache
def _use_one_thread() -> None:
    """The limit holds for the whole process, so it is never lifted while another thread may be fitting."""
    threadpool_limits(1)
