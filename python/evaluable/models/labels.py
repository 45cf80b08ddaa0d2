"""Makes all that an estimator keys by label follow the task's classes."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evaluable._errors import SetupError
from evaluable.libraries.base import Estimator, name_of
from evaluable.libraries.registry import parts_of
from evaluable.libraries.scikit_learn import scorers
from evaluable.libraries.scikit_learn.estimators import SEARCH_SPACES

# Parameters that hold labels, alone, in a list or as the keys of a dict.
_OF_LABELS = {"class_names", "constant", "pos_label", "sampling_strategy"}
# Parameters that hold a value for each class, in a dict by label or in a list by sorted label.
_BY_CLASS = {"class_prior", "class_weight", "class_weights", "priors"}


def numbering(classes: NDArray[Any], positive: Any) -> NDArray[Any]:
    """Returns the label that each class number stands for. Of two, the positive class is 1.

    Labels that are the numbers 0 and 1 already stay as the user has them.
    """
    is_numbered = classes.dtype.kind != "b" and classes.tolist() == [0, 1]
    is_positive_first = len(classes) == 2 and positive is not None and classes[0] == positive
    return classes[::-1] if is_positive_first and not is_numbered else classes


def numbers_of(target: NDArray[Any], labels: NDArray[Any]) -> NDArray[np.intp]:
    order = np.argsort(labels)
    return order[labels.searchsorted(target, sorter=order)]


def number_parameters(estimator: Estimator, labels: NDArray[Any], known: list[Any]) -> None:
    """Rewrites, in place, the parameters that name classes, for a fit to class numbers.

    `known` are all the task's classes, of which the training rows may lack some.
    """
    numbers = {label: number for number, label in enumerate(labels.tolist())}

    def numbered(name: str, value: Any, owner: Estimator) -> Any:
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
            if name in _BY_CLASS:
                return [value[at] for at in np.argsort(np.argsort(labels))]
            return [numbers[label] for label in value if number_of(label) is not None]
        is_one_label = name in ("constant", "pos_label") and value is not None
        return number_of(value) if is_one_label else value

    for part in parts_of(estimator):
        _change_parameters(part, _OF_LABELS | _BY_CLASS, numbered)


def _change_parameters(
    part: Estimator, names: set[str], change: Callable[[str, Any, Estimator], Any]
) -> None:
    """Changes the part's own parameters of these names, and those that it searches over."""
    params = part.get_params(deep=False) if hasattr(part, "get_params") else {}
    for name in names & params.keys():
        if params[name] is not None:
            part.set_params(**{name: change(name, params[name], part)})
    for space in (params[name] for name in SEARCH_SPACES if name in params):
        for grid in [space] if isinstance(space, dict) else space:
            for key, values in grid.items():
                if (name := key.rpartition("__")[2]) in names and not hasattr(values, "rvs"):
                    grid[key] = [change(name, value, part) for value in values]


def adapt_scorers(
    estimator: Estimator, labels: NDArray[Any], positive: Any, is_numbered: bool
) -> None:
    """Gives the scorers inside an estimator the task's positive class and labels, in place."""
    are_numbers = labels.dtype.kind != "b" and labels.tolist() == list(range(len(labels)))

    def adapted(scorer: scorers.ScorerFunction) -> scorers.ScorerFunction:
        bound = scorer if positive is None else scorers.with_positive(scorer, positive)
        if are_numbers or (bound is scorer and not is_numbered):
            return bound
        return scorers.InnerScorer(bound, labels, is_numbered)

    for part in parts_of(estimator):
        if getattr(part, "scoring", None) is not None:
            part.scoring = scorers.map_scorers(part.scoring, adapted)
