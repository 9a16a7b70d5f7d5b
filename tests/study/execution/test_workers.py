"""The process pool and the time estimate, on tasks that need no study."""

import importlib
import os
import pickle
import subprocess
import sys
import time
from types import SimpleNamespace

import psutil
import pytest

from gastudy.study import runner
from gastudy.study.execution import workers
from gastudy.study.execution.progress import TimeLeft
from gastudy.study.execution.spare import spare_workers

TASKS = """
import os, pathlib, numpy, threadpoolctl

def work(task):
    if task == "fatal":
        os._exit(9)
    if isinstance(task, pathlib.Path) and not task.exists():
        task.touch()
        os._exit(9)
    return {"pid": os.getpid(), "threads": max(pool["num_threads"] for pool in threadpoolctl.threadpool_info())}
"""


@pytest.fixture
def work(tmp_path, monkeypatch):
    (tmp_path / f"{tmp_path.name}.py").write_text(TASKS)
    monkeypatch.syspath_prepend(tmp_path)
    return importlib.import_module(tmp_path.name).work


@pytest.mark.parametrize("forking", sorted({False, sys.platform == "linux"}))
def test_a_killed_worker_costs_no_task(work, tmp_path, monkeypatch, forking):
    monkeypatch.setattr(workers, "can_fork", lambda: forking)
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "8")
    tasks, notices = [1, 2, tmp_path / "dies once", 3, 4, 5], []
    outcomes = list(workers.run_in_workers(work, tasks, 2, notices.append))
    assert len(outcomes) == 6 and {task for task, _ in outcomes} == set(tasks)
    assert {outcome["threads"] for _, outcome in outcomes} == {1}
    assert notices == ["A worker process died, perhaps for lack of memory. Going on with 1."]


def test_only_the_task_that_always_kills_its_worker_fails(work):
    outcomes = dict(workers.run_in_workers(work, [1, "fatal", 2, 3], 2, print))
    assert len(outcomes) == 4
    assert [task for task, outcome in outcomes.items() if outcome == workers.WORKER_DIED] == ["fatal"]


@pytest.mark.skipif(sys.platform != "linux", reason="forks only on Linux")
def test_one_pool_after_another_forks_work_that_cannot_be_pickled():
    script = """
import os
from gastudy.study.execution.workers import run_forked
for _ in range(2):
    print(sum(reply["pid"] != os.getpid() for _, reply in run_forked(lambda _: {"pid": os.getpid()}, range(5), 2)))
"""
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [b"5", b"5"]


@pytest.fixture
def spare(monkeypatch):
    monkeypatch.setattr(workers, "can_fork", lambda: False)
    with spare_workers(1, ("numpy",)) as started:
        yield started


def until_a_worker_helps(spare, work):
    pids = []
    for _, reply in spare.share(work, range(100_000), print):
        pids.append(reply["pid"])
        assert reply["threads"] == 1
        if reply["pid"] != os.getpid():
            return pids
        time.sleep(0.01)
    pytest.fail("no worker helped")


def test_this_process_starts_at_once_and_spare_workers_join_it(work, spare):
    pids = until_a_worker_helps(spare, work)
    assert pids[0] == os.getpid() != pids[-1]
    assert spare.run_beside(os.getpid, meanwhile=list) == pids[-1]


def test_a_killed_spare_worker_costs_no_task(work, spare):
    psutil.Process(until_a_worker_helps(spare, work)[-1]).kill()
    notices = []
    assert sorted(task for task, _ in spare.share(work, range(20), notices.append)) == list(range(20))
    assert notices == ["A worker process died, perhaps for lack of memory. Going on without workers."]
    assert spare.run_beside(os.getpid, meanwhile=list) == os.getpid()


@pytest.mark.parametrize(("free_gb", "jobs"), [(0.1, 1), (1.1, 4), (100, 64)])
def test_no_more_workers_start_than_the_memory_holds(monkeypatch, free_gb, jobs):
    monkeypatch.setattr(runner, "cpu_count", lambda: 64)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=int(free_gb * 1e9)))
    assert runner.default_jobs(1000) == jobs


def test_workers_are_not_sent_the_patients_ids(run, config, patients, monkeypatch):
    sent, run_here = [], workers.run_here
    monkeypatch.setattr(workers, "run_here", lambda work, fits: sent.append(pickle.dumps(work)) or run_here(work, fits))
    table = patients().assign(record=[f"patient-{number}" for number in range(60)])
    assert "patient-17" in run(config(table, data={"id": "record"})).predictions["id"].tolist()
    assert b"noise_0" in sent[0] and b"patient-17" not in sent[0]


def test_the_estimate_allows_for_each_models_pace_and_for_the_workers():
    slow, quick = "slow", "quick"
    estimate = TimeLeft([slow] * 12 + [quick] * 10)
    # The first fit also paid for imports.
    estimate.add(slow, 30)
    assert estimate.seconds_left(elapsed=30) is None
    for fit, seconds in [(slow, 10), *[(quick, 0.1)] * 10]:
        estimate.add(fit, seconds)
    assert estimate.seconds_left(elapsed=20.5) == pytest.approx(50)


def test_workers_start_while_the_output_is_redirected_to_a_string():
    script = """
import contextlib, io
from gastudy.study.execution.workers import run_forked
with contextlib.redirect_stderr(io.StringIO()):
    print(sorted(run_forked(abs, [-1, -2], jobs=2)))
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert ended.stdout.strip() == "[(-2, 2), (-1, 1)]"
