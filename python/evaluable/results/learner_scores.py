"""The metrics that describe a run's learners, such as `time_train`, and not their predictions."""

import math
from itertools import combinations
from typing import Any

import numpy as np

from evaluable.learners.learner import Learner, require_fitted
from evaluable.libraries.registry import final_estimator
from evaluable.metrics.measure import Measure


def is_across_iterations(measure: Measure) -> bool:
    """Returns whether the metric compares iterations, so that a single one has no score."""
    return measure.name in ("sim.jaccard", "sim.phi")


def score_learners(measure: Measure, learners: list[Learner]) -> float:
    """Returns the metric's value for the learners of some iterations: usually their mean."""
    if is_across_iterations(measure):
        return _selection_similarity(measure.name, learners)
    return sum(_score_learner(measure, learner) for learner in learners) / len(learners)


def _score_learner(measure: Measure, learner: Learner) -> float:
    name = measure.name
    if name.startswith("time_"):
        steps = ("train", "predict") if name == "time_both" else (name.removeprefix("time_"),)
        if missing := [step for step in steps if f"{step}_time" not in learner.state]:
            raise ValueError(f"the learner failed to {missing[0]}")
        return float(sum(learner.state[f"{step}_time"] for step in steps))
    if name == "selected_features":
        count = float(len(_selected_features(learner)))
        return count / len(_all_features(learner)) if measure.params.get("normalize") else count
    if name == "internal_valid_score":
        scores = learner.state.internal_valid_scores
        return float(scores[measure.params.get("select", next(iter(scores)))])
    model = final_estimator(require_fitted(learner).estimator)
    if learner.task_type == "classif" and model.oob_score is True:
        return float(1 - model.oob_score_)
    raise ValueError("oob_error needs a classifier with oob_score=True")


def _selection_similarity(name: str, learners: list[Learner]) -> float:
    """Returns how alike the selected features are, as a mean over all pairs of iterations."""
    selections = [set(_selected_features(learner)) for learner in learners]
    features = _all_features(learners[0])
    if len(selections) < 2:
        raise ValueError("it needs two iterations or more")
    if name == "sim.phi" and not set().union(*selections) <= set(features):
        raise ValueError("the learner selects among other features than the task's")
    total = len(features)

    def similarity(a: set[Any], b: set[Any]) -> float:
        if name == "sim.phi":
            numerator = total * len(a & b) - len(a) * len(b)
            denominator = math.sqrt(len(a) * (total - len(a)) * len(b) * (total - len(b)))
        else:
            numerator = len(a & b)
            denominator = len(a | b)
        if denominator == 0:
            raise ValueError("an iteration selected no feature, or every one")
        return numerator / denominator

    return float(np.mean([similarity(a, b) for a, b in combinations(selections, 2)]))


def _all_features(learner: Learner) -> list[Any]:
    return [] if learner.fitted is None else learner.fitted.feature_names


def _selected_features(learner: Learner) -> list[Any]:
    """Returns the selection that a callback stored in the state, or else asks the model."""
    stored = learner.state.get("selected_features")
    return learner.selected_features() if stored is None else list(stored)
