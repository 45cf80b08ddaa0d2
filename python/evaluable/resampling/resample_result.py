"""`ResampleResult`, the public view of one `ResultTable`."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import pandas

from evaluable._checks import one_of
from evaluable.data.slicing import SlicesArgument
from evaluable.data.task import Task
from evaluable.learners.learner import Learner
from evaluable.learners.prediction import Prediction
from evaluable.metrics.gaps import Reference
from evaluable.metrics.measure import Metric, Metrics, as_measures, checked_predict_sets
from evaluable.metrics.undefined import warn_undefined
from evaluable.reports.html_report import HtmlReport
from evaluable.results import frames, saving, scores, worst
from evaluable.results.display import display_resample
from evaluable.results.options import Options
from evaluable.results.scores import Sets
from evaluable.results.table import ResultTable, complete
from evaluable.splits.resampling import Resampling
from evaluable.storage.files import PathLike

if TYPE_CHECKING:
    from evaluable.resampling.benchmark_result import BenchmarkResult


class ResampleResult:
    """The predictions of one learner in every iteration of a resampling.

    `resample` returns one. Any metric can be computed from it afterwards, without fitting again.
    Printing it shows metrics that suit the task. Methods that take `metrics` default to accuracy,
    or to MSE for regression.

    Example:
        >>> import evaluable as ev
        >>> rr = ev.resample(ev.tsk("iris"), ev.lrn("classif.rpart"), 3, seed=1)
        >>> rr
        <ResampleResult: 'classif.rpart' on 'iris', 3 iterations of rsmp('cv', folds=3, seed=1)>
        accuracy roc_auc log_loss f1_macro
           0.947   0.978    0.805    0.946
    """

    is_benchmark = False

    def __init__(self, table: ResultTable) -> None:
        self.table = table

    @property
    def tables(self) -> list[ResultTable]:
        """The internal table in a list, which is how plots and reports read a result."""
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
        """The resampling, with the splits that the run used."""
        return self.table.job.resampling

    @property
    def seed(self) -> int:
        """The seed that repeats this run."""
        return self.table.job.seed

    @property
    def use_weights(self) -> str:
        """Where the task's weights applied: "both", "fit", "score" or "none"."""
        return self.table.job.use_weights

    @property
    def task_type(self) -> str:
        """The type of the task: "classif" or "regr"."""
        return self.task.task_type

    @property
    def iters(self) -> int:
        """The number of iterations."""
        return len(self.table.iterations)

    @property
    def dropped(self) -> str | None:
        """Why a race dropped the learner, or `None`. If it did, `aggregate` and `ci` are NaN."""
        return self.table.dropped

    @property
    def iterations(self) -> list[int]:
        """The numbers of the iterations, from 0. `filter` does not renumber them."""
        return self.table.numbers

    @property
    def learners(self) -> list[Learner]:
        """Each iteration's learner with its `state`, and with its model if models were stored."""
        return [iteration.learner for iteration in self.table.iterations]

    @property
    def data_extra(self) -> list[dict[str, Any]]:
        """A dict for each iteration, with the values that callbacks stored."""
        return [iteration.data_extra for iteration in self.table.iterations]

    @property
    def errors(self) -> pandas.DataFrame:
        """A row for each error after which the fallback predicted, with its traceback."""
        return frames.errors(self.table)

    @property
    def warnings(self) -> pandas.DataFrame:
        """A row for each warning of each iteration."""
        return frames.warnings(self.table)

    def predictions(self, predict_sets: Sets = "test") -> list[Prediction]:
        """Returns the predictions of each iteration.

        Args:
            predict_sets: "train", "test" or "internal_valid". Several sets are pooled.

        Returns:
            A `Prediction` for each iteration. Setting its threshold does not change this result.

        Raises:
            ValueError: The run did not predict one of the sets.

        Example:
            >>> import evaluable as ev
            >>> rr = ev.resample(ev.tsk("iris"), ev.lrn("classif.rpart"), 3, seed=1)
            >>> [len(prediction) for prediction in rr.predictions()]
            [50, 50, 50]
        """
        sets = checked_predict_sets(predict_sets)
        return [self.table.prediction_with_index([each], sets) for each in self.table.iterations]

    def prediction(self, predict_sets: Sets = "test") -> Prediction:
        """Returns the predictions of all iterations together.

        Args:
            predict_sets: "train", "test" or "internal_valid". Several sets are pooled.

        Returns:
            One `Prediction`, whose rows are in the order of the iterations.

        Raises:
            ValueError: The run did not predict one of the sets.

        Example:
            >>> import evaluable as ev
            >>> rr = ev.resample(ev.tsk("iris"), ev.lrn("classif.rpart"), 3, seed=1)
            >>> rr.prediction().to_frame()[["row_ids", "truth", "response"]].head(2)
               row_ids   truth response
            0        0  setosa   setosa
            1        2  setosa   setosa
        """
        sets = checked_predict_sets(predict_sets)
        return self.table.prediction_with_index(self.table.iterations, sets)

    def score(
        self, metrics: Metrics | None = None, predict_sets: Sets = "test"
    ) -> pandas.DataFrame:
        """Scores each iteration.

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
            >>> rr = ev.resample(ev.tsk("iris"), ev.lrn("classif.rpart"), 3, seed=1)
            >>> rr.score(["accuracy", "f1_macro"]).round(3)
                       accuracy  f1_macro
            iteration
            0              0.96     0.959
            1              0.96     0.961
            2              0.92     0.917
        """
        frame, reasons = frames.score_frame(self.table, self.table.measures(metrics), predict_sets)
        warn_undefined(reasons)
        return frame

    def aggregate(
        self,
        metrics: Metrics | None = None,
        average: str | None = None,
        predict_sets: Sets = "test",
    ) -> dict[str, Any]:
        """Returns one score for each metric, over all iterations.

        By default this is the mean of the iterations' scores, which is also the estimate in `ci`,
        `compare`, plots and reports. If every test set is one row, as under leave-one-out, the
        default scores all predictions together instead, unless the metric ranks rows or is a total.

        Args:
            metrics: A metric, a list of metrics, or a dict whose keys name the scores.
            average: "macro" takes the mean over iterations. "weighted" weights each iteration by
                the total weight of its rows. "micro" scores all predictions together.
            predict_sets: "train", "test" or "internal_valid". Several sets are pooled.

        Returns:
            The score of each metric. A mean is NaN if the score of any iteration is, and a warning
            then counts those iterations.

        Raises:
            ValueError: A metric is unknown or has no mean (a curve, for instance), or nothing can
                be scored.

        Example:
            >>> import evaluable as ev
            >>> rr = ev.resample(ev.tsk("iris"), ev.lrn("classif.rpart"), 3, seed=1)
            >>> round(rr.aggregate("f1_macro")["f1_macro"], 3)
            0.946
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
        """Returns a confidence interval for each metric, by a method that suits the splits.

        Args:
            metrics: Metrics whose value is one number.
            confidence: The confidence level.
            method: "bootstrap", or one of mlr3inferr's methods: "holdout", "wald_cv", "cor_t",
                "con_z" or "ncv". Those give that package's estimate too. Otherwise the estimate
                is that of `aggregate`.
            within_range: Whether to clip the bounds to the metric's range.
            variance: For "wald_cv": "all-pairs" or "within-fold".
            bias: For "ncv": whether to correct the estimate for the smaller training sets.
            n_resamples: Asks for a bootstrap of the test rows, with this many resamples.

        Returns:
            A row for each metric, with its `estimate`, `lower`, `upper` and `method`. The bounds
            of a biased statistic, such as the calibration error, are NaN.

        Raises:
            ValueError: No interval is valid for the splits, `method` does not suit the splits or
                the metric, a metric is not one number, or iterations were filtered out.

        Example:
            >>> import evaluable as ev
            >>> rr = ev.resample(ev.tsk("iris"), ev.lrn("classif.rpart"), 3, seed=1)
            >>> rr.ci("accuracy").round(3)
                      estimate  lower  upper       method
            metric
            accuracy     0.947  0.898  0.973  closed_form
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
        slices: SlicesArgument | None = None,
        reference: Reference | None = None,
        n_resamples: int | None = None,
    ) -> pandas.DataFrame:
        """Scores the test rows separately for each value of `by`.

        A slice is scored in each fold and then averaged, so a slice of all rows has the score of
        `aggregate`. A small slice pools the folds of a repeat, unless the metric ranks rows.

        Args:
            metrics: A metric, a list of metrics, or a dict whose keys name the columns.
            by: The name of a column of the task's data, a list of names, or a value for each row.
                A name may have a rule: "age:bins=25/50", "age:quantiles=4" or "when:by=month".
                A continuous column without a rule gets four bins.
            confidence: Adds the columns `<metric>_lower` and `<metric>_upper`, a confidence
                interval from the slice's rows. `attrs["methods"]` names each metric's method.
            slices: Several slicings, in place of `by`, such as `["region", ["region", "device"]]`.
                They give one table, whose slices have names such as "region=north, device=phone".
            reference: The name of a slice, such as "region=north". It adds each slice's gap and
                ratio to that one, as `<id>_gap` and `<id>_ratio`, with any intervals. It applies
                within its own slicing, and a list may name one for each.
            n_resamples: Asks for a bootstrap with this many resamples, not a closed form.

        Returns:
            A row for each slice, with its number of distinct `rows` and a column for each metric.

        Raises:
            TypeError: Neither `by` nor `slices` is given.
            ValueError: `by` does not fit the task, a metric does not score test predictions, no
                interval is valid for the splits, or a race dropped the learner.

        Example:
            >>> import evaluable as ev
            >>> rr = ev.resample(ev.tsk("iris"), ev.lrn("classif.rpart"), 3, seed=1)
            >>> rr.slices("accuracy", by={"species": rr.task.truth()}).round(3)
                        rows  accuracy
            species
            setosa        50      1.00
            versicolor    50      0.92
            virginica     50      0.92
        """
        return frames.sliced(
            self.tables, False, metrics, by, confidence, n_resamples, slices, reference
        )

    def worst_slices(
        self,
        metric: Metric | None = None,
        columns: worst.Columns = None,
        min_rows: int = 100,
        top: int = 10,
    ) -> pandas.DataFrame:
        """Searches the values of columns, alone and in pairs, for where the model is worst.

        A slice is listed only if it is worse than all rows by more than noise. The test allows for
        the search, so that noise alone gives an empty table at least 19 times in 20.

        Args:
            metric: One metric that has a standard error in closed form, such as "log_loss".
            columns: The names of the columns to search, by default the task's features. Numbers
                with over 30 distinct values get four bins, and times get a period, unless the name
                has a rule as for `slices`.
            min_rows: The fewest rows that a slice may have.
            top: The most slices to list.

        Returns:
            A row for each slice, the clearest first. The columns are `slice`, `rows`, the score
            with the bounds of its 95% interval, the `overall` score, and `p_adjusted`.
            `attrs["columns"]` lists the columns that were searched, which leaves out ids.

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
            >>> rr = ev.resample(task, ev.lrn("regr.featureless"), 5, seed=1)
            >>> rr.worst_slices("rmse")[["slice", "rows", "rmse", "overall"]].round(1)
                slice  rows  rmse  overall
            0  shop=c   500   3.1      1.8
        """
        return worst.worst_of(complete(self.tables)[0], metric, columns, min_rows, top)

    def report(
        self,
        path: PathLike | None = None,
        metrics: Metrics | None = None,
        *,
        by: Any = None,
        confidence: float = 0.95,
        title: str | None = None,
    ) -> HtmlReport:
        """Builds an HTML page with a verdict in plain words, the scores, any slices, and plots.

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
            ValueError: The path holds another kind of file, or no metric is one number.

        Example:
            >>> import evaluable as ev
            >>> tree = ev.lrn("classif.rpart", id="tree")
            >>> result = ev.resample(ev.tsk("iris"), tree, 5, seed=1)
            >>> print(result.report("report.html").verdict)
            The accuracy of tree is 0.940 (0.890 to 0.968).
            A featureless baseline scores 0.333. tree beats it by 0.607 ...
            It is weakest on the class 'virginica', where it labels 90% of the rows correctly.
        """
        from evaluable.reports.runs import report_of_run

        return report_of_run(self.tables, path, metrics, by, confidence, title)

    def obs_loss(
        self, metrics: Metrics | None = None, predict_sets: Sets = "test"
    ) -> pandas.DataFrame:
        """Returns the loss of each predicted row.

        Args:
            metrics: The losses. The default is the zero-one loss, or for regression squared error.
            predict_sets: "train", "test" or "internal_valid".

        Returns:
            A row for each prediction, with its iteration and a column for each metric. The column
            is NaN if the metric has no value for a single row.

        Raises:
            ValueError: A metric is unknown, or the run did not predict one of the sets.

        Example:
            >>> import evaluable as ev
            >>> rr = ev.resample(ev.tsk("iris"), ev.lrn("classif.rpart"), 3, seed=1)
            >>> losses = rr.obs_loss()
            >>> losses.query("zero_one_loss > 0")[["row_ids", "truth", "response"]].head(2)
                row_ids       truth   response
            26       72  versicolor  virginica
            28       76  versicolor  virginica
        """
        measures = None if metrics is None else as_measures(metrics)
        losses = [prediction.obs_loss(measures) for prediction in self.predictions(predict_sets)]
        joined = pandas.concat(losses, keys=self.iterations, names=["iteration"])
        return joined.reset_index(0).reset_index(drop=True)

    def set_threshold(
        self, threshold: float | Mapping[Any, float], ties_method: str = "first"
    ) -> Self:
        """Recomputes the predicted classes from the probabilities, in place.

        Args:
            threshold: For two classes, the probability above which a row is positive. Or a dict
                with a threshold for each class; the highest probability over threshold then wins.
            ties_method: With a dict, which class wins a tie: "first", "last" or "random".

        Returns:
            This result.

        Raises:
            ValueError: There are no probabilities, or the threshold does not fit the classes.

        Example:
            >>> import evaluable as ev
            >>> rr = ev.resample(ev.tsk("breast_cancer"), ev.lrn("classif.rpart"), 3, seed=1)
            >>> round(rr.aggregate("recall")["recall"], 3)
            0.877
            >>> round(rr.set_threshold(0.1).aggregate("recall")["recall"], 3)
            0.943
        """
        self.table = self.table.thresholded(threshold, ties_method)
        return self

    def filter(self, iterations: int | Iterable[int]) -> Self:
        """Keeps only some iterations, in place. They keep their numbers.

        Args:
            iterations: The numbers of the iterations to keep.

        Returns:
            This result.

        Raises:
            ValueError: `iterations` is empty, or holds a number that the result does not have.

        Example:
            >>> import evaluable as ev
            >>> rr = ev.resample(ev.tsk("iris"), ev.lrn("classif.rpart"), 3, seed=1)
            >>> rr.filter([0, 2]).iterations
            [0, 2]
        """
        by_number = {iteration.number: iteration for iteration in self.table.iterations}
        wanted = dict.fromkeys(iterations if isinstance(iterations, Iterable) else [iterations])
        if not wanted:
            raise ValueError("at least one iteration must be kept")
        kept = [by_number[one_of(number, by_number, "iteration")] for number in wanted]
        self.table = replace(self.table, iterations=kept)
        return self

    def discard(self, backends: bool = False, models: bool = False) -> Self:
        """Frees memory, in place. The predictions can still be scored.

        Args:
            backends: Whether to discard the task's features.
            models: Whether to discard the stored models.

        Returns:
            This result.

        Example:
            >>> import evaluable as ev
            >>> rr = ev.resample(ev.tsk("iris"), ev.lrn("classif.rpart"), 3, store_models=True)
            >>> rr.discard(models=True).learners[0].model is None
            True
        """
        self.table = self.table.lightened(keeps_features=not backends, keeps_models=not models)
        return self

    def combine(self, *others: "ResampleResult | BenchmarkResult") -> "BenchmarkResult":
        """Puts this result and others into a new benchmark result.

        Args:
            *others: Results of `resample` or `benchmark`.

        Returns:
            A `BenchmarkResult` that starts with this result.

        Raises:
            TypeError: One of the others is not a result.

        Example:
            >>> import evaluable as ev
            >>> rr = ev.resample(ev.tsk("iris"), ev.lrn("classif.rpart"), 3, seed=1)
            >>> guess = ev.resample(ev.tsk("iris"), ev.lrn("classif.featureless"), 3, seed=1)
            >>> list(rr.combine(guess).learners)
            ['classif.rpart', 'classif.featureless']
        """
        # That module imports this one, so the import has to wait until here.
        from evaluable.resampling.benchmark_result import BenchmarkResult

        return BenchmarkResult([self]).combine(*others)

    def save(self, path: PathLike) -> None:
        """Writes the result to a folder of JSON and Parquet files, which `load` reads.

        The task's features are left out.

        Args:
            path: A new or empty folder, or the folder of a saved result to replace.

        Raises:
            FileExistsError: The folder holds other files.
            ImportError: PyArrow is not installed.

        Example:
            >>> import evaluable as ev
            >>> rr = ev.resample(ev.tsk("iris"), ev.lrn("classif.rpart"), 3, seed=1)
            >>> rr.save("result")
            >>> ev.load("result").aggregate() == rr.aggregate()
            True
        """
        saving.save(self.tables, False, path)

    def __repr__(self) -> str:
        return display_resample(self.table).as_text()

    def _repr_html_(self) -> str:
        return display_resample(self.table).as_html()
