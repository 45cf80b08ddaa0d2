"""The outcome of `resample`."""

from collections import defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np

from evaluable._checks import one_of
from evaluable.metrics.accumulator import warn_undefined
from evaluable.metrics.measure import Metrics
from evaluable.models.prediction import Prediction, pooled
from evaluable.resampling.job import Iteration, Job

if TYPE_CHECKING:
    import pandas


class ResampleResult:
    """The predictions of every iteration. Any metric can be computed from them afterwards.

    Attributes:
        task: The task as it was when the run began.
        learner: The untrained learner.
        resampling: The instantiated resampling.
        seed: The seed that repeats this run.
        use_weights: Where weights applied: "both", "fit", "score" or "none".
        learners: Each iteration's learner with its `state`, and its model if models were stored.
        data_extra: A dict for each iteration, with what its callbacks stored.
    """

    def __init__(self, job: Job, iterations: list[Iteration]) -> None:
        self.task, self.learner, self.resampling = job.task, job.learner, job.resampling
        self.seed, self.use_weights = job.seed, job.use_weights
        self.learners = [iteration.learner for iteration in iterations]
        self.data_extra = [iteration.data_extra for iteration in iterations]
        self._predictions = [iteration.prediction for iteration in iterations]

    @property
    def iters(self) -> int:
        return len(self._predictions)

    def predictions(self) -> list[Prediction]:
        """The test predictions of each iteration."""
        return list(self._predictions)

    def prediction(self) -> Prediction:
        """The test predictions of all iterations, in their order."""
        return pooled(self._predictions)

    def _scores(self, metrics: Metrics | None) -> tuple[dict[str, list[Any]], dict[str, str]]:
        measures = self._predictions[0]._measures(metrics)
        columns: dict[str, list[Any]] = defaultdict(list)
        reasons: dict[str, list[Any]] = defaultdict(list)
        for prediction in self._predictions:
            for collected, found in zip(
                (columns, reasons), prediction._score(measures), strict=True
            ):
                for key, value in found.items():
                    collected[key].append(value)
        counted = {
            key: f"in {len(why)} of {self.iters} iterations, {why[0]}"
            for key, why in reasons.items()
        }
        return columns, counted

    def score(self, metrics: Metrics | None = None) -> "pandas.DataFrame":
        """A row for each iteration and a column for each metric: by default accuracy, or MSE."""
        import pandas

        columns, reasons = self._scores(metrics)
        warn_undefined(reasons)
        return pandas.DataFrame(
            dict(columns), index=pandas.RangeIndex(self.iters, name="iteration")
        )

    def aggregate(self, metrics: Metrics | None = None, average: str = "macro") -> dict[str, Any]:
        """One value for each metric.

        Args:
            metrics: By default accuracy, or for regression MSE.
            average: "macro" is the mean over iterations, and NaN if any of them is. "micro" scores
                all predictions together.
        """
        if one_of(average, ("macro", "micro"), "average") == "micro":
            prediction = self.prediction()
            values, reasons = prediction._score(prediction._measures(metrics))
        else:
            columns, reasons = self._scores(metrics)
            values = {key: _mean(key, column) for key, column in columns.items()}
        warn_undefined(reasons)
        return values

    def __repr__(self) -> str:
        weighted = {"none": "", "both": ", weighted fit and score"}.get(
            self.use_weights, f", weighted {self.use_weights} only"
        )
        return (
            f"<ResampleResult: {self.learner.id!r} on {self.task.id!r}, "
            f"{self.iters} iterations of {self.resampling!r}{weighted}>"
        )


def _mean(key: str, values: list[Any]) -> Any:
    """Of numbers, or of arrays whose entries mean the same in every iteration."""
    try:
        if isinstance(values[0], tuple) and np.ndim(values[0][0]):
            raise ValueError
        mean = np.mean(np.array(values, np.float64), axis=0)
    except (TypeError, ValueError):
        raise ValueError(
            f"{key} has no mean over iterations; use average='micro' or score()"
        ) from None
    return mean if mean.ndim else float(mean)
