"""Running tasks in this process or in joblib's worker processes.

`work` is a function of one task, and what it returns is that task's reply. Replies are yielded as the tasks end, in
any order, each with its task.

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
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing import get_context, resource_tracker
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

import psutil

from gastudy.study.execution import garbage

Task = TypeVar("Task")
Reply = TypeVar("Reply")
Replies = Generator[tuple[Task, Reply], None, None]
Notify = Callable[[str], None]


@dataclass(frozen=True)
class TaskFailure:
    """The reply for a task that did not finish."""

    cause: str
    traceback: str = ""
    seconds: float = 0.0


WORKER_DIED = TaskFailure("its worker process was killed each time, most likely for lack of memory")
# A worker has one task running and one waiting, so that no worker waits and the queue stays short.
TASKS_PER_WORKER = 2
_POLL_SECONDS = 1
_SECONDS_BETWEEN_LOOKS_AT_PARENT = 0.2
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")

# In a worker process: the function that it applies to every task.
_work: Callable[[Any], Any]


def run_here(work: Callable[[Task], Reply], tasks: Iterable[Task]) -> Replies[Task, Reply]:
    """Run the tasks in this process, with one BLAS thread as in a worker: the last digits depend on it."""
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        for task in tasks:
            yield task, work(task)


def run_in_workers(
    work: Callable[[Task], Reply], tasks: Iterable[Task], jobs: int, notify: Notify
) -> Replies[Task, Reply | TaskFailure]:
    """Run the tasks in worker processes.

    Workers mostly die for lack of memory, so each death halves their number. A task that kills a lone worker twice
    is given up.
    """
    pending = deque(tasks)
    last_fatal_task = None
    while pending:
        jobs = min(jobs, len(pending))
        try:
            yield from _run_in_pool(work, pending, n_workers=jobs)
        except BrokenExecutor:
            if jobs > 1:
                jobs //= 2
                notify(f"A worker process died, perhaps for lack of memory. Going on with {jobs}.")
            elif pending[0] == last_fatal_task:
                yield pending.popleft(), WORKER_DIED
            else:
                last_fatal_task = pending[0]


def run_forked(work: Callable[[Task], Reply], tasks: Sequence[Task], jobs: int | None) -> Replies[Task, Reply]:
    """Share the tasks among forked processes or, where there can be none, run them here.

    This is for work that is too short to repay starting new processes, and which need not pickle.
    """
    jobs = min(_possible_forks(jobs), len(tasks))
    if jobs <= 1:
        yield from run_here(work, tasks)
        return
    for task, reply in run_in_workers(work, tasks, jobs, notify=lambda _: None):
        if isinstance(reply, TaskFailure):
            raise RuntimeError(f"{task}: {reply.cause}")
        yield task, reply


def run_beside(work: Callable[[], Reply], meanwhile: Callable[[], object], jobs: int | None) -> Reply:
    """Do one task in a forked process while this process calls `meanwhile`; without a fork, just do the task."""
    from threadpoolctl import threadpool_limits

    if _possible_forks(jobs) < 2:
        with threadpool_limits(1):
            return work()
    with pool_of_workers(lambda _: work(), n_workers=1) as submit:
        future = submit("the only task")
        meanwhile()
        return future.result()


def keep_busy(
    pending: deque[Task],
    submit: Callable[[Task], Any],
    slots: Callable[[], int],
    reply_of: Callable[[Any], Reply] = Future.result,
    work_here: Callable[[Task], Reply] | None = None,
) -> Replies[Task, Reply]:
    """Keep as many tasks under way as there are slots, and yield each as it ends. A short queue keeps memory flat.

    Parameters
    ----------
    pending : deque
        The tasks, which are taken from the left. Those that are unfinished at an error are put back.
    submit : callable
        Hands a task to the workers, and gives a future: the standard library's, or Dask's.
    slots : callable
        Says how many tasks may be under way just now.
    reply_of : callable
        Gives the reply of a future that is done.
    work_here : callable, optional
        With it, this process does tasks itself rather than wait.
    """
    running: dict[Future, Task] = {}
    ended: SimpleQueue[Future] = SimpleQueue()
    try:
        while pending or running:
            while len(running) < slots() and pending:
                # The task stays pending until it has been handed over, which may fail.
                future = submit(pending[0])
                running[future] = pending.popleft()
                future.add_done_callback(ended.put)
            if work_here and pending and ended.empty():
                task = pending.popleft()
                yield task, work_here(task)
                continue
            try:
                future = ended.get(timeout=_POLL_SECONDS)
            except Empty:
                continue
            reply = reply_of(future)
            yield running.pop(future), reply
    finally:
        pending.extendleft(reversed(running.values()))


def can_fork() -> bool:
    """Whether workers can be forked, which spares them seconds of imports.

    Forking is safe only on Linux, with no other thread running.
    """
    return sys.platform == "linux" and threading.active_count() == 1


def _possible_forks(jobs: int | None) -> int:
    """How many forked processes may share some work; 1 where none can be forked."""
    from joblib import cpu_count

    if not can_fork():
        return 1
    return jobs if jobs and jobs > 0 else cpu_count()


def _run_in_pool(work: Callable[[Task], Reply], pending: deque[Task], n_workers: int) -> Replies[Task, Reply]:
    # A lone worker has no queue, so that only one task can be the cause of its death.
    slots = 1 if n_workers == 1 else TASKS_PER_WORKER * n_workers
    with pool_of_workers(work, n_workers) as submit:
        yield from keep_busy(pending, submit, lambda: slots)


@contextmanager
def pool_of_workers(work: Callable[[Any], object], n_workers: int) -> Iterator[Callable[[Any], Future]]:
    """Start worker processes, and give a function that hands a task to one of them."""
    from joblib.externals.loky import ProcessPoolExecutor
    from threadpoolctl import threadpool_limits

    forking = can_fork()
    pool = ProcessPoolExecutor(
        n_workers,
        initializer=_start_worker,
        initargs=(work if forking else pickle.dumps(work), os.getpid()),
        env=dict.fromkeys(_THREAD_LIMITS, "1"),
        context=get_context("fork") if forking else None,
    )

    def submit(task: object) -> Future:
        with _holding_back_ctrl_c():
            return pool.submit(_do_task, task)

    try:
        with threadpool_limits(1):
            yield submit
    finally:
        pool.shutdown(kill_workers=True)
        if forking:
            # The pool's threads are about to end, and until they have, the next pool could not fork.
            for thread in set(threading.enumerate()) - {threading.current_thread()}:
                thread.join(_POLL_SECONDS)


@contextmanager
def _holding_back_ctrl_c() -> Iterator[None]:
    """Block Ctrl-C. Workers started in here inherit the block, or each would print a traceback of its own."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    # Starting the tracker lifts the block, so it must be running already.
    resource_tracker.ensure_running()
    mask_before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask_before)


def _start_worker(work: Callable[[Any], Any] | bytes, parent_pid: int) -> None:
    """Set up a worker process. `work` comes pickled unless the worker was forked."""
    global _work
    # Otherwise the first garbage collection would copy every page that a forked worker shares with its parent.
    gc.freeze()
    garbage.collect_seldom()
    # The pool reports crashes to a file descriptor, which a redirected stream, such as a StringIO, may not have.
    sys.stderr = sys.__stderr__
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_exit_with_parent, args=(parent_pid,), daemon=True).start()
    _work = pickle.loads(work) if isinstance(work, bytes) else work


def _exit_with_parent(parent_pid: int) -> None:
    """A parent that is killed outright cannot stop its workers, so they watch it."""
    while True:
        parent = psutil.Process().parent()
        if parent is None or parent.pid != parent_pid:
            os._exit(1)
        time.sleep(_SECONDS_BETWEEN_LOOKS_AT_PARENT)


def _do_task(task: object) -> object:
    """In a worker, do one task."""
    return _work(task)
