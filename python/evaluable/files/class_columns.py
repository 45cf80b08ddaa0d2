"""Works out from their names which class or label each of several columns predicts."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evaluable._core import Coded
from evaluable.data.columns import Column

_NO_AND_YES = (("false", "true"), ("no", "yes"), ("neg", "pos"), ("negative", "positive"))
# Words that may surround a class in a column's name. Others, as in model0, may number models.
_CLASS_AFFIXES = re.compile(
    r"(?:[\W_]|y|p|pr|prob|proba|probs|probability|probabilities|logit|logits|score|scores"
    r"|decision|pred|predicted|prediction|predict|class|label)*"
)
# Even pred0 or score1 may number models, so a name must also match one of these two patterns.
_SAYS_CLASS = re.compile(r"class|label")
_SAYS_ONE_OF_MANY = re.compile(r"^[\W_]*p[\W_]*$|prob|logit|score|decision")
# The error of a probability that was rounded to two decimal places.
_ROUNDING = 0.005


def _trimmed_names(columns: Sequence[str]) -> Iterator[list[str]]:
    """Yields the names with ever more of their common prefix and suffix removed.

    For `p_cat` and `p_cow`, one of the results is `["cat", "cow"]`.
    """
    prefix = os.path.commonprefix(list(columns))  # noqa: RUF071
    suffix = os.path.commonprefix([name[::-1] for name in columns])  # noqa: RUF071
    for end in range(len(suffix) + 1):
        for start in range(len(prefix) + 1):
            yield [name[start : len(name) - end] for name in columns]


def _numbers_in_names(columns: Sequence[str]) -> tuple[list[int] | None, str]:
    """Returns `(numbers, affix)`, such as `([0, 1], "prob_")` for `prob_0` and `prob_1`.

    Pairs such as "no" and "yes" count as 0 and 1. `numbers` is `None` if the names hold none, and
    `affix` is empty unless it is typical of class columns.
    """
    for names in _trimmed_names(columns):
        words = [name.lower() for name in names]
        if all(map(re.compile(r"-?\d+(\.0)?").fullmatch, words)):
            numbers = [int(word.removesuffix(".0")) for word in words]
            rest = columns[0].lower().replace(words[0], "", 1)
            return numbers, rest if _CLASS_AFFIXES.fullmatch(rest) else ""
        for pair in _NO_AND_YES:
            if sorted(words) == list(pair):
                return list(map(pair.index, words)), "class"
    return None, ""


def sorted_by_number(columns: list[str]) -> list[str]:
    """Returns the columns sorted by the numbers in their names, to match a column of lists."""
    if len(columns) < 2:
        return columns
    numbers, _ = _numbers_in_names(columns)
    if numbers is None:
        return columns
    return [name for _, name in sorted(zip(numbers, columns, strict=True))]


def _best_trimmings(first: list[str], second: list[str]) -> tuple[list[str], list[str]]:
    """Returns both lists of names, trimmed so that as many as possible are in both."""
    trimmings = (_trimmed_names([name.lower() for name in names]) for names in (first, second))
    labels, names = max(product(*trimmings), key=lambda pair: len(set(pair[0]) & set(pair[1])))
    return labels, names


def name_same_labels(first: list[str], second: list[str]) -> bool:
    """Returns whether two lists of columns name the same labels, as `p_a, p_b` and `qb, qa` do."""
    labels, names = _best_trimmings(first, second)
    return sorted(labels) == sorted(names) and len(set(names)) == len(names)


def in_order_of_truth(truth: list[str], columns: list[str]) -> list[str]:
    """Returns the prediction columns in the order of the truth columns that name the same labels.

    Columns whose names do not match keep their order.

    Raises:
        ValueError: If only some names match, and a matching pair is in different positions.
    """
    labels, names = _best_trimmings(truth, columns)
    if name_same_labels(truth, columns):
        return [columns[names.index(label)] for label in labels]
    for at, name in enumerate(names):
        # Numbers may count from 0 on one side and from 1 on the other.
        if name in labels and labels[at : at + 1] != [name] and name and not name.isdigit():
            raise ValueError(
                f"{columns[at]!r} seems to predict {truth[labels.index(name)]!r}, but is in "
                "another place; list the columns of the truth and the predictions in one order"
            )
    return columns


def _add_up_to_one(prob: NDArray[Any]) -> bool:
    tolerance = _ROUNDING * prob.shape[1] + 1e-6
    return not (np.abs(prob.sum(axis=1) - 1) > tolerance).any()


def classes_of(
    columns: Sequence[str], kind: str, truth: Column, predictions: NDArray[Any], ignored: Any
) -> list[Any] | None:
    """Returns the class of each column, or `None` if the classes are 0, 1 and so on.

    Raises:
        ValueError: If neither the names nor these rows show that the columns belong to one model.
    """
    if isinstance(truth, Coded):
        for names in _trimmed_names(columns):
            if set(truth.labels) - {ignored} <= set(names):
                return names
    else:
        classes, words = _numbers_in_names(columns)
        if len(columns) > 2:
            # If the truth is binary, each column could be the prediction of a different model.
            labels = set(np.unique(truth).tolist()) - {ignored}
            has_many = len(labels) > 2 and _SAYS_ONE_OF_MANY.search(words)
            is_named = bool(has_many or _SAYS_CLASS.search(words))
        else:
            is_named = kind != "prob" and bool("logit" in words or _SAYS_CLASS.search(words))
        if is_named or (kind == "prob" and _add_up_to_one(predictions)):
            return classes
    raise ValueError(
        f"the columns {list(columns)} are not evidently one model's classes; if they are, pass "
        "classes= in their order, and if they are several models, compare them"
    )
