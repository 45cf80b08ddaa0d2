"""Converts learners and iterations to and from plain records, for stores and saved results.

The keys of the records are part of both file formats, and must not change.
"""

import builtins
import sys
from collections.abc import Callable
from typing import Any

from evaluable._state import NotLoaded, State
from evaluable.data.dataset import Dataset
from evaluable.execution.recording import RecordedWarning
from evaluable.learners.learner import Learner
from evaluable.models.fitted import FittedModel, knows_only_numbers
from evaluable.models.specification import Specification
from evaluable.sharing.fits import Note
from evaluable.trials.job import Failure, Iteration, Job

Record = dict[str, Any]

# Maps the keys of a record to the attributes of a `FittedModel`.
_FITTED = {
    "model": "estimator",
    "trained_as": "task_type",
    "classes": "labels",
    "is_numbered": "is_numbered",
    "is_multilabel": "is_multilabel",
    "positive": "positive",
    "reference_rows": "reference_rows",
    "offset_keyword": "offset_keyword",
}


def _settings(learner: Learner) -> Record:
    specification = learner.specification
    return {
        "id": learner.id,
        "task_type": learner.task_type,
        "predict_type": learner.predict_type,
        "predict_sets": learner.predict_sets,
        "validate": learner.validate,
        "fit_params": learner.fit_params,
        "estimator": specification.estimator,
        "param_names": specification.aliases,
    }


def _is_same(first: object, second: object) -> bool:
    """Returns whether two settings are certainly equal, without calling a user's `__eq__`."""
    if type(first) is dict and type(second) is dict:
        return first.keys() == second.keys() and all(first[key] is second[key] for key in first)
    return first is second or (type(first) in (str, tuple, float) and first == second)


def of_learner(
    learner: Learner, template: Learner | None = None, fallback: Learner | None = None
) -> Record:
    """Returns the record of a learner, without the settings that it shares with `template`."""
    shared = {} if template is None else _settings(template)
    record = {
        key: value
        for key, value in _settings(learner).items()
        if key not in shared or not _is_same(value, shared[key])
    }
    record["state"] = dict(vars(learner.state))
    if learner.fitted is not None:
        record |= {key: getattr(learner.fitted, name) for key, name in _FITTED.items()}
    if learner.substitute is not None:
        record["stand_in"] = of_learner(learner.substitute, fallback)
    return record


def learner_of(
    record: Record, data: Dataset, template: Learner | None = None, fallback: Learner | None = None
) -> Learner:
    """Rebuilds a learner from its record. `template` and `fallback` are as in `of_learner`."""
    settings = record if template is None else _settings(template) | record
    if template is None or "estimator" in record:
        specification = Specification(settings["estimator"], settings["param_names"])
    else:
        specification = template.specification
    learner = Learner(
        specification,
        settings["id"],
        settings["predict_type"],
        predict_sets=settings["predict_sets"],
        fit_params=settings["fit_params"],
    )
    # These bypass the constructor's checks, since they may be placeholders for unloaded objects.
    learner.task_type = settings["task_type"]
    learner.validate = settings["validate"]
    learner.state = State(**record["state"])
    if "trained_as" in record:
        fields = {name: record[key] for key, name in _FITTED.items() if key in record}
        fields.setdefault("estimator", None)
        model = learner.fitted = FittedModel(**fields, trained_on=data)
        # Release 0.1.0 did not store `is_numbered`. Only a loaded estimator can reveal it.
        if isinstance(model.estimator, NotLoaded):
            model.is_numbered = record.get("is_numbered")
        elif record.get("is_numbered") is None:
            model.is_numbered = knows_only_numbers(model.estimator, model.labels)
    if "stand_in" in record:
        learner.substitute = learner_of(record["stand_in"], data, fallback)
    return learner


def of_iteration(iteration: Iteration, job: Job, predictions: object) -> Record:
    """Returns the record of an iteration. The caller chooses the form of its `predictions`."""
    return {
        "number": iteration.number,
        "learner": of_learner(iteration.learner, job.learner, job.fallback),
        "predictions": predictions,
        "data_extra": iteration.data_extra,
        "errors": [list(each) for each in iteration.failures],
        "warnings": [
            [category.__module__, category.__name__, *rest]
            for category, *rest in iteration.warnings
        ],
        "unseen_classes": list(iteration.unseen_classes),
        "shared": list(iteration.note),
    }


def _warning_class(module: str, name: str) -> type[Warning]:
    """Returns the named warning class, or a lookalike if its module has not been imported.

    Reading a file must never cause an import.
    """
    found = vars(sys.modules.get(module, builtins)).get(name)
    if isinstance(found, type) and issubclass(found, Warning):
        return found
    return type(name, (UserWarning,), {"__module__": module})


def iteration_of(record: Record, job: Job, predictions: Callable[[Any], Any] = dict) -> Iteration:
    """Rebuilds an iteration from its record. `predictions` decodes the stored predictions."""
    return Iteration(
        int(record["number"]),
        learner_of(record["learner"], job.task.dataset, job.learner, job.fallback),
        predictions(record["predictions"]),
        dict(record["data_extra"]),
        [Failure(*each) for each in record["errors"]],
        [
            RecordedWarning(_warning_class(module, name), *rest)
            for module, name, *rest in record["warnings"]
        ],
        record["unseen_classes"],
        note=Note(*record.get("shared", ())),
    )
