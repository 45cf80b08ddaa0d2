"""`store=`: a folder that keeps each iteration as it finishes, under a key of all that it needs."""

import json
import os
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from evaluable._checks import checked_seed
from evaluable._progress import logger
from evaluable.data.task import Task
from evaluable.execution.work import Deliver
from evaluable.models.learner import Learner
from evaluable.resampling import records
from evaluable.resampling.job import Iteration, Job
from evaluable.resampling.run import Run
from evaluable.storage import journal
from evaluable.storage.files import PathLike, created_once, folder_path, require_version
from evaluable.storage.fingerprint import Fingerprinter, version_of
from evaluable.storage.values import DAMAGE, Decoder, Encoder

FORMAT_VERSION = 1
_ALWAYS_INVOLVED = ("builtins", "evaluable", "numpy", "pandas", "scipy", "sklearn")


def _of_task(task: Task) -> Any:
    roles = (
        task._fit_weights,
        task._score_weights,
        task._groups,
        task._strata,
        task._times,
        task._offsets,
        task._names,
    )
    return (
        task._table,
        task._columns,
        task._rows,
        task._target.values,
        roles,
        task._task_type,
        task.positive,
    )


def _of_learner(learner: Learner | None) -> Any:
    if learner is None:
        return None
    validate = (
        _of_task(learner.validate) if isinstance(learner.validate, Task) else learner.validate
    )
    return (
        type(learner),
        learner._estimator,
        learner.predict_type,
        learner.predict_sets,
        validate,
        learner.fit_params,
        learner.state,
    )


def _keys(run: Run) -> list[str]:
    seen = Fingerprinter()
    config = sys.modules["sklearn"].get_config()
    common = [
        FORMAT_VERSION,
        run.store_models,
        list(map(version_of, _ALWAYS_INVOLVED)),
        seen.of(config, "the config"),
    ]
    common += [
        seen.of([each.id, each.stages, each.state], f"the callback {each.id!r}")
        for each in run.callbacks
    ]

    def key(job: Job) -> str:
        parts = [
            seen.of(_of_task(job.task), f"the task {job.task.id!r}"),
            seen.of(job.resampling._fixed().__getstate__(), "the splits"),
            seen.of(
                [_of_learner(job.learner), _of_learner(job.fallback)],
                f"the learner {job.learner.id!r}",
            ),
            # Only a callback can read the ids.
            (job.task.id, job.learner.id) if run.callbacks else None,
        ]
        return seen.of([common, parts, job.seed, job.use_weights], "the run")[:40]

    return list(map(key, run.jobs))


class Store:
    """Each run appends to files of its own, so runs may share a store."""

    def __init__(self, folder: PathLike, timeout: float | None) -> None:
        self._folder, self._timeout = folder_path(folder), timeout
        path = os.path.join(self._folder, "store.json")
        line = created_once(
            path, json.dumps({"format_version": FORMAT_VERSION, "seed": checked_seed(None)})
        )
        try:
            self._facts = dict(json.loads(line))
        except DAMAGE:
            self._facts = {}
        require_version(self._facts.get("format_version"), FORMAT_VERSION, path)
        self._writing, self._problem = threading.Lock(), ""
        self._open: dict[str, IO[bytes]] = {}

    def seed(self) -> int:
        """For runs that name none."""
        return checked_seed(self._facts.get("seed", 0))

    @contextmanager
    def serving(self, run: Run) -> Iterator[tuple[dict[int, Iteration], Deliver]]:
        """The iterations that it has, and what keeps the others."""
        keys = {id(job): key for job, key in zip(run.jobs, _keys(run), strict=True)}
        known: dict[int, Iteration] = {}
        for job, first in zip(run.jobs, run.firsts, strict=False):
            known |= {first + each.number: each for each in self._read(keys[id(job)], job)}
        logger().info("%d of %d iterations are in %s", len(known), run.count, self._folder)

        def keep(number: int, iteration: Iteration) -> None:
            job = run.locate(number)[0]
            try:
                self._write(keys[id(job)], job, iteration)
            except (OSError, TypeError) as error:
                self._problem = self._problem or f"{run.describe(number)}: {error}"

        try:
            yield known, keep
        finally:
            for key in list(self._open):
                self._close(key)
        if self._problem:
            warnings.warn(
                f"the result is whole, but not all of it is in the store; first, {self._problem}",
                stacklevel=5,
            )

    def _read(self, key: str, job: Job) -> Iterator[Iteration]:
        folder, foreign = os.path.join(self._folder, key), set()
        for name in sorted(os.listdir(folder)) if os.path.isdir(folder) else ():
            # What is damaged is computed again.
            with suppress(*DAMAGE, RuntimeError, FileNotFoundError, IsADirectoryError):
                for header, attachments, is_ours in journal.records(
                    os.path.join(folder, name), key
                ):
                    reader = Decoder(attachments, is_ours)
                    iteration = records.iteration_of(reader.decode(header["iteration"]), job)
                    if reader.withheld:
                        foreign.add(iteration.number)
                    elif (
                        header["timeout"] in (None, self._timeout)
                        and 0 <= iteration.number < job.resampling.iters
                    ):
                        yield iteration
        if foreign:
            logger().warning(
                "%d iterations in %s hold pickles that another user wrote, and are not used",
                len(foreign),
                folder,
            )

    def _write(self, key: str, job: Job, iteration: Iteration) -> None:
        # A failure may not happen again. A timeout would, unless the limit changes.
        if any(each[:2] != ("process", "TimeoutError") for each in iteration.failures):
            return
        writer = Encoder()
        header = {
            "timeout": self._timeout if iteration.failures else None,
            "iteration": writer.encode(records.of_iteration(iteration, job, iteration.predictions)),
        }
        record = journal.framed(header, writer.attachments, key if writer.has_pickles else None)
        with self._writing:
            try:
                if key not in self._open:
                    for old in list(self._open)[:-16]:
                        self._close(old)
                    os.makedirs(folder := os.path.join(self._folder, key), exist_ok=True)
                    self._open[key] = open(os.path.join(folder, f"{os.urandom(8).hex()}.log"), "xb")  # noqa: SIM115
                self._open[key].write(record)
                self._open[key].flush()
            except OSError:
                # Nothing may follow a record that was cut short.
                self._close(key)
                raise

    def _close(self, key: str) -> None:
        with suppress(KeyError, OSError):
            self._open.pop(key).close()
