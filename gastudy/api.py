"""Running studies from Python and notebooks."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd

from gastudy.data.cohort.overview import introduction
from gastudy.errors import InputError
from gastudy.model.model import Model
from gastudy.storage import write_new_file
from gastudy.study.config.study import Overrides, load_config, table_settings
from gastudy.study.execution.progress import Narrator, resume_command
from gastudy.study.execution.spare import SpareWorkers
from gastudy.study.execution.workers import run_beside
from gastudy.study.manifest import new_manifest
from gastudy.study.plan import prepare
from gastudy.study.runfolder import tables as declared
from gastudy.study.runfolder.folder import RunFolder
from gastudy.study.runfolder.manifest import RunStatus
from gastudy.study.runfolder.models import load_model, run_of
from gastudy.study.runfolder.store import FitStore, create_run_folder, owning
from gastudy.study.runner import RunWriter, complete_run, open_backend, reopen_study, starting_early
from gastudy.study.validation import Validation

REPORT = "report.html"


@dataclass(frozen=True, repr=False)
class StudyResults:
    """A run's results. Each DataFrame is the run folder's CSV file of that name, read when first asked for."""

    folder: RunFolder

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """Held-out performance, with 95% intervals."""
        return self.folder.table(declared.METRICS)

    @cached_property
    def fits(self) -> pd.DataFrame:
        """Each tested fit's size, times and accuracy."""
        return self.folder.table(declared.FITS)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Every held-out prediction."""
        return self.folder.table(declared.PREDICTIONS)

    @cached_property
    def confusion(self) -> pd.DataFrame:
        """Each tested fit's confusion matrix."""
        return self.folder.table(declared.CONFUSION)

    @cached_property
    def selected(self) -> pd.DataFrame:
        """The features that each tested fit selected."""
        return self.folder.table(declared.SELECTED)

    @cached_property
    def curves(self) -> pd.DataFrame:
        """Fitness by generation and error by epoch."""
        return self.folder.table(declared.CURVES)

    @property
    def path(self) -> Path:
        """The run folder."""
        return self.folder.path

    @property
    def status(self) -> RunStatus:
        """`complete`, or `failed` if any fit failed."""
        return self.folder.manifest["status"]

    @property
    def failures(self) -> pd.DataFrame:
        """The fits that failed, with their causes."""
        columns = ["model", "permutation", "repeat", "fold", "cause"]
        return pd.DataFrame(self.folder.manifest["failures"], columns=columns)

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Everything that `tables/` can hold, by name; a table that this run did not need has no rows."""
        further = [table for name, table in sorted(declared.BY_NAME.items()) if name.startswith("tables/")]
        return {Path(table.name).name: self.folder.table(table) for table in further}

    def model(self, name: str | None = None) -> Model:
        """A model refitted on all rows; see `load_model`."""
        return load_model(self.path, name)

    def __repr__(self) -> str:
        return f"StudyResults({str(self.path)!r}, status={self.status!r})"


def run_study(
    config: str | Path | Mapping[str, Any],
    overrides: Overrides = None,
    *,
    jobs: int | None = None,
    runs_dir: str | Path = "runs",
    scheduler: str | None = None,
    quiet: bool = False,
) -> StudyResults:
    """Run a study and write its run folder, as `gastudy run` does.

    Parameters
    ----------
    config : path or mapping
        A YAML file, or the same keys as a mapping, whose paths are relative to the current folder.
    overrides : list of str, or mapping, optional
        `["evaluation.repeats=2"]` or `{"evaluation.repeats": 2}`.
    jobs : int, optional
        The number of worker processes; 1 stays in this process. By default every core, unless the study is small.
    runs_dir : path
        The parent of the run folder.
    scheduler : str, optional
        The address of a Dask scheduler to run the fits on. The table is sent there.
    quiet : bool
        Show no progress on standard error. Failed fits are still named.

    Raises
    ------
    InputError
        For a fault in the config or the table, before any run folder exists; or when a full disk or a lost cluster
        stops the run, which `resume_study` can then finish.
    """
    narrator = Narrator(quiet=quiet)
    with starting_early(jobs, scheduler) as spare:
        study = prepare(load_config(config, overrides))
        with open_backend(jobs, scheduler, narrator, spare) as backend:
            manifest = new_manifest(study)
            path = create_run_folder(Path(runs_dir), manifest, study.config.to_yaml)
            with owning(path), _resumable(path, narrator):
                narrator.say(*study.introduction())
                complete_run(study, path, manifest, backend, narrator, _while_the_report_loads(jobs, spare))
                return _write_report(path, jobs)


def resume_study(
    run: str | Path, *, jobs: int | None = None, scheduler: str | None = None, quiet: bool = False
) -> StudyResults:
    """Finish a run that was stopped or had failed fits, as `gastudy resume` does. A complete run is just opened.

    The options are those of `run_study`, and need not be the ones that the run was started with.
    """
    narrator = Narrator(quiet=quiet)
    path = Path(run)
    folder = RunFolder.open(path)
    if folder.manifest["status"] == "complete" and (path / REPORT).exists():
        narrator.say("This run is complete; there is nothing to do.")
        return StudyResults(folder)
    with owning(path), starting_early(jobs, scheduler) as spare:
        # Another process may have finished the run before this process got the lock.
        folder = RunFolder.open(path)
        if folder.manifest["status"] == "complete":
            # Only the report is left to write.
            with _resumable(path, narrator):
                FitStore(path).discard()
                return _write_report(path, jobs)
        study = reopen_study(folder)
        with open_backend(jobs, scheduler, narrator, spare) as backend, _resumable(path, narrator):
            (path / REPORT).unlink(missing_ok=True)
            complete_run(study, path, folder.manifest, backend, narrator, _while_the_report_loads(jobs, spare))
            return _write_report(path, jobs)


def validate_model(
    run: str | Path,
    table: str | Path,
    overrides: Overrides = None,
    *,
    model: str | None = None,
    save_recalibrated: str | Path | None = None,
    runs_dir: str | Path = "runs",
    quiet: bool = False,
) -> StudyResults:
    """Test a saved model on a new labelled table and write a run folder, as `gastudy validate` does.

    Parameters
    ----------
    run : path
        A run folder, or one of its model files.
    table : path
        Other patients, with the model's columns and their outcomes.
    overrides : list of str, or mapping, optional
        How this table differs from the study's: `{"data.columns.glucose.scale": 18}`.
    model : str, optional
        Which of a run's models; see `load_model`.
    save_recalibrated : path, optional
        A new JSON file for the model recalibrated to these patients, which is marked as not yet validated.
    runs_dir : path
        The parent of the run folder.
    quiet : bool
        Do not say on standard error how the table was read.
    """
    validation = Validation.of(load_model(run, model), Path(table), table_settings(overrides), run_of(Path(run)))
    narrator = Narrator(quiet=quiet)
    narrator.say(*introduction(validation.cohort))
    if save_recalibrated:
        contents = json.dumps(validation.recalibrated_model().to_dict(), indent=1)
        write_new_file(Path(save_recalibrated), contents.encode())
        narrator.say(f"Wrote {save_recalibrated}: the recalibrated model, which is not yet validated.")
    return _write_report(validation.write(Path(runs_dir)))


def _while_the_report_loads(jobs: int | None, spare: SpareWorkers | None) -> RunWriter:
    """Return a writer that writes the results in another process, while this process imports the report's libraries.

    The imports take as long as writing a small study's tables, and a core is free for them.
    """
    load_report = partial(import_module, "gastudy.report.build")
    if spare is not None:
        return partial(spare.run_beside, meanwhile=load_report)
    return partial(run_beside, meanwhile=load_report, jobs=jobs)


def _write_report(path: Path, jobs: int | None = None) -> StudyResults:
    """Write the report of a run that has ended, and open its results."""
    # Not imported at the top, since matplotlib is slow to load and the fits need not wait for it.
    from gastudy.report.build import write_report_files

    folder = RunFolder.open(path)
    write_report_files(folder, jobs)
    return StudyResults(folder)


@contextmanager
def _resumable(path: Path, narrator: Narrator) -> Iterator[None]:
    """If Ctrl-C, a full disk or a lost cluster stops a run, add the command that resumes it to the message."""
    go_on = f"Every finished fit is kept. To go on: {resume_command(path)}"
    try:
        yield
    except KeyboardInterrupt:
        narrator.warn(f"Stopped. {go_on}")
        raise
    except InputError as error:
        raise InputError(f"{error} {go_on}") from None
    except OSError as error:
        raise InputError(
            f"{path}: cannot be written ({error.strerror}). Free some space, close its files in other programs, "
            f"or mend its permissions. {go_on}"
        ) from error
