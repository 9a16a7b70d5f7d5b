"""However the fits are spread out or interrupted, the predictions and the models are the same bytes."""

import json
import os
import signal
import socket
import subprocess
import time

import psutil
import pytest

from gastudy import InputError, api
from gastudy.study import runner
from gastudy.study.execution import cluster, workers
from gastudy.study.execution.spare import SpareWorkers
from gastudy.study.runfolder.folder import RunFolder, newest_run

pytestmark = pytest.mark.usefixtures("without_report")
MODELS = {
    "planes": {"type": "hyperplane", "select": "sensitivity"},
    "gabp": {"type": "backprop", "select": "genetic"},
}


@pytest.fixture(scope="module")
def study_file(tmp_path_factory, write_study, patients):
    table = patients().assign(ward=list("xyz") * 20)
    sections = {"evaluation": {"repeats": 2}, "baselines": ["logistic", "lasso"], "models": MODELS}
    return write_study(tmp_path_factory.mktemp("same"), table, **sections)


@pytest.fixture(scope="module")
def answer_of_one_job(study_file):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(api, "_write_report", answer)
        return api.run_study(study_file, jobs=1, runs_dir=study_file.parent, quiet=True)


def answer(path, jobs=None):
    files = [path / "predictions.csv", path / "metrics.csv", *path.glob("models/*.json")]
    assert len(files) == 6
    return {file.name: file.read_bytes() for file in files}


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def have_ended(processes):
    try:
        return all(not process.is_running() or process.status() == psutil.STATUS_ZOMBIE for process in processes)
    except psutil.NoSuchProcess:
        return False


@pytest.fixture
def under_way(spawn, study_file, tmp_path):
    """A run with two workers in a new process, a few fits in; and its child processes."""
    process = spawn("gastudy", "run", study_file, "--jobs", 2, env=os.environ | {"PYTHONHASHSEED": "1"})
    wait_until(lambda: len(list(tmp_path.glob("runs/*/fits/*.json"))) >= 6 or process.poll() is not None)
    children = psutil.Process(process.pid).children(recursive=True)
    assert len(children) >= 2
    return process, children


def test_a_combined_design_is_the_same_in_every_table(run, config, followed_patients):
    data = {"time": "years", "horizon": 2, "centre": "site", "drop": "risk", "where": "a > -2", "costs": {"a": 5}}
    models = {
        "card": {"type": "score", "generations": 2, "select": {"method": "genetic", "generations": 1, "budget": 5}},
        "published": {"type": "column", "column": "both"},
    }
    evaluation = {"scheme": "centres", "folds": None, "compare": [["card", "published"]]}
    file = config(followed_patients(), data=data | {"derive": {"both": "a + b"}}, evaluation=evaluation, models=models)
    alone, spread = (
        {part.name: part.read_bytes() for part in run(file, jobs=jobs).path.glob("*/*.*")} for jobs in (1, 2)
    )
    assert {"card.json", "centres.csv", "incidence.csv", "panel_curve.csv", "score_bands.csv"} < set(alone)
    assert alone == spread


def test_two_jobs(run, study_file, answer_of_one_job):
    assert answer(run(study_file, jobs=2).path) == answer_of_one_job


def test_spare_workers_where_none_can_be_forked(run, study_file, answer_of_one_job, monkeypatch):
    monkeypatch.setattr(workers, "can_fork", lambda: False)
    monkeypatch.setattr(runner, "cpu_count", lambda: 2)
    # As if the worker had started at once, so that it has fits to do and writes the results.
    monkeypatch.setattr(SpareWorkers, "_n_ready", lambda _: 1)
    assert answer(run(study_file, jobs=None).path) == answer_of_one_job


def test_killed_and_resumed(under_way, tmp_path, answer_of_one_job):
    process, children = under_way
    process.kill()
    wait_until(lambda: have_ended(children))
    folder = newest_run(tmp_path / "runs")
    assert folder.manifest["status"] == "running" and 6 <= folder.manifest["fits_done"] < 28
    assert answer(api.resume_study(folder.path, jobs=1).path) == answer_of_one_job


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send SIGINT to a process group.")
def test_ctrl_c_leaves_no_worker_and_prints_the_resume_command(under_way, tmp_path):
    process, children = under_way
    os.killpg(process.pid, signal.SIGINT)
    _, err = process.communicate(timeout=120)
    wait_until(lambda: have_ended(children))
    folder = newest_run(tmp_path / "runs")
    assert process.returncode == 130 and folder.manifest["status"] == "interrupted"
    assert err.endswith(f"gastudy resume runs/{folder.path.name}\n") and "Traceback" not in err


@pytest.fixture
def scheduler(spawn, tmp_path):
    file, quiet = tmp_path / "scheduler.json", {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    spawn("dask", "scheduler", *loopback, "--port", 0, "--scheduler-file", file, **quiet)
    wait_until(lambda: file.exists() and file.read_text().endswith("}"))
    address = json.loads(file.read_text())["address"]
    return address, lambda: spawn("dask", "worker", address, *loopback, "--nthreads", 2, "--no-nanny", **quiet)


def test_a_dask_cluster_that_first_has_no_workers(run, study_file, scheduler, answer_of_one_job, monkeypatch, tmp_path):
    address, start_worker = scheduler
    with monkeypatch.context() as patch, pytest.raises(InputError, match=r"no workers.*gastudy resume"):
        patch.setattr(cluster, "SECONDS_WITHOUT_WORKERS", 0)
        run(study_file, scheduler=address)
    path = newest_run(tmp_path / "runs").path
    assert RunFolder.open(path).manifest["fits_done"] == 0
    start_worker()
    assert answer(api.resume_study(path, scheduler=address).path) == answer_of_one_job


def test_a_scheduler_out_of_reach_is_refused_before_any_folder(cli, study_file, monkeypatch, tmp_path):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        done = cli("run", study_file, "--scheduler", f"tcp://127.0.0.1:{closed.getsockname()[1]}")
    assert done.code == 2 and "cannot reach a Dask scheduler" in done.err and not (tmp_path / "runs").exists()
