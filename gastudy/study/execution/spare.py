"""Workers for a system that cannot fork, such as Windows or macOS.

A new process takes about as long to import scikit-learn as a small study takes to run. So these workers are started
before their work is known and import it while this process does, which then works beside them.
"""

import operator
import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import ExitStack, contextmanager
from functools import lru_cache, partial
from importlib import import_module
from typing import Any

from threadpoolctl import threadpool_limits

from gastudy.study.execution.workers import Notify, Replies, Reply, Task, keep_busy, pool_of_workers, run_here

# While this process is busy with a task of its own it hands out no more, so the workers need a long queue.
_TASKS_PER_WORKER = 4


class SpareWorkers:
    """Processes that help this one. If any dies, this process does the rest alone."""

    def __init__(self, n_workers: int, modules: tuple[str, ...], closing: ExitStack) -> None:
        self._closing = closing
        self._submit = closing.enter_context(pool_of_workers(operator.call, n_workers))
        self._imports = [self._submit(partial(_import, modules)) for _ in range(n_workers)]

    def dismiss(self) -> None:
        """End the processes, and free their memory."""
        self._closing.close()
        self._imports = []

    def share(self, work: Callable[[Task], Reply], tasks: Iterable[Task], notify: Notify) -> Replies[Task, Reply]:
        """Run the tasks here and in the workers, yielding each as it ends. `work` is sent along with every task."""
        pickled_work = pickle.dumps(work)
        pending = deque(tasks)

        def submit(task: Task) -> Future:
            return self._submit(partial(_apply, pickled_work, task))

        try:
            # One BLAS thread, as in a worker: the last digits depend on it.
            with threadpool_limits(1):
                yield from keep_busy(pending, submit, lambda: _TASKS_PER_WORKER * self._n_ready(), work_here=work)
        except BrokenExecutor:
            notify("A worker process died, perhaps for lack of memory. Going on without workers.")
            self.dismiss()
            yield from run_here(work, pending)

    def run_beside(self, work: Callable[[], Reply], meanwhile: Callable[[], object]) -> Reply:
        """Do one task in a worker while this process calls `meanwhile`; if no worker is ready, just do the task."""
        if self._n_ready():
            try:
                future = self._submit(work)
                meanwhile()
                return future.result()
            except BrokenExecutor:
                self.dismiss()
        with threadpool_limits(1):
            return work()

    def _n_ready(self) -> int:
        """A worker gets no task until it has imported the modules, so that no task waits for it."""
        return sum(future.done() for future in self._imports)


@contextmanager
def spare_workers(n_workers: int, modules: tuple[str, ...]) -> Iterator[SpareWorkers]:
    """Start workers that import these modules."""
    with ExitStack() as closing:
        yield SpareWorkers(n_workers, modules, closing)


def _import(modules: tuple[str, ...]) -> None:
    for module in modules:
        import_module(module)


def _apply(pickled_work: bytes, task: object) -> object:
    return _unpickled(pickled_work)(task)


@lru_cache(maxsize=1)
def _unpickled(pickled_work: bytes) -> Callable[[Any], object]:
    return pickle.loads(pickled_work)
