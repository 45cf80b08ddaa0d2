"""Scores the iterations of a run. A metric that fails is NaN and does not stop the others."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from evaluable._checks import one_of
from evaluable.learners.prediction import values_and_reasons
from evaluable.metrics.measure import LearnerMeasure, Measure, checked_predict_sets, distinct_ids
from evaluable.results import averaging
from evaluable.results.learner_scores import is_across_iterations, score_learners
from evaluable.results.table import ResultTable, prediction_of
from evaluable.trials.job import Iteration

type Sets = str | Iterable[str]
# For each metric that is undefined, the reason.
Reasons = dict[str, str]


class NoMeanError(ValueError):
    """A metric's values, such as curves, cannot be averaged over iterations."""


class Scores(NamedTuple):
    """The scores of several parts.

    Attributes:
        columns: For each metric, its value in each part.
        reasons: For each metric, one reason for each part in which it is undefined.
    """

    columns: dict[str, list[Any]]
    reasons: dict[str, list[str]]


def score_parts(
    parts: Sequence[Sequence[Iteration]],
    measures: list[Measure],
    sets: tuple[str, ...],
    must_succeed: bool = True,
) -> Scores:
    """Scores each part, which is a list of iterations whose rows are pooled.

    With `must_succeed`, raises the first error if every metric fails on every part.
    """
    ids = distinct_ids(measures)
    scores = Scores({id: [math.nan] * len(parts) for id in ids}, {})
    errors: list[Exception] = []

    def attempt(index: int, group: list[Measure], compute: Callable[[list[Measure]], Any]) -> None:
        """Scores one part by a group of metrics. If that fails, tries each metric alone."""
        try:
            values, reasons = compute(group)
        except Exception as error:
            if len(group) > 1:
                for measure in group:
                    attempt(index, [measure], compute)
                return
            errors.append(error)
            values = {}
            reasons = {group[0].id: f"it failed with {type(error).__name__}: {error}"}
        for key, value in values.items():
            if key not in scores.columns:
                scores.columns[key] = [math.nan] * len(parts)
            scores.columns[key][index] = value
        for key, reason in reasons.items():
            scores.reasons.setdefault(key, []).append(reason)

    learner_measures: list[Measure] = []
    measures_by_sets: dict[tuple[str, ...], list[Measure]] = {}
    for measure in measures:
        if isinstance(measure, LearnerMeasure):
            learner_measures.append(measure)
        else:
            measures_by_sets.setdefault(measure.predict_sets or sets, []).append(measure)
    for index, part in enumerate(parts):
        for own_sets, group in measures_by_sets.items():
            attempt(index, group, partial(_score_predictions, part, own_sets))
        for measure in learner_measures:
            attempt(index, [measure], partial(_score_learners, part))
    if must_succeed and errors and len(errors) == len(parts) * len(measures):
        raise errors[0]
    return scores


def sign_of_loss(measure: Measure) -> int:
    """Returns 1 if lower scores are better and -1 if higher ones are. Raises if that is unknown."""
    if measure.minimize is None:
        raise ValueError(
            f"{measure.id} does not say whether lower is better; use another metric, or for one "
            "of your own pass minimize= to msr()"
        )
    return 1 if measure.minimize else -1


def _score_predictions(
    part: Sequence[Iteration], sets: Sequence[str], measures: list[Measure]
) -> tuple[dict[str, Any], Reasons]:
    return values_and_reasons(prediction_of(part, sets), measures)


def _score_learners(
    part: Sequence[Iteration], measures: list[Measure]
) -> tuple[dict[str, Any], Reasons]:
    learners = [iteration.learner for iteration in part]
    return {measure.id: score_learners(measure, learners) for measure in measures}, {}


def _first_few(reasons: list[str]) -> list[str]:
    return list(dict.fromkeys(reasons))[:2]


def by_iteration(
    iterations: Sequence[Iteration], measures: list[Measure], sets: Sets, must_succeed: bool = True
) -> tuple[dict[str, list[Any]], Reasons]:
    """Returns each metric's value in each iteration, and the reason for each undefined metric."""
    parts = [[each] for each in iterations]
    found = score_parts(parts, measures, checked_predict_sets(sets), must_succeed)
    reasons = {
        key: f"in {len(why)} of {len(iterations)} iterations, {' or '.join(_first_few(why))}"
        for key, why in found.reasons.items()
    }
    return found.columns, reasons


def aggregated(
    table: ResultTable,
    measures: list[Measure],
    average: str | None,
    sets: Sets,
    must_succeed: bool = True,
) -> tuple[dict[str, Any], Reasons]:
    """Returns one value for each metric, and the reason for each undefined one."""
    if average is not None:
        one_of(average, ("macro", "micro", "weighted", "macro_weighted"), "average")
    sets = checked_predict_sets(sets)
    iterations = table.primary()
    if table.dropped:
        ids = distinct_ids(measures)
        return dict.fromkeys(ids, math.nan), dict.fromkeys(ids, f"the learner was {table.dropped}")
    pooled = [
        each
        for each in measures
        if average == "micro"
        or is_across_iterations(each)
        or (average is None and averaging.is_pooled(each, iterations, sets))
    ]
    averaged = [each for each in measures if each not in pooled]
    values = dict.fromkeys(each.id for each in measures)
    reasons = Reasons()
    if averaged:
        columns, reasons = by_iteration(iterations, averaged, sets, must_succeed and not pooled)
        sets_by_id = {each.id: each.predict_sets for each in averaged}
        for key, column in columns.items():
            own_sets = sets_by_id.get(key) or sets
            weights = None if average in (None, "macro") else _total_weights(iterations, own_sets)
            values[key] = _mean(key, column, weights)
    if pooled:
        found = score_parts([iterations], pooled, sets, must_succeed and not averaged)
        values |= {key: column[0] for key, column in found.columns.items()}
        reasons |= {key: why[0] for key, why in found.reasons.items()}
    return values, reasons


def _total_weights(iterations: Sequence[Iteration], sets: Sequence[str]) -> list[float]:
    predictions = (prediction_of([each], sets) for each in iterations)
    return [len(each) if each.weights is None else each.weights.sum() for each in predictions]


def _mean(key: str, values: list[Any], weights: list[float] | None) -> Any:
    """Returns the mean of numbers, or of arrays whose entries correspond between iterations."""
    try:
        if isinstance(values[0], tuple) and np.ndim(values[0][0]):
            raise ValueError("the points of curves do not correspond between iterations")
        mean = np.average(np.array(values, np.float64), axis=0, weights=weights)
    except TypeError, ValueError:
        raise NoMeanError(
            f"{key} has no mean over iterations; use average='micro' or score()"
        ) from None
    return mean if mean.ndim else float(mean)
