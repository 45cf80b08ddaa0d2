"""Picks the winner of a benchmark, and estimates its score on new rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from evaluable.learners.prediction import Prediction
from evaluable.metrics.intervals import Doubt
from evaluable.metrics.measure import Measure
from evaluable.results import frames, intervals, row_intervals, scores, selection_bias
from evaluable.results.folds import folds_of, parts_of
from evaluable.results.options import Interval, Options, refused
from evaluable.results.table import TEST, ResultTable, complete, prediction_of

RESAMPLES = 1000


@dataclass(frozen=True)
class Best:
    """The learner with the best score, as `BenchmarkResult.best` returns it.

    Attributes:
        learner_id: The winner's id. `bmr[best.learner_id]` is its result.
        params: The winner's setting from `param_values`.
        metric: The id of the metric.
        score: The winner's `aggregate`. It is optimistic, since the winner was picked by it.
        estimate: The score, corrected for that optimism.
        lower: The lower bound of the estimate's confidence interval.
        upper: The upper bound.
    """

    learner_id: str
    params: dict[str, Any]
    metric: str
    score: float
    estimate: float
    lower: float
    upper: float


def _same_rows(first: Prediction, second: Prediction) -> bool:
    return all(
        np.array_equal(getattr(first, field), getattr(second, field))
        for field in ("row_ids", "truth", "weights")
    )


def _require_same_folds(tables: Sequence[ResultTable]) -> None:
    """Raises `ValueError` unless all learners were tested on the same folds of one task.

    A learner that a race dropped needs to have only the first of the folds.
    """
    if frames.count_tasks(tables) > 1:
        raise ValueError("a winner is picked on one task; filter() to it first")
    frames.require_one_result_each(tables)
    first = complete(tables)[0]
    expected = [prediction_of([each]) for each in first.iterations]
    for table in tables:
        found = [prediction_of([each]) for each in table.iterations]
        lacks_folds = len(found) < len(expected) and not table.dropped
        if lacks_folds or len(found) > len(expected) or not all(map(_same_rows, found, expected)):
            raise ValueError(
                f"{first.learner_id!r} and {table.learner_id!r} were tested on different splits or "
                "weights; run them in one benchmark, or with one seed"
            )


def _could_have_won(table: ResultTable, score: float, measure: Measure) -> bool:
    """Returns whether a learner's scores are finite, on all folds that it ran on."""
    if not table.dropped:
        return math.isfinite(score)
    columns, _ = scores.by_iteration(table.iterations, [measure], TEST, must_succeed=False)
    return bool(np.isfinite(columns[measure.id]).all())


def _corrected_interval(
    tables: Sequence[ResultTable],
    winner: ResultTable,
    measure: Measure,
    score: float,
    options: Options,
) -> Interval:
    """Returns the winner's score, corrected for its having been picked, with an interval."""
    try:
        intervals.valid_methods(winner, measure)
    except ValueError as error:
        return refused(math.nan, str(error))
    parts = parts_of(winner, folds_of(winner), measure)
    if (population := row_intervals.population_of(winner, parts)) is None:
        return refused(math.nan, "it needs two rows or groups or more")
    resamples = options.n_resamples or RESAMPLES
    of_picks, of_winner = selection_bias.left_out_scores(
        tables, tables.index(winner), measure, population, resamples
    )
    if 2 * len(of_picks) < resamples:
        return refused(
            math.nan, "the folds are too small to score the rows that a resample leaves out"
        )
    # A metric such as R2 is biased on the few left-out rows, but equally so for each resample's
    # pick and for the winner. So only the difference is used, and it may only worsen the score.
    sign = scores.sign_of_loss(measure)
    correction = sign * max(sign * float(of_picks.mean() - of_winner.mean()), 0)
    estimate = float(np.clip(score + correction, *measure.range))
    uncorrected = row_intervals.of_estimate(winner, parts, measure, score, options, winner.job.seed)
    tail = (1 - options.confidence) / 2
    offsets = np.quantile(of_picks, [tail, 1 - tail]) - of_picks.mean()
    bounds = estimate + population.units.widened(offsets, np.zeros(2), options.confidence)
    # The resamples of a perfect score do not vary, so cover at least the winner's own interval.
    lower = np.minimum(bounds[0], uncorrected.lower + correction)
    upper = np.maximum(bounds[1], uncorrected.upper + correction)
    lower, upper = np.clip([lower, upper], *measure.range).tolist()
    return uncorrected._replace(estimate=estimate, lower=lower, upper=upper)


def best_of(
    tables: Sequence[ResultTable], measure: Measure, options: Options
) -> tuple[Best, scores.Reasons]:
    """Returns the first table with the best score, and the reason for any undefined estimate."""
    sign = scores.sign_of_loss(measure)
    _require_same_folds(tables)
    # The scores of a learner that always failed are those of its fallback.
    tables = [table for table in tables if not all(each.failures for each in table.iterations)]
    if all(table.dropped for table in tables):
        raise ValueError("every learner that finished has failed in every iteration; see `errors`")
    values = frames.aggregates(tables, measure)[measure.id].tolist()
    if not all(isinstance(value, Real) for value in values):
        raise ValueError(f"{measure.id} is not one number, so it picks no winner")
    scored = [index for index, value in enumerate(values) if not math.isnan(value)]
    if not scored:
        raise ValueError(f"{measure.id} is undefined for every learner, so it picks no winner")
    best_index = min(scored, key=lambda index: sign * values[index])
    winner = tables[best_index]
    score = float(values[best_index])
    if math.isfinite(score):
        rivals = [
            table
            for table, value in zip(tables, values, strict=True)
            if _could_have_won(table, value, measure)
        ]
        interval = _corrected_interval(rivals, winner, measure, score, options)
    else:
        interval = refused(math.nan, "the winner's score is infinite")
    best = Best(
        winner.learner_id,
        dict(winner.params),
        measure.id,
        score,
        interval.estimate,
        interval.lower,
        interval.upper,
    )
    if not interval.reason:
        return best, {}
    subject = measure.id if isinstance(interval.reason, Doubt) else f"the corrected {measure.id}"
    return best, {subject: interval.reason}
