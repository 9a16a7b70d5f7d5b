"""Running tasks in this process or in joblib's worker processes.

A worker imports this module before it is sent anything, so the module stays light and workers start side by side.
"""

import gc
import os
import pickle
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager, suppress
from multiprocessing import get_context, resource_tracker
from queue import Empty, SimpleQueue
from typing import Any

import psutil

Reply = dict[str, Any]
Work = Callable[[Any], Reply]
Replies = Generator[tuple[Any, Reply], None, None]
Notify = Callable[[str], None]

WORKER_DIED = {"cause": "its worker process was killed each time, most likely for lack of memory", "seconds": 0.0}
_POLL_SECONDS = 1
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")

_work: Work


def run_here(work: Work, tasks: Iterable[Any]) -> Replies:
    """Run the tasks in this process, with one BLAS thread as in a worker: the last digits depend on it."""
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        for task in tasks:
            yield task, work(task)


def keep_busy(
    left: deque[Any],
    submit: Callable[[Any], Any],
    slots: Callable[[], int],
    result: Callable[[Any], Reply] = Future.result,
    meanwhile: Work | None = None,
) -> Replies:
    """Keep as many tasks under way as there are slots, and yield each as it ends. A short queue keeps memory flat.

    With `meanwhile`, this process works rather than waits. What is unfinished at an error is put back into `left`.
    """
    running: dict[Any, Any] = {}
    ended: SimpleQueue[Any] = SimpleQueue()
    try:
        while left or running:
            while len(running) < slots() and left:
                future = submit(left[0])
                running[future] = left.popleft()
                future.add_done_callback(ended.put)
            if meanwhile and left and ended.empty():
                task = left.popleft()
                yield task, meanwhile(task)
                continue
            with suppress(Empty):
                future = ended.get(timeout=_POLL_SECONDS)
                reply = result(future)
                yield running.pop(future), reply
    finally:
        left.extendleft(reversed(running.values()))


def run_in_workers(work: Work, tasks: Iterable[Any], jobs: int, notify: Notify, *, joining_in: bool = False) -> Replies:
    """Run the tasks in worker processes, yielding each as it ends.

    With `joining_in` this process is one of the jobs, and starts at once, so quick tasks never wait for workers.
    Workers mostly die for lack of memory, so each death halves their number. A task that kills a lone worker twice
    is given up.
    """
    left, last_suspect = deque(tasks), None
    while left:
        jobs = min(jobs, len(left))
        try:
            joining_in = joining_in and jobs > 1
            yield from _run_in_pool(work, left, jobs - joining_in, joining_in)
        except BrokenExecutor:
            if jobs > 1:
                jobs //= 2
                notify(f"A worker process died, perhaps for lack of memory. Going on with {jobs}.")
            elif left[0] == last_suspect:
                yield left.popleft(), WORKER_DIED
            else:
                last_suspect = left[0]


def run_forked(work: Work, tasks: Sequence[Any], jobs: int | None) -> Replies:
    """For work too short to repay new processes, and which need not pickle: share it only where they can be forked."""
    jobs = min(_forks(jobs), len(tasks))
    return run_in_workers(work, tasks, jobs, lambda _: None) if jobs > 1 else run_here(work, tasks)


def run_beside(work: Callable[[], Reply], meanwhile: Callable[[], object], jobs: int | None) -> Reply:
    """Do one task in a forked process while this one does something else; without a fork, just do the task."""
    from threadpoolctl import threadpool_limits

    if _forks(jobs) < 2:
        with threadpool_limits(1):
            return work()
    with _pool(lambda _: work(), 1) as submit:
        future = submit(0)
        meanwhile()
        return future.result()


def _run_in_pool(work: Work, left: deque[Any], jobs: int, joining_in: bool) -> Replies:
    # A lone worker has no queue, so that its death has one suspect. While this process works, none is refilled.
    slots = 4 * jobs if joining_in else 1 if jobs == 1 else 2 * jobs
    with _pool(work, jobs) as submit:
        started = submit(None)
        yield from keep_busy(
            left, submit, lambda: slots * (started.done() or not joining_in), meanwhile=work if joining_in else None
        )


@contextmanager
def _pool(work: Work, jobs: int) -> Iterator[Callable[[Any], Future]]:
    """A function that hands a task to one of so many workers."""
    from joblib.externals.loky import ProcessPoolExecutor
    from threadpoolctl import threadpool_limits

    forking = can_fork()
    pool = ProcessPoolExecutor(
        jobs,
        initializer=_start_worker,
        initargs=(work if forking else pickle.dumps(work), os.getpid()),
        env=dict.fromkeys(_THREAD_LIMITS, "1"),
        context=get_context("fork") if forking else None,
    )

    def submit(task: Any) -> Future:
        with _holding_back_ctrl_c():
            return pool.submit(_do, task)

    try:
        with threadpool_limits(1):
            yield submit
    finally:
        pool.shutdown(kill_workers=True)
        # The pool's threads are about to end, and until they have, the next pool could not fork.
        for thread in set(threading.enumerate()) - {threading.current_thread()} if forking else ():
            thread.join(_POLL_SECONDS)


def _forks(jobs: int | None) -> int:
    from joblib import cpu_count

    return (jobs if jobs and jobs > 0 else cpu_count()) if can_fork() else 1


def can_fork() -> bool:
    """A forked worker needs no imports, which saves seconds. It is safe only on Linux, with no other thread running."""
    return sys.platform == "linux" and threading.active_count() == 1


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


def _start_worker(work: Work | bytes, parent: int) -> None:
    global _work
    # Or the first collection would copy every page that a forked worker shares with its parent.
    gc.freeze()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()
    _work = pickle.loads(work) if isinstance(work, bytes) else work


def _exit_with(parent: int) -> None:
    """A parent that is killed outright cannot stop its workers, so they watch it."""
    while (current := psutil.Process().parent()) and current.pid == parent:
        time.sleep(0.2)
    os._exit(1)


def _do(task: Any) -> Reply:
    """None only asks whether the worker has started."""
    return {} if task is None else _work(task)
