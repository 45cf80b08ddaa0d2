"""Tests that compare two models on the same rows, without resampling."""

import math
from typing import Any, NamedTuple

from evaluable._checks import checked_confidence
from evaluable.inference.influence import paired, spread_of
from evaluable.inference.samples import Sample
from evaluable.inference.standard_errors import Estimate
from evaluable.metrics import remedies
from evaluable.metrics.measure import msr
from evaluable.metrics.undefined import warn_undefined


class Difference(NamedTuple):
    """The first model's score minus the second's, its confidence interval, and a two-sided test."""

    estimate: float
    lower: float
    upper: float
    p_value: float
    statistic: float


def delong(
    y_true: Any,
    first: Any,
    second: Any,
    sample_weight: Any = None,
    *,
    positive: Any = None,
    confidence: float = 0.95,
) -> Difference:
    """Compares the ROC AUCs of two models on the same rows, by DeLong's test.

    Args:
        y_true: The true labels, of two classes.
        first: The first model's scores, which are higher for the positive class.
        second: The second model's scores.
        sample_weight: The weight of each row. A row is one observation whatever its weight, so
            the scale of the weights changes nothing.
        positive: The positive class. It defaults to 1 for 0/1, -1/1 and bool labels.
        confidence: The level of the interval.

    Returns:
        A named tuple. `estimate` is the first AUC minus the second, `lower` and `upper` are its
        confidence bounds, `p_value` is two-sided, and `statistic` is a z value. If a class has
        fewer than two rows, all are NaN, with an `UndefinedMetricWarning`.

    Raises:
        ValueError: If there are more than two classes, the positive class is not known, or the
            arguments differ in length or hold missing values.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 0, 1, 1] * 10
        >>> found = ev.delong(y_true, [1, 3, 2, 4] * 10, [1, 4, 2, 3] * 10)
        >>> round(found.estimate, 2), round(found.p_value, 3)
        (0.25, 0.002)
    """
    level = checked_confidence(confidence)
    measures = [msr("classif.auc")]
    models = [{"score": scores, "sample_weight": sample_weight} for scores in (first, second)]
    try:
        samples = [Sample(measures, y_true, model, None, None, positive) for model in models]
    except ValueError as error:
        remedies.add_remedy(error, remedies=remedies.FOR_PAIRED_TEST)
        raise
    (ours,), (theirs,) = (sample.influences(None) for sample in samples)
    if ours is None or theirs is None or ours.rarest < 2:
        warn_undefined({"delong": "a class has fewer than two rows"})
        return Difference(*[math.nan] * 5)
    difference = float(samples[0].estimates[0] - samples[1].estimates[0])
    spread = spread_of(paired(ours, theirs))
    if difference and spread.variance <= 1e-28 * difference**2:
        warn_undefined(
            {"delong's interval": "every row shows the same difference, so its variance is 0"}
        )
        return Difference(difference, *[math.nan] * 4)
    # Two perfect rankings have no variance, so use the effect of one mistake as the error.
    found = Estimate(difference, math.sqrt(spread.variance) or spread.step)
    return Difference(difference, *found.interval(level), found.p_value(), found.statistic())


def mcnemar(y_true: Any, first: Any, second: Any, *, confidence: float = 0.95) -> Difference:
    """Compares the accuracies of two models on the same rows, by McNemar's exact test.

    Args:
        y_true: The true labels.
        first: The labels that the first model predicted.
        second: The labels that the second model predicted.
        confidence: The level of the interval.

    Returns:
        A named tuple. `estimate` is the first accuracy minus the second, `lower` and `upper` are
        Agresti and Min's confidence bounds, and `p_value` is two-sided. Of the rows that only one
        model gets right, `statistic` is the number for the model that has fewer.

    Raises:
        ValueError: If there are no rows, the predictions are not labels, or the arguments differ
            in length or hold missing values.

    Example:
        >>> import evaluable as ev
        >>> y_true = [0, 1, 1, 0] * 6
        >>> found = ev.mcnemar(y_true, [0, 1, 1, 0] * 6, [0, 1, 0, 0] * 6)
        >>> found.estimate, round(found.p_value, 3)
        (0.25, 0.031)
    """
    from scipy.special import bdtr

    level = checked_confidence(confidence)
    accuracy = msr("accuracy")
    try:
        gaps = accuracy.obs_loss(y_true, first) - accuracy.obs_loss(y_true, second)
    except ValueError as error:
        # The notes of `obs_loss` point to arguments that this function does not have.
        error.__notes__ = []
        remedies.add_remedy(error, remedies=remedies.FOR_PAIRED_TEST)
        raise
    if not (rows := len(gaps)):
        raise ValueError("there are no rows")
    won, lost = int((gaps > 0).sum()), int((gaps < 0).sum())
    p_value = min(1.0, 2 * float(bdtr(min(won, lost), won + lost, 0.5)))
    error = math.sqrt(won + lost + 1 - (won - lost) ** 2 / (rows + 2)) / (rows + 2)
    lower, upper = Estimate((won - lost) / (rows + 2), error).interval(level)
    return Difference(
        (won - lost) / rows, max(lower, -1.0), min(upper, 1.0), p_value, min(won, lost)
    )
