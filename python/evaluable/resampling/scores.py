"""The scores of a run's iterations. A metric that fails does not take the others with it."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from evaluable.metrics.measure import LearnerMeasure, Measure, distinct_ids
from evaluable.models.inspection import last_step
from evaluable.models.learner import Learner
from evaluable.models.prediction import Prediction, pooled
from evaluable.resampling.job import Iteration

_ACROSS_ITERATIONS = ("sim.jaccard", "sim.phi")


class Scores(NamedTuple):
    """For each key its value in each part, and the reasons where it has none."""

    columns: dict[str, list[Any]]
    reasons: dict[str, list[str]]


def prediction_of(iterations: Iterable[Iteration], sets: Sequence[str]) -> Prediction:
    found = []
    for iteration in iterations:
        for name in sets:
            if name not in iteration.predictions:
                raise ValueError(f"the run did not predict the set {name!r}; see predict_sets")
            found.append(iteration.predictions[name])
    if not found:
        raise ValueError("predict_sets names no set")
    return found[0] if len(found) == 1 else pooled(found)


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
            len(learner._feature_names()) if measure.params.get("normalize") else 1
        )
    if name == "internal_valid_score":
        scores = state.internal_valid_scores
        return float(scores[measure.params.get("select", next(iter(scores)))])
    model = last_step(learner._require_model())
    if learner.task_type == "classif" and model.oob_score is True:
        return float(1 - model.oob_score_)
    raise ValueError("oob_error needs a classifier with oob_score=True")


def _similarity(name: str, learners: list[Learner]) -> float:
    """The mean over all pairs of iterations."""
    sets, count = [set(_selected(each)) for each in learners], len(learners[0]._feature_names())
    if len(sets) < 2:
        raise ValueError("it needs two iterations or more")
    if name == "sim.phi" and not set().union(*sets) <= set(learners[0]._feature_names()):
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


def is_across_iterations(measure: Measure) -> bool:
    return measure.name in _ACROSS_ITERATIONS


def _of_predictions(part: Sequence[Iteration], sets: Sequence[str], measures: list[Measure]) -> Any:
    return prediction_of(part, sets)._score(measures)


def _of_learners(part: Sequence[Iteration], measures: list[Measure]) -> Any:
    learners, (measure,) = [iteration.learner for iteration in part], measures
    if is_across_iterations(measure):
        return {measure.id: _similarity(measure.name, learners)}, {}
    return {measure.id: sum(_of_learner(measure, each) for each in learners) / len(learners)}, {}


def mean(key: str, values: list[Any], weights: list[float] | None) -> Any:
    """Of numbers, or of arrays whose entries mean the same in every iteration."""
    try:
        if isinstance(values[0], tuple) and np.ndim(values[0][0]):
            raise ValueError
        found = np.average(np.array(values, np.float64), axis=0, weights=weights)
    except (TypeError, ValueError):
        raise ValueError(
            f"{key} has no mean over iterations; use average='micro' or score()"
        ) from None
    return found if found.ndim else float(found)
