"""The outcome of `resample`."""

import copy
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from evaluable._checks import one_of
from evaluable.data.task import Task
from evaluable.execution.work import Failure
from evaluable.metrics.accumulator import warn_undefined
from evaluable.metrics.intervals import interval_frame
from evaluable.metrics.measure import (
    Measure,
    Metrics,
    as_measures,
    checked_predict_sets,
    distinct_ids,
)
from evaluable.metrics.slices import Slices, warn_once
from evaluable.models.learner import Learner
from evaluable.models.prediction import Prediction
from evaluable.resampling import intervals, scores
from evaluable.resampling.job import Iteration, Job
from evaluable.resampling.slices import keys_at, slices_of
from evaluable.splits.resampling import Resampling
from evaluable.storage.files import PathLike

if TYPE_CHECKING:
    import pandas

    from evaluable.resampling.benchmark_result import BenchmarkResult

Sets = str | Iterable[str]
Reasons = dict[str, str]


class ResampleResult:
    """The predictions of every iteration. Any metric can be computed from them afterwards.

    Wherever metrics are taken, the default is accuracy, or for regression MSE. Several
    `predict_sets` are pooled.
    """

    def __init__(self, job: Job, iterations: list[Iteration]) -> None:
        self._job, self._iterations = job, iterations

    @property
    def task(self) -> Task:
        """The task as it was when the run began."""
        return self._job.task

    @property
    def learner(self) -> Learner:
        """The untrained learner."""
        return self._job.learner

    @property
    def resampling(self) -> Resampling:
        """The instantiated resampling."""
        return self._job.resampling

    @property
    def seed(self) -> int:
        """The seed that repeats this run."""
        return self._job.seed

    @property
    def use_weights(self) -> str:
        """Where weights applied: "both", "fit", "score" or "none"."""
        return self._job.use_weights

    @property
    def task_type(self) -> str:
        return self.task.task_type

    @property
    def iters(self) -> int:
        return len(self._iterations)

    @property
    def iterations(self) -> list[int]:
        """The numbers of the iterations, which `filter` keeps."""
        return [each.number for each in self._iterations]

    @property
    def learners(self) -> list[Learner]:
        """Each iteration's learner with its `state`, and its model if models were stored."""
        return [each.learner for each in self._iterations]

    @property
    def data_extra(self) -> list[dict[str, Any]]:
        """A dict for each iteration, with what its callbacks stored."""
        return [each.data_extra for each in self._iterations]

    @property
    def errors(self) -> "pandas.DataFrame":
        """A row for each error that the fallback made up for, with its traceback."""
        import pandas

        rows = [(each.number, *failure) for each in self._iterations for failure in each.failures]
        return pandas.DataFrame(rows, columns=["iteration", *Failure._fields])

    @property
    def warnings(self) -> "pandas.DataFrame":
        """A row for each warning of each iteration."""
        import pandas

        rows = [
            (each.number, n.category.__name__, n.message)
            for each in self._iterations
            for n in each.notices
        ]
        return pandas.DataFrame(rows, columns=["iteration", "type", "message"])

    def predictions(self, predict_sets: Sets = "test") -> list[Prediction]:
        """Those of each iteration."""
        sets = checked_predict_sets(predict_sets)
        return [scores.prediction_of([each], sets) for each in self._iterations]

    def prediction(self, predict_sets: Sets = "test") -> Prediction:
        """Those of all iterations, in their order."""
        return replace(scores.prediction_of(self._iterations, checked_predict_sets(predict_sets)))

    def score(
        self, metrics: Metrics | None = None, predict_sets: Sets = "test"
    ) -> "pandas.DataFrame":
        """A row for each iteration and a column for each metric."""
        frame, reasons = self._score(self._measures(metrics), predict_sets)
        warn_undefined(reasons)
        return frame

    def aggregate(
        self, metrics: Metrics | None = None, average: str = "macro", predict_sets: Sets = "test"
    ) -> dict[str, Any]:
        """One value for each metric.

        `average` is "macro" for the mean over iterations, "weighted" for their mean by the weight
        of their rows, or "micro" to score all predictions together. A mean is NaN if any iteration
        is, and the warning counts them.
        """
        values, reasons = self._aggregate(self._measures(metrics), average, predict_sets)
        warn_undefined(reasons)
        return values

    def ci(
        self,
        metrics: Metrics | None = None,
        confidence: float = 0.95,
        *,
        method: str | None = None,
        within_range: bool = True,
        variance: str = "all-pairs",
        bias: bool = True,
        n_resamples: int = 1000,
    ) -> "pandas.DataFrame":
        """The `estimate`, `lower` and `upper` of each metric, by a `method` that suits the splits.

        Args:
            metrics: Any that are one number.
            confidence: The level of the interval.
            method: Another that is valid here: "holdout", "bootstrap", "wald_cv", "cor_t", "con_z"
                or "ncv".
            within_range: Clip the ends to the metric's range.
            variance: For "wald_cv": "all-pairs" or "within-fold".
            bias: For "ncv": correct the estimate for the smaller training sets.
            n_resamples: For "bootstrap".
        """
        options = intervals.Options(confidence, variance, bias, n_resamples)
        frame, reasons = self._ci(self._measures(metrics), options, method, within_range)
        warn_undefined(reasons)
        return frame

    def slices(
        self,
        metrics: Metrics | None = None,
        by: Any = None,
        confidence: float | None = None,
        *,
        n_resamples: int = 1000,
    ) -> "pandas.DataFrame":
        """A row for each value of `by`, with its number of distinct `rows` and each metric.

        A slice pools the folds of a repeat, and then averages the repeats. A curve pools them all.

        Args:
            metrics: As for `aggregate`.
            by: The name of a column of the task's data, a list of names, or values for its rows.
            confidence: Adds `<id>_lower` and `<id>_upper`, from a bootstrap of the slice's rows.
            n_resamples: The size of that bootstrap.
        """
        found = self._slices(self._measures(metrics), by, confidence, n_resamples)
        warn_once(found.problems())
        return found.frame()

    def report(
        self,
        path: PathLike,
        metrics: Metrics | None = None,
        *,
        by: Any = None,
        confidence: float = 0.95,
    ) -> None:
        """Writes one HTML page with its scores, intervals, slices by `by`, and plots."""
        from evaluable.resampling.report import write

        write([self], path, metrics, by, confidence)

    def obs_loss(
        self, metrics: Metrics | None = None, predict_sets: Sets = "test"
    ) -> "pandas.DataFrame":
        """A row for each prediction, with its iteration and its loss under each metric."""
        import pandas

        measures = None if metrics is None else as_measures(metrics)
        frames = [each.obs_loss(measures) for each in self.predictions(predict_sets)]
        joined = pandas.concat(frames, keys=self.iterations, names=["iteration"])
        return joined.reset_index(0).reset_index(drop=True)

    def set_threshold(
        self, threshold: float | Mapping[Any, float], ties_method: str = "first"
    ) -> Self:
        """Changes the responses, in place, as `Prediction.set_threshold` does."""
        self._iterations = self._thresholded(threshold, ties_method)
        return self

    def filter(self, iterations: int | Iterable[int]) -> Self:
        """Keeps these iterations, in place. They keep their numbers."""
        known = dict(zip(self.iterations, self._iterations, strict=True))
        wanted = dict.fromkeys(iterations if isinstance(iterations, Iterable) else [iterations])
        if not wanted:
            raise ValueError("at least one iteration must be kept")
        self._iterations = [known[one_of(number, known, "iteration")] for number in wanted]
        return self

    def discard(self, backends: bool = False, models: bool = False) -> Self:
        """Lets go of the task's features, or of the models, in place. Scores still work."""
        task = self.task._without_features() if backends else self.task

        def lighter(learner: Learner) -> Learner:
            twin = copy.copy(learner)
            twin._trained_on, twin.model = task, None if models else learner.model
            twin._stand_in = learner._stand_in and lighter(learner._stand_in)
            return twin

        self._job = self._job._replace(task=task)
        self._iterations = [
            each._replace(learner=lighter(each.learner)) for each in self._iterations
        ]
        return self

    def combine(self, *others: "ResampleResult | BenchmarkResult") -> "BenchmarkResult":
        """A new `BenchmarkResult` of this and the others."""
        from evaluable.resampling.benchmark_result import BenchmarkResult

        return BenchmarkResult([copy.copy(self)]).combine(*others)

    def save(self, path: PathLike) -> None:
        """Writes a folder of JSON and Parquet, which `load` reads. The features are left out."""
        from evaluable.resampling.saving import save

        save([self], False, path)

    def _measures(self, metrics: Metrics | None) -> list[Measure]:
        default = "mse" if self.task_type == "regr" else "accuracy"
        return as_measures(default if metrics is None else metrics)

    def _primary(self) -> list[Iteration]:
        """The iterations that estimate the score, as opposed to only its variance."""
        is_primary = self.resampling._is_primary
        return [each for each in self._iterations if is_primary(each.number)] or self._iterations

    def _folds(self) -> dict[str, list[Prediction]]:
        """What plots draw."""
        return {
            self.learner.id: [scores.prediction_of([each], ("test",)) for each in self._primary()]
        }

    def _keys(self, by: Any, prediction: Prediction) -> Any:
        return keys_at(self.task, by, prediction.row_ids)

    def _ci(
        self,
        measures: list[Measure],
        options: intervals.Options,
        method: str | None,
        within_range: bool,
    ) -> tuple["pandas.DataFrame", Reasons]:
        rows, reasons = [], Reasons()
        for measure in measures:
            found, used = intervals.interval_of(self, measure, method, options)
            ends = np.clip(found[1:3], *measure.range) if within_range else found[1:3]
            rows.append((found.estimate, *ends, used))
            reasons |= {measure.id: found.reason} if found.reason else {}
        names = ("estimate", "lower", "upper", "method")
        columns = {name: [row[at] for row in rows] for at, name in enumerate(names)}
        return interval_frame(distinct_ids(measures), columns), reasons

    def _slices(
        self, measures: list[Measure], by: Any, confidence: float | None, n_resamples: int
    ) -> Slices:
        if by is None:
            raise TypeError("slices needs by=: a column's name, or its values")
        options = (
            None if confidence is None else intervals.Options(confidence, n_resamples=n_resamples)
        )
        return slices_of(self, measures, by, options)

    def _scores(
        self,
        iterations: list[Iteration],
        measures: list[Measure],
        predict_sets: Sets,
        must_succeed: bool,
    ) -> tuple[dict[str, list[Any]], Reasons]:
        found = scores.score_parts(
            [[each] for each in iterations],
            measures,
            checked_predict_sets(predict_sets),
            must_succeed,
        )
        counted = {
            key: f"in {len(why)} of {len(iterations)} iterations, {why[0]}"
            for key, why in found.reasons.items()
        }
        return found.columns, counted

    def _score(
        self, measures: list[Measure], predict_sets: Sets, must_succeed: bool = True
    ) -> tuple["pandas.DataFrame", Reasons]:
        import pandas

        if across := [each.name for each in measures if scores.is_across_iterations(each)]:
            raise ValueError(f"{across[0]} compares iterations, so only aggregate has it")
        columns, reasons = self._scores(self._iterations, measures, predict_sets, must_succeed)
        return pandas.DataFrame(columns, pandas.Index(self.iterations, name="iteration")), reasons

    def _aggregate(
        self, measures: list[Measure], average: str, predict_sets: Sets, must_succeed: bool = True
    ) -> tuple[dict[str, Any], Reasons]:
        one_of(average, ("macro", "micro", "weighted", "macro_weighted"), "average")
        sets, primary = checked_predict_sets(predict_sets), self._primary()
        whole = [m for m in measures if average == "micro" or scores.is_across_iterations(m)]
        by_id = {m.id: m for m in measures}
        values, reasons = dict.fromkeys(by_id), Reasons()
        if len(whole) < len(measures):
            columns, reasons = self._scores(
                primary, [m for m in measures if m not in whole], sets, must_succeed and not whole
            )
            for key, column in columns.items():
                weights = None
                if average != "macro":
                    own = by_id[key].predict_sets if key in by_id else None
                    weights = [
                        len(p) if p.weights is None else p.weights.sum()
                        for p in (scores.prediction_of([each], own or sets) for each in primary)
                    ]
                values[key] = scores.mean(key, column, weights)
        if whole:
            found = scores.score_parts(
                [primary], whole, sets, must_succeed and len(whole) == len(measures)
            )
            values |= {key: column[0] for key, column in found.columns.items()}
            reasons |= {key: why[0] for key, why in found.reasons.items()}
        return values, reasons

    def _thresholded(
        self, threshold: float | Mapping[Any, float], ties_method: str
    ) -> list[Iteration]:
        def changed(each: Iteration) -> dict[str, Prediction]:
            seed = self.seed + each.number
            return {
                name: replace(p).set_threshold(threshold, ties_method, seed)
                for name, p in each.predictions.items()
            }

        return [each._replace(predictions=changed(each)) for each in self._iterations]

    def _summary(self) -> dict[str, Any]:
        """What a table of results shows of it."""
        row: dict[str, Any] = {
            "iters": self.iters,
            "errors": sum(len(each.failures) for each in self._iterations),
            "warnings": sum(len(each.notices) for each in self._iterations),
        }
        with suppress(ValueError):
            row |= self._aggregate(self._measures(None), "macro", "test")[0]
        return row

    def _title(self) -> str:
        weighted = {"none": "", "both": ", weighted fit and score"}.get(
            self.use_weights, f", weighted {self.use_weights} only"
        )
        splits = f"{self.iters} iterations of {self.resampling!r}{weighted}"
        return f"<ResampleResult: {self.learner.id!r} on {self.task.id!r}, {splits}>"

    def _table(self) -> "pandas.DataFrame":
        import pandas

        return pandas.DataFrame([self._summary()])

    def __repr__(self) -> str:
        return f"{self._title()}\n{self._table().to_string(index=False)}"

    def _repr_html_(self) -> str:
        import html

        return f"<p>{html.escape(self._title()[1:-1])}</p>{self._table().to_html(index=False)}"
