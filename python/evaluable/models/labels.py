"""Keeps an estimator's class-related parameters and scorers in line with the task's labels.

Some classifiers, such as XGBoost's, take only the class numbers 0 to K - 1. They are fitted to
those numbers, so whatever names a label, such as `class_weight`, must be translated too.
"""

import inspect
from collections.abc import Callable
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evaluable._errors import SetupError
from evaluable._pickling import instructions
from evaluable._process import is_library
from evaluable.libraries import imbalanced_learn, registry
from evaluable.libraries.base import Estimator, Sample, name_of
from evaluable.libraries.registry import parts_of
from evaluable.libraries.scikit_learn import estimators as scikit_learn
from evaluable.libraries.scikit_learn import scorers

# Parameters that hold labels, alone, in a list or as the keys of a dict.
_LABEL_PARAMETERS = {"class_names", "constant", "pos_label", "sampling_strategy"}
# Parameters that hold a value for each class, in a dict by label or in a list by sorted label.
_PER_CLASS_PARAMETERS = {"class_prior", "class_weight", "class_weights", "priors"}


def numbering(classes: NDArray[Any], positive: Any) -> NDArray[Any]:
    """Returns the label that each class number stands for.

    Of two classes, the positive one gets the number 1, unless the labels already are 0 and 1.
    """
    is_positive_first = len(classes) == 2 and positive is not None and classes[0] == positive
    return classes[::-1] if is_positive_first and not are_numbers(classes) else classes


def are_numbers(labels: NDArray[Any]) -> bool:
    """Returns whether each label is its own class number."""
    return labels.dtype.kind != "b" and labels.tolist() == list(range(len(labels)))


def _is_sorted(labels: NDArray[Any]) -> bool:
    return bool((labels[1:] > labels[:-1]).all())


def _numbers_of(target: Any, labels: NDArray[Any]) -> NDArray[np.intp]:
    order = np.argsort(labels)
    return np.asarray(order[labels.searchsorted(np.asarray(target, labels.dtype), sorter=order)])


def numbered(sample: Sample, labels: NDArray[Any]) -> Sample:
    """Returns the sample with class numbers in place of its labels."""
    return sample._replace(target=_numbers_of(sample.target, labels))


def numbered_keywords(params: dict[str, Any], labels: NDArray[Any]) -> dict[str, Any]:
    """Returns the keywords of `fit`, with class numbers for the labels of any `eval_set`."""

    def numbered_pair(features: Any, target: Any) -> tuple[Any, Any]:
        if set(np.ravel(target).tolist()) <= set(labels.tolist()):
            return features, _numbers_of(target, labels)
        if not _is_sorted(labels):
            raise SetupError(
                f"eval_set must hold the task's labels {sorted(labels.tolist())}, since numbers "
                "could stand for either; or use Learner(validate=)"
            )
        return features, target

    return {
        key: [numbered_pair(*pair) for pair in value]
        if key.endswith("eval_set") and value
        else value
        for key, value in params.items()
    }


def require_only_known_readers(step: Estimator, labels: NDArray[Any]) -> None:
    """Raises if a step is fitted to class numbers, but contains code that expects the labels."""
    for part in parts_of(step):
        # Ensembles number the labels too, but in sorted order.
        frozen = [] if _is_sorted(labels) else registry.frozen_members_of(part)
        is_reader = imbalanced_learn.runs_own_function(part) or _is_user_step_reading_y(part)
        for reader in [part] if is_reader else frozen:
            raise SetupError(
                f"{name_of(step)} holds a model that takes only class numbers, so "
                f"{name_of(reader)} in it would not get the labels {labels.tolist()[:10]}; encode "
                "the target as numbers from 0 yourself, with 1 for the positive class"
            )


def _is_user_step_reading_y(part: Estimator) -> bool:
    """Returns whether the part is a transformer or sampler of the user's whose fit reads `y`."""
    if is_library(type(part).__module__) or hasattr(part, "predict"):
        return False
    for name in ("fit", "fit_transform", "fit_resample"):
        method = getattr(type(part), name, None)
        method = inspect.unwrap(method) if method else None
        if isinstance(method, FunctionType) and not is_library(method.__module__):
            # The third parameter, after `self` and `X`, if there is one.
            y_name = set(method.__code__.co_varnames[2:3])
            loaded = (each.argval for each in instructions(method) if "LOAD_" in each.opname)
            # One instruction may load two variables, and then has a tuple of their names.
            if any(
                name in y_name
                for names in loaded
                for name in (names if isinstance(names, tuple) else (names,))
                if isinstance(name, str)
            ):
                return True
    return False


def require_positive_is_last(step: Estimator, labels: NDArray[Any], positive: Any) -> None:
    """Raises if a setting treats the last of two labels as positive, but the task does not."""
    if len(labels) != 2 or positive is None or labels[1] == positive:
        return
    for part in parts_of(step):
        if setting := scikit_learn.setting_for_last_label(part):
            raise SetupError(
                f"the {setting.name} of {name_of(part)} is about the class {labels.tolist()[1]!r}, "
                f"which sorts last, but the task's positive class is {positive!r}; say which is "
                f"meant with {setting.alternative}, or encode the positive class as 1"
            )


def number_parameters(estimator: Estimator, labels: NDArray[Any], known: list[Any]) -> None:
    """Replaces labels by class numbers in the estimator's parameters, in place.

    `labels` has the label of each class number. `known` has all the task's classes, including any
    that the training rows lack.
    """
    numbers = {label: number for number, label in enumerate(labels.tolist())}

    def translated_value(name: str, value: Any, owner: Estimator) -> Any:
        def number_of(label: Any) -> Any:
            if label not in known:
                raise SetupError(
                    f"{name} of {name_of(owner)} names the class {label!r}, but the task's classes "
                    f"are {known[:10]}"
                )
            return numbers.get(label)

        if isinstance(value, dict):
            return {numbers[key]: each for key, each in value.items() if number_of(key) is not None}
        if isinstance(value, list | tuple | np.ndarray):
            if name in _PER_CLASS_PARAMETERS:
                return [value[at] for at in np.argsort(np.argsort(labels))]
            return [numbers[label] for label in value if number_of(label) is not None]
        is_one_label = name in ("constant", "pos_label") and value is not None
        return number_of(value) if is_one_label else value

    for part in parts_of(estimator):
        _change_parameters(part, _LABEL_PARAMETERS | _PER_CLASS_PARAMETERS, translated_value)


def _change_parameters(
    part: Estimator, names: set[str], change: Callable[[str, Any, Estimator], Any]
) -> None:
    """Applies `change` to the part's parameters of these names, also in its search space."""
    params = part.get_params(deep=False) if hasattr(part, "get_params") else {}
    for name in names & params.keys():
        if params[name] is not None:
            part.set_params(**{name: change(name, params[name], part)})
    for space in (params[name] for name in scikit_learn.SEARCH_SPACES if name in params):
        for grid in [space] if isinstance(space, dict) else space:
            for key, values in grid.items():
                if (name := key.rpartition("__")[2]) in names and not hasattr(values, "rvs"):
                    grid[key] = [change(name, value, part) for value in values]


def adapt_scorers(
    estimator: Estimator, labels: NDArray[Any], positive: Any, is_numbered: bool
) -> None:
    """Gives the scorers inside an estimator the task's positive class and labels, in place."""
    translated = None if are_numbers(labels) else labels
    is_numbered = is_numbered and translated is not None

    def adapted(owner: Estimator, scorer: scorers.ScorerFunction) -> scorers.ScorerFunction:
        bound = scorer if positive is None else scorers.with_positive(scorer, positive)
        if bound is scorer and not is_numbered:
            return scorer
        return scorers.InnerScorer(bound, owner, translated, is_numbered)

    for part in parts_of(estimator):
        if getattr(part, "scoring", None) is not None:
            part.scoring = scorers.map_scorers(part.scoring, partial(adapted, part))
