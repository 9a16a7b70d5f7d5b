"""Taking a run folder from its first fit to its tables, and picking up one that stopped."""

import hashlib
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import psutil
from joblib import cpu_count

from gastudy.errors import InputError
from gastudy.storage import write_json, write_text
from gastudy.study.config.study import load_config
from gastudy.study.execution import cluster, workers
from gastudy.study.execution.progress import Narrator, resume_command
from gastudy.study.execution.versions import NUMERICAL_PACKAGES, package_versions
from gastudy.study.fitting import attempt_fit
from gastudy.study.manifest import stamp
from gastudy.study.plan import Fit, Study, prepare
from gastudy.study.records import Records
from gastudy.study.results import write_results
from gastudy.study.runfolder.folder import CONFIG, MANIFEST, RunFolder
from gastudy.study.runfolder.store import FitStore

Gather = Callable[[Callable[[], workers.Reply]], workers.Reply]
Backend = Callable[[Study, list[Fit]], workers.Replies]

# On a table with more cells, a fit might exhaust the memory, and must not take this process with it.
CELLS_TO_JOIN_IN = 100_000
BYTES_A_WORKER, BYTES_A_CELL = 250_000_000, 150
FAILURE_LOG = "failures.log"


@contextmanager
def open_backend(jobs: int | None, scheduler: str | None, narrator: Narrator) -> Iterator[Backend]:
    """Where fits will run. Bad options and a cluster that is out of reach are refused here, before any work."""
    if jobs is not None and jobs < 1 and jobs != -1:
        raise InputError(f"--jobs {jobs}: must be 1 or more. Leave it out to use every core.")
    if scheduler is None:
        yield partial(_run_locally, None if jobs == -1 else jobs, narrator)
        return
    with cluster.connect(scheduler) as client:
        yield lambda study, fits: cluster.run_on_cluster(client, partial(attempt_fit, study), fits, narrator.warn)


def default_jobs(study: Study) -> int:
    """One worker for each core, as far as the free memory allows."""
    needed = BYTES_A_WORKER + BYTES_A_CELL * study.cohort.features.size
    return max(1, min(cpu_count(), psutil.virtual_memory().available // needed))


def _run_locally(jobs: int | None, narrator: Narrator, study: Study, fits: list[Fit]) -> workers.Replies:
    work, processes = partial(attempt_fit, study), jobs or default_jobs(study)
    if processes == 1:
        return workers.run_here(work, fits)
    # Workers that are not forked take seconds to start, which may be longer than the whole study.
    joining_in = jobs is None and not workers.can_fork() and study.cohort.features.size <= CELLS_TO_JOIN_IN
    return workers.run_in_workers(work, fits, processes, narrator.warn, joining_in=joining_in)


def complete_run(
    study: Study, path: Path, manifest: dict[str, Any], backend: Backend, narrator: Narrator, gather: Gather
) -> None:
    """Do the fits that are missing, and have `gather` write the results. However this ends, run.json says how."""
    started, earlier_seconds = time.monotonic(), manifest["seconds"]
    store, fits = FitStore(path), study.fits()
    store.folder.mkdir(exist_ok=True)
    finished = set(filter(store.has, fits))
    failures: dict[Fit, workers.Reply] = {}

    def record_status(status: str) -> None:
        manifest.update(
            fits_done=len(finished),
            failures=[fit._asdict() | {"cause": failures[fit]["cause"]} for fit in sorted(failures)],
            seconds=round(earlier_seconds + time.monotonic() - started, 2),
        )
        write_json(path / MANIFEST, stamp(manifest, status))

    missing = [fit for fit in fits if fit not in finished]
    try:
        record_status("running")
        narrator.say(f"Running {len(missing):,}{f' more of {len(fits):,}' if finished else ''} fits into {path}")
        replies = backend(study.for_fitting(), missing)
        with narrator.following([fit.model for fit in missing], len(fits)) as advance, closing(replies):
            for fit, reply in replies:
                if "record" in reply:
                    store.save(fit, reply["record"])
                    finished.add(fit)
                else:
                    if not any(earlier.model == fit.model for earlier in failures):
                        narrator.warn(f"Failed: {fit}: {reply['cause']}")
                    failures[fit] = reply
                advance(fit.model, reply["seconds"])
        _log_failures(path, failures, narrator)
        manifest |= gather(partial(write_results, Records(study, store, finished), path, manifest))
        record_status("failed" if failures else "complete")
    except BaseException:
        with suppress(OSError):
            record_status("interrupted")
        raise
    if not failures:
        store.discard()


def _log_failures(path: Path, failures: dict[Fit, workers.Reply], narrator: Narrator) -> None:
    if not failures:
        (path / FAILURE_LOG).unlink(missing_ok=True)
        return
    entries = (f"{fit}: {reply['cause']}\n{reply.get('traceback', '')}\n" for fit, reply in failures.items())
    write_text(path / FAILURE_LOG, "".join(entries))
    counts = ", ".join(f"{count:,} of {model}" for model, count in Counter(fit.model for fit in failures).items())
    narrator.warn(
        f"Fits that failed: {counts}; see {path / FAILURE_LOG}. The other fits are kept, but nothing is averaged "
        f"over an incomplete set. To try the failed ones again: {resume_command(path)}"
    )


def reopen_study(folder: RunFolder) -> Study:
    """The study of a stopped run, if it would still give the same answer."""
    manifest, file = folder.manifest, folder.path / CONFIG
    afresh = f"or start afresh with `gastudy run {file}`"
    versions = package_versions()
    for name in NUMERICAL_PACKAGES:
        if (then := manifest["versions"][name]) != versions[name]:
            raise InputError(
                f"{folder.path}: was started with {name} {then}, and {versions[name]} is installed now, so the fits "
                f"could differ. Install {name} {then}, {afresh}."
            )
    config = load_config(file)
    if config.sha256() != manifest["settings_sha256"]:
        raise InputError(f"{file}: the settings have changed since the run started. Undo the edit, {afresh}.")
    for table, description in (
        (config.data.path, manifest["data"]),
        (config.scheme.other_table, manifest["external"]),
    ):
        if table is None:
            continue
        try:
            with table.open("rb") as stream:
                digest = hashlib.file_digest(stream, "sha256").hexdigest()
        except OSError as error:
            raise InputError(
                f"{table}: the run's table cannot be read ({error.strerror}). If it has moved, mend its path in {file}."
            ) from None
        if digest != description["sha256"]:
            raise InputError(f"{table}: the data have changed since the run started. Restore the file, {afresh}.")
    return prepare(config)
