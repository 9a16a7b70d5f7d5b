"""Taking a run folder from its first fit to its tables, and picking up one that stopped."""

import hashlib
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

import psutil
from joblib import cpu_count

from gastudy.errors import InputError
from gastudy.shell import command_line
from gastudy.storage import write_json, write_text
from gastudy.study.config.study import load_config
from gastudy.study.execution import cluster, workers
from gastudy.study.execution.progress import Narrator, resume_command
from gastudy.study.execution.spare import SpareWorkers, spare_workers
from gastudy.study.execution.versions import NUMERICAL_PACKAGES, package_versions
from gastudy.study.execution.workers import TaskFailure
from gastudy.study.fitting import FinishedFit, attempt_fit
from gastudy.study.manifest import set_status
from gastudy.study.plan import Fit, Study, prepare
from gastudy.study.records import Records
from gastudy.study.results import write_results
from gastudy.study.runfolder.folder import CONFIG, MANIFEST, RunFolder
from gastudy.study.runfolder.manifest import FailureEntry, Manifest, RunStatus
from gastudy.study.runfolder.store import FitStore

FitReplies = workers.Replies[Fit, FinishedFit | TaskFailure]
# Runs these fits of a study somewhere, and yields each as it ends.
Backend = Callable[[Study, list[Fit]], FitReplies]
# Calls the function that writes the results, perhaps in another process, and returns the manifest that it gave.
RunWriter = Callable[[Callable[[], Manifest]], Manifest]

# As in joblib and scikit-learn.
EVERY_CORE = -1
# The main process runs fits beside its workers only up to this table size. A larger fit might exhaust its memory.
MOST_CELLS_TO_JOIN_IN = 100_000
# The memory to allow for a worker: so much to start with, and so much more for each cell of the table.
BYTES_PER_WORKER = 250_000_000
BYTES_PER_CELL = 150
# These import nearly all that any fit needs.
MODULES_OF_A_FIT = (__name__, "gastudy.learning.selection.genetic.selector")
FAILURE_LOG = "failures.log"


@contextmanager
def starting_early(jobs: int | None, scheduler: str | None) -> Iterator[SpareWorkers | None]:
    """Spare workers for every other core, if the user left the choice open and workers cannot be forked."""
    is_left_open = jobs in (None, EVERY_CORE) and scheduler is None
    n_workers = default_jobs(MOST_CELLS_TO_JOIN_IN) - 1 if is_left_open and not workers.can_fork() else 0
    if not n_workers:
        yield None
        return
    with spare_workers(n_workers, MODULES_OF_A_FIT) as spare:
        yield spare


@contextmanager
def open_backend(
    jobs: int | None, scheduler: str | None, narrator: Narrator, spare: SpareWorkers | None
) -> Iterator[Backend]:
    """Where fits will run. Bad options and a cluster that is out of reach are refused here, before any work."""
    if jobs == EVERY_CORE:
        jobs = None
    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs {jobs}: must be 1 or more. Leave it out to use every core.")
    if scheduler is None:
        yield partial(_run_locally, jobs, narrator, spare)
        return
    with cluster.connect(scheduler) as client:
        yield lambda study, fits: cluster.run_on_cluster(client, partial(attempt_fit, study), fits, narrator.warn)


def default_jobs(n_cells: int) -> int:
    """One process for each core, as far as the free memory allows with a table of this size."""
    most_in_memory = psutil.virtual_memory().available // (BYTES_PER_WORKER + BYTES_PER_CELL * n_cells)
    return max(1, min(cpu_count(), most_in_memory))


def _run_locally(
    jobs: int | None, narrator: Narrator, spare: SpareWorkers | None, study: Study, fits: list[Fit]
) -> FitReplies:
    work = partial(attempt_fit, study)
    n_cells = study.cohort.features.size
    if spare is not None:
        if n_cells <= MOST_CELLS_TO_JOIN_IN:
            return spare.share(work, fits, narrator.warn)
        spare.dismiss()
    processes = jobs or default_jobs(n_cells)
    if processes == 1:
        return workers.run_here(work, fits)
    return workers.run_in_workers(work, fits, processes, narrator.warn)


class _RunState:
    """The fits of a run that have finished or failed, and the run.json that says so."""

    def __init__(self, study: Study, path: Path, manifest: Manifest) -> None:
        self._started = time.monotonic()
        self._earlier_seconds = manifest["seconds"]
        self.path = path
        self.manifest = manifest
        self.store = FitStore(path)
        self.store.folder.mkdir(exist_ok=True)
        self.finished = {fit for fit in study.fits() if self.store.has(fit)}
        self.failures: dict[Fit, TaskFailure] = {}

    def save(self, status: RunStatus) -> None:
        """Bring run.json up to date."""
        self.manifest["fits_done"] = len(self.finished)
        self.manifest["failures"] = [self._failure_entry(fit) for fit in sorted(self.failures)]
        self.manifest["seconds"] = round(self._earlier_seconds + time.monotonic() - self._started, 2)
        set_status(self.manifest, status)
        write_json(self.path / MANIFEST, self.manifest)

    def _failure_entry(self, fit: Fit) -> FailureEntry:
        cause = self.failures[fit].cause
        return FailureEntry(model=fit.model, permutation=fit.permutation, repeat=fit.repeat, fold=fit.fold, cause=cause)


def complete_run(
    study: Study, path: Path, manifest: Manifest, backend: Backend, narrator: Narrator, run_writer: RunWriter
) -> None:
    """Do the fits that are missing, and then write the results. However this ends, run.json says how."""
    state = _RunState(study, path, manifest)
    try:
        state.save("running")
        _run_missing_fits(study, state, backend, narrator)
        _log_failures(path, state.failures, narrator)
        records = Records(study, state.store, state.finished)
        state.manifest = run_writer(partial(write_results, records, path, manifest))
        state.save("failed" if state.failures else "complete")
    except BaseException:
        with suppress(OSError):
            state.save("interrupted")
        raise
    if not state.failures:
        state.store.discard()


def _run_missing_fits(study: Study, state: _RunState, backend: Backend, narrator: Narrator) -> None:
    planned = study.fits()
    missing = [fit for fit in planned if fit not in state.finished]
    how_many = f"{len(missing):,} more of {len(planned):,}" if state.finished else f"{len(missing):,}"
    narrator.say(f"Running {how_many} fits into {state.path}")

    replies = backend(study.for_fitting(), missing)
    with narrator.following([fit.model for fit in missing], len(planned)) as on_fit_ended, closing(replies):
        for fit, reply in replies:
            if isinstance(reply, FinishedFit):
                state.store.save(fit, reply.record)
                state.finished.add(fit)
            else:
                is_first_of_its_model = all(failed.model != fit.model for failed in state.failures)
                if is_first_of_its_model:
                    narrator.warn(f"Failed: {fit}: {reply.cause}")
                state.failures[fit] = reply
            on_fit_ended(fit.model, reply.seconds)


def _log_failures(path: Path, failures: dict[Fit, TaskFailure], narrator: Narrator) -> None:
    log = path / FAILURE_LOG
    if not failures:
        log.unlink(missing_ok=True)
        return
    write_text(log, "".join(f"{fit}: {failure.cause}\n{failure.traceback}\n" for fit, failure in failures.items()))
    by_model = Counter(fit.model for fit in failures)
    counts = ", ".join(f"{count:,} of {model}" for model, count in by_model.items())
    narrator.warn(
        f"Fits that failed: {counts}; see {log}. The other fits are kept, but nothing is averaged "
        f"over an incomplete set. To try the failed ones again: {resume_command(path)}"
    )


def reopen_study(folder: RunFolder) -> Study:
    """The study of a stopped run. It is refused unless the packages, the settings and the tables are unchanged."""
    manifest = folder.manifest
    config_file = folder.path / CONFIG
    or_afresh = f"or start afresh with `{command_line('gastudy', 'run', config_file)}`"

    installed = package_versions()
    for name in NUMERICAL_PACKAGES:
        started_with = manifest["versions"][name]
        if started_with != installed[name]:
            raise InputError(
                f"{folder.path}: was started with {name} {started_with}, and {installed[name]} is installed now, so "
                f"the fits could differ. Install {name} {started_with}, {or_afresh}."
            )

    config = load_config(config_file)
    if config.sha256() != manifest["settings_sha256"]:
        raise InputError(f"{config_file}: the settings have changed since the run started. Undo the edit, {or_afresh}.")

    checksums = [(config.data.path, manifest["data"]["sha256"])]
    if config.scheme.other_table and manifest["external"]:
        checksums.append((config.scheme.other_table, manifest["external"]["sha256"]))
    for table, checksum in checksums:
        if _table_checksum(table, config_file) != checksum:
            raise InputError(f"{table}: the data have changed since the run started. Restore the file, {or_afresh}.")
    return prepare(config)


def _table_checksum(table: Path, config_file: Path) -> str:
    try:
        with table.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise InputError(
            f"{table}: the run's table cannot be read ({error.strerror}). If it has moved, mend its path in "
            f"{config_file}."
        ) from None
