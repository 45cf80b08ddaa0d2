"""`store=`: a folder that keeps each iteration as it finishes.

A job's key covers all that can be read of its data and code. Code can also depend on what no
reading shows, such as a file. So for a job with code of unknown kind, or that names a file, a
stored iteration runs again, and only the logs in which it came out the same are used.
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


def _of_data(data: Dataset) -> list[object]:
    return [data.feature_table, data.rows, data.roles.as_arrays(), data.known_type, data.positive]


def _of_learner(learner: Learner | None) -> list[object]:
    if learner is None:
        return []
    validate = learner.validate
    return [
        learner.specification.estimator,
        learner.predict_type,
        learner.predict_sets,
        _of_data(validate.dataset) if isinstance(validate, Task) else validate,
        learner.fit_params,
        learner.state,
    ]


def _keys(study: Study) -> list[str]:
    """Returns the key of each job. What several jobs share is read once."""
    seen = Fingerprinter()
    common = [FORMAT_VERSION, study.store_models, list(map(version_of, _ALWAYS_INVOLVED))]
    common.append(seen.of(tuple(Settings.current()), "the settings of a library"))
    for callback in study.callbacks:
        parts = [callback.id, callback.stages, callback.state]
        common.append(seen.of(parts, f"the callback {callback.id!r}"))

    def key(job: Job) -> str:
        learners = [_of_learner(job.learner), _of_learner(job.fallback)]
        parts = [
            seen.of(_of_data(job.task.dataset), f"the task {job.task.id!r}"),
            seen.of(job.resampling.instance.as_dict(), "the splits"),
            seen.of(learners, f"the learner {job.learner.id!r}"),
            # Only a callback can read the ids.
            (job.task.id, job.learner.id) if study.callbacks else None,
        ]
        return seen.of([common, parts, job.seed, job.use_weights], "the run")[:40]

    return list(map(key, study.jobs))


def _needs_check(job: Job) -> bool:
    """Returns whether its outcome may depend on more than its key covers."""
    return any(
        each.specification.may_draw_globally
        or each.fit_params
        or any(map(registry.may_read_files, each.specification.parts))
        for each in filter(None, (job.learner, job.fallback))
    )


def _repeatable(value: Any) -> Any:
    """Returns it without times, as in `cv_results_`, and without models, which hold times too."""

    def is_time(key: object) -> bool:
        return isinstance(key, str) and key.endswith("_time")

    if isinstance(value, dict):
        return {key: _repeatable(each) for key, each in value.items() if not is_time(key)}
    if type(value) in (list, tuple):
        return list(map(_repeatable, value))
    if library_of(value) == "pandas" and hasattr(value, "columns"):
        return value.drop(columns=list(filter(is_time, value.columns)))
    return None if hasattr(type(value), "fit") else value


def _outcome_of(iteration: Iteration) -> list[object]:
    extra = [iteration.data_extra, vars(iteration.learner.state)]
    return [iteration.predictions, _repeatable(extra)]


def _digest_as_stored(iteration: Iteration) -> str | None:
    """Returns a digest of its outcome as that would be read back, or `None` if there is none."""
    with suppress(TypeError, RuntimeError):
        coded = (encoder := Encoder()).encode(_outcome_of(iteration))
        return Fingerprinter().of(Decoder(encoder.attachments, True).decode(coded), "an outcome")
    return None


class Store:
    """The folder. Each run appends to logs of its own, so runs may share it."""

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
        # For runs that name no seed.
        self.seed = checked_seed(facts.get("seed", 0))


class StoredStudy:
    """What a store has of one study, and where the rest is kept. It must be closed.

    Attributes:
        checks: The trials to run first, for `confirmed_by`.
    """

    def __init__(self, store: Store, study: Study, timeout: float | None) -> None:
        self._folder, self._jobs, self._timeout = store.folder, study.jobs, timeout
        self._keys = _keys(study)
        self._logs = [list(self._read(*pair)) for pair in zip(self._keys, study.jobs, strict=True)]
        checks_all = any(self._logs) and bool(study.callbacks or registry.patched_functions())
        self.checks = [
            Trial(position, number)
            for position, (job, logs) in enumerate(zip(study.jobs, self._logs, strict=True))
            if logs and (checks_all or _needs_check(job))
            for number in _most_telling(logs, job)
        ]
        self._writing = threading.Lock()
        self._open: dict[str, IO[bytes]] = {}
        self._paths: dict[str, str] = {}
        self._problem = ""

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
            job, checks = self._jobs[position], list(trials)
            digests = {each.iteration: _digest_as_stored(fresh[each]) for each in checks}
            agreeing = [log for log in self._logs[position] if _agrees(log, digests)]
            known = {Trial(position, at): each for log in agreeing for at, each in log.items()}
            if not agreeing:
                logger().warning(
                    "the stored iterations of %r are not used, since the predictions, data_extra "
                    "or state of a fresh one differ from them",
                    job.learner.id,
                )
            # With these, the next run can confirm the new log too.
            for check in checks if len(known) < job.resampling.iters else ():
                self.keep(check, fresh[check])
            found |= known
        return found | {check: fresh[check] for check in self.checks}

    def _read(self, key: str, job: Job) -> Iterator[Log]:
        folder, of_others = os.path.join(self._folder, key), set()
        for name in sorted(os.listdir(folder)) if os.path.isdir(folder) else ():
            log: Log = {}
            # What is damaged is computed again.
            with suppress(*DAMAGE, RuntimeError, FileNotFoundError, IsADirectoryError):
                for header, attachments, is_ours in journal.records(
                    os.path.join(folder, name), key
                ):
                    decoder = Decoder(attachments, is_ours)
                    iteration = records.iteration_of(decoder.decode(header["iteration"]), job)
                    is_current = header["timeout"] in (None, self._timeout)
                    if decoder.withheld:
                        of_others.add(iteration.number)
                    elif is_current and 0 <= iteration.number < job.resampling.iters:
                        log[iteration.number] = iteration
            if log:
                yield log
        if of_others:
            logger().warning(
                "%d iterations in %s hold pickles that another user wrote, and are not used",
                len(of_others),
                folder,
            )

    def keep(self, trial: Trial, iteration: Iteration) -> None:
        """Appends it to this run's log. If that fails the run goes on, and `close` warns."""
        # A failure may not happen again. A timeout would, unless the limit changes.
        if any(
            (each.stage, each.type) != ("process", "TimeoutError") for each in iteration.failures
        ):
            return
        job, key, encoder = self._jobs[trial.job], self._keys[trial.job], Encoder()
        try:
            header: dict[str, Any] = {"timeout": self._timeout if iteration.failures else None}
            record = records.of_iteration(iteration, job, iteration.predictions)
            header["iteration"] = encoder.encode(record)
            signed_for = key if encoder.has_pickles else None
            self._append(key, journal.framed(header, encoder.attachments, signed_for))
        except (OSError, TypeError) as error:
            self._problem = self._problem or f"{job.describe(trial.iteration)}: {error}"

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
                # Nothing may follow a record that was cut short.
                self._close_log(key)
                self._paths.pop(key, None)
                raise

    def _log_path(self, key: str) -> str:
        if key not in self._paths:
            os.makedirs(folder := os.path.join(self._folder, key), exist_ok=True)
            self._paths[key] = os.path.join(folder, f"{os.urandom(8).hex()}.log")
        return self._paths[key]

    def _close_log(self, key: str) -> None:
        with suppress(KeyError, OSError):
            self._open.pop(key).close()

    def close(self) -> None:
        for key in list(self._open):
            self._close_log(key)
        if self._problem:
            warnings.warn(
                f"the result is whole, but not all of it is in the store; first, {self._problem}",
                stacklevel=5,
            )


def _agrees(log: Log, digests: dict[int, str | None]) -> bool:
    shared = log.keys() & digests.keys()
    return bool(shared) and all(
        digests[number] and digests[number] == _digest_as_stored(log[number]) for number in shared
    )


def _most_telling(logs: list[Log], job: Job) -> list[int]:
    """Returns iterations that most logs have, and if possible ones that did not time out.

    They are evenly spaced and end with the last, which in a time series has seen the most rows.
    """
    counts = Counter(number for log in logs for number, each in log.items() if not each.failures)
    most = max(counts.values(), default=0)
    numbers = sorted(number for number, count in counts.items() if count == most) or [min(logs[0])]
    rows = len(job.resampling.instance.positions(numbers[-1], test=True))
    count = max(1, min(math.ceil(_ROWS_TO_COMPARE / max(rows, 1)), len(numbers) // 4))
    return [numbers[len(numbers) - 1 - at * len(numbers) // count] for at in range(count)]
