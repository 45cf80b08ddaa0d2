"""The scores of a run's iterations. A metric that fails does not take the others with it."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from evaluable._checks import one_of
from evaluable.learners.learner import Learner
from evaluable.libraries.registry import final_estimator
from evaluable.metrics.measure import LearnerMeasure, Measure, checked_predict_sets, distinct_ids
from evaluable.results import averaging
from evaluable.results.table import ResultTable, prediction_of
from evaluable.trials.job import Iteration

Sets = str | Iterable[str]
# Why each undefined value is so, by its key.
Reasons = dict[str, str]

_ACROSS_ITERATIONS = ("sim.jaccard", "sim.phi")


class NoMeanError(ValueError):
    """A metric's values, such as curves, cannot be averaged over iterations."""


class Scores(NamedTuple):
    """For each key its value in each part, and the reasons where it has none."""

    columns: dict[str, list[Any]]
    reasons: dict[str, list[str]]


def _features(learner: Learner) -> list[Any]:
    return [] if learner.fitted is None else learner.fitted.feature_names


def _selected(learner: Learner) -> list[Any]:
    known = learner.state.get("selected_features")
    return learner.selected_features() if known is None else list(known)


def _of_learner(measure: Measure, learner: Learner) -> float:
    name, state = measure.name, learner.state
    if name.startswith("time_"):
        steps = ("train", "predict") if name == "time_both" else (name.removeprefix("time_"),)
        if missing := [step for step in steps if f"{step}_time" not in state]:
            raise ValueError(f"the learner failed to {missing[0]}")
        return float(sum(state[f"{step}_time"] for step in steps))
    if name == "selected_features":
        return len(_selected(learner)) / (
            len(_features(learner)) if measure.params.get("normalize") else 1
        )
    if name == "internal_valid_score":
        scores = state.internal_valid_scores
        return float(scores[measure.params.get("select", next(iter(scores)))])
    model = final_estimator(learner.require_fitted().estimator)
    if learner.task_type == "classif" and model.oob_score is True:
        return float(1 - model.oob_score_)
    raise ValueError("oob_error needs a classifier with oob_score=True")


def _similarity(name: str, learners: list[Learner]) -> float:
    """The mean over all pairs of iterations."""
    sets, count = [set(_selected(each)) for each in learners], len(_features(learners[0]))
    if len(sets) < 2:
        raise ValueError("it needs two iterations or more")
    if name == "sim.phi" and not set().union(*sets) <= set(_features(learners[0])):
        raise ValueError("the learner selects among other features than the task's")

    def alike(a: set[Any], b: set[Any]) -> float:
        above, below = len(a & b), float(len(a | b))
        if name == "sim.phi":
            above = count * above - len(a) * len(b)
            below = math.sqrt(len(a) * (count - len(a)) * len(b) * (count - len(b)))
        if below == 0:
            raise ValueError("an iteration selected no feature, or every one")
        return above / below

    return float(np.mean([alike(a, b) for a, b in combinations(sets, 2)]))


def score_parts(
    parts: Sequence[Sequence[Iteration]],
    measures: list[Measure],
    sets: tuple[str, ...],
    must_succeed: bool = True,
) -> Scores:
    """Each part is scored as a whole. With `must_succeed`, something must not fail."""
    ids = distinct_ids(measures)
    scores, errors = Scores({id: [math.nan] * len(parts) for id in ids}, {}), list[Exception]()

    def attempt(at: int, group: list[Measure], compute: Callable[[list[Measure]], Any]) -> None:
        try:
            values, reasons = compute(group)
        except Exception as error:
            if len(group) > 1:
                for measure in group:
                    attempt(at, [measure], compute)
                return
            errors.append(error)
            values, reasons = {}, {group[0].id: f"it failed with {type(error).__name__}: {error}"}
        for key, value in values.items():
            if key not in scores.columns:
                scores.columns[key] = [math.nan] * len(parts)
            scores.columns[key][at] = value
        for key, reason in reasons.items():
            scores.reasons.setdefault(key, []).append(reason)

    groups: dict[tuple[str, ...], list[Measure]] = {}
    of_learners = [measure for measure in measures if isinstance(measure, LearnerMeasure)]
    for measure in measures:
        if not isinstance(measure, LearnerMeasure):
            groups.setdefault(measure.predict_sets or sets, []).append(measure)
    for at, part in enumerate(parts):
        for names, group in groups.items():
            attempt(at, group, partial(_of_predictions, part, names))
        for measure in of_learners:
            attempt(at, [measure], partial(_of_learners, part))
    if must_succeed and errors and len(errors) == len(parts) * len(measures):
        raise errors[0]
    return scores


def sign_of_loss(measure: Measure) -> int:
    """Returns the factor that makes lower values better. Raises if the measure does not say."""
    if measure.minimize is None:
        raise ValueError(f"{measure.id} does not say whether lower is better; see msr(minimize=)")
    return 1 if measure.minimize else -1


def is_across_iterations(measure: Measure) -> bool:
    return measure.name in _ACROSS_ITERATIONS


def _of_predictions(part: Sequence[Iteration], sets: Sequence[str], measures: list[Measure]) -> Any:
    return prediction_of(part, sets).values_and_reasons(measures)


def _of_learners(part: Sequence[Iteration], measures: list[Measure]) -> Any:
    learners, (measure,) = [iteration.learner for iteration in part], measures
    if is_across_iterations(measure):
        return {measure.id: _similarity(measure.name, learners)}, {}
    return {measure.id: sum(_of_learner(measure, each) for each in learners) / len(learners)}, {}


def by_iteration(
    iterations: Sequence[Iteration], measures: list[Measure], sets: Sets, must_succeed: bool = True
) -> tuple[dict[str, list[Any]], Reasons]:
    """Returns each metric's value in each iteration, and why any is undefined."""
    parts = [[each] for each in iterations]
    found = score_parts(parts, measures, checked_predict_sets(sets), must_succeed)
    reasons = {
        key: f"in {len(why)} of {len(iterations)} iterations, {why[0]}"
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
    """Returns one value for each metric, and why any is undefined."""
    if average is not None:
        one_of(average, ("macro", "micro", "weighted", "macro_weighted"), "average")
    sets, iterations = checked_predict_sets(sets), table.primary()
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
    values, reasons = dict.fromkeys(each.id for each in measures), Reasons()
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
    """Of numbers, or of arrays whose entries mean the same in every iteration."""
    try:
        if isinstance(values[0], tuple) and np.ndim(values[0][0]):
            raise ValueError
        found = np.average(np.array(values, np.float64), axis=0, weights=weights)
    except TypeError, ValueError:
        raise NoMeanError(
            f"{key} has no mean over iterations; use average='micro' or score()"
        ) from None
    return found if found.ndim else float(found)
