"""The plain table behind a result. All statistics, plots and reports read it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol, runtime_checkable

from evaluable.data.dataset import Dataset
from evaluable.data.task import ReadOnlyTask, Task
from evaluable.learners.frame_index import FrameIndex
from evaluable.learners.learner import lightened
from evaluable.learners.prediction import Prediction, measures_for, pooled, with_frame_index
from evaluable.metrics.measure import Measure, Metrics
from evaluable.splits.kinds import kind_of
from evaluable.splits.resampling import Resampling
from evaluable.trials.job import Iteration, Job

IDS = ("task_id", "learner_id", "resampling_id")
TEST = ("test",)


def prediction_of(iterations: Iterable[Iteration], sets: Sequence[str] = TEST) -> Prediction:
    """Returns the pooled predictions of these iterations and predict sets.

    A single prediction is returned without a copy, so the caller must not change it.
    """
    found = []
    for iteration in iterations:
        for name in sets:
            if name not in iteration.predictions:
                raise ValueError(
                    f"the run did not predict the set {name!r}; run it again with {name!r} in "
                    "predict_sets="
                )
            found.append(iteration.predictions[name])
    if not found:
        raise ValueError("predict_sets is empty; name 'train', 'test' or 'internal_valid'")
    return found[0] if len(found) == 1 else pooled(found)


@dataclass(frozen=True, eq=False)
class ResultTable:
    """The iterations of one learner on one task. It never changes, so results can share it.

    Attributes:
        job: The task, learner and resampling that ran.
        iterations: The predictions and other records of each iteration.
        dropped: Why a race dropped the learner, or `None`. A dropped learner has only its first
            iterations, so its mean score must never be shown beside those of complete tables.
    """

    job: Job
    iterations: list[Iteration]
    dropped: str | None = None

    @property
    def data(self) -> Dataset:
        return self.job.task.dataset

    @property
    def resampling(self) -> Resampling:
        return self.job.resampling

    @property
    def learner_id(self) -> str:
        return self.job.learner.id

    @property
    def params(self) -> Mapping[str, Any]:
        """The parameters that the benchmark varied."""
        return self.job.learner.varied_params

    @property
    def ids(self) -> dict[str, str]:
        return dict(zip(IDS, (self.data.id, self.learner_id, self.resampling.id), strict=True))

    @property
    def numbers(self) -> list[int]:
        return [each.number for each in self.iterations]

    @cached_property
    def kind(self) -> str:
        """The key of the standard resampling that the splits amount to, such as "cv"."""
        return kind_of(self.resampling)

    def measures(self, metrics: Metrics | None) -> list[Measure]:
        """Returns the metrics as measures, or for `None` the default of the task's type."""
        return measures_for(metrics, self.data.task_type == "classif")

    def prediction_with_index(
        self, iterations: Sequence[Iteration], sets: Sequence[str]
    ) -> Prediction:
        """Returns a new, pooled prediction that knows the index of the user's frame."""
        prediction = prediction_of(iterations, sets)
        validates_on_other_task = any(
            isinstance(each.learner.validate, Task) for each in iterations
        )
        if "internal_valid" in sets and validates_on_other_task:
            index = FrameIndex(None, "the validation rows are from another task")
        else:
            index = FrameIndex.of_task(self.data, prediction.row_ids, prediction.truth)
        return with_frame_index(prediction, index)

    def in_order(self) -> list[Iteration]:
        """Returns the iterations sorted by number, which `filter` may have shuffled."""
        return sorted(self.iterations, key=lambda each: each.number)

    def primary(self) -> list[Iteration]:
        """Returns the iterations that estimate the score. Any others only estimate its variance."""
        is_primary = self.resampling.is_primary
        return [each for each in self.iterations if is_primary(each.number)] or self.iterations

    def thresholded(self, threshold: float | Mapping[Any, float], ties: str) -> "ResultTable":
        """Returns a copy whose responses are those that `Prediction.set_threshold` gives."""

        def with_new_responses(iteration: Iteration) -> Iteration:
            seed = self.job.seed + iteration.number
            predictions = {
                name: replace(prediction).set_threshold(threshold, ties, seed)
                for name, prediction in iteration.predictions.items()
            }
            return iteration._replace(predictions=predictions)

        return replace(self, iterations=list(map(with_new_responses, self.iterations)))

    def lightened(self, keeps_features: bool, keeps_models: bool) -> "ResultTable":
        """Returns a copy without the task's features or without the models, to free memory."""
        data = self.data if keeps_features else self.data.without_features()
        iterations = [
            each._replace(learner=lightened(each.learner, data, keeps_models))
            for each in self.iterations
        ]
        return replace(self, job=self.job._replace(task=ReadOnlyTask(data)), iterations=iterations)


def require_complete(table: ResultTable, advice: str) -> None:
    """Raises `ValueError`, ending in `advice`, if a race dropped the table's learner."""
    if table.dropped:
        raise ValueError(f"{table.learner_id!r} on {table.data.id!r} was {table.dropped}; {advice}")


def complete(tables: Sequence[ResultTable]) -> list[ResultTable]:
    """Returns the tables that no race dropped. Raises `ValueError` if all were dropped."""
    if not (found := [table for table in tables if not table.dropped]):
        require_complete(tables[0], "score() has the folds that it ran on")
    return found


@runtime_checkable
class Result(Protocol):
    """What plots need from a `ResampleResult` or a `BenchmarkResult`."""

    @property
    def tables(self) -> list[ResultTable]: ...

    @property
    def is_benchmark(self) -> bool: ...


class Tables(NamedTuple):
    """The simplest `Result`, for code that has tables but no result object."""

    tables: list[ResultTable]
    is_benchmark: bool
