"""The influence of each row or group on a metric, from which its standard error follows."""

from typing import NamedTuple

import numpy as np

from evaluable import _core
from evaluable.metrics.closed_form import Family, Spread
from evaluable.metrics.intervals import Floats


class Influence(NamedTuple):
    """How far each row or group moves a metric, in `values`. Other fields are as in `Spread`."""

    values: Floats
    is_grouped: bool
    step: float
    rarest: float
    family: int
    unevenness: float
    bias: float


def spread_of(influence: Influence) -> Spread:
    """Returns the variance that the influences add up to, with its degrees of freedom."""
    variance, freedom = _core.variance_and_freedom(np.ascontiguousarray(influence.values))
    return Spread(variance, freedom, len(influence.values), *influence[1:])


def paired(first: Influence, second: Influence) -> Influence:
    """Returns the influence on the first value minus the second. Both cover the same units."""
    # Two rankings with identical mistakes are taken to be the same ranking, so their difference
    # needs no allowance for unseen rows. Two rankings without mistakes might still differ.
    is_known = first.family == Family.RANKS and first.values.any()
    return Influence(
        first.values - second.values,
        first.is_grouped,
        0.0 if is_known else float(np.fmax(first.step, second.step)),
        min(first.rarest, second.rarest),
        first.family if first.family == second.family else Family.MEANS,
        first.unevenness,
        first.bias - second.bias,
    )
