"""Which class or label each of several columns is for, as far as their names say."""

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
# What may stand beside a class in a name. Anything else, as in model0 or v1, may number models.
_OF_CLASSES = re.compile(
    r"(?:[\W_]|y|p|pr|prob|proba|probs|probability|probabilities|logit|logits|score|scores"
    r"|decision|pred|predicted|prediction|predict|class|label)*"
)
# A name such as pred0 or score1 may still number models, unless it has one of these too.
_SAYS_CLASS = re.compile(r"class|label")
_SAYS_ONE_OF_MANY = re.compile(r"^[\W_]*p[\W_]*$|prob|logit|score|decision")
# Probabilities that were rounded to two places.
_ROUNDING = 0.005


def _cuts(columns: Sequence[str]) -> Iterator[list[str]]:
    """The names without more and more of the start and the end that they share."""
    before, after = (
        len(os.path.commonprefix([name[::step] for name in columns]))  # noqa: RUF071
        for step in (1, -1)
    )
    for end in range(after + 1):
        for start in range(before + 1):
            yield [name[start : len(name) - end] for name in columns]


def _numbers_named(columns: Sequence[str]) -> tuple[list[int] | None, str]:
    """Returns the numbers in the names, and the words beside them if those could name classes."""
    for names in _cuts(columns):
        words = [name.lower() for name in names]
        if all(map(re.compile(r"-?\d+(\.0)?").fullmatch, words)):
            numbers = [int(word.removesuffix(".0")) for word in words]
            rest = columns[0].lower().replace(words[0], "", 1)
            return numbers, rest if _OF_CLASSES.fullmatch(rest) else ""
        for pair in _NO_AND_YES:
            if sorted(words) == list(pair):
                return list(map(pair.index, words)), "class"
    return None, ""


def by_number(columns: list[str]) -> list[str]:
    """Returns them in the order of the numbers in their names, as a list holds its values."""
    numbers, _ = _numbers_named(columns) if len(columns) > 1 else (None, "")
    return [name for _, name in sorted(zip(numbers, columns, strict=True))] if numbers else columns


def paired(truth: list[str], columns: list[str]) -> list[str]:
    """Returns the columns of predictions in the order of the truth's, if they name the same labels.

    Raises:
        ValueError: If they name only some of the same labels, and those in other places.
    """
    cuts = (_cuts([name.lower() for name in names]) for names in (truth, columns))
    labels, names = max(product(*cuts), key=lambda pair: len(set(pair[0]) & set(pair[1])))
    if sorted(labels) == sorted(names) and len(set(names)) == len(names):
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
    return not (np.abs(prob.sum(axis=1) - 1) > _ROUNDING * prob.shape[1] + 1e-6).any()


def classes_of(
    columns: Sequence[str], kind: str, truth: Column, predictions: NDArray[Any], ignored: Any
) -> list[Any] | None:
    """Returns the class of each column, or `None` if they are for the labels 0, 1 and so on.

    Raises:
        ValueError: If these rows and names do not show the columns to be one model's classes.
    """
    if isinstance(truth, Coded):
        for names in _cuts(columns):
            if set(truth.labels) - {ignored} <= set(names):
                return names
    else:
        classes, words = _numbers_named(columns)
        if len(columns) > 2:
            # Beside a truth of two classes, each column could be a model's whole answer.
            labels = set(np.unique(truth).tolist()) - {ignored}
            has_many = len(labels) > 2 and _SAYS_ONE_OF_MANY.search(words)
            is_named = bool(has_many or _SAYS_CLASS.search(words))
        else:
            is_named = kind != "prob" and bool("logit" in words or _SAYS_CLASS.search(words))
        if is_named or (kind == "prob" and _add_up_to_one(predictions)):
            return classes
    raise ValueError(
        f"the columns {list(columns)} are not evidently one model's classes; if they are, pass "
        "classes= in their order, and if they are several models, score each by itself"
    )
