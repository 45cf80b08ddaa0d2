"""The outcome of `benchmark`."""

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self

from evaluable._checks import one_of
from evaluable.data.task import Task
from evaluable.inference.multiple import Ranking
from evaluable.metrics.accumulator import warn_undefined
from evaluable.metrics.measure import Measure, Metric, Metrics, as_measures
from evaluable.metrics.slices import flattened, warn_once
from evaluable.models.learner import Learner
from evaluable.models.prediction import Prediction
from evaluable.resampling import comparison
from evaluable.resampling.intervals import Options
from evaluable.resampling.result import Reasons, ResampleResult, Sets
from evaluable.splits.resampling import Resampling
from evaluable.storage.files import PathLike

if TYPE_CHECKING:
    import pandas

IDS = ("task_id", "learner_id", "resampling_id")
Ids = str | Iterable[str] | None


def ids_of(result: ResampleResult) -> dict[str, str]:
    return dict(zip(IDS, (result.task.id, result.learner.id, result.resampling.id), strict=True))


class BenchmarkResult:
    """A `ResampleResult` for each row of a design. `bmr[name]` is that of a learner.

    Its tables start with the ids of the task, the learner and the resampling. Its methods take what
    those of `ResampleResult` do.

    Attributes:
        resample_results: The results, in the order of the design.
    """

    def __init__(self, results: Iterable[ResampleResult]) -> None:
        self.resample_results = list(results)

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
    def errors(self) -> "pandas.DataFrame":
        return self._stacked([each.errors for each in self])

    @property
    def warnings(self) -> "pandas.DataFrame":
        return self._stacked([each.warnings for each in self])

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
    ) -> "pandas.DataFrame":
        """A row for each iteration of each result."""
        frames = self._each(
            metrics, lambda each, measures, must: each._score(measures, predict_sets, must)
        )
        return self._stacked([frame.reset_index() for frame in frames])

    def aggregate(
        self, metrics: Metrics | None = None, average: str = "macro", predict_sets: Sets = "test"
    ) -> "pandas.DataFrame":
        """A row for each result."""
        import pandas

        found = self._each(
            metrics,
            lambda each, measures, must: each._aggregate(measures, average, predict_sets, must),
        )
        return pandas.DataFrame(
            [
                ids_of(each) | {"iters": each.iters} | values
                for each, values in zip(self, found, strict=True)
            ]
        )

    def obs_loss(
        self, metrics: Metrics | None = None, predict_sets: Sets = "test"
    ) -> "pandas.DataFrame":
        """A row for each prediction of each result."""
        measures = None if metrics is None else as_measures(metrics)
        return self._stacked([each.obs_loss(measures, predict_sets) for each in self])

    def ranks(self, metric: Metric | None = None, average: str = "macro") -> "pandas.DataFrame":
        """`aggregate` with each learner's "rank" on its task and resampling.

        The best has rank 1, ties share their mean rank, and an undefined score has none.
        """
        measure = self._one_measure(metric)
        frame = self.aggregate(measure, average)
        scores = frame.groupby(["task_id", "resampling_id"])[measure.id]
        return frame.assign(rank=scores.rank(ascending=bool(measure.minimize)))

    def ci(self, metrics: Metrics | None = None, confidence: float = 0.95) -> "pandas.DataFrame":
        """A row for each result and metric. To tell learners apart, use `compare`."""
        options = Options(confidence)
        frames = self._each(
            metrics, lambda each, measures, must: each._ci(measures, options, None, True)
        )
        return self._stacked([frame.reset_index() for frame in frames])

    def compare(
        self, metric: Metric | None = None, baseline: str | None = None, confidence: float = 0.95
    ) -> "pandas.DataFrame":
        """A row for each pair of learners, or for each against the one named `baseline`.

        On one task: the `difference` of `learner` less `baseline`, its interval, and its `p_value`
        before and `p_adjusted` after Holm's adjustment. On several: the `rank_difference`, with
        Nemenyi's interval and `p_adjusted`, and Friedman's test that all learners are alike.
        """
        options = Options(confidence)
        if len(self.tasks) > 1:
            return comparison.across_tasks(
                self._one_rank_each(metric), baseline, options.confidence
            )
        self._require_one_each()
        (measure,) = self.resample_results[0]._measures(None if metric is None else [metric])
        frame, reasons = comparison.on_one_task(self.resample_results, measure, baseline, options)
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
        """A row for each slice of each result."""
        found = [
            each._slices(each._measures(metrics), by, confidence, n_resamples) for each in self
        ]
        pairs = zip(self, found, strict=True)
        warn_once(
            [f"for {each.learner.id!r} {line}" for each, own in pairs for line in own.problems()]
        )
        return self._stacked([flattened(own.frame(), IDS) for own in found])

    def report(
        self,
        path: PathLike,
        metrics: Metrics | None = None,
        *,
        by: Any = None,
        confidence: float = 0.95,
    ) -> None:
        """Writes one HTML page with scores, comparisons by the first metric, slices and plots."""
        from evaluable.resampling.report import write

        write(self.resample_results, path, metrics, by, confidence)

    def set_threshold(
        self, threshold: float | Mapping[Any, float], ties_method: str = "first"
    ) -> Self:
        """Changes the responses of every result, in place."""
        for each, changed in [(each, each._thresholded(threshold, ties_method)) for each in self]:
            each._iterations = changed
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
        parts = ([other] if isinstance(other, ResampleResult) else other for other in others)
        self.resample_results += [copy.copy(each) for part in parts for each in part]
        return self

    def discard(self, backends: bool = False, models: bool = False) -> Self:
        """Lets go of the tasks' features, or of the models, in place."""
        for each in self:
            each.discard(backends, models)
        return self

    def save(self, path: PathLike) -> None:
        """Writes a folder of JSON and Parquet, which `load` reads. The features are left out."""
        from evaluable.resampling.saving import save

        save(self.resample_results, True, path)

    def _require_one_each(self) -> None:
        pairs = [(each.learner.id, each.task.id) for each in self]
        for learner, task in (pair for pair in pairs if pairs.count(pair) > 1):
            raise ValueError(
                f"{learner!r} has several results on {task!r}; filter() to one resampling"
            )

    def _one_rank_each(self, metric: Metric | None) -> "pandas.DataFrame":
        self._require_one_each()
        if len({(each.task.id, each.resampling.id) for each in self}) > len(self.tasks):
            raise ValueError("the learners of a task must share one resampling to be ranked")
        return self.ranks(metric)

    def _ranking(self, metric: Metric | None) -> tuple[list[str], Ranking]:
        return comparison.ranking_of(self._one_rank_each(metric))

    def _folds(self) -> dict[str, list[Prediction]]:
        """What plots draw."""
        if len(self.tasks) > 1:
            raise ValueError("predictions are drawn for one task; filter() to it first")
        self._require_one_each()
        return {name: folds for each in self for name, folds in each._folds().items()}

    def _keys(self, by: Any, prediction: Prediction) -> Any:
        return self.resample_results[0]._keys(by, prediction)

    def _one_measure(self, metric: Metric | None) -> Measure:
        (measure,) = self.resample_results[0]._measures(None if metric is None else [metric])
        if measure.minimize is None:
            raise ValueError(
                f"{measure.id} does not say whether lower is better; see msr(minimize=)"
            )
        return measure

    def _matching(
        self, i: int | Iterable[int] | None, ids: tuple[Ids, Ids, Ids]
    ) -> list[ResampleResult]:
        places = range(len(self)) if i is None else i if isinstance(i, Iterable) else [i]
        found = [self.resample_results[at] for at in places]
        for role, given in zip(IDS, ids, strict=True):
            if given is not None:
                known = dict.fromkeys(ids_of(each)[role] for each in self)
                wanted = {
                    one_of(id, known, role) for id in ([given] if isinstance(given, str) else given)
                }
                found = [each for each in found if ids_of(each)[role] in wanted]
        return found

    def _each(
        self,
        metrics: Metrics | None,
        compute: Callable[[ResampleResult, list[Measure], bool], tuple[Any, Reasons]],
    ) -> list[Any]:
        """A learner that no metric can score does not take the others with it."""
        given = None if metrics is None else as_measures(metrics)
        found, reasons, errors = [], dict[str, list[str]](), []
        for each in self:
            try:
                value, why = compute(each, each._measures(given), True)
            except Exception as error:
                errors.append(error)
                value, why = compute(each, each._measures(given), False)
            found.append(value)
            for key, reason in why.items():
                reasons.setdefault(key, []).append(
                    f"for {each.learner.id!r} on {each.task.id!r} {reason}"
                )
        if len(errors) == len(self):
            raise errors[0]
        more = {
            key: f"; and for {len(why) - 1} more results" * (len(why) > 1)
            for key, why in reasons.items()
        }
        warn_undefined({key: why[0] + more[key] for key, why in reasons.items()}, stacklevel=4)
        return found

    def _stacked(self, frames: list["pandas.DataFrame"]) -> "pandas.DataFrame":
        import pandas

        labelled = [
            frame.assign(**ids_of(each))[[*IDS, *frame]]
            for each, frame in zip(self, frames, strict=True)
        ]
        return pandas.concat(
            [frame for frame in labelled if len(frame)] or labelled[:1], ignore_index=True
        )

    def _table(self) -> "pandas.DataFrame":
        import pandas

        return pandas.DataFrame([ids_of(each) | each._summary() for each in self])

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
        return f"<BenchmarkResult of {len(self)} results>\n{self._table().to_string(max_rows=60)}"

    def _repr_html_(self) -> str:
        return self._table().to_html(max_rows=60)
