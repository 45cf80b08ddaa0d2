"""Chooses the metrics when the caller names none. Every interface uses this module."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from evaluable.data.columns import Column, numbers_of
from evaluable.data.layout import (
    Demands,
    Layout,
    decide,
    decide_for_all_rows,
    holds_classes,
    squeezed,
)


class Defaults(NamedTuple):
    """The names of the default metrics.

    Attributes:
        names: The usual summary. Callers that want one metric take the first.
        loss: The loss that such a model is usually trained on, if there is one.
    """

    names: list[str]
    loss: str | None = None


def default_metrics(
    truth: str, kinds: Collection[str], is_binary: bool = False, has_positive: bool = False
) -> Defaults:
    """Returns the default metrics for a kind of data.

    Args:
        truth: The layout of the truth, such as "classes" or "quantities".
        kinds: The kinds of prediction that are given, and "query" if the rows have queries.
        is_binary: Whether there are two classes, in rows that are few enough to rank.
        has_positive: Whether the positive class is known.
    """
    has_prob = "prob" in kinds or "logits" in kinds
    if "query" in kinds:
        return Defaults(["ndcg", "mrr"])
    if not kinds:
        return Defaults(["mean"])
    if truth == "quantities":
        return Defaults(["mse", "rmse", "mae", "r2"], "mse")
    if not has_prob and "response" not in kinds:
        has_precision = has_positive or not is_binary
        loss = None if truth == "multilabel" else "hinge_loss"
        return Defaults(["roc_auc", "average_precision"] if has_precision else ["roc_auc"], loss)
    is_multilabel = truth == "multilabel"
    names = ["accuracy", "f1_micro", "hamming_loss"] if is_multilabel else ["accuracy", "f1_macro"]
    if (has_prob or "score" in kinds) and is_binary:
        names.append("roc_auc")
        if has_positive and not is_multilabel:
            names.append("average_precision")
    if has_prob:
        return Defaults([*names, "log_loss"], "log_loss")
    return Defaults(names, "zero_one_loss")


def defaults_for_batch(
    truth: Column,
    given: Mapping[str, Column],
    stated: Layout,
    *,
    whole_truth: Column | None = None,
    classes: list[Any] | None,
    positive: Any,
    ignore: Any,
) -> tuple[Defaults, Layout]:
    """Returns the default metrics and the layout, judging by a first batch.

    `given` holds the batch's predictions by kind, and may hold its "query". `stated` is the layout
    that the user stated. `whole_truth` is the truth of all batches, if that is known.

    Raises:
        ValueError: If the layout of the truth is ambiguous.
    """
    predictions = {kind: column for kind, column in given.items() if kind != "query"}
    if "query" in given or not predictions:
        return default_metrics("quantities", given.keys()), stated
    if stated.truth is None and set(given) == {"response"} and classes is None and positive is None:
        counted = truth if whole_truth is None else whole_truth
        response = given["response"]
        if isinstance(ignore, int):
            counted, response = _without(counted, ignore), _without(response, ignore)
        remedy = "layout='classes' or layout='quantities', or name the metrics"
        if not holds_classes(counted, response, remedy):
            return default_metrics("quantities", given.keys()), stated
    demands = Demands(by_label=["accuracy"], ignored=ignore)
    is_stated_as_numbers = stated.truth == "quantities"
    if whole_truth is not None:
        stated = decide_for_all_rows(whole_truth, predictions, stated, demands, classes) or stated
    layout = stated if is_stated_as_numbers else decide(truth, predictions, None, stated, demands)
    assert layout.truth is not None
    # Rank metrics keep every value in memory, which is too costly a default for images and tokens.
    shapes = [numbers_of(each).shape for each in (truth, *predictions.values())]
    is_rows = layout.truth != "cells" and max(map(len, shapes)) <= 2
    is_binary = layout.truth == "multilabel" or all(squeezed(it[1:]) <= (2,) for it in shapes)
    has_positive = positive is not None or is_usual_pair(classes)
    return default_metrics(layout.truth, given.keys(), is_rows and is_binary, has_positive), layout


def _without(column: Column, label: int) -> Column:
    return column[column != label] if isinstance(column, np.ndarray) else column


def is_usual_pair(classes: list[Any] | None) -> bool:
    """Returns whether 1 is the default positive class: for 0/1, -1/1 and undeclared classes."""
    return classes is None or set(classes) in ({0, 1}, {-1, 1})
