"""An iteration as plain values, which a store and a saved result both hold."""

import builtins
import sys
from collections.abc import Callable
from typing import Any

from evaluable._state import State
from evaluable.data.task import Task
from evaluable.execution.notices import Notice
from evaluable.execution.work import Failure
from evaluable.models.featureless import FeaturelessLearner
from evaluable.models.learner import Learner
from evaluable.resampling.job import Iteration, Job

# The keys in a record, and the attributes that they stand for.
_SETTINGS = {
    "id": "id",
    "task_type": "task_type",
    "predict_type": "predict_type",
    "predict_sets": "predict_sets",
    "validate": "validate",
    "fit_params": "fit_params",
    "estimator": "_estimator",
    "param_names": "_param_names",
    "is_pairwise": "_is_pairwise",
}
_TRAINED = {
    "model": "model",
    "trained_as": "_trained_as",
    "positive": "_positive",
    "classes": "_classes",
    "reference_rows": "_reference_rows",
    "offset_keyword": "_offset_keyword",
}


def of_learner(
    learner: Learner, template: Learner | None = None, fallback: Learner | None = None
) -> dict[str, Any]:
    """The settings that it shares with `template` are left out."""

    def is_own(attribute: str) -> bool:
        mine, theirs = getattr(learner, attribute), getattr(template, attribute, record)
        return mine is not theirs and not (
            type(mine) in (str, tuple, float, dict) and repr(mine) == repr(theirs)
        )

    record: dict[str, Any] = {
        "is_featureless": isinstance(learner, FeaturelessLearner),
        "state": dict(vars(learner.state)),
    }
    record |= {
        key: getattr(learner, attribute)
        for key, attribute in _SETTINGS.items()
        if is_own(attribute)
    }
    record |= {
        key: value
        for key, name in _TRAINED.items()
        if (value := getattr(learner, name)) is not None
    }
    return record | (
        {"stand_in": of_learner(learner._stand_in, fallback)} if learner._stand_in else {}
    )


def learner_of(
    record: dict[str, Any],
    task: Task,
    template: Learner | None = None,
    fallback: Learner | None = None,
) -> Learner:
    learner = object.__new__(FeaturelessLearner if record["is_featureless"] else Learner)
    for key, attribute in _SETTINGS.items():
        setattr(learner, attribute, record[key] if key in record else getattr(template, attribute))
    for key, attribute in _TRAINED.items():
        setattr(learner, attribute, record.get(key))
    learner.state, learner._is_shared, learner._recipe = State(**record["state"]), True, None
    learner._trained_on = task if "trained_as" in record else None
    learner._stand_in = (
        learner_of(record["stand_in"], task, fallback) if "stand_in" in record else None
    )
    return learner


def of_iteration(iteration: Iteration, job: Job, predictions: Any) -> dict[str, Any]:
    return {
        "number": iteration.number,
        "learner": of_learner(iteration.learner, job.learner, job.fallback),
        "predictions": predictions,
        "data_extra": iteration.data_extra,
        "errors": [list(each) for each in iteration.failures],
        "warnings": [
            [each.category.__module__, each.category.__name__, *each[1:]]
            for each in iteration.notices
        ],
        "unseen_classes": list(iteration.unseen_classes),
    }


def _category(module: str, name: str) -> type[Warning]:
    """Nothing is imported on a file's say-so."""
    found = vars(sys.modules.get(module, builtins)).get(name)
    return (
        found
        if isinstance(found, type) and issubclass(found, Warning)
        else type(name, (UserWarning,), {"__module__": module})
    )


def iteration_of(
    record: dict[str, Any], job: Job, predictions: Callable[[Any], Any] = dict
) -> Iteration:
    return Iteration(
        int(record["number"]),
        learner_of(record["learner"], job.task, job.learner, job.fallback),
        predictions(record["predictions"]),
        dict(record["data_extra"]),
        [Failure(*each) for each in record["errors"]],
        [Notice(_category(module, name), *rest) for module, name, *rest in record["warnings"]],
        record["unseen_classes"],
    )
