"""Runs that stop, and runs that fail in part."""

import errno
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from gastudy import InputError, api
from gastudy.study import fitting
from gastudy.study.config.study import load_config
from gastudy.study.execution import progress
from gastudy.study.manifest import new_manifest
from gastudy.study.plan import Fit, prepare
from gastudy.study.runfolder import store
from gastudy.study.runfolder.folder import RunFolder, newest_run

pytestmark = pytest.mark.usefixtures("without_report")


@pytest.fixture
def fits(monkeypatch):
    """The fits that were run; those in `fits.errors` raise instead."""

    class Log(list):
        def __call__(self, study, fit):
            if fit in self.errors:
                raise self.errors.pop(fit)
            self.append(fit)
            return run_fit(study, fit)

    log, run_fit = Log(), fitting.run_fit
    log.errors = {}
    monkeypatch.setattr(fitting, "run_fit", log)
    return log


@pytest.fixture
def stopped(cli, config, fits, tmp_path):
    """A run stopped by Ctrl-C after four of its eight fits."""
    fits.errors[Fit("planes", 0, 1, 2)] = KeyboardInterrupt()
    done = cli("run", config(), "--jobs", 1, "--runs-dir", "my runs")
    (path,) = (tmp_path / "my runs").iterdir()
    assert done.code == 130 and done.err.endswith(f'gastudy resume "my runs/{path.name}"\n')
    return path


def test_resume_does_only_what_is_missing(stopped, fits, run, config):
    (stopped / "fits/._majority-0-1-1.json").write_text("What macOS adds on a network disk")
    manifest = RunFolder.open(stopped).manifest
    assert (manifest["status"], manifest["fits_done"]) == ("interrupted", 4)
    (stopped / "fits/majority-0-1-1.json").write_text('{"cut off by a power')
    fits.clear()
    resumed = api.resume_study(stopped, jobs=1)
    assert len(fits) == 5 and resumed.status == "complete" and not (stopped / "fits").exists()
    assert resumed.predictions.equals(run(config()).predictions)


def test_an_unfinished_run_says_so_first_and_predicts_nothing(cli, stopped):
    assert "resume" in " ".join(cli("report", stopped).out.splitlines()[:8])
    done = cli("predict", stopped, "table.csv")
    assert done.code == 2 and "did not finish" in done.err


def edit(file, old, new):
    file.write_text(file.read_text().replace(old, new, 1))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda run: edit(run.parents[1] / "table.csv", "ill", "well"), "the data have changed"),
        (lambda run: (run.parents[1] / "table.csv").unlink(), "If it has moved"),
        (lambda run: edit(run / "config.yaml", "max_features: 2", "max_features: 3"), "the settings have changed"),
        (lambda run: edit(run / "run.json", '"numpy": "', '"numpy": "0.'), "was started with numpy 0."),
        (lambda run: edit(run / "run.json", '"format": 3', '"format": 4'), "newer gastudy"),
        (lambda run: edit(run / "run.json", "{", ""), "damaged"),
    ],
)
def test_resume_refuses_what_would_change_the_answer(cli, stopped, change, message):
    change(stopped)
    done = cli("resume", stopped)
    assert done.code == 2 and message in done.err and len(list(stopped.glob("fits/*"))) == 4


def test_a_table_may_move_if_its_path_is_mended(stopped, tmp_path):
    (tmp_path / "table.csv").rename(tmp_path / "moved.csv")
    edit(stopped / "config.yaml", "table.csv", "moved.csv")
    assert api.resume_study(stopped, jobs=1).status == "complete"


def test_resume_refuses_a_run_that_another_process_has(cli, stopped):
    hold = "import filelock, sys; lock = filelock.FileLock(sys.argv[1]); lock.acquire(); print(flush=True); input()"
    command = [sys.executable, "-c", hold, stopped / ".lock"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        done = cli("resume", stopped)
        other.kill()
    assert done.code == 2 and "another process" in done.err
    assert api.resume_study(stopped, jobs=1).status == "complete"


def test_a_failed_fit_is_named_and_its_model_is_not_averaged(cli, config, fits, tmp_path):
    fits.errors[Fit("planes", 0, 1, 2)] = ZeroDivisionError("no luck")
    done = cli("run", config(), "--jobs", 1)
    assert done.code == 1 and "planes, repeat 1, fold 2: ZeroDivisionError: no luck" in done.err
    assert "Traceback" not in done.err
    results = api.StudyResults(newest_run(tmp_path / "runs"))
    assert results.status == "failed" and results.failures["fold"].tolist() == [2]
    assert results.fits["status"].tolist() == ["ok", "failed", "ok", "ok", "ok", "ok"]
    assert set(results.metrics["model"]) == {"majority"} and not (results.path / "models/planes.json").exists()
    assert "Traceback" in (results.path / "failures.log").read_text()
    fits.clear()
    resumed = api.resume_study(results.path, jobs=1)
    assert fits == [Fit("planes", 0, 1, 2)] and set(resumed.metrics["model"]) == {"planes", "majority"}
    assert resumed.failures.empty and not (results.path / "failures.log").exists()


def test_a_failed_permutation_costs_only_the_permutation_test(run, config, fits):
    fits.errors[Fit("planes", 2, 1, 1)] = MemoryError()
    results = run(config(evaluation={"permutations": 2}))
    assert results.failures["cause"].tolist() == ["out of memory"]
    assert results.tables["permutations"].empty and "planes" in set(results.metrics["model"])


def test_a_run_in_which_every_fit_fails_still_ends_in_order(cli, config, monkeypatch):
    monkeypatch.setattr(fitting, "run_fit", lambda study, fit: 1 / 0)
    done = cli("run", config(), "--jobs", 1)
    assert done.code == 1 and "4 of planes, 4 of majority" in done.err


@pytest.mark.parametrize(("writes_that_fit", "kept"), [(6, 3), (14, 8)])
def test_a_full_disk_keeps_every_finished_fit(run, config, monkeypatch, tmp_path, writes_that_fit, kept):
    space = iter(range(writes_that_fit))

    def fsync(descriptor):
        if next(space, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(InputError, match=r"No space left.*gastudy resume"):
        patch.setattr(os, "fsync", fsync)
        run(config())
    folder = newest_run(tmp_path / "runs")
    assert folder.manifest["fits_done"] == kept and not list(folder.path.rglob("*.partial"))
    assert api.resume_study(folder.path, jobs=1).predictions.equals(run(config()).predictions)


def test_ten_runs_in_one_instant_get_ten_whole_folders(config, tmp_path):
    study = prepare(load_config(config()))
    manifest = new_manifest(study)
    with ThreadPoolExecutor(10) as pool:
        paths = set(
            pool.map(lambda _: store.create_run_folder(tmp_path / "runs", manifest, study.config.to_yaml), range(10))
        )
    assert len(paths) == 10 and set((tmp_path / "runs").iterdir()) == paths
    assert all(RunFolder.open(path).config["seed"] == 0 for path in paths)


def test_the_newest_run_is_found_by_its_start_and_not_its_name(run, config, tmp_path):
    assert newest_run(tmp_path / "runs") is None
    run(config()).path.rename(tmp_path / "runs/z")
    second = run(config()).path.rename(tmp_path / "runs/a")
    (tmp_path / "runs/other").mkdir()
    (tmp_path / "runs/other/run.json").write_text(json.dumps({"of": "another program"}))
    assert newest_run(tmp_path / "runs").path == second


def test_the_newest_run_is_found_across_a_change_of_the_clocks(run, config, tmp_path):
    start_times = {
        "summer_time": "2026-10-25T02:50:00.000000+02:00",
        "twenty_minutes_later": "2026-10-25T02:10:00.000000+01:00",
        "damaged": "yesterday",
    }
    for name, started in start_times.items():
        results = run(config())
        (results.path / "run.json").write_text(json.dumps(results.folder.manifest | {"started": started}))
        results.path.rename(tmp_path / "runs" / name)
    assert newest_run(tmp_path / "runs").path.name == "twenty_minutes_later"


def test_piped_progress_is_plain_lines_with_the_time_left(run, config, capsys, monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0)
    run(config(), quiet=False)
    out, err = capsys.readouterr()
    assert out == "" and "\n1 of 8 fits\n" in err and " of 8 fits, about 0:" in err and not {"\r", "\x1b"} & set(err)
