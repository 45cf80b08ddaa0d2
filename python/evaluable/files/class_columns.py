"""Which class each of several columns of predictions is for, unless the caller has said."""

import os
import re
from collections.abc import Iterator, Sequence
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


def _numbers_named(columns: Sequence[str]) -> tuple[list[int] | None, bool]:
    """Returns the numbers in the names, and whether they are evidently classes."""
    for names in _cuts(columns):
        words = [name.lower() for name in names]
        if all(map(re.compile(r"-?\d+(\.0)?").fullmatch, words)):
            numbers = [int(word.removesuffix(".0")) for word in words]
            rest = columns[0].lower().replace(words[0], "", 1)
            return numbers, bool(_OF_CLASSES.fullmatch(rest))
        for pair in _NO_AND_YES:
            if sorted(words) == list(pair):
                return list(map(pair.index, words)), True
    return None, False


def _add_up_to_one(prob: NDArray[Any]) -> bool:
    return not (np.abs(prob.sum(axis=1) - 1) > _ROUNDING * prob.shape[1] + 1e-6).any()


def classes_of(
    columns: Sequence[str], kind: str, truth: Column, predictions: NDArray[Any]
) -> list[Any] | None:
    """Returns the class of each column, or `None` if they are for the labels 0, 1 and so on.

    Raises:
        ValueError: If these rows and names do not show the columns to be one model's classes.
    """
    if isinstance(truth, Coded):
        for names in _cuts(columns):
            if set(truth.labels) <= set(names):
                return names
    else:
        classes, is_evident = _numbers_named(columns)
        if kind == "prob":
            # Two models may well be called p0 and p1.
            is_evident = _add_up_to_one(predictions) or (is_evident and len(columns) > 2)
        if is_evident or (len(columns) > 2 and len(np.unique(truth)) > 2):
            return classes
    raise ValueError(
        f"the columns {list(columns)} are not evidently one model's classes; if they are, pass "
        "classes= in their order, and if they are several models, score each by itself"
    )
