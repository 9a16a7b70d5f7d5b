"""Running tasks in this process or in joblib's worker processes.

A worker imports this module before it is sent anything, so the module stays light and workers start side by side.
"""

import os
import pickle
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import contextmanager
from multiprocessing import resource_tracker
from typing import Any

import psutil

Outcome = dict[str, Any]
Work = Callable[[Any], Outcome]
Outcomes = Generator[tuple[Any, Outcome], None, None]
Notify = Callable[[str], None]

WORKER_DIED = {"cause": "its worker process was killed each time, most likely for lack of memory", "seconds": 0.0}
# Starting workers takes about two seconds, which two cores win back on about this much work.
SECONDS_WORTH_WORKERS = 5.0
_SECONDS_TO_JUDGE = 0.3
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")

_work: Work


def run_here(work: Work, tasks: Iterable[Any]) -> Outcomes:
    """Run the tasks in this process, with one BLAS thread as in a worker: the last digits depend on it."""
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        for task in tasks:
            yield task, work(task)


def run_where_quickest(work: Work, tasks: list[Any], jobs: int, notify: Notify) -> Outcomes:
    """Start in this process, and move to workers once the work that is left would repay starting them."""
    left = deque(tasks)

    def while_little_is_left() -> Iterator[Any]:
        started = time.perf_counter()
        while left:
            spent, done = time.perf_counter() - started, len(tasks) - len(left)
            if done and spent > _SECONDS_TO_JUDGE and spent / done * len(left) > SECONDS_WORTH_WORKERS:
                return
            yield left.popleft()

    yield from run_here(work, while_little_is_left())
    yield from run_in_workers(work, left, jobs, notify)


def run_in_workers(work: Work, tasks: Iterable[Any], jobs: int, notify: Notify) -> Outcomes:
    """Run the tasks in worker processes, yielding each as it ends.

    Workers mostly die for lack of memory, so each death halves their number. A task that kills a lone worker twice
    is given up.
    """
    left, last_suspect = deque(tasks), None
    while left:
        jobs = min(jobs, len(left))
        try:
            yield from _run_in_pool(work, left, jobs)
        except BrokenExecutor:
            if jobs > 1:
                jobs //= 2
                notify(f"A worker process died, perhaps for lack of memory. Going on with {jobs}.")
            elif left[0] == last_suspect:
                yield left.popleft(), WORKER_DIED
            else:
                last_suspect = left[0]


def _run_in_pool(work: Work, left: deque[Any], jobs: int) -> Outcomes:
    """Work through `left`. Whatever is unfinished when the pool breaks is put back at its front."""
    from joblib.externals.loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(
        jobs,
        initializer=_start_worker,
        initargs=(pickle.dumps(work), os.getpid()),
        env=dict.fromkeys(_THREAD_LIMITS, "1"),
    )
    running: dict[Future, Any] = {}
    # A short queue keeps memory flat; a lone worker has none, so that its death has one suspect.
    in_flight = 1 if jobs == 1 else 2 * jobs
    try:
        while left or running:
            while left and len(running) < in_flight:
                with _holding_back_ctrl_c():
                    future = pool.submit(_do, left[0])
                    running[future] = left.popleft()
            ended = wait(running, return_when=FIRST_COMPLETED).done
            # What finished just before a worker died is handed on before that error is raised.
            for future in sorted(ended, key=lambda one: one.exception() is not None):
                outcome = future.result()
                yield running.pop(future), outcome
    finally:
        left.extendleft(reversed(running.values()))
        pool.shutdown(kill_workers=True)


@contextmanager
def _holding_back_ctrl_c() -> Iterator[None]:
    """Workers started in here inherit a deafness to Ctrl-C, which would otherwise print a traceback from each."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    # Starting the tracker lifts the block, so it must be running already.
    resource_tracker.ensure_running()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start_worker(pickled_work: bytes, parent: int) -> None:
    global _work
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()
    _work = pickle.loads(pickled_work)


def _exit_with(parent: int) -> None:
    """A parent that is killed outright cannot stop its workers, so they watch it."""
    while (current := psutil.Process().parent()) and current.pid == parent:
        time.sleep(0.2)
    os._exit(1)


def _do(task: Any) -> Outcome:
    return _work(task)
