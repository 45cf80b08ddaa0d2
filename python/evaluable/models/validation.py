"""Rows held back from a fit for early stopping, and the keywords that bring them to it."""

import inspect
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from evaluable.data.task import Rows, Task
from evaluable.models.inspection import is_pipeline
from evaluable.models.weights import fit_weighted
from evaluable.splits.resampling import Resampling


class Sample(NamedTuple):
    features: Any
    target: Any
    weights: Any


def checked(validate: Any) -> Any:
    is_share = isinstance(validate, Real) and 0 < float(validate) < 1
    if not (validate is None or is_share or isinstance(validate, Task) or validate == "test"):
        raise ValueError(
            f"validate must be a share between 0 and 1, 'test' or a Task, not {validate!r}"
        )
    return validate


def held_back(task: Task, rows: Rows, share: float, seed: int) -> tuple[Rows, Rows]:
    """The rows to fit and to validate on: by strata and groups, or with times the latest."""
    rule = Resampling("holdout", ratio=1 - share)
    if task._times is not None:
        size = max(1, round(share * len(np.unique(task._times[rows]))))
        rule = Resampling("time_series", folds=1, test_size=size)
    fixed = rule._fix_for(task._view(rows), seed)
    return fixed.ids(0, False), fixed.ids(0, True)


def keywords_for(estimator: Any, valid: Sample) -> dict[str, Any]:
    """In the words of scikit-learn, LightGBM or XGBoost; empty if its `fit` has none for this."""
    names = inspect.signature(estimator.fit).parameters
    forms = {
        "X_val": {"X_val": valid.features, "y_val": valid.target},
        "eval_X": {"eval_X": valid.features, "eval_y": valid.target},
        "eval_set": {"eval_set": [(valid.features, valid.target)]},
    }
    keywords = next((form for name, form in forms.items() if name in names), {})
    if keywords and valid.weights is not None:
        weights = {
            "sample_weight_val": valid.weights,
            "eval_sample_weight": [valid.weights],
            "sample_weight_eval_set": [valid.weights],
        }
        keywords |= {name: value for name, value in weights.items() if name in names}
    return keywords | ({"verbose": False} if keywords and "verbose" in names else {})


def fit_validated(model: Any, train: Sample, valid: Sample, more: dict[str, Any]) -> None:
    """A pipeline's earlier steps are fitted first, so that they can transform both samples."""
    if not is_pipeline(model):
        fit_weighted(model, *train, keywords_for(model, valid) | more)
        return
    prefix = f"{model.steps[-1][0]}__"
    if len(model.steps) > 1:
        head, own = model[:-1], {k: v for k, v in more.items() if not k.startswith(prefix)}
        train = train._replace(features=fit_weighted(head, *train, own, "fit_transform"))
        valid = valid._replace(features=head.transform(valid.features))
        model.steps[:-1] = head.steps
    last = {
        key.removeprefix(prefix): value for key, value in more.items() if key.startswith(prefix)
    }
    fit_validated(model.steps[-1][1], train, valid, last)


def findings(estimator: Any) -> dict[str, Any]:
    """For a learner's state: what the estimator says of its validation, as far as it does."""
    scores = getattr(estimator, "best_score_", None) or getattr(estimator, "best_score", None)
    if isinstance(scores, dict):
        scores = dict(list(scores.values())[-1])
    elif scores is not None:
        scores = (
            {list(list(estimator.evals_result().values())[-1])[-1]: scores}
            if hasattr(estimator, "evals_result")
            else {"score": scores}
        )
    elif history := list(getattr(estimator, "validation_score_", ())):
        scores = {"score": history[-1]}
    names = ("best_iteration_", "best_iteration", "n_iter_")
    best = next((getattr(estimator, name) for name in names if hasattr(estimator, name)), None)
    found = {"internal_valid_scores": scores, "best_iteration": best}
    return {key: value for key, value in found.items() if value is not None}
