"""The results of `resample` and `benchmark`. Each is a view of plain tables; see `results/`."""

import html
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, Self

import pandas

from evaluable._checks import one_of
from evaluable.data.task import Task
from evaluable.learners.learner import Learner
from evaluable.learners.prediction import Prediction
from evaluable.metrics.measure import Measure, Metric, Metrics, as_measures, checked_predict_sets
from evaluable.metrics.undefined import warn_undefined
from evaluable.results import frames, saving, scores
from evaluable.results.choice import Best, best_of
from evaluable.results.fits import fits_of
from evaluable.results.options import Options
from evaluable.results.scores import Sets
from evaluable.results.table import IDS, ResultTable, prediction_of
from evaluable.splits.resampling import Resampling
from evaluable.storage.files import PathLike

Ids = str | Iterable[str] | None


class ResampleResult:
    """The predictions of every iteration. Any metric can be computed from them afterwards.

    Wherever metrics are taken, the default is accuracy, or for regression MSE. Several
    `predict_sets` are pooled.
    """

    is_benchmark = False

    def __init__(self, table: ResultTable) -> None:
        self.table = table

    @property
    def tables(self) -> list[ResultTable]:
        return [self.table]

    @property
    def task(self) -> Task:
        """The task as it was when the run began."""
        return self.table.job.task

    @property
    def learner(self) -> Learner:
        """The untrained learner."""
        return self.table.job.learner

    @property
    def resampling(self) -> Resampling:
        """The instantiated resampling."""
        return self.table.job.resampling

    @property
    def seed(self) -> int:
        """The seed that repeats this run."""
        return self.table.job.seed

    @property
    def use_weights(self) -> str:
        """Where weights applied: "both", "fit", "score" or "none"."""
        return self.table.job.use_weights

    @property
    def task_type(self) -> str:
        return self.task.task_type

    @property
    def iters(self) -> int:
        return len(self.table.iterations)

    @property
    def dropped(self) -> str | None:
        """Why a race dropped the learner, if one did. `aggregate` and `ci` are then NaN."""
        return self.table.dropped

    @property
    def iterations(self) -> list[int]:
        """The numbers of the iterations, which `filter` keeps."""
        return self.table.numbers

    @property
    def learners(self) -> list[Learner]:
        """Each iteration's learner with its `state`, and its model if models were stored."""
        return [each.learner for each in self.table.iterations]

    @property
    def data_extra(self) -> list[dict[str, Any]]:
        """A dict for each iteration, with what its callbacks stored."""
        return [each.data_extra for each in self.table.iterations]

    @property
    def errors(self) -> pandas.DataFrame:
        """A row for each error that the fallback made up for, with its traceback."""
        return frames.errors(self.table)

    @property
    def warnings(self) -> pandas.DataFrame:
        """A row for each warning of each iteration."""
        return frames.warnings(self.table)

    def predictions(self, predict_sets: Sets = "test") -> list[Prediction]:
        """Those of each iteration."""
        sets = checked_predict_sets(predict_sets)
        return [prediction_of([each], sets) for each in self.table.iterations]

    def prediction(self, predict_sets: Sets = "test") -> Prediction:
        """Those of all iterations, in their order."""
        return replace(prediction_of(self.table.iterations, checked_predict_sets(predict_sets)))

    def score(
        self, metrics: Metrics | None = None, predict_sets: Sets = "test"
    ) -> pandas.DataFrame:
        """A row for each iteration and a column for each metric."""
        frame, reasons = frames.score_frame(self.table, self.table.measures(metrics), predict_sets)
        warn_undefined(reasons)
        return frame

    def aggregate(
        self,
        metrics: Metrics | None = None,
        average: str | None = None,
        predict_sets: Sets = "test",
    ) -> dict[str, Any]:
        """One value for each metric.

        `average` is "macro" for the mean over iterations, "weighted" for their mean by the weight
        of their rows, or "micro" to score all predictions together. A mean is NaN if any iteration
        is, and the warning counts them.

        The default is "macro", and is the estimate that `ci`, `compare`, plots and reports give.
        Only where every test set is one row, as under leave-one-out, are the predictions scored
        together instead, except by a metric that ranks rows or is a total.
        """
        measures = self.table.measures(metrics)
        values, reasons = scores.aggregated(self.table, measures, average, predict_sets)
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
        n_resamples: int | None = None,
    ) -> pandas.DataFrame:
        """The `estimate`, `lower` and `upper` of each metric, by a `method` that suits the splits.

        By default the estimate is that of `aggregate`. A statistic that is biased, such as the
        calibration error, has NaN ends.

        Args:
            metrics: Any that are one number.
            confidence: The level of the interval.
            method: "bootstrap", or one of mlr3inferr's, which gives that package's estimate too:
                "holdout", "wald_cv", "cor_t", "con_z" or "ncv".
            within_range: Clip the ends to the metric's range.
            variance: For "wald_cv": "all-pairs" or "within-fold".
            bias: For "ncv": correct the estimate for the smaller training sets.
            n_resamples: Asks for a bootstrap of the test rows, of this size.
        """
        options = Options(confidence, variance, bias, n_resamples)
        measures = self.table.measures(metrics)
        frame, reasons = frames.ci_frame(self.table, measures, options, method, within_range)
        warn_undefined(reasons)
        return frame

    def slices(
        self,
        metrics: Metrics | None = None,
        by: Any = None,
        confidence: float | None = None,
        *,
        n_resamples: int | None = None,
    ) -> pandas.DataFrame:
        """A row for each value of `by`, with its number of distinct `rows` and each metric.

        A slice is scored in each fold and then averaged, so all rows give `aggregate`. A small one
        pools the folds of a repeat, unless the metric ranks rows.

        Args:
            metrics: As for `aggregate`.
            by: The name of a column of the task's data, a list of names, or values for its rows.
            confidence: Adds `<id>_lower` and `<id>_upper`, from the slice's rows.
                `attrs["methods"]` of the table names their method for each metric.
            n_resamples: Asks for a bootstrap of this size in place of the closed forms.
        """
        return frames.sliced(self.tables, False, metrics, by, confidence, n_resamples)

    def report(
        self,
        path: PathLike,
        metrics: Metrics | None = None,
        *,
        by: Any = None,
        confidence: float = 0.95,
    ) -> None:
        """Writes one HTML page with its scores, intervals, slices by `by`, and plots."""
        from evaluable.reports.runs import write_report

        write_report(self.tables, path, metrics, by, confidence)

    def obs_loss(
        self, metrics: Metrics | None = None, predict_sets: Sets = "test"
    ) -> pandas.DataFrame:
        """A row for each prediction, with its iteration and its loss under each metric."""
        measures = None if metrics is None else as_measures(metrics)
        losses = [each.obs_loss(measures) for each in self.predictions(predict_sets)]
        joined = pandas.concat(losses, keys=self.iterations, names=["iteration"])
        return joined.reset_index(0).reset_index(drop=True)

    def set_threshold(
        self, threshold: float | Mapping[Any, float], ties_method: str = "first"
    ) -> Self:
        """Changes the responses, in place, as `Prediction.set_threshold` does."""
        self.table = self.table.thresholded(threshold, ties_method)
        return self

    def filter(self, iterations: int | Iterable[int]) -> Self:
        """Keeps these iterations, in place. They keep their numbers."""
        known = {each.number: each for each in self.table.iterations}
        wanted = dict.fromkeys(iterations if isinstance(iterations, Iterable) else [iterations])
        if not wanted:
            raise ValueError("at least one iteration must be kept")
        kept = [known[one_of(number, known, "iteration")] for number in wanted]
        self.table = replace(self.table, iterations=kept)
        return self

    def discard(self, backends: bool = False, models: bool = False) -> Self:
        """Lets go of the task's features, or of the models, in place. Scores still work."""
        self.table = self.table.lightened(keeps_features=not backends, keeps_models=not models)
        return self

    def combine(self, *others: "ResampleResult | BenchmarkResult") -> "BenchmarkResult":
        """A new `BenchmarkResult` of this and the others."""
        return BenchmarkResult([ResampleResult(self.table)]).combine(*others)

    def save(self, path: PathLike) -> None:
        """Writes a folder of JSON and Parquet, which `load` reads. The features are left out."""
        saving.save(self.tables, False, path)

    def _title(self) -> str:
        notes = {"none": "", "both": ", weighted fit and score"}
        weighted = notes.get(self.use_weights, f", weighted {self.use_weights} only")
        splits = f"{self.iters} iterations of {self.resampling!r}{weighted}"
        if self.dropped:
            splits += ", dropped from a race"
        return f"ResampleResult: {self.learner.id!r} on {self.task.id!r}, {splits}"

    def _summary(self) -> pandas.DataFrame:
        return pandas.DataFrame([frames.summary(self.table)])

    def __repr__(self) -> str:
        return f"<{self._title()}>\n{self._summary().to_string(index=False)}"

    def _repr_html_(self) -> str:
        return f"<p>{html.escape(self._title())}</p>{self._summary().to_html(index=False)}"


class BenchmarkResult:
    """A `ResampleResult` for each row of a design. `bmr[name]` is that of a learner.

    Its tables start with the ids of the task, the learner and the resampling. Its methods take what
    those of `ResampleResult` do.

    Attributes:
        resample_results: The results, in the order of the design.
    """

    is_benchmark = True

    def __init__(self, results: Iterable[ResampleResult]) -> None:
        self.resample_results = list(results)

    @property
    def tables(self) -> list[ResultTable]:
        return [each.table for each in self]

    @property
    def n_resample_results(self) -> int:
        return len(self)

    @property
    def tasks(self) -> dict[str, Task]:
        return {each.task.id: each.task for each in self}

    @property
    def learners(self) -> dict[str, Learner]:
        """The untrained learners."""
        return {each.learner.id: each.learner for each in self}

    @property
    def resamplings(self) -> dict[str, Resampling]:
        return {each.resampling.id: each.resampling for each in self}

    @property
    def seed(self) -> int | None:
        """The seed that repeats the run, or `None` for results of several runs."""
        seeds = {each.seed for each in self}
        return seeds.pop() if len(seeds) == 1 else None

    @property
    def data_extra(self) -> list[dict[str, Any]]:
        """A dict for each iteration, in the order of the rows of `score`."""
        return [extra for each in self for extra in each.data_extra]

    @property
    def errors(self) -> pandas.DataFrame:
        return frames.stacked(self.tables, [each.errors for each in self])

    @property
    def warnings(self) -> pandas.DataFrame:
        return frames.stacked(self.tables, [each.warnings for each in self])

    @property
    def fits(self) -> pandas.DataFrame:
        """What was fitted, shared or dropped, with a row for each result.

        Of its `iterations`, `fitted` counts those whose last step was not taken from another's fit.
        `shared` names the work that it took from others, and `dropped` says whether a race ended it
        early. `reason` says why that was, and why anything was not shared.
        """
        return fits_of(self.tables)

    def resample_result(
        self,
        i: int | None = None,
        *,
        task_id: Ids = None,
        learner_id: Ids = None,
        resampling_id: Ids = None,
    ) -> ResampleResult:
        """The one result at this position or with these ids."""
        found = self._matching(i, (task_id, learner_id, resampling_id))
        if len(found) != 1:
            raise ValueError(
                f"{len(found)} results match; choose one with resample_result(task_id=, "
                "learner_id=, resampling_id=)"
            )
        return found[0]

    def score(
        self, metrics: Metrics | None = None, predict_sets: Sets = "test"
    ) -> pandas.DataFrame:
        """A row for each iteration of each result."""

        def score(table: ResultTable, measures: list[Measure], may_raise: bool) -> Any:
            return frames.score_frame(table, measures, predict_sets, may_raise)

        found = frames.for_each(self.tables, metrics, score, is_by_iteration=True)
        return frames.stacked_with_params(self.tables, found)

    def aggregate(
        self,
        metrics: Metrics | None = None,
        average: str | None = None,
        predict_sets: Sets = "test",
    ) -> pandas.DataFrame:
        """A row for each result. One that a race dropped has NaN, and is marked as `dropped`."""
        return frames.aggregates(self.tables, metrics, average, predict_sets)

    def obs_loss(
        self, metrics: Metrics | None = None, predict_sets: Sets = "test"
    ) -> pandas.DataFrame:
        """A row for each prediction of each result."""
        measures = None if metrics is None else as_measures(metrics)
        return frames.stacked(self.tables, [each.obs_loss(measures, predict_sets) for each in self])

    def ranks(self, metric: Metric | None = None, average: str | None = None) -> pandas.DataFrame:
        """`aggregate` with each learner's "rank" on its task and resampling.

        The best has rank 1, ties share their mean rank, and an undefined score has none.
        """
        return frames.ranks(self.tables, metric, average)

    def ci(self, metrics: Metrics | None = None, confidence: float = 0.95) -> pandas.DataFrame:
        """A row for each result and metric. To tell learners apart, use `compare`."""
        options = Options(confidence)
        found = frames.for_each(
            self.tables,
            metrics,
            lambda table, measures, _: frames.ci_frame(table, measures, options),
        )
        return frames.stacked_with_params(self.tables, found)

    def best(
        self,
        metric: Metric | None = None,
        confidence: float = 0.95,
        *,
        n_resamples: int | None = None,
    ) -> Best:
        """Returns the learner with the best `aggregate`, and an estimate corrected for that choice.

        The choice is repeated on 1,000 resamples of the test rows, or `n_resamples`, so nothing is
        fitted. Of tied learners the first wins, and one that a race dropped never does. Where `ci`
        knows no valid interval for the splits, the estimate and its ends are NaN, with a warning.

        Raises:
            ValueError: There are several tasks or different splits, or the metric has no direction
                or is undefined for every learner.

        Example:
            >>> import evaluable as ev
            >>> depths = [{"maxdepth": depth} for depth in (1, 3)]
            >>> tree, folds = ev.lrn("classif.rpart"), ev.rsmp("cv", folds=3)
            >>> bmr = ev.benchmark(ev.benchmark_grid(ev.tsk("iris"), tree, folds, depths), seed=1)
            >>> best = bmr.best("accuracy")
            >>> best.params, best.lower < best.estimate <= best.score
            ({'maxdepth': 3}, True)
        """
        options = Options(confidence, n_resamples=n_resamples)
        best, reasons = best_of(self.tables, frames.one_measure(self.tables, metric), options)
        warn_undefined(reasons)
        return best

    def compare(
        self, metric: Metric | None = None, baseline: str | None = None, confidence: float = 0.95
    ) -> pandas.DataFrame:
        """A row for each pair of learners, or for each against the one named `baseline`.

        On one task: the `difference` of `learner` less `baseline`, its interval, and its `p_value`
        before and `p_adjusted` after Holm's adjustment. On several: the `rank_difference`, with
        Nemenyi's interval and `p_adjusted`, and Friedman's test that all learners are alike.
        """
        return frames.compared(self.tables, metric, baseline, confidence)

    def slices(
        self,
        metrics: Metrics | None = None,
        by: Any = None,
        confidence: float | None = None,
        *,
        n_resamples: int | None = None,
    ) -> pandas.DataFrame:
        """A row for each slice of each result."""
        return frames.sliced(self.tables, True, metrics, by, confidence, n_resamples)

    def report(
        self,
        path: PathLike,
        metrics: Metrics | None = None,
        *,
        by: Any = None,
        confidence: float = 0.95,
    ) -> None:
        """Writes one HTML page with scores, comparisons by the first metric, slices and plots."""
        from evaluable.reports.runs import write_report

        write_report(self.tables, path, metrics, by, confidence)

    def set_threshold(
        self, threshold: float | Mapping[Any, float], ties_method: str = "first"
    ) -> Self:
        """Changes the responses of every result, in place."""
        changed = [table.thresholded(threshold, ties_method) for table in self.tables]
        for each, table in zip(self, changed, strict=True):
            each.table = table
        return self

    def filter(
        self,
        i: int | Iterable[int] | None = None,
        *,
        task_ids: Ids = None,
        learner_ids: Ids = None,
        resampling_ids: Ids = None,
    ) -> Self:
        """Keeps, in place, the results at these positions and with these ids."""
        if not (kept := self._matching(i, (task_ids, learner_ids, resampling_ids))):
            raise ValueError("no result matches")
        self.resample_results = kept
        return self

    def combine(self, *others: "ResampleResult | BenchmarkResult") -> Self:
        """Adds the results of the others, in place."""
        if not all(isinstance(other, ResampleResult | BenchmarkResult) for other in others):
            raise TypeError("only results of resample and benchmark can be combined")
        tables = [table for other in others for table in other.tables]
        self.resample_results += map(ResampleResult, tables)
        return self

    def discard(self, backends: bool = False, models: bool = False) -> Self:
        """Lets go of the tasks' features, or of the models, in place."""
        for each in self:
            each.discard(backends, models)
        return self

    def save(self, path: PathLike) -> None:
        """Writes a folder of JSON and Parquet, which `load` reads. The features are left out."""
        saving.save(self.tables, True, path)

    def _matching(
        self, i: int | Iterable[int] | None, ids: tuple[Ids, Ids, Ids]
    ) -> list[ResampleResult]:
        places = range(len(self)) if i is None else i if isinstance(i, Iterable) else [i]
        found = [self.resample_results[at] for at in places]
        for role, given in zip(IDS, ids, strict=True):
            if given is not None:
                known = dict.fromkeys(each.table.ids[role] for each in self)
                wanted = {
                    one_of(id, known, role) for id in ([given] if isinstance(given, str) else given)
                }
                found = [each for each in found if each.table.ids[role] in wanted]
        return found

    def _summary(self) -> pandas.DataFrame:
        frame = pandas.DataFrame([table.ids | frames.summary(table) for table in self.tables])
        return frames.with_dropped(frame, self.tables)

    def __getitem__(self, key: int | str) -> ResampleResult:
        if not isinstance(key, str):
            return self.resample_results[key]
        if key not in self.learners:
            raise KeyError(f"there is no learner {key!r} among {list(self.learners)}")
        return self.resample_result(learner_id=key)

    def __iter__(self) -> Iterator[ResampleResult]:
        return iter(self.resample_results)

    def __len__(self) -> int:
        return len(self.resample_results)

    def __repr__(self) -> str:
        return f"<BenchmarkResult of {len(self)} results>\n{self._summary().to_string(max_rows=60)}"

    def _repr_html_(self) -> str:
        return self._summary().to_html(max_rows=60)


def load(path: PathLike, *, trusted: bool = False) -> ResampleResult | BenchmarkResult:
    """The result that `save` wrote to a folder. Its task has every role, but no features.

    Args:
        path: The folder.
        trusted: Also unpickle the models, the learners' estimators, and objects in `data_extra`
            that have no plain form. That can run any code. Otherwise placeholders stand for them.
    """
    tables, is_benchmark = saving.read(path, trusted)
    results = [ResampleResult(table) for table in tables]
    return BenchmarkResult(results) if is_benchmark else results[0]
