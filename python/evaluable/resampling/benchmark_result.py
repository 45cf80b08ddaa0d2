"""`BenchmarkResult`, the public view of several `ResultTable`s."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

import pandas

from evaluable._checks import one_of
from evaluable.data.slicing import SlicesArgument
from evaluable.data.task import Task
from evaluable.learners.learner import Learner
from evaluable.metrics.gaps import Reference
from evaluable.metrics.measure import Measure, Metric, Metrics, as_measures
from evaluable.metrics.undefined import warn_undefined
from evaluable.reports.html_report import HtmlReport
from evaluable.resampling.resample_result import ResampleResult
from evaluable.results import frames, saving, worst
from evaluable.results.best import Best, best_of
from evaluable.results.display import display_benchmark
from evaluable.results.fits import fits_of
from evaluable.results.options import Options
from evaluable.results.scores import Reasons, Sets
from evaluable.results.table import IDS, ResultTable, complete
from evaluable.splits.resampling import Resampling
from evaluable.storage.files import PathLike

type Ids = str | Iterable[str] | None


class BenchmarkResult:
    """The results of several learners or tasks: a `ResampleResult` for each row of a design.

    `benchmark` returns one. Its data frames start with the columns `task_id`, `learner_id` and
    `resampling_id`. Methods that take `metrics` default to accuracy, or to MSE for regression.

    `bmr["tree"]` is the result of the learner with that id, and `bmr[0]` is the first result. Both
    are cheap copies, so `set_threshold`, `filter` and `discard` on them leave the benchmark as it
    is. To compare a changed copy with other results, `combine` them.

    Args:
        results: The results to hold. Later changes to them do not reach the benchmark.

    Example:
        >>> import evaluable as ev
        >>> models = {"tree": ev.lrn("classif.rpart"), "guess": ev.lrn("classif.featureless")}
        >>> bmr = ev.benchmark(ev.benchmark_grid(ev.tsk("iris"), models, 3), seed=1)
        >>> bmr
        <BenchmarkResult of 2 results on 'iris', 3 iterations of rsmp('cv', folds=3, seed=1)>
          learner_id accuracy roc_auc log_loss f1_macro
        0       tree    0.947   0.978    0.805    0.946
        1      guess    0.320   0.500    1.099    0.162
        >>> bmr["tree"].iters
        3
    """

    is_benchmark = True

    def __init__(self, results: Iterable[ResampleResult]) -> None:
        self._tables = [result.table for result in results]

    @property
    def tables(self) -> list[ResultTable]:
        """The internal table of each result, which is how plots and reports read a benchmark."""
        return list(self._tables)

    @property
    def resample_results(self) -> list[ResampleResult]:
        """A copy of each result, in the order of the design."""
        return list(self)

    @property
    def n_resample_results(self) -> int:
        """The number of results."""
        return len(self)

    @property
    def tasks(self) -> dict[str, Task]:
        """The tasks by id."""
        return {result.task.id: result.task for result in self}

    @property
    def learners(self) -> dict[str, Learner]:
        """The untrained learners by id."""
        return {result.learner.id: result.learner for result in self}

    @property
    def resamplings(self) -> dict[str, Resampling]:
        """The resamplings by id."""
        return {result.resampling.id: result.resampling for result in self}

    @property
    def seed(self) -> int | None:
        """The seed that repeats the run, or `None` if the results have different seeds."""
        seeds = {result.seed for result in self}
        return seeds.pop() if len(seeds) == 1 else None

    @property
    def data_extra(self) -> list[dict[str, Any]]:
        """The values that callbacks stored: a dict for each row of `score`."""
        return [extra for result in self for extra in result.data_extra]

    @property
    def errors(self) -> pandas.DataFrame:
        """A row for each error after which the fallback predicted, with its traceback."""
        return frames.stacked(self._tables, [result.errors for result in self])

    @property
    def warnings(self) -> pandas.DataFrame:
        """A row for each warning of each iteration."""
        return frames.stacked(self._tables, [result.warnings for result in self])

    @property
    def fits(self) -> pandas.DataFrame:
        """What was fitted, shared or dropped, with a row for each result.

        `iterations` counts the iterations that ran. `fitted` counts those in which the last step
        was fitted, as opposed to taken from another learner's fit. `shared` names the work that
        came from other learners. `dropped` says whether a race ended the learner early. `reason`
        says why it was dropped, and why any work was not shared.
        """
        return fits_of(self._tables)

    def resample_result(
        self,
        i: int | None = None,
        *,
        task_id: Ids = None,
        learner_id: Ids = None,
        resampling_id: Ids = None,
    ) -> ResampleResult:
        """Returns the one result that matches a position or some ids.

        Args:
            i: The position of the result, from 0.
            task_id: The id of its task.
            learner_id: The id of its learner.
            resampling_id: The id of its resampling.

        Returns:
            A copy of the result. Filtering it or setting its threshold leaves the benchmark alone.

        Raises:
            IndexError: There is no result at position `i`.
            ValueError: An id is unknown, or not exactly one result matches.

        Example:
            >>> import evaluable as ev
            >>> models = {"tree": ev.lrn("classif.rpart"), "guess": ev.lrn("classif.featureless")}
            >>> bmr = ev.benchmark(ev.benchmark_grid(ev.tsk("iris"), models, 3), seed=1)
            >>> bmr.resample_result(task_id="iris", learner_id="guess").learner.id
            'guess'
        """
        matching = self._matching_tables(i, (task_id, learner_id, resampling_id))
        if len(matching) != 1:
            raise ValueError(
                f"{len(matching)} results match; choose one with resample_result(task_id=, "
                "learner_id=, resampling_id=)"
            )
        return ResampleResult(matching[0])

    def score(
        self, metrics: Metrics | None = None, predict_sets: Sets = "test"
    ) -> pandas.DataFrame:
        """Scores each iteration of each result.

        Args:
            metrics: A metric, a list of metrics, or a dict whose keys name the columns.
            predict_sets: "train", "test" or "internal_valid". Several sets are pooled.

        Returns:
            A row for each iteration and a column for each metric. A score that is undefined, or
            whose metric fails, is NaN with a warning.

        Raises:
            ValueError: A metric is unknown or compares iterations, or nothing can be scored.

        Example:
            >>> import evaluable as ev
            >>> models = {"tree": ev.lrn("classif.rpart"), "guess": ev.lrn("classif.featureless")}
            >>> bmr = ev.benchmark(ev.benchmark_grid(ev.tsk("iris"), models, 3), seed=1)
            >>> bmr.score("accuracy").round(3).head(4)
              task_id learner_id resampling_id  iteration  accuracy
            0    iris       tree            cv          0      0.96
            1    iris       tree            cv          1      0.96
            2    iris       tree            cv          2      0.92
            3    iris      guess            cv          0      0.32
        """

        def score(
            table: ResultTable, measures: list[Measure], must_succeed: bool
        ) -> tuple[pandas.DataFrame, Reasons]:
            return frames.score_frame(table, measures, predict_sets, must_succeed)

        scores = frames.for_each(self._tables, metrics, score, is_by_iteration=True)
        return frames.stacked_with_params(self._tables, scores)

    def aggregate(
        self,
        metrics: Metrics | None = None,
        average: str | None = None,
        predict_sets: Sets = "test",
    ) -> pandas.DataFrame:
        """Returns the scores of each result over all its iterations.

        Args:
            metrics: A metric, a list of metrics, or a dict whose keys name the columns.
            average: "macro", "weighted" or "micro". See `ResampleResult.aggregate`.
            predict_sets: "train", "test" or "internal_valid". Several sets are pooled.

        Returns:
            A row for each result and a column for each metric. If a race dropped any learners,
            their scores are NaN and a column `dropped` marks them.

        Raises:
            ValueError: A metric is unknown or has no mean (a curve, for instance), or nothing can
                be scored.

        Example:
            >>> import evaluable as ev
            >>> models = {"tree": ev.lrn("classif.rpart"), "guess": ev.lrn("classif.featureless")}
            >>> bmr = ev.benchmark(ev.benchmark_grid(ev.tsk("iris"), models, 3), seed=1)
            >>> bmr.aggregate(["accuracy", "f1_macro"]).round(3)
              task_id learner_id resampling_id  iters  accuracy  f1_macro
            0    iris       tree            cv      3     0.947     0.946
            1    iris      guess            cv      3     0.320     0.162
        """
        return frames.aggregates(self._tables, metrics, average, predict_sets)

    def obs_loss(
        self, metrics: Metrics | None = None, predict_sets: Sets = "test"
    ) -> pandas.DataFrame:
        """Returns the loss of each predicted row of each result.

        Args:
            metrics: The losses. The default is the zero-one loss, or for regression squared error.
            predict_sets: "train", "test" or "internal_valid".

        Returns:
            A row for each prediction and a column for each metric. The column is NaN if the metric
            has no value for a single row.

        Raises:
            ValueError: A metric is unknown, or the run did not predict one of the sets.

        Example:
            >>> import evaluable as ev
            >>> models = {"tree": ev.lrn("classif.rpart"), "guess": ev.lrn("classif.featureless")}
            >>> bmr = ev.benchmark(ev.benchmark_grid(ev.tsk("iris"), models, 3), seed=1)
            >>> bmr.obs_loss().groupby("learner_id")["zero_one_loss"].sum().to_dict()
            {'guess': 102.0, 'tree': 8.0}
        """
        measures = None if metrics is None else as_measures(metrics)
        losses = [result.obs_loss(measures, predict_sets) for result in self]
        return frames.stacked(self._tables, losses)

    def ranks(self, metric: Metric | None = None, average: str | None = None) -> pandas.DataFrame:
        """Ranks the learners on each task and resampling.

        Args:
            metric: The metric to rank by.
            average: "macro", "weighted" or "micro". See `ResampleResult.aggregate`.

        Returns:
            The table of `aggregate` with a column `rank`. The best learner has rank 1, tied
            learners share their mean rank, and an undefined score has the rank NaN.

        Raises:
            ValueError: The metric does not say whether lower or higher is better.

        Example:
            >>> import evaluable as ev
            >>> models = {"tree": ev.lrn("classif.rpart"), "guess": ev.lrn("classif.featureless")}
            >>> bmr = ev.benchmark(ev.benchmark_grid(ev.tsk("iris"), models, 3), seed=1)
            >>> bmr.ranks("accuracy").round(3)
              task_id learner_id resampling_id  iters  accuracy  rank
            0    iris       tree            cv      3     0.947   1.0
            1    iris      guess            cv      3     0.320   2.0
        """
        return frames.ranks(self._tables, metric, average)

    def ci(self, metrics: Metrics | None = None, confidence: float = 0.95) -> pandas.DataFrame:
        """Returns a confidence interval for each result and metric.

        To tell learners apart use `compare`, since two intervals can overlap even when one learner
        is clearly better.

        Args:
            metrics: Metrics whose value is one number.
            confidence: The confidence level.

        Returns:
            A row for each result and metric, with its `estimate`, `lower`, `upper` and `method`.

        Raises:
            ValueError: No interval is valid for the splits, or a metric is not one number.

        Example:
            >>> import evaluable as ev
            >>> models = {"tree": ev.lrn("classif.rpart"), "guess": ev.lrn("classif.featureless")}
            >>> bmr = ev.benchmark(ev.benchmark_grid(ev.tsk("iris"), models, 3), seed=1)
            >>> bmr.ci("accuracy")[["learner_id", "estimate", "lower", "upper"]].round(3)
              learner_id  estimate  lower  upper
            0       tree     0.947  0.898  0.973
            1      guess     0.320  0.250  0.399
        """
        options = Options(confidence)
        intervals = frames.for_each(
            self._tables,
            metrics,
            lambda table, measures, _: frames.ci_frame(table, measures, options),
        )
        return frames.stacked_with_params(self._tables, intervals)

    def best(
        self,
        metric: Metric | None = None,
        confidence: float = 0.95,
        *,
        n_resamples: int | None = None,
    ) -> Best:
        """Picks the learner with the best `aggregate`, and corrects its score for that choice.

        The winner's own score is optimistic, because luck helped it to win. The correction repeats
        the choice on bootstrap resamples of the test rows, so nothing is fitted again. The first
        of several tied learners wins, and a learner that a race dropped never does.

        Args:
            metric: The metric to choose by.
            confidence: The confidence level.
            n_resamples: The number of resamples. The default is 1,000.

        Returns:
            The winner's `learner_id`, `params`, `metric` and `score`, and its corrected `estimate`
            with the bounds `lower` and `upper`. If no interval is valid for the splits, the last
            three are NaN, with a warning.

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
        best, reasons = best_of(self._tables, frames.one_measure(self._tables, metric), options)
        warn_undefined(reasons)
        return best

    def compare(
        self, metric: Metric | None = None, baseline: str | None = None, confidence: float = 0.95
    ) -> pandas.DataFrame:
        """Tests whether learners differ by more than noise.

        Args:
            metric: The metric to compare by.
            baseline: The id of a learner to compare all others with. By default every pair of
                learners is compared.
            confidence: The confidence level.

        Returns:
            A row for each pair. On one task it has the `difference` (the score of `learner` minus
            that of `baseline`), its bounds, its `p_value`, and `p_adjusted` by Holm's method. On
            several tasks it has the `rank_difference`, with Nemenyi's bounds and `p_adjusted`, and
            Friedman's test of whether all learners are alike.

        Raises:
            ValueError: There is only one learner, `baseline` is unknown or was dropped by a race,
                the learners were tested on different splits, or no interval is valid for them.

        Example:
            >>> import evaluable as ev
            >>> models = {"tree": ev.lrn("classif.rpart"), "guess": ev.lrn("classif.featureless")}
            >>> bmr = ev.benchmark(ev.benchmark_grid(ev.tsk("iris"), models, 3), seed=1)
            >>> pairs = bmr.compare("accuracy")
            >>> pairs[["learner", "baseline", "difference", "lower", "upper"]].round(3)
              learner baseline  difference  lower  upper
            0    tree    guess       0.627  0.536  0.717
        """
        return frames.compared(self._tables, metric, baseline, confidence)

    def slices(
        self,
        metrics: Metrics | None = None,
        by: Any = None,
        confidence: float | None = None,
        *,
        slices: SlicesArgument | None = None,
        reference: Reference | None = None,
        n_resamples: int | None = None,
    ) -> pandas.DataFrame:
        """Scores each result separately for each value of `by`, as `ResampleResult.slices` does.

        Args:
            metrics: A metric, a list of metrics, or a dict whose keys name the columns.
            by: The name of a column of the task's data, a list of names, or a value for each row.
                A name may have a rule: "age:bins=25/50", "age:quantiles=4" or "when:by=month".
                A continuous column without a rule gets four bins.
            confidence: Adds the columns `<metric>_lower` and `<metric>_upper`.
            slices: Several slicings, in place of `by`, such as `["region", ["region", "device"]]`.
                They give one table, whose slices have names such as "region=north, device=phone".
            reference: The name of a slice, such as "region=north". It adds each slice's gap and
                ratio to that one, as `<id>_gap` and `<id>_ratio`, with any intervals. It applies
                within its own slicing, and a list may name one for each.
            n_resamples: Asks for a bootstrap with this many resamples, not a closed form.

        Returns:
            A row for each slice of each result. Learners that a race dropped are left out.

        Raises:
            TypeError: Neither `by` nor `slices` is given.
            ValueError: `by` does not fit a task, a metric does not score test predictions, or no
                interval is valid for the splits.

        Example:
            >>> import evaluable as ev
            >>> models = {"tree": ev.lrn("classif.rpart"), "guess": ev.lrn("classif.featureless")}
            >>> bmr = ev.benchmark(ev.benchmark_grid(ev.tsk("iris"), models, 3), seed=1)
            >>> slices = bmr.slices("accuracy", by={"species": ev.tsk("iris").truth()})
            >>> slices[["learner_id", "species", "rows", "accuracy"]].round(3).head(4)
              learner_id     species  rows  accuracy
            0       tree      setosa    50      1.00
            1       tree  versicolor    50      0.92
            2       tree   virginica    50      0.92
            3      guess      setosa    50      0.32
        """
        return frames.sliced(
            self._tables, True, metrics, by, confidence, n_resamples, slices, reference
        )

    def worst_slices(
        self,
        metric: Metric | None = None,
        columns: worst.Columns = None,
        min_rows: int = 100,
        top: int = 10,
    ) -> pandas.DataFrame:
        """Searches for where each model is worst, as `ResampleResult.worst_slices` does.

        Args:
            metric: One metric that has a standard error in closed form, such as "log_loss".
            columns: The names of the columns to search, by default the task's features. Numbers
                with over 30 distinct values get four bins, and times get a period, unless the name
                has a rule as for `slices`.
            min_rows: The fewest rows that a slice may have.
            top: The most slices to list for each result.

        Returns:
            The slices of each result, after its ids. Each result's search is adjusted on its own.
            Learners that a race dropped are left out.

        Raises:
            ValueError: The metric does not suit a search, no interval is valid for the splits, no
                slice is large enough to judge, or there are over 100 columns.

        Example:
            >>> import numpy as np
            >>> import pandas as pd
            >>> import evaluable as ev
            >>> rng = np.random.default_rng(0)
            >>> data = pd.DataFrame({"shop": list("abcd") * 500, "y": rng.normal(size=2000)})
            >>> data.loc[data["shop"] == "c", "y"] *= 3
            >>> task = ev.Task(data, target="y")
            >>> bmr = ev.benchmark(ev.benchmark_grid(task, ev.lrn("regr.featureless"), 5), seed=1)
            >>> bmr.worst_slices("rmse")[["learner_id", "slice", "rows"]]
                     learner_id   slice  rows
            0  regr.featureless  shop=c   500
        """
        tables = complete(self._tables)
        found = [worst.worst_of(table, metric, columns, min_rows, top) for table in tables]
        return frames.stacked(tables, found)

    def report(
        self,
        path: PathLike | None = None,
        metrics: Metrics | None = None,
        *,
        by: Any = None,
        confidence: float = 0.95,
        title: str | None = None,
    ) -> HtmlReport:
        """Builds an HTML page with a verdict in plain words, a leaderboard, any slices, and plots.

        Args:
            path: Where to write the page, if anywhere. It replaces only an earlier report.
            metrics: The metrics to show. The first one leads. By default they suit the task, so
                that accuracy does not lead where a class is rare.
            by: The columns to slice by, as for `slices`.
            confidence: The level of the intervals and tests.
            title: The heading of the page.

        Returns:
            The report. It shows in a notebook, and has the opening sentences as `verdict`.

        Raises:
            ImportError: matplotlib is not installed.
            ValueError: The path holds another kind of file, no metric is one number, or the
                tasks are of both types and no metrics are named.

        Example:
            >>> import evaluable as ev
            >>> stump = ev.lrn("classif.rpart", maxdepth=1)
            >>> trees = {"stump": stump, "tree": ev.lrn("classif.rpart")}
            >>> bmr = ev.benchmark(ev.benchmark_grid(ev.tsk("iris"), trees, ev.rsmp("cv")), seed=1)
            >>> print(bmr.report("report.html").verdict)
            tree leads on accuracy, with 0.947 (0.898 to 0.973).
            It is ahead of stump by 0.280 (0.236 to 0.324), which is more than noise (p < 0.001).
            A featureless baseline scores 0.333. tree beats it by 0.613 ...
            It is weakest on the class 'virginica', where it labels 90% of the rows correctly.
        """
        from evaluable.reports.runs import report_of_run

        return report_of_run(self.tables, path, metrics, by, confidence, title)

    def set_threshold(
        self, threshold: float | Mapping[Any, float], ties_method: str = "first"
    ) -> Self:
        """Recomputes the predicted classes of every result from the probabilities, in place.

        Args:
            threshold: For two classes, the probability above which a row is positive. Or a dict
                with a threshold for each class; the highest probability over threshold then wins.
            ties_method: With a dict, which class wins a tie: "first", "last" or "random".

        Returns:
            This benchmark result.

        Raises:
            ValueError: A result has no probabilities, or the threshold does not fit its classes.
                No result is changed then.

        Example:
            >>> import evaluable as ev
            >>> models = [ev.lrn("classif.rpart"), ev.lrn("classif.featureless")]
            >>> bmr = ev.benchmark(ev.benchmark_grid(ev.tsk("breast_cancer"), models, 3), seed=1)
            >>> bmr.set_threshold(0.1).aggregate("recall")["recall"].round(3).tolist()
            [0.943, 1.0]
        """
        self._tables = [table.thresholded(threshold, ties_method) for table in self._tables]
        return self

    def filter(
        self,
        i: int | Iterable[int] | None = None,
        *,
        task_ids: Ids = None,
        learner_ids: Ids = None,
        resampling_ids: Ids = None,
    ) -> Self:
        """Keeps only the results that match all the given arguments, in place.

        Args:
            i: The positions of the results to keep, from 0.
            task_ids: The ids of the tasks to keep.
            learner_ids: The ids of the learners to keep.
            resampling_ids: The ids of the resamplings to keep.

        Returns:
            This benchmark result.

        Raises:
            IndexError: There is no result at a position in `i`.
            ValueError: An id is unknown, or no result matches.

        Example:
            >>> import evaluable as ev
            >>> models = {"tree": ev.lrn("classif.rpart"), "guess": ev.lrn("classif.featureless")}
            >>> bmr = ev.benchmark(ev.benchmark_grid(ev.tsk("iris"), models, 3), seed=1)
            >>> list(bmr.filter(learner_ids="tree").learners)
            ['tree']
        """
        if not (kept := self._matching_tables(i, (task_ids, learner_ids, resampling_ids))):
            raise ValueError("no result matches all of these positions and ids")
        self._tables = kept
        return self

    def combine(self, *others: "ResampleResult | BenchmarkResult") -> Self:
        """Appends other results, in place.

        Args:
            *others: Results of `resample` or `benchmark`.

        Returns:
            This benchmark result.

        Raises:
            TypeError: One of the others is not a result.

        Example:
            >>> import evaluable as ev
            >>> models = {"tree": ev.lrn("classif.rpart"), "guess": ev.lrn("classif.featureless")}
            >>> bmr = ev.benchmark(ev.benchmark_grid(ev.tsk("iris"), models, 3), seed=1)
            >>> stump = ev.resample(ev.tsk("iris"), ev.lrn("classif.rpart", maxdepth=1), 3, seed=1)
            >>> list(bmr.combine(stump).learners)
            ['tree', 'guess', 'classif.rpart']
        """
        if not all(isinstance(other, ResampleResult | BenchmarkResult) for other in others):
            raise TypeError("only results of resample and benchmark can be combined")
        self._tables = self._tables + [table for other in others for table in other.tables]
        return self

    def discard(self, backends: bool = False, models: bool = False) -> Self:
        """Frees memory in every result, in place. The predictions can still be scored.

        Args:
            backends: Whether to discard the tasks' features.
            models: Whether to discard the stored models.

        Returns:
            This benchmark result.

        Example:
            >>> import evaluable as ev
            >>> design = ev.benchmark_grid(ev.tsk("iris"), ev.lrn("classif.rpart"), 3)
            >>> bmr = ev.benchmark(design, store_models=True)
            >>> bmr.discard(models=True)[0].learners[0].model is None
            True
        """
        self._tables = [result.discard(backends, models).table for result in self]
        return self

    def save(self, path: PathLike) -> None:
        """Writes all results to a folder of JSON and Parquet files, which `load` reads.

        The tasks' features are left out.

        Args:
            path: A new or empty folder, or the folder of a saved result to replace.

        Raises:
            FileExistsError: The folder holds other files.
            ImportError: PyArrow is not installed.

        Example:
            >>> import evaluable as ev
            >>> models = {"tree": ev.lrn("classif.rpart"), "guess": ev.lrn("classif.featureless")}
            >>> bmr = ev.benchmark(ev.benchmark_grid(ev.tsk("iris"), models, 3), seed=1)
            >>> bmr.save("benchmark")
            >>> list(ev.load("benchmark").learners)
            ['tree', 'guess']
        """
        saving.save(self._tables, True, path)

    def _matching_tables(
        self, positions: int | Iterable[int] | None, ids: tuple[Ids, Ids, Ids]
    ) -> list[ResultTable]:
        """Returns the tables at these positions that have these ids. `None` matches any."""
        if positions is None:
            positions = range(len(self))
        elif not isinstance(positions, Iterable):
            positions = [positions]
        matching = [self._tables[position] for position in positions]
        for column, given in zip(IDS, ids, strict=True):
            if given is None:
                continue
            known = dict.fromkeys(table.ids[column] for table in self._tables)
            listed = [given] if isinstance(given, str) else given
            wanted = {one_of(id, known, column) for id in listed}
            matching = [table for table in matching if table.ids[column] in wanted]
        return matching

    def __getitem__(self, key: int | str) -> ResampleResult:
        if not isinstance(key, str):
            return self.resample_results[key]
        if key not in self.learners:
            raise KeyError(f"there is no learner {key!r} among {list(self.learners)}")
        return self.resample_result(learner_id=key)

    def _ipython_key_completions_(self) -> list[str]:
        return list(self.learners)

    def __iter__(self) -> Iterator[ResampleResult]:
        return map(ResampleResult, self._tables)

    def __len__(self) -> int:
        return len(self._tables)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Earlier releases pickled the results themselves.
        if "resample_results" in state:
            state["_tables"] = [result.table for result in state.pop("resample_results")]
        vars(self).update(state)

    def __repr__(self) -> str:
        return display_benchmark(self._tables).as_text()

    def _repr_html_(self) -> str:
        return display_benchmark(self._tables).as_html()
