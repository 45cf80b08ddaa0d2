"""Tests of two models on the same rows that need no resamples."""

import math
from typing import Any, NamedTuple

from evaluable._checks import checked_confidence
from evaluable.inference.influence import paired, spread_of
from evaluable.inference.samples import Sample
from evaluable.inference.standard_errors import Estimate
from evaluable.metrics.measure import msr
from evaluable.metrics.undefined import warn_undefined


class Difference(NamedTuple):
    """The first model's score less the second's, its interval, and a two-sided test of zero."""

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
    """DeLong's test of the ROC AUCs of two models' scores. The statistic is a z value.

    Each row is one observation, whatever its weight, so the scale of the weights changes nothing.
    """
    level, measures = checked_confidence(confidence), [msr("classif.auc")]
    samples = [
        Sample(
            measures, y_true, {"score": it, "sample_weight": sample_weight}, None, None, positive
        )
        for it in (first, second)
    ]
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
    # Two rankings without a mistake might each have had one.
    found = Estimate(difference, math.sqrt(spread.variance) or spread.step)
    return Difference(difference, *found.interval(level), found.p_value(), found.statistic())


def mcnemar(y_true: Any, first: Any, second: Any, *, confidence: float = 0.95) -> Difference:
    """McNemar's exact test of the accuracies of two models' predicted labels.

    The statistic is the smaller of the numbers of rows that only one model gets right. The interval
    is Agresti and Min's.
    """
    from scipy.special import bdtr

    level, accuracy = checked_confidence(confidence), msr("accuracy")
    gaps = accuracy.obs_loss(y_true, first) - accuracy.obs_loss(y_true, second)
    if not (rows := len(gaps)):
        raise ValueError("there are no rows")
    won, lost = int((gaps > 0).sum()), int((gaps < 0).sum())
    p_value = min(1.0, 2 * float(bdtr(min(won, lost), won + lost, 0.5)))
    error = math.sqrt(won + lost + 1 - (won - lost) ** 2 / (rows + 2)) / (rows + 2)
    lower, upper = Estimate((won - lost) / (rows + 2), error).interval(level)
    return Difference(
        (won - lost) / rows, max(lower, -1.0), min(upper, 1.0), p_value, min(won, lost)
    )
