"""Implements `store=`: a folder that keeps each iteration as it finishes.

Each job has a key, which is a hash of its data and code. Each run appends the job's iterations to a
new log in the folder of that key.

Code can also depend on things that no hash covers, such as a file that it reads. So if a job has
unknown code or names a file, some stored iterations run again as a check. Only the logs that agree
with that fresh run are used.
"""

import json
import math
import os
import threading
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from typing import IO, Any

from evaluable._checks import checked_seed
from evaluable._progress import logger
from evaluable.data.columns import library_of
from evaluable.data.dataset import Dataset
from evaluable.data.task import Task
from evaluable.execution.settings import Settings
from evaluable.learners.learner import Learner
from evaluable.libraries import registry
from evaluable.storage import journal
from evaluable.storage.files import PathLike, created_once, folder_path, require_version
from evaluable.storage.values import DAMAGE, Decoder, Encoder
from evaluable.trials import records
from evaluable.trials.bundling import Trial
from evaluable.trials.fingerprint import Fingerprinter, version_of
from evaluable.trials.job import Iteration, Job
from evaluable.trials.study import Study

FORMAT_VERSION = 1
_ALWAYS_INVOLVED = ("builtins", "evaluable", "numpy", "pandas", "scipy", "sklearn")
_MOST_OPEN_LOGS = 16
# With tiny test sets, up to a quarter of the iterations are checked to compare this many rows.
_ROWS_TO_COMPARE = 100

# The iterations that one run wrote for one job, by number.
Log = dict[int, Iteration]


def _data_parts(data: Dataset) -> list[object]:
    return [data.feature_table, data.rows, data.roles.as_arrays(), data.known_type, data.positive]


def _learner_parts(learner: Learner | None) -> list[object]:
    if learner is None:
        return []
    validate = learner.validate
    return [
        learner.specification.estimator,
        learner.predict_type,
        learner.predict_sets,
        _data_parts(validate.dataset) if isinstance(validate, Task) else validate,
        learner.fit_params,
        learner.state,
    ]


def _keys(study: Study) -> list[str]:
    """Returns the key of each job. Whatever several jobs share is hashed only once."""
    fingerprinter = Fingerprinter()
    common = [FORMAT_VERSION, study.store_models, list(map(version_of, _ALWAYS_INVOLVED))]
    common.append(fingerprinter.of(tuple(Settings.current()), "the settings of a library"))
    for callback in study.callbacks:
        parts = [callback.id, callback.stages, callback.state]
        common.append(fingerprinter.of(parts, f"the callback {callback.id!r}"))

    def key(job: Job) -> str:
        learners = [_learner_parts(job.learner), _learner_parts(job.fallback)]
        parts = [
            fingerprinter.of(_data_parts(job.task.dataset), f"the task {job.task.id!r}"),
            fingerprinter.of(job.resampling.instance.as_dict(), "the splits"),
            fingerprinter.of(learners, f"the learner {job.learner.id!r}"),
            # Only a callback can read the ids.
            (job.task.id, job.learner.id) if study.callbacks else None,
        ]
        return fingerprinter.of([common, parts, job.seed, job.use_weights], "the run")[:40]

    return list(map(key, study.jobs))


def _needs_check(job: Job) -> bool:
    """Returns whether the job's outcome may depend on more than its key covers."""
    return any(
        each.specification.may_draw_globally
        or each.fit_params
        or any(map(registry.may_read_files, each.specification.parts))
        for each in filter(None, (job.learner, job.fallback))
    )


def _without_times(value: Any) -> Any:
    """Returns a value without timings, as in `cv_results_`, and without models, which hold some."""

    def is_time(key: object) -> bool:
        return isinstance(key, str) and key.endswith("_time")

    if isinstance(value, dict):
        return {key: _without_times(each) for key, each in value.items() if not is_time(key)}
    if type(value) in (list, tuple):
        return list(map(_without_times, value))
    if library_of(value) == "pandas" and hasattr(value, "columns"):
        return value.drop(columns=list(filter(is_time, value.columns)))
    return None if hasattr(type(value), "fit") else value


def _outcome_of(iteration: Iteration) -> list[object]:
    """Returns the parts of an iteration that a repeated run should reproduce exactly."""
    extra = [iteration.data_extra, vars(iteration.learner.state)]
    return [iteration.predictions, _without_times(extra)]


def _digest_as_stored(iteration: Iteration) -> str | None:
    """Returns a hash of the iteration's outcome as a store would return it, or else `None`."""
    with suppress(TypeError, RuntimeError):
        encoder = Encoder()
        coded = encoder.encode(_outcome_of(iteration))
        return Fingerprinter().of(Decoder(encoder.attachments, True).decode(coded), "an outcome")
    return None


class Store:
    """The folder of a store. Runs may share it, since each appends only to its own logs.

    Attributes:
        seed: The seed for runs that name none, so that they can resume.
    """

    def __init__(self, folder: PathLike) -> None:
        self.folder = folder_path(folder)
        path = os.path.join(self.folder, "store.json")
        facts = {"format_version": FORMAT_VERSION, "seed": checked_seed(None)}
        line = created_once(path, json.dumps(facts))
        try:
            facts = dict(json.loads(line))
        except DAMAGE:
            facts = {}
        require_version(facts.get("format_version"), FORMAT_VERSION, path)
        self.seed = checked_seed(facts.get("seed", 0))


class StoredStudy:
    """Reads the stored iterations of one study, and stores new ones. It must be closed.

    Attributes:
        checks: The stored trials that must run again first. Pass their outcomes to `confirmed_by`.
    """

    def __init__(self, store: Store, study: Study, timeout: float | None) -> None:
        self._folder = store.folder
        self._jobs = study.jobs
        self._timeout = timeout
        self._keys = _keys(study)
        self._logs = [
            list(self._read(key, job)) for key, job in zip(self._keys, study.jobs, strict=True)
        ]
        # Callbacks and patched library functions are unknown code in every job.
        checks_all = any(self._logs) and bool(study.callbacks or registry.patched_functions())
        self.checks = [
            Trial(position, number)
            for position, (job, logs) in enumerate(zip(study.jobs, self._logs, strict=True))
            if logs and (checks_all or _needs_check(job))
            for number in _iterations_to_check(logs, job)
        ]
        self._writing = threading.Lock()
        self._open: dict[str, IO[bytes]] = {}
        self._paths: dict[str, str] = {}
        self._first_problem = ""

    def trusted(self) -> dict[Trial, Iteration]:
        """Returns the stored iterations of the jobs that need no check."""
        checked = {trial.job for trial in self.checks}
        return {
            Trial(position, number): iteration
            for position, logs in enumerate(self._logs)
            if position not in checked
            for log in logs
            for number, iteration in log.items()
        }

    def confirmed_by(self, fresh: dict[Trial, Iteration]) -> dict[Trial, Iteration]:
        """Returns the iterations of the logs that agree with a fresh run of the `checks`."""
        found: dict[Trial, Iteration] = {}
        for position, trials in groupby(self.checks, lambda trial: trial.job):
            job = self._jobs[position]
            checks = list(trials)
            digests = {each.iteration: _digest_as_stored(fresh[each]) for each in checks}
            agreeing = [log for log in self._logs[position] if _agrees(log, digests)]
            known = {
                Trial(position, number): iteration
                for log in agreeing
                for number, iteration in log.items()
            }
            if not agreeing:
                logger().warning(
                    "the stored iterations of %r are not used, since the predictions, data_extra "
                    "or state of a fresh one differ from them",
                    job.learner.id,
                )
            if len(known) < job.resampling.iters:
                # This run will write a log. The next run can confirm it only if it has the checks.
                for check in checks:
                    self.keep(check, fresh[check])
            found |= known
        return found | {check: fresh[check] for check in self.checks}

    def _read(self, key: str, job: Job) -> Iterator[Log]:
        """Yields the logs of one job, without the iterations that cannot be used."""
        folder = os.path.join(self._folder, key)
        if not os.path.isdir(folder):
            return
        foreign_pickles = set()
        for name in sorted(os.listdir(folder)):
            path = os.path.join(folder, name)
            log: Log = {}
            # A damaged log is used up to the damage, and the rest is computed again.
            with suppress(*DAMAGE, RuntimeError, FileNotFoundError, IsADirectoryError):
                for header, attachments, is_ours in journal.records(path, key):
                    decoder = Decoder(attachments, is_ours)
                    iteration = records.iteration_of(decoder.decode(header["iteration"]), job)
                    is_current = header["timeout"] in (None, self._timeout)
                    if decoder.withheld:
                        foreign_pickles.add(iteration.number)
                    elif is_current and 0 <= iteration.number < job.resampling.iters:
                        log[iteration.number] = iteration
            if log:
                yield log
        if foreign_pickles:
            logger().warning(
                "%d iterations in %s hold pickles that another user wrote, and are not used",
                len(foreign_pickles),
                folder,
            )

    def keep(self, trial: Trial, iteration: Iteration) -> None:
        """Appends an iteration to this run's log. If that fails, `close` warns of it."""
        # Failures are not stored, since a retry may succeed. Timeouts are, with their limit.
        if any(
            (each.stage, each.type) != ("process", "TimeoutError") for each in iteration.failures
        ):
            return
        job = self._jobs[trial.job]
        key = self._keys[trial.job]
        encoder = Encoder()
        try:
            header: dict[str, Any] = {"timeout": self._timeout if iteration.failures else None}
            record = records.of_iteration(iteration, job, iteration.predictions)
            header["iteration"] = encoder.encode(record)
            signed_for = key if encoder.has_pickles else None
            self._append(key, journal.framed(header, encoder.attachments, signed_for))
        except (OSError, TypeError) as error:
            self._first_problem = self._first_problem or f"{job.describe(trial.iteration)}: {error}"

    def _append(self, key: str, record: bytes) -> None:
        with self._writing:
            try:
                if key not in self._open:
                    for old in list(self._open)[:-_MOST_OPEN_LOGS]:
                        self._close_log(old)
                    self._open[key] = open(self._log_path(key), "ab")  # noqa: SIM115
                self._open[key].write(record)
                self._open[key].flush()
            except OSError:
                # The record may be cut short, so any later one must go to a new log.
                self._close_log(key)
                self._paths.pop(key, None)
                raise

    def _log_path(self, key: str) -> str:
        if key not in self._paths:
            folder = os.path.join(self._folder, key)
            os.makedirs(folder, exist_ok=True)
            self._paths[key] = os.path.join(folder, f"{os.urandom(8).hex()}.log")
        return self._paths[key]

    def _close_log(self, key: str) -> None:
        with suppress(KeyError, OSError):
            self._open.pop(key).close()

    def close(self) -> None:
        """Closes the logs, and warns if any iteration could not be stored."""
        for key in list(self._open):
            self._close_log(key)
        if self._first_problem:
            warnings.warn(
                "the result is complete, but some iterations could not be stored. The first was "
                f"{self._first_problem}",
                stacklevel=5,
            )


def _agrees(log: Log, digests: dict[int, str | None]) -> bool:
    """Returns whether the log has some of the checked iterations, and all have the same hash."""
    shared = log.keys() & digests.keys()
    return bool(shared) and all(
        digests[number] and digests[number] == _digest_as_stored(log[number]) for number in shared
    )


def _iterations_to_check(logs: list[Log], job: Job) -> list[int]:
    """Returns the numbers of the iterations to run again as a check.

    They are among those that the most logs have, and if possible did not time out. They are evenly
    spaced and include the last one, which in a time series is trained on the most rows.
    """
    counts = Counter(number for log in logs for number, each in log.items() if not each.failures)
    most = max(counts.values(), default=0)
    numbers = sorted(number for number, count in counts.items() if count == most) or [min(logs[0])]
    rows = len(job.resampling.instance.positions(numbers[-1], test=True))
    count = max(1, min(math.ceil(_ROWS_TO_COMPARE / max(rows, 1)), len(numbers) // 4))
    steps_back = [index * len(numbers) // count for index in range(count)]
    return [numbers[-1 - steps] for steps in steps_back]
